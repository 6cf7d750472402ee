//! Counts the patterns of any number of entries, in bounded memory.
//!
//! Entries become events, an event being a line with its stack trace. Events of one shape share a
//! [`Pattern`], and patterns whose shapes differ only in values are merged.

mod digest;
mod event;
mod events;
mod example;
mod filter;
mod journal;
mod looks;
mod table;
mod variants;

use std::borrow::Cow;
use std::ops::Range;

use crate::Batch;
use crate::mask::Masker;
use crate::record::Formats;

use digest::{Digester, Note};
use events::Events;
pub use example::Example;
pub(crate) use example::shown_message;
pub use filter::LineFilter;
use journal::Journal;
pub use looks::Sorter;
use table::Table;
pub use table::{Pattern, Sample, Spread, TREND_STEPS, Tally};
pub use variants::Variants;

/// The patterns of one window, and how often they occur in another.
pub struct Summary {
    digester: Digester,
    events: Events,
    table: Table,
    is_masked: bool,
}

impl Summary {
    /// Trends divide `window`. Without a masker, examples are shown as they are.
    pub fn new(formats: &Formats, masker: Option<Masker>, window: Range<i64>) -> Self {
        Self {
            digester: Digester::new(formats),
            events: Events::default(),
            is_masked: masker.is_some(),
            table: Table::new(formats, masker, window),
        }
    }

    /// Adds entries, oldest first. A trace may go on in the next batch.
    pub fn add(&mut self, batch: &Batch, is_baseline: bool) {
        self.follow(
            &self.prepared(batch),
            is_baseline,
            &|_, _| ((), None),
            |_, ()| 0,
        );
    }

    pub fn add_sample(&mut self, batch: &Batch, is_baseline: bool, sample: Sample) {
        self.end_run();
        self.table.sample = Some(sample);
        self.add(batch, is_baseline);
        self.end_run();
        self.table.sample = None;
    }

    /// Without the secrets that an example, masked on its own, would show.
    pub(crate) fn prepared<'a>(&self, batch: &'a Batch) -> Cow<'a, Batch> {
        match self.is_masked {
            true => Masker::mask_by_neighbours(batch),
            false => Cow::Borrowed(batch),
        }
    }

    /// Tells that the next batch does not continue the last one.
    pub fn end_run(&mut self) {
        self.events.flush(&mut self.table);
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
        let rivals = rivals.filter(|(at, rival)| *at != index && rival.current.seen > 0);
        let rivals: Vec<_> = rivals.map(|(_, rival)| &rival.marks).collect();
        Some(patterns.get(index)?.marks.filter(&rivals))
    }

    /// Texts that the first entry of each of a pattern's events has, the most telling first.
    pub(crate) fn pieces(&self, index: usize) -> Vec<&str> {
        self.table.patterns()[index].marks.pieces()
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
        self.digester.notice()
    }
}

/// For a caller that keeps the events themselves, and needs to know the pattern of each.
impl Summary {
    pub(crate) fn with_journal(formats: &Formats, masker: Option<Masker>) -> Self {
        let mut summary = Self::new(formats, masker, 0..1);
        summary.table.journal = Some(Journal::default());
        summary
    }

    /// Adds [`Summary::prepared`] entries. `note` sees each one's record, on any thread, and may
    /// give it a status, which keeps it apart from the events that have another. `begin` gets the
    /// index and the note of each entry that begins an event, in order, and gives it its tag.
    pub(crate) fn follow<T: Send>(
        &mut self,
        batch: &Batch,
        is_baseline: bool,
        note: &impl Note<T>,
        mut begin: impl FnMut(usize, T) -> u64,
    ) {
        self.digester.read(batch, note, |share, notes| {
            for (at, noted) in notes.into_iter().enumerate() {
                let begin = || begin(share.first + at, noted);
                (self.events).add(share, at, is_baseline, &mut self.table, begin);
            }
            self.events.leave(share);
        });
    }

    /// The tag and the pattern's id of each event that was counted since the last call.
    pub(crate) fn drain_journal(&mut self) -> impl Iterator<Item = (u64, u32)> {
        self.table
            .journal
            .iter_mut()
            .flat_map(|journal| journal.events.drain(..))
    }

    /// Where the pattern with this id now is in [`Summary::merged`], unless it was dropped.
    #[inline]
    pub(crate) fn index_of(&self, id: u32) -> Option<usize> {
        self.table.journal.as_ref()?.index_of(id)
    }

    /// Merges the patterns so far, and leaves the events that are held back alone.
    pub(crate) fn merge(&mut self) {
        self.table.merge();
    }

    /// Joins the patterns that have the same key. `keys` is in step with [`Summary::merged`].
    pub(crate) fn unite(&mut self, keys: &[Option<u64>]) {
        self.table.unite(keys);
    }

    /// The patterns as the last merge left them, and any that came since.
    #[inline]
    pub(crate) fn merged(&self) -> &[Pattern] {
        self.table.patterns()
    }

    /// Equal for patterns that open with the same words, whatever their service and level.
    pub(crate) fn opening_key(&self, index: usize) -> u64 {
        self.table.opening_key(index)
    }
}
