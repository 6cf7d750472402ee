//! Counts the patterns of any number of entries, in bounded memory.
//!
//! Entries become events, an event being a line with its stack trace. Events of one shape share a
//! [`Pattern`], and patterns whose shapes differ only in values are merged.

mod apart;
mod event;
mod events;
mod example;
mod filter;
mod table;
mod variants;

use std::ops::Range;

use crate::Batch;
use crate::mask::Masker;
use crate::record::Formats;

pub use apart::Apart;
use events::Events;
pub use example::Example;
pub use filter::LineFilter;
use table::Table;
pub use table::{Pattern, TREND_STEPS, Tally};
pub use variants::Variants;

/// What an event stands for.
#[derive(Clone, Copy, Debug)]
struct Weight {
    /// Whether it belongs to the window that is only compared with.
    is_baseline: bool,
    /// How many events it stands for, if it comes from a sample. With zero it is left out.
    sampled: Option<f64>,
}

/// How to count a run of entries that stands for more.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub is_baseline: bool,
    /// How many entries each one stands for.
    pub weight: f64,
    /// Sets of lines that are counted elsewhere, and the time up to which each was read.
    pub apart: Option<(&'a Apart, [i64; 2])>,
}

/// The patterns of one window, and how often they occur in another.
pub struct Summary {
    events: Events,
    table: Table,
}

impl Summary {
    /// Trends divide `window`. Without a masker, examples are shown as they are.
    pub fn new(formats: &Formats, masker: Option<Masker>, window: Range<i64>) -> Self {
        Self {
            events: Events::new(formats),
            table: Table::new(formats, masker, window),
        }
    }

    /// Adds entries, oldest first. A trace may go on in the next batch.
    pub fn add(&mut self, batch: &Batch, is_baseline: bool) {
        let weight = Weight {
            is_baseline,
            sampled: None,
        };
        for entry in batch.iter() {
            self.events.add(entry, weight, &mut self.table);
        }
    }

    pub fn add_sample(&mut self, batch: &Batch, sample: Sample<'_>) {
        self.end_run();
        for entry in batch.iter() {
            let is_apart = sample.apart.is_some_and(|(apart, until)| {
                apart.set_of(entry).is_some_and(|set| entry.ts < until[set])
            });
            let weight = Weight {
                is_baseline: sample.is_baseline,
                sampled: Some(if is_apart { 0.0 } else { sample.weight }),
            };
            self.events.add(entry, weight, &mut self.table);
        }
        if let Some(last) = batch.iter().next_back().filter(|_| sample.weight > 1.0) {
            self.events.drop_if_unfinished(last, &self.table);
        }
        self.end_run();
    }

    /// Tells that the next batch does not continue the last one.
    pub fn end_run(&mut self) {
        self.events.flush(&mut self.table, i64::MAX);
    }

    /// All patterns so far, merged.
    pub fn patterns(&mut self) -> &[Pattern] {
        self.end_run();
        self.table.merge();
        self.table.patterns()
    }

    /// A filter for the pattern at `index` in the last result of [`Summary::patterns`].
    pub fn line_filter(&self, index: usize) -> Option<LineFilter> {
        let patterns = self.table.patterns();
        let rivals = patterns.iter().enumerate();
        let rivals = rivals.filter(|&(at, rival)| at != index && rival.current.seen > 0);
        let rivals: Vec<_> = rivals.map(|(_, rival)| &rival.marks).collect();
        Some(patterns.get(index)?.marks.filter(&rivals))
    }

    /// The different lines of the pattern at `index`, if they are few.
    pub fn variants(&self, index: usize) -> Option<&Variants> {
        Some(&self.table.patterns().get(index)?.variants)
    }

    /// If patterns were dropped for room: their events in the window, and the errors among those.
    pub fn ungrouped(&self) -> Option<(f64, f64)> {
        self.table.ungrouped
    }

    /// A sentence for the user, if a pattern of the format file had to be given up.
    pub fn notice(&self) -> Option<String> {
        self.events.notice()
    }
}
