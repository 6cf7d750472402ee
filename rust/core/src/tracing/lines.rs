//! The lines that a journey has gathered, and what is read from each.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::clues::Clues;
use super::ids::{self, Mention};
use crate::mask::Masker;
use crate::record::vocabulary::Trouble;
use crate::record::{Formats, LabelUse, Record, Severity, label_use};
use crate::{Batch, Entry};

/// Tells an entry from every other, in whichever reply it comes: its hash, and how many identical
/// entries came before it.
pub(super) type Key = (u64, usize);

pub(super) fn keyed(batch: &Batch) -> impl Iterator<Item = (Key, Entry<'_>)> {
    let mut seen: HashMap<u64, usize> = HashMap::default();
    batch.iter().map(move |entry| {
        let hash = FixedState::default().hash_one(entry);
        let count = seen.entry(hash).or_default();
        *count += 1;
        ((hash, *count), entry)
    })
}

/// What a line shares with the journey, besides its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guess {
    Path,
    Text,
}

/// Why a line is in the journey.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    /// It holds the id of the link with this index.
    Link(usize),
    /// It has no id, and agrees with a line that has.
    Guess(Guess),
    /// It has no id, and stands beside a line that has.
    Beside,
    /// It goes on with the stack trace of the line before it.
    Stack,
}

#[derive(Clone, Debug)]
pub(super) struct ExaminedLine {
    pub key: Key,
    pub ts: i64,
    pub stream: u64,
    pub service: String,
    pub is_alarming: bool,
    pub mentions: Vec<Mention>,
    pub clues: Clues,
}

/// How a connection's entries are read.
pub(super) struct Reading {
    pub formats: Formats,
    pub masker: Option<Masker>,
    /// The query has a stage that adds labels to those of the stream.
    pub has_parsed_labels: bool,
}

impl Reading {
    pub fn line(&self, key: Key, entry: Entry<'_>, record: &Record<'_>) -> ExaminedLine {
        let mut stream = FixedState::default().build_hasher();
        record.service.hash(&mut stream);
        (self.stream_labels(entry)).for_each(|pair| pair.hash(&mut stream));
        ExaminedLine {
            key,
            ts: entry.ts,
            stream: stream.finish(),
            service: record.service.to_owned(),
            is_alarming: record.severity() >= Some(Severity::Warn)
                || Trouble::of(record, false) >= Trouble::Error,
            mentions: ids::all(entry, record, self.masker.as_ref()),
            clues: Clues::of(entry, record, self.masker.as_ref()),
        }
    }

    /// The labels that say where an entry comes from.
    pub fn stream_labels<'a>(&self, entry: Entry<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
        entry
            .labels
            .iter()
            .filter(|(name, _)| match label_use(name) {
                LabelUse::Unknown => !self.has_parsed_labels,
                other => other == LabelUse::Origin,
            })
    }
}

pub(super) struct Kept {
    pub line: ExaminedLine,
    pub reason: Reason,
    /// Orders the lines of one timestamp.
    pub place: usize,
}

/// `kept` and `batch` run in step, in the order in which the lines were found.
#[derive(Default)]
pub(super) struct Lines {
    pub kept: Vec<Kept>,
    pub batch: Batch,
    by_key: HashMap<Key, usize>,
    places: usize,
}

impl Lines {
    pub fn position(&self, key: Key) -> Option<usize> {
        self.by_key.get(&key).copied()
    }

    /// Returns whether the line is new.
    pub fn add(&mut self, line: ExaminedLine, entry: Entry<'_>, reason: Reason) -> bool {
        if self.by_key.contains_key(&line.key) {
            return false;
        }
        self.by_key.insert(line.key, self.kept.len());
        self.batch.push_entry(entry);
        self.kept.push(Kept {
            line,
            reason,
            place: 0,
        });
        self.put_last(self.kept.len() - 1);
        true
    }

    /// Moves a line behind the others of its timestamp.
    pub fn put_last(&mut self, index: usize) {
        self.places += 1;
        self.kept[index].place = self.places;
    }

    /// The lines that hold an id of the journey, and the link that found each.
    pub fn linked(&self) -> impl Iterator<Item = (&ExaminedLine, usize)> {
        self.kept.iter().filter_map(|kept| match kept.reason {
            Reason::Link(link) => Some((&kept.line, link)),
            _ => None,
        })
    }

    /// A whole second stands for all of it. An answer or a failure comes after what led to it, so
    /// such a line goes to the second's end, with those that follow it in that second.
    pub fn in_time_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.kept.len()).collect();
        order.sort_by_key(|&index| (self.kept[index].line.ts, self.kept[index].place));
        let mut late = None;
        let mut timed: Vec<_> = (order.into_iter())
            .map(|index| {
                let ExaminedLine {
                    ts,
                    clues,
                    is_alarming,
                    ..
                } = &self.kept[index].line;
                if clues.is_whole_second && (*is_alarming || !clues.status.is_empty()) {
                    late = Some(*ts);
                }
                let is_late = late == Some(*ts);
                (
                    if is_late {
                        clues.moment(*ts).end - 1
                    } else {
                        *ts
                    },
                    index,
                )
            })
            .collect();
        timed.sort_by_key(|(ts, _)| *ts);
        timed.into_iter().map(|(_, index)| index).collect()
    }
}
