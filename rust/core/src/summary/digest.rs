//! Reads all that counting needs from each entry, on every core.
//!
//! An entry's digest depends on that entry alone. All that depends on their order is left to
//! `events`, on one thread, so the result is the same on any number of cores.

use std::hash::BuildHasher;
use std::num::NonZero;
use std::ops::Range;
use std::thread;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::event::{Head, cause_field, outcome_fields};
use crate::patterns::Shape;
use crate::record::stack_trace::{Failure, Follower};
use crate::record::{Formats, Labelled, Reader, Record, Severity, Syntax, stream_key};
use crate::text::start_of;
use crate::threads::map_in_order;
use crate::{Batch, Entry, Labels};

/// With more, they would only wait for the thread that counts.
const MAX_THREADS: usize = 6;
/// A thread takes this many entries at a time. Fewer do not repay a thread.
const SHARE: usize = if cfg!(any(test, fuzzing)) { 4 } else { 1000 };
/// How many recent events each thread knows the shape of.
const RECENT_SHAPES: usize = 512;
const TEXTS: usize = 12;

/// What an entry says. Its texts lie end to end in a buffer, so that one copy moves them all.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub stream: u64,
    /// Of the event's shape, unless a trace follows in later entries.
    pub key: u64,
    /// See [`Follower::leads`].
    pub leads: Option<bool>,
    pub is_frame: bool,
    pub may_be_trace: bool,
    pub has_failure: bool,
    message_hash: u64,
    /// Where its texts start in its share.
    start: usize,
    ends: [u32; TEXTS],
}

impl Digest {
    #[inline(always)]
    fn text<'a>(&self, texts: &'a str, index: usize) -> &'a str {
        let start = index.checked_sub(1).map_or(0, |it| self.ends[it]);
        match self.ends[index] {
            end if end == start => "",
            end => &texts[start as usize..end as usize],
        }
    }

    #[inline(always)]
    pub fn head<'a>(&self, texts: &'a str, ts: i64, tag: u64) -> Head<'a> {
        Head {
            ts,
            tag,
            message_hash: self.message_hash,
            level: self.text(texts, 0),
            service: self.text(texts, 1),
            service_label: self.text(texts, 2),
            status: self.text(texts, 3),
            message: self.text(texts, 4),
            cause: self.text(texts, 5),
            outcomes: [self.text(texts, 10), self.text(texts, 11)],
        }
    }

    #[inline]
    pub fn failure<'a>(&self, texts: &'a str) -> Option<Failure<'a>> {
        self.has_failure.then(|| Failure {
            exception: self.text(texts, 6),
            root_cause: self.text(texts, 7),
            top_frame: self.text(texts, 8),
        })
    }

    /// Empty unless the entry may be a line of a trace.
    #[inline]
    pub fn body<'a>(&self, texts: &'a str) -> &'a str {
        self.text(texts, 9)
    }
}

/// Says more about an entry, and may give it a status in place of its own.
pub(crate) trait Note<T>:
    Sync + for<'a> Fn(Entry<'a>, &Record<'a>) -> (T, Option<&'a str>)
{
}

impl<T, F: Sync + for<'a> Fn(Entry<'a>, &Record<'a>) -> (T, Option<&'a str>)> Note<T> for F {}

pub(super) struct Digester {
    formats: Formats,
    /// One for each thread.
    workers: Vec<Worker>,
}

impl Digester {
    pub fn new(formats: &Formats) -> Self {
        // A pattern that can run out of time has one allowance, and one count of skipped lines.
        let threads = match formats.may_backtrack() {
            true => 1,
            false => thread::available_parallelism().map_or(1, NonZero::get),
        };
        let worker = |_| Worker {
            reader: Reader::new(formats),
            shape: Shape::default(),
            recent: vec![(0, 0); RECENT_SHAPES],
        };
        Self {
            formats: formats.clone(),
            workers: (0..threads.min(MAX_THREADS)).map(worker).collect(),
        }
    }

    /// Gives `each` the batch's shares in order, with the notes on their entries.
    pub fn read<'a, T: Send>(
        &mut self,
        batch: &'a Batch,
        note: &impl Note<T>,
        mut each: impl FnMut(&Share<'a>, Vec<T>),
    ) {
        let part = |number: usize| number * SHARE..batch.len().min((number + 1) * SHARE);
        map_in_order(
            &mut self.workers,
            batch.len().div_ceil(SHARE),
            |worker, number| worker.read(batch, part(number), &self.formats, note),
            |_, (share, notes)| each(&share, notes),
        );
    }

    pub fn notice(&self) -> Option<String> {
        self.workers[0].reader.notice()
    }
}

/// What a label set says about each of its entries.
struct Origin<'a> {
    labelled: Labelled<'a>,
    stream: u64,
    /// The labels that can name a service, the preferred one first.
    services: Vec<(&'a str, &'a str)>,
}

impl<'a> Origin<'a> {
    fn new(labels: Labels<'a>, reader: &mut Reader, formats: &'a Formats) -> Self {
        let names = formats.service_labels().iter();
        Self {
            labelled: reader.labelled(labels),
            stream: stream_key(labels),
            services: (names.filter_map(|name| Some((&**name, labels.get(name)?)))).collect(),
        }
    }
}

/// What was read from one part of a batch.
pub(super) struct Share<'a> {
    batch: &'a Batch,
    /// The index in the batch of its first entry.
    pub first: usize,
    pub digests: Vec<Digest>,
    texts: String,
}

/// These leave an entry's line alone unless asked, since another core's cache may hold it.
impl Share<'_> {
    #[inline]
    pub fn ts(&self, at: usize) -> i64 {
        self.batch.slots[self.first + at].ts
    }

    #[inline]
    pub fn line(&self, at: usize) -> &str {
        self.batch.line(self.first + at)
    }

    #[inline]
    pub fn texts(&self, at: usize) -> &str {
        let digest = &self.digests[at];
        &self.texts[digest.start..digest.start + digest.ends[TEXTS - 1] as usize]
    }
}

struct Worker {
    reader: Reader,
    shape: Shape,
    /// The hash of all that a shape is read from, and its key. Many messages never vary.
    recent: Vec<(u64, u64)>,
}

impl Worker {
    fn read<'a, T>(
        &mut self,
        batch: &'a Batch,
        part: Range<usize>,
        formats: &Formats,
        note: &impl Note<T>,
    ) -> (Share<'a>, Vec<T>) {
        let mut notes = Vec::with_capacity(part.len());
        let mut share = Share {
            batch,
            first: part.start,
            digests: Vec::with_capacity(part.len()),
            texts: String::with_capacity(part.len() * 96),
        };
        let mut origins = HashMap::default();
        for run in batch.slots[part].chunk_by(|a, b| a.labels == b.labels) {
            let labels = run[0].labels;
            let origin = (origins.entry(labels))
                .or_insert_with(|| Origin::new(batch.labels(labels), &mut self.reader, formats));
            for slot in run {
                notes.push(self.digest(batch.resolve(slot), origin, note, &mut share));
            }
        }
        (share, notes)
    }

    #[inline]
    fn digest<T>(
        &mut self,
        entry: Entry<'_>,
        origin: &Origin<'_>,
        note: &impl Note<T>,
        share: &mut Share<'_>,
    ) -> T {
        let is_frame = self.reader.is_frame(entry.line);
        let record = self.reader.read_labelled(entry, &origin.labelled);
        let (noted, status) = note(entry, &record);
        let head = head_of(&record, origin, status);
        let failure = record.failure();
        let mut read_key = || {
            head.read_shape(failure, &mut self.shape);
            self.shape.key()
        };
        let source = head.source_of_shape();
        let key = match &mut self.recent[source as usize % RECENT_SHAPES] {
            _ if failure.is_some() => read_key(),
            (known, key) if *known == source => *key,
            place => {
                *place = (source, read_key());
                place.1
            }
        };

        let may_be_trace = Follower::candidate(&record).is_some();
        let trace = failure.unwrap_or_default();
        let texts = [
            head.level,
            head.service,
            head.service_label,
            head.status,
            head.message,
            head.cause,
            trace.exception,
            trace.root_cause,
            trace.top_frame,
            if may_be_trace || is_frame {
                record.body
            } else {
                ""
            },
            head.outcomes[0],
            head.outcomes[1],
        ];
        let (mut ends, start) = ([0; TEXTS], share.texts.len());
        for (end, text) in ends.iter_mut().zip(&texts) {
            if !text.is_empty() {
                share.texts.push_str(text);
            }
            *end = (share.texts.len() - start) as u32;
        }
        share.digests.push(Digest {
            stream: match record.writer {
                "" => origin.stream,
                _ => record.stream_key(entry.labels),
            },
            key,
            leads: Follower::leads(&record),
            is_frame,
            may_be_trace,
            has_failure: failure.is_some(),
            message_hash: head.message_hash,
            start,
            ends,
        });
        noted
    }
}

#[inline(always)]
fn head_of<'a>(record: &Record<'a>, origin: &Origin<'a>, status: Option<&'a str>) -> Head<'a> {
    let level = record.severity().map(Severity::name);
    let service = start_of(record.service, 256);
    let label = origin.services.iter().find(|label| label.1 == service);
    let own_status = || match (record.status().unwrap_or_default(), record.syntax) {
        (status, Syntax::Access) => status,
        (status, _) => start_of(status, 1),
    };
    let cause = cause_field(record).unwrap_or_default();
    Head {
        message_hash: FixedState::default().hash_one(record.message),
        level: level.unwrap_or(start_of(record.level, 64)),
        service,
        service_label: label.map_or("", |label| label.0),
        status: status.unwrap_or_else(own_status),
        message: record.message,
        cause,
        outcomes: outcome_fields(record, cause),
        ..Head::default()
    }
}
