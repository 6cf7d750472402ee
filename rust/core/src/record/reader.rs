//! Turns entries into records.

use super::formats::Formats;
use super::labelled::Labelled;
use super::names::Role;
use super::parser::Parser;
use super::parts::Parts;
use super::pattern::Effort;
use super::{Record, Syntax, ansi, trace};
use crate::level::{self, Scale, Severity};
use crate::{Entry, Labels, container};

/// Reads entries one after another, without allocating for each. Make one for each thread.
#[derive(Clone, Debug)]
pub struct Reader {
    formats: Formats,
    /// Export templates keep to the names and rules that their users' files were made with.
    for_templates: bool,
    parts: Parts,
    body: String,
    level: String,
    keys: Vec<u64>,
    efforts: Vec<Effort>,
    frame_effort: Effort,
}

impl Reader {
    /// A reader that understands every built-in format.
    pub fn new(formats: &Formats) -> Self {
        Self {
            formats: formats.clone(),
            for_templates: false,
            parts: Parts::default(),
            body: String::new(),
            level: String::new(),
            keys: Vec::new(),
            efforts: formats
                .0
                .patterns
                .iter()
                .map(|_| Effort::default())
                .collect(),
            frame_effort: Effort::default(),
        }
    }

    pub(crate) fn for_templates(formats: &Formats) -> Self {
        Self {
            for_templates: true,
            ..Self::new(formats)
        }
    }

    /// Whether the format file's `framePattern` matches the whole of `line`.
    #[inline]
    pub fn is_frame(&mut self, line: &str) -> bool {
        self.formats
            .0
            .frame_pattern
            .as_ref()
            .is_some_and(|pattern| {
                !line.contains(['\r', '\n']) && pattern.is_match(line, &mut self.frame_effort)
            })
    }

    /// A sentence for the user, if a pattern of the format file had to be given up.
    pub fn notice(&self) -> Option<String> {
        let ids = self.formats.0.patterns.iter().map(|(id, _)| id.as_str());
        let (id, effort) = ids
            .zip(&self.efforts)
            .chain([("framePattern", &self.frame_effort)])
            .find(|(_, effort)| effort.failures > 0)?;
        Some(format!(
            "the format file's pattern {id} was too slow and was skipped on {} of the lines; \
             simplify it",
            effort.failures
        ))
    }

    #[inline]
    pub(crate) fn labelled<'a>(&self, labels: Labels<'a>) -> Labelled<'a> {
        Labelled::new(labels, self.formats.service_labels(), !self.for_templates)
    }

    #[inline]
    pub fn read<'a>(&'a mut self, entry: Entry<'a>) -> Record<'a> {
        self.read_labelled(entry, &self.labelled(entry.labels))
    }

    /// For a caller that has kept what the entry's labels say.
    pub(crate) fn read_labelled<'a>(
        &'a mut self,
        entry: Entry<'a>,
        labels: &Labelled<'a>,
    ) -> Record<'a> {
        let metadata = Labelled::new(entry.metadata, &[], false);
        let rules = &*self.formats.0;
        let for_views = !self.for_templates;
        let (body, wrapped) = match for_views {
            true => unwrap(entry.line, &mut self.body),
            false => (entry.line, false),
        };
        let mut parser = Parser {
            line: body,
            parts: &mut self.parts,
            for_views,
        };
        let (syntax, mut text) = parser.parse(rules, &mut self.efforts, &mut self.keys);
        let chosen = parser.choose(syntax, rules);
        if let Some(index) = chosen[Role::Message as usize] {
            text.message = parser.message(index);
        }
        parser.parts.decoded |= !std::ptr::eq(body, entry.line);
        parser.mark_taken(chosen, labels.service);

        let parts = &self.parts;
        let field = |role: Role| chosen[role as usize].map(|index| parts.value(body, index));
        let mut record = Record {
            syntax,
            body,
            wrapped,
            level: "",
            severity: None,
            service: labels.service.or(field(Role::Service)).unwrap_or_default(),
            logger: field(Role::Logger).unwrap_or_default(),
            trace_id: metadata
                .trace_id
                .or(field(Role::TraceId))
                .or(labels.trace_id)
                .unwrap_or_default(),
            message: parts.text(body, text.message),
            stack: field(Role::Stack).unwrap_or(parts.text(body, text.stack)),
            parts,
        };
        let level = (labels.level.or(metadata.level))
            .filter(|level| !level.eq_ignore_ascii_case("unknown"))
            .or(field(Role::Level));
        if for_views {
            find_stack(&mut record, metadata.stack.or(labels.stack));
            let level = level.or(metadata.severity_text).or(labels.severity_text);
            let named_by = chosen[Role::Level as usize];
            let name = named_by.map(|index| parts.text(body, parts.fields[index].name));
            record.level = upper(view_level(&record, level, name), &mut self.level);
        } else {
            let word = || level::word_in(body).filter(|_| syntax != Syntax::Json);
            record.level = upper(level.or_else(word).unwrap_or_default(), &mut self.level);
        }
        record.severity = Severity::of(record.level);
        record
    }
}

/// The line without a container runtime's wrapper and colour codes.
#[inline]
pub(crate) fn unwrap<'a>(line: &'a str, buffer: &'a mut String) -> (&'a str, bool) {
    buffer.clear();
    let payload = container::unwrap(line).map(|wrapped| wrapped.line);
    if let Some(payload) = payload.filter(|payload| payload.has_escapes) {
        ansi::strip_into(payload.decode().trim_end_matches(['\r', '\n']), buffer);
        return (buffer, true);
    }
    let body = payload.map_or(line, |payload| payload.raw);
    if ansi::is_in(body) {
        ansi::strip_into(body, buffer);
        return (buffer, payload.is_some());
    }
    (body, payload.is_some())
}

/// `given` comes from a label, or else from the field called `field_name`.
fn view_level<'a>(
    record: &Record<'a>,
    given: Option<&'a str>,
    field_name: Option<&str>,
) -> &'a str {
    let Some(level) = given else {
        return match record.syntax {
            // Serilog leaves out its default level.
            Syntax::Json => record.field("@t").map_or("", |_| "INFO"),
            Syntax::Access => level::of_status(record.field("status").unwrap_or_default()).name(),
            _ => level::word_in(record.body).unwrap_or_default(),
        };
    };
    let Ok(number) = level.parse() else {
        return match level {
            "I" | "Information" | "information" => "INFO",
            "V" => "TRACE",
            "D" => "DEBUG",
            "W" => "WARN",
            "E" => "ERROR",
            "F" => "FATAL",
            _ => level,
        };
    };
    let scale = match field_name {
        Some("severity_number" | "severityNumber" | "SeverityNumber") => Scale::OpenTelemetry,
        Some("PRIORITY") => Scale::Syslog,
        _ if record.field("short_message").is_some() => Scale::Syslog,
        _ => Scale::Pino,
    };
    level::of_number(number, scale).map_or(level, |known| known.name())
}

#[inline]
fn upper<'a>(level: &'a str, buffer: &'a mut String) -> &'a str {
    if level.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return level;
    }
    buffer.clear();
    if level.is_ascii() {
        buffer.push_str(level);
        buffer.make_ascii_uppercase();
    } else {
        buffer.push_str(&level.to_uppercase());
    }
    buffer
}

/// Looks for a trace in the metadata, and inside the message and other fields.
#[inline]
fn find_stack<'a>(record: &mut Record<'a>, labelled: Option<&'a str>) {
    if !record.stack.is_empty() {
        return;
    }
    if let Some(stack) = labelled {
        record.stack = stack;
    } else if record.parts.decoded && matches!(record.syntax, Syntax::Json | Syntax::Logfmt) {
        if let Some(parted) = trace::split(record.message) {
            (record.message, record.stack) = parted;
        } else if let Some(field) = record.fields().find(|f| trace::split(f.value).is_some()) {
            record.stack = field.value;
        }
    }
}
