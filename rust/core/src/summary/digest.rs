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
use crate::record::trace::{Failure, Follower};
use crate::record::{Formats, Labelled, Reader, Record, Severity, Syntax, stream_key};
use crate::text::start_of;
use crate::{Batch, Entry, Labels};

/// With more, they would only wait for the thread that counts.
const MAX_THREADS: usize = 6;
/// Fewer entries do not repay a thread.
const MIN_SHARE: usize = if cfg!(any(test, fuzzing)) { 4 } else { 1000 };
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
    pub is_indented: bool,
    pub has_failure: bool,
    message_hash: u64,
    ends: [usize; TEXTS],
}

impl Digest {
    #[inline]
    fn text<'a>(&self, texts: &'a str, index: usize) -> &'a str {
        &texts[index.checked_sub(1).map_or(0, |it| self.ends[it])..self.ends[index]]
    }

    #[inline]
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
    shares: Vec<Share>,
}

impl Digester {
    pub fn new(formats: &Formats) -> Self {
        // A pattern that can run out of time has one allowance, and one count of skipped lines.
        let threads = match formats.may_backtrack() {
            true => 1,
            false => thread::available_parallelism().map_or(1, NonZero::get),
        };
        let share = |_| Share {
            reader: Reader::new(formats),
            shape: Shape::default(),
            digests: Vec::new(),
            texts: String::new(),
        };
        Self {
            formats: formats.clone(),
            shares: (0..threads.min(MAX_THREADS)).map(share).collect(),
        }
    }

    /// Gives `each` every entry's index, digest, texts and note, in the batch's order.
    pub fn read<T: Send>(
        &mut self,
        batch: &Batch,
        note: &impl Note<T>,
        mut each: impl FnMut(usize, &Digest, &str, T),
    ) {
        let size = batch.len().div_ceil(self.shares.len()).max(MIN_SHARE);
        let starts = (0..batch.len()).step_by(size);
        let parts = starts.map(|start| start..batch.len().min(start + size));
        let mut work = self.shares.iter_mut().zip(parts).map(|(share, part)| {
            let formats = &self.formats;
            move || (share.read(batch, part.clone(), formats, note), part, share)
        });
        thread::scope(|scope| {
            let own = work.next();
            let others: Vec<_> = work.map(|work| scope.spawn(work)).collect();
            let others = others.into_iter().map(|other| {
                (other.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            for (notes, part, share) in own.map(|work| work()).into_iter().chain(others) {
                let mut rest = share.texts.as_str();
                for ((index, digest), note) in part.zip(&share.digests).zip(notes) {
                    let texts;
                    (texts, rest) = rest.split_at(digest.ends[TEXTS - 1]);
                    each(index, digest, texts, note);
                }
            }
        });
    }

    pub fn stream_of(&mut self, entry: Entry<'_>) -> u64 {
        self.shares[0].reader.read(entry).stream_key(entry.labels)
    }

    pub fn notice(&self) -> Option<String> {
        self.shares[0].reader.notice()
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
    fn new(labels: Labels<'a>, reader: &Reader, formats: &'a Formats) -> Self {
        let names = formats.service_labels().iter();
        Self {
            labelled: reader.labelled(labels),
            stream: stream_key(labels),
            services: (names.filter_map(|name| Some((&**name, labels.get(name)?)))).collect(),
        }
    }
}

/// One thread's part of a batch. Its buffers serve every batch.
struct Share {
    reader: Reader,
    shape: Shape,
    digests: Vec<Digest>,
    texts: String,
}

impl Share {
    fn read<T>(
        &mut self,
        batch: &Batch,
        part: Range<usize>,
        formats: &Formats,
        note: &impl Note<T>,
    ) -> Vec<T> {
        self.digests.clear();
        self.texts.clear();
        let mut origins = HashMap::default();
        let read = |slot| {
            let entry = batch.resolve(slot);
            let origin = origins
                .entry(slot.labels)
                .or_insert_with(|| Origin::new(entry.labels, &self.reader, formats));
            self.digest(entry, origin, note)
        };
        batch.slots[part].iter().map(read).collect()
    }

    #[inline]
    fn digest<T>(&mut self, entry: Entry<'_>, origin: &Origin<'_>, note: &impl Note<T>) -> T {
        let is_frame = self.reader.is_frame(entry.line);
        let record = self.reader.read_labelled(entry, &origin.labelled);
        let (noted, status) = note(entry, &record);
        let head = head_of(&record, origin, status);
        let failure = record.failure();
        head.read_shape(failure, &mut self.shape);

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
        let start = self.texts.len();
        let ends = texts.map(|text| {
            if !text.is_empty() {
                self.texts.push_str(text);
            }
            self.texts.len() - start
        });
        self.digests.push(Digest {
            stream: match record.writer {
                "" => origin.stream,
                _ => record.stream_key(entry.labels),
            },
            key: self.shape.key(),
            leads: Follower::leads(&record),
            is_frame,
            may_be_trace,
            is_indented: record.body.starts_with([' ', '\t']),
            has_failure: failure.is_some(),
            message_hash: head.message_hash,
            ends,
        });
        noted
    }
}

#[inline]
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
