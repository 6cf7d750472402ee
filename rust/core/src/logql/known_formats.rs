//! What a query on local logs gains from knowing the lines' formats, which Loki does not.

use super::labels::LabelSet;
use super::query::{LogQuery, Parser, Stage};
use crate::record::{Reader, Syntax, push_route};
use crate::{Entry, Labels};

/// A line that reports an HTTP request has these labels in a query with no parser.
const REQUEST_NAMES: [&str; 5] = ["status", "method", "path", "route", "duration"];

pub struct KnownFormats {
    reader: Reader,
    /// Those of [`REQUEST_NAMES`] that are asked for.
    request_names: Vec<&'static str>,
    /// The first stage that is not a line filter, or the number of stages.
    pub request_before: usize,
}

impl KnownFormats {
    pub fn new(query: &LogQuery, stages: &[Stage], asked: &[&str]) -> Option<Self> {
        let is_parser = |stage: &Stage| matches!(stage, Stage::Parse(_) | Stage::Unpack);
        let parses = stages.iter().any(is_parser);
        let mut request_names = REQUEST_NAMES.to_vec();
        request_names.retain(|name| !parses && asked.contains(name));
        let formats = query.formats.as_ref()?;
        let line_filters = stages.iter().take_while(|it| matches!(it, Stage::Line(_)));
        (parses || !request_names.is_empty()).then(|| Self {
            reader: Reader::new(formats),
            request_names,
            request_before: line_filters.count(),
        })
    }

    /// A real label of the same name wins.
    pub fn add_request(
        &mut self,
        entry: &Entry<'_>,
        labels: &mut LabelSet<'_>,
        spare: &mut String,
    ) {
        if self
            .request_names
            .iter()
            .all(|name| labels.get(name).is_some())
        {
            return;
        }
        let record = self.reader.read(*entry);
        let Some(status) = record.status() else {
            return;
        };
        for &name in &self.request_names {
            let value = match name {
                "status" => Some(status),
                "path" => record.path(),
                "route" => record.path().map(|path| {
                    spare.clear();
                    push_route(path, spare);
                    spare.as_str()
                }),
                "method" => record.method(),
                _ => record.duration().map(|(number, unit)| {
                    spare.clear();
                    spare.extend([number, unit]);
                    spare.as_str()
                }),
            };
            if let Some(value) = value.filter(|_| labels.get(name).is_none()) {
                labels.set(name, value);
            }
        }
    }

    /// The texts of a line that `parser` should read: the JSON or logfmt behind a prefix, and
    /// after journald's own fields the line in its `MESSAGE`.
    #[inline]
    pub fn payloads<'a>(
        &'a mut self,
        parser: &Parser,
        line: &'a str,
    ) -> (&'a str, Option<&'a str>) {
        let (wanted, may_be_prefixed) = match parser {
            Parser::Json | Parser::JsonPaths(_) => (Syntax::Json, !line.starts_with('{')),
            // The lenient parser steps over any prefix that a blank ends.
            Parser::Logfmt(logfmt) => (Syntax::Logfmt, logfmt.strict || line.starts_with('<')),
            _ => return (line, None),
        };
        let may_be_journal = matches!(
            line.as_bytes(),
            [b'{', b'"', b'_' | b'A'..=b'Z', b'_' | b'A'..=b'Z', ..]
        );
        let mark = if wanted == Syntax::Json { '{' } else { '=' };
        if !(may_be_prefixed || may_be_journal) || !line.contains(mark) {
            return (line, None);
        }
        let record = self.reader.read(Entry {
            ts: 0,
            labels: Labels::default(),
            line,
            metadata: Labels::default(),
        });
        let nested = record.nested_in.filter(|(_, syntax)| *syntax == wanted);
        match nested.and_then(|(index, _)| record.fields().nth(index)) {
            Some(field) if wanted == Syntax::Json => (record.body, Some(field.value)),
            Some(field) => (field.value, None),
            None if record.syntax == wanted => (record.body, None),
            None => (line, None),
        }
    }
}
