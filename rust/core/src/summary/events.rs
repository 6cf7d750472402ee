//! Turns entries into events. A line is held back until it is known whether a trace follows.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::Weight;
use super::event::{Event, Head, cause_field};
use super::table::Table;
use crate::Entry;
use crate::record::trace::{self, Follower, Step};
use crate::record::{Formats, Reader, Record, Severity, Syntax};
use crate::text::start_of;

/// These three bound what is held back.
const MAX_STREAMS: usize = 1024;
const MAX_HELD_LINE: usize = 8 * 1024;
const MAX_HELD_TRACE: usize = 16 * 1024;
/// Past the limit on streams, those quiet for this long go first.
const QUIET_NS: i64 = 1_000_000_000;

#[derive(Default)]
struct Stream {
    follower: Follower,
    /// Set while an event is held.
    weight: Option<Weight>,
    head: Head,
    line: String,
    message: String,
    trace: String,
    later_lines: String,
}

impl Stream {
    fn commit(&mut self, table: &mut Table) {
        let Some(weight) = self.weight.take() else {
            return;
        };
        table.count(Event {
            head: &mut self.head,
            line: &self.line,
            failure: (!self.trace.is_empty()).then(|| trace::failure(&self.message, &self.trace)),
            later_lines: &self.later_lines,
            weight,
        });
    }

    fn extend_trace(&mut self, line: &str, body: &str) {
        // The root cause of a long trace comes last, so headings get room that frames do not.
        let is_heading = || {
            let text = body.trim_start_matches([' ', '\t', '|']);
            text.len() == body.len()
                || text.starts_with("+--")
                || trace::exception_type(text).is_some()
        };
        let held = self.later_lines.len();
        if held < MAX_HELD_TRACE / 2 || held < MAX_HELD_TRACE && is_heading() {
            self.trace.extend([start_of(body, 1024), "\n"]);
            self.later_lines.extend([start_of(line, 1024), "\n"]);
        }
    }
}

pub(super) struct Events {
    reader: Reader,
    formats: Formats,
    streams: HashMap<u64, Stream>,
}

impl Events {
    pub(super) fn new(formats: &Formats) -> Self {
        Self {
            reader: Reader::new(formats),
            formats: formats.clone(),
            streams: HashMap::default(),
        }
    }

    /// `begin` is called if the entry begins an event, and may add to its head.
    #[inline]
    pub(super) fn add(
        &mut self,
        entry: Entry<'_>,
        mut weight: Weight,
        table: &mut Table,
        begin: impl FnOnce(&Record<'_>, &mut Head),
    ) {
        if self.streams.len() >= MAX_STREAMS {
            self.flush(table, entry.ts.saturating_sub(QUIET_NS));
            if self.streams.len() > MAX_STREAMS / 2 {
                self.flush(table, i64::MAX);
            }
        }
        let is_frame = self.reader.is_frame(entry.line);
        let record = self.reader.read(entry);
        let key = record.stream_key(entry.labels);
        // A sample may begin in the middle of a trace.
        if weight.sampled > Some(1.0)
            && record.body.starts_with([' ', '\t'])
            && !self.streams.contains_key(&key)
        {
            weight.sampled = Some(0.0);
        }
        let stream = self.streams.entry(key).or_default();
        let step = stream.follower.step(entry.ts, &record);
        let belongs = matches!(step, Step::Continues | Step::Opens { attached: true });
        if stream.weight.is_some() && (belongs || is_frame) {
            return stream.extend_trace(entry.line, record.body);
        }
        stream.commit(table);
        read_head(&mut stream.head, entry, &record, &self.formats);
        begin(&record, &mut stream.head);
        let failure = record.failure();
        if failure.is_some() || entry.line.len() > MAX_HELD_LINE {
            return table.count(Event {
                head: &mut stream.head,
                line: entry.line,
                failure,
                later_lines: "",
                weight,
            });
        }
        stream.weight = Some(weight);
        set(&mut stream.line, entry.line);
        set(&mut stream.message, start_of(record.message, 1024));
        stream.trace.clear();
        stream.later_lines.clear();
    }

    /// A sample may end in the middle of a trace, and half a trace would be a pattern of its own.
    pub(super) fn drop_if_unfinished(&mut self, last: Entry<'_>, table: &Table) {
        let key = self.reader.read(last).stream_key(last.labels);
        if let Some(stream) = self.streams.get_mut(&key) {
            let is_alarming = Severity::of(&stream.head.level) >= Some(Severity::Warn);
            if !stream.trace.is_empty() || is_alarming && table.has_traces_of(&stream.head.service)
            {
                stream.weight = None;
            }
        }
    }

    /// Counts the held events that are no later than `until`, and forgets their streams.
    pub(super) fn flush(&mut self, table: &mut Table, until: i64) {
        let quiet = self.streams.extract_if(|_, stream| stream.head.ts <= until);
        let mut quiet: Vec<_> = quiet.collect();
        // The first event of a pattern is its example, which must not depend on hash order.
        quiet.sort_unstable_by_key(|(key, stream)| (stream.head.ts, *key));
        quiet.iter_mut().for_each(|(_, held)| held.commit(table));
    }

    pub(super) fn notice(&self) -> Option<String> {
        self.reader.notice()
    }
}

fn read_head(head: &mut Head, entry: Entry<'_>, record: &Record<'_>, formats: &Formats) {
    head.ts = entry.ts;
    head.message_hash = FixedState::default().hash_one(record.message);
    let level = record.severity().map(Severity::name);
    set(&mut head.level, level.unwrap_or(start_of(record.level, 64)));
    set(&mut head.service, start_of(record.service, 256));
    let mut labels = formats.service_labels().iter();
    let label = labels.find(|name| entry.labels.get(name) == Some(&head.service));
    set(&mut head.service_label, label.map_or("", String::as_str));
    let status = record.status().unwrap_or_default();
    let is_access = record.syntax == Syntax::Access;
    set(
        &mut head.status,
        if is_access {
            status
        } else {
            start_of(status, 1)
        },
    );
    head.shape.read(record.message);
    if let Some(cause) = cause_field(record) {
        head.shape.extend(cause);
    }
}

fn set(buffer: &mut String, text: &str) {
    buffer.clear();
    buffer.push_str(text);
}
