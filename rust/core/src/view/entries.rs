//! Reads each entry of a page once, into masked pieces of text that the compact view arranges.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::Options;
use super::clock::Moment;
use super::stacks::{Stack, Stacks, hash};
use super::streams::{Divided, Stream, Streams};
use super::text::{
    Censor, MESSAGE_CHARS, NAME_CHARS, VALUE_CHARS, is_slice_of, push_line, push_message, push_word,
};
use crate::logql::is_label_for;
use crate::record::stack_trace::{Follower, TracePart};
use crate::record::{self, FieldUse, Kind, LabelUse, Reader, Record, Severity, Syntax, label_use};
use crate::{Batch, Entry};

const LEVEL_CHARS: usize = 16;
const MAX_FIELDS: usize = 64;
const MAX_OMITTED_NAMES: usize = 24;

/// One `name=value`.
pub(super) struct Pair {
    pub text: Range<usize>,
    /// A hash of the name and the uncut value.
    pub hash: u64,
    /// It says what went wrong, so it is shown however many others there are.
    pub is_cause: bool,
}

/// An entry. Its ranges are in [`Entries::text`] unless they say otherwise.
pub(super) struct CompactEntry {
    pub moment: Moment,
    pub stream: usize,
    pub level: Range<usize>,
    pub message: Range<usize>,
    /// A hash of the uncut message.
    pub message_hash: u64,
    pub trace_id: Range<usize>,
    /// In [`Entries::pairs`].
    pub pairs: Range<usize>,
    pub unread_fields: usize,
    pub stack: Option<Rc<Stack>>,
    /// The index in [`Entries::chains`] of the trace that it opens or goes on with.
    pub chain: Option<usize>,
    /// The format file's `framePattern` matches it.
    pub is_frame: bool,
    pub masked: usize,
}

/// A trace that arrived as several entries of one stream.
#[derive(Default)]
pub(super) struct Chain {
    /// Each entry's index, and where its line ends in `text`. The first has no line there.
    pub members: Vec<(usize, usize)>,
    pub text: String,
    pub stack: Option<Rc<Stack>>,
}

#[derive(Default)]
pub(super) struct Entries {
    pub lines: Vec<CompactEntry>,
    pub text: String,
    pub pairs: Vec<Pair>,
    pub chains: Vec<Chain>,
    pub streams: Vec<Stream>,
    pub services: Vec<String>,
    /// Names of the boilerplate fields that were left out.
    pub omitted: Vec<String>,
    pub notice: Option<String>,
}

struct Builder<'a> {
    entries: Entries,
    censor: Censor<'a>,
    stacks: Stacks,
    /// For each origin, its follower and the index of its latest entry.
    followers: Vec<(Follower, usize)>,
    /// The same for each writer that a prefix names within an origin.
    writers: HashMap<u64, (Follower, usize)>,
}

impl Entries {
    pub fn read(batch: &Batch, options: Options<'_>) -> Self {
        let mut reader = Reader::new(options.formats);
        let mut streams = Streams::new(batch, &mut reader, options.formats.service_labels());
        let mut builder = Builder {
            entries: Self::default(),
            censor: Censor::new(options.masker),
            stacks: Stacks::default(),
            followers: Vec::new(),
            writers: HashMap::default(),
        };
        builder.entries.lines.reserve(batch.len());
        builder.entries.pairs.reserve(batch.len() * 2);
        builder.entries.text.reserve(batch.len() * 96);
        let mut unwrapped = String::new();
        for (index, entry) in batch.iter().enumerate() {
            let is_frame = reader.is_frame(entry.line);
            // The whole line is masked first: what marks a secret may lie outside its own field.
            let line = match options.masker {
                Some(_) => builder
                    .censor
                    .text(record::unwrap(entry.line, &mut unwrapped).0),
                None => entry.line.into(),
            };
            builder.censor.count_earlier(entry.line);
            let masked = builder.censor.take_count();
            let entry = Entry {
                line: &line,
                ..entry
            };
            let record = reader.read_labelled(entry, streams.labelled(index));
            let (stream, labels) = streams.find(index, &record, &mut builder.censor);
            let mut line = builder.line(entry, &record, labels, Moment::new(entry.ts, &options));
            (line.stream, line.is_frame) = (stream, is_frame);
            line.masked += masked;
            builder.add(line, entry.ts, &record, labels.origin);
        }
        let mut entries = builder.entries;
        for chain in &mut entries.chains {
            chain.stack = Some(builder.stacks.fold(&chain.text, &mut builder.censor));
        }
        entries.streams = streams.streams;
        entries.services = streams
            .services
            .into_iter()
            .map(|(_, shown)| shown)
            .collect();
        entries.notice = reader.notice();
        entries
    }

    #[inline]
    pub fn at(&self, range: &Range<usize>) -> &str {
        &self.text[range.clone()]
    }
}

impl Builder<'_> {
    #[inline]
    fn line(
        &mut self,
        entry: Entry<'_>,
        record: &Record<'_>,
        labels: &Divided<'_>,
        moment: Moment,
    ) -> CompactEntry {
        let stack =
            (!record.stack.is_empty()).then(|| self.stacks.fold(record.stack, &mut self.censor));
        let first_pair = self.entries.pairs.len();
        let unread_fields = self.add_pairs(entry, record, labels) + record.unread_fields();
        let pairs = first_pair..self.entries.pairs.len();

        let message = match record.lacks_message() && !pairs.is_empty() {
            true => "".into(),
            false => self.censor.text(record.message),
        };
        let shows_trace_id = is_slice_of(record.message, record.trace_id)
            && (1..=MESSAGE_CHARS).contains(&message.len());
        let level = match record.severity() {
            Some(_) => self.push(|out| out.push_str(record.level)),
            None => self.word(record.level, LEVEL_CHARS),
        };
        CompactEntry {
            moment,
            stream: 0,
            level,
            message: self.push(|out| push_message(message.trim_ascii(), out)),
            message_hash: hash(&message),
            trace_id: self.word(
                if shows_trace_id { "" } else { record.trace_id },
                VALUE_CHARS,
            ),
            pairs,
            unread_fields,
            masked: self.censor.take_count() + stack.as_ref().map_or(0, |stack| stack.masked),
            stack,
            chain: None,
            is_frame: false,
        }
    }

    #[inline]
    fn push(&mut self, write: impl FnOnce(&mut String)) -> Range<usize> {
        let start = self.entries.text.len();
        write(&mut self.entries.text);
        start..self.entries.text.len()
    }

    #[inline]
    fn word(&mut self, text: &str, most: usize) -> Range<usize> {
        if text.is_empty() {
            return 0..0;
        }
        let text = self.censor.value("", text);
        self.push(|out| push_word(&text, most, out))
    }

    /// Adds the fields, labels and metadata worth showing, and returns how many were too many.
    #[inline]
    fn add_pairs(&mut self, entry: Entry<'_>, record: &Record<'_>, labels: &Divided<'_>) -> usize {
        let most = self.entries.pairs.len() + MAX_FIELDS;
        let mut too_many = 0;
        let mut add = |builder: &mut Self, name: &str, value: &str, kind: Kind| {
            let is_cause = record::names_a_cause(name);
            match builder.entries.pairs.len() < most + if is_cause { 4 } else { 0 } {
                true => builder.add_pair(entry.line, record, name, value, kind, is_cause),
                false => too_many += 1,
            }
        };
        for field in record.other_fields() {
            let (name, value) = (field.name, field.value);
            let is_label = |&(label, labelled): &(&str, &str)| {
                labelled == value
                    && (is_label_for(label, name) || matches!(name, "host" | "hostname"))
            };
            let is_in_stack = || {
                let exception = record.stack.lines().next().unwrap_or_default();
                std::ptr::eq(value, record.stack) || value.len() >= 8 && exception.contains(value)
            };
            match field.usage {
                FieldUse::Boilerplate => self.omit(name),
                FieldUse::Taken | FieldUse::InMessage => {}
                _ if value.is_empty() || labels.of_stream.iter().any(is_label) => {}
                _ if !record.stack.is_empty() && is_in_stack() => {}
                FieldUse::Extra => add(self, name, value, field.kind),
            }
        }
        for (name, value) in labels.of_line.iter().copied().chain(entry.metadata.iter()) {
            match label_use(name) {
                LabelUse::Internal | LabelUse::Taken => {}
                LabelUse::Boilerplate => self.omit(name),
                _ if value.is_empty() || record.field(name) == Some(value) => {}
                _ => add(self, name, value, Kind::Text),
            }
        }
        if !record.logger.is_empty() {
            match record.message.is_empty() || record.severity() >= Some(Severity::Warn) {
                true => add(self, "logger", record.logger, Kind::Text),
                false => self.omit("logger"),
            }
        }
        too_many
    }

    #[inline]
    fn add_pair(
        &mut self,
        line: &str,
        record: &Record<'_>,
        name: &str,
        value: &str,
        kind: Kind,
        is_cause: bool,
    ) {
        // The masker has seen the line, but not what was decoded from it or stands beside it.
        let is_masked = is_slice_of(line, value)
            && (record.syntax == Syntax::Access || is_slice_of(line, name));
        let value = if is_masked {
            value.into()
        } else {
            self.censor.value(name, value)
        };
        let name = match record.has_decoded_text() && !is_masked {
            true => self.censor.value("", name),
            false => name.into(),
        };
        let text = self.push(|out| {
            out.push(' ');
            push_word(&name, NAME_CHARS, out);
            out.push('=');
            match kind {
                Kind::Nested => push_line(&value, VALUE_CHARS, out),
                _ => push_word(
                    &value,
                    if is_cause { MESSAGE_CHARS } else { VALUE_CHARS },
                    out,
                ),
            }
        });
        let uncut = if value.len() > VALUE_CHARS {
            hash(&value)
        } else {
            0
        };
        let hash = hash(self.entries.at(&text)) ^ uncut;
        self.entries.pairs.push(Pair {
            text,
            hash,
            is_cause,
        });
    }

    #[inline]
    fn omit(&mut self, name: &str) {
        let omitted = &mut self.entries.omitted;
        if omitted.len() < MAX_OMITTED_NAMES && !omitted.iter().any(|known| known == name) {
            omitted.push(name.to_owned());
        }
    }

    /// Adds the line, joined to the trace that its origin is in the middle of.
    #[inline]
    fn add(&mut self, mut line: CompactEntry, ts: i64, record: &Record<'_>, origin: usize) {
        let Entries { lines, chains, .. } = &mut self.entries;
        if self.followers.len() <= origin {
            self.followers.resize(origin + 1, Default::default());
        }
        let (follower, latest) = match record.writer {
            "" => &mut self.followers[origin],
            writer => self
                .writers
                .entry(hash(writer) ^ origin as u64)
                .or_default(),
        };
        let previous = std::mem::replace(latest, lines.len());
        if line.is_frame {
            *follower = Follower::default();
        } else if let TracePart::Continues | TracePart::Opens { attached: true } =
            follower.step(ts, record)
        {
            let index = *lines[previous].chain.get_or_insert_with(|| {
                let members = vec![(previous, 0)];
                chains.push(Chain {
                    members,
                    ..Chain::default()
                });
                chains.len() - 1
            });
            let chain = &mut chains[index];
            chain.text.extend([record.body, "\n"]);
            chain.members.push((lines.len(), chain.text.len()));
            line.chain = Some(index);
        }
        lines.push(line);
    }
}
