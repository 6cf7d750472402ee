//! Collecting the entries at one end of a window, in bounded memory.

use std::sync::atomic::Ordering::Relaxed;

use super::logs::pipeline::Runner;
use super::logs::query::LogQuery;
use super::search::{Accept, Bounds, Collector, Position};
use crate::{Batch, Entry, Error, Result};

/// Only a page of huge lines, or a flood on one timestamp, comes near this.
const MAX_BYTES: usize = 1 << 30;
/// Growing step by step would copy the text again at each.
const FIRST_BYTES: usize = 640 << 10;

/// Sorts the wanted end of the window first.
type Rank = (i64, Position);

#[derive(Clone, Copy)]
pub enum Quota {
    Oldest(usize),
    Newest(usize),
    /// The oldest entries that fill this much memory, and all others on their timestamps.
    Bytes(usize),
}

pub struct Gather {
    /// Tries a line with few labels first, where most lines may not be worth all of them.
    trial: Option<Runner>,
    runner: Runner,
    quota: Quota,
    batch: Batch,
    ranks: Vec<Rank>,
    /// Nothing that ranks after this is wanted.
    cut: Option<Rank>,
    next_trim: usize,
    /// About how much of the batch's memory belongs to entries that were dropped.
    dead_bytes: usize,
}

impl Gather {
    pub fn new(query: &LogQuery, quota: Quota) -> Self {
        let (Quota::Oldest(size) | Quota::Newest(size) | Quota::Bytes(size)) = quota;
        Self {
            trial: query
                .filters_after_parsing()
                .then(|| Runner::new(query, Some(&[]))),
            runner: Runner::new(query, None),
            quota,
            batch: Batch::default(),
            ranks: Vec::new(),
            cut: None,
            next_trim: size,
            dead_bytes: 0,
        }
    }

    /// The entries, wanted end first; and the last time that they cover, if the quota was met.
    pub fn finish(mut self) -> (Batch, Option<i64>) {
        self.trim();
        (self.batch, self.cut.map(|cut| cut.0))
    }

    /// Whether the entry passes the pipeline.
    #[inline]
    fn keep(&mut self, entry: &Entry<'_>) -> bool {
        if self.runner.is_idle() {
            if self.batch.text.capacity() == 0 && matches!(self.quota, Quota::Bytes(_)) {
                self.batch.text.reserve(FIRST_BYTES);
            }
            self.batch.push_entry(*entry);
            return true;
        }
        if (self.trial.as_mut()).is_some_and(|trial| trial.run(entry).is_none()) {
            return false;
        }
        let Some((line, mut labels)) = self.runner.run(entry) else {
            return false;
        };
        if labels.is_untouched() {
            self.batch.push_entry(Entry { line, ..*entry });
        } else {
            let all = labels.all();
            let [labels, metadata] = [false, true].map(|is_metadata| {
                let part = all.clone().filter(|label| label.2 == is_metadata);
                self.batch.add_labels(part.map(|label| (label.0, label.1)))
            });
            self.batch.push(entry.ts, labels, metadata, line);
        }
        true
    }

    #[inline]
    fn size(&self) -> usize {
        match self.quota {
            Quota::Bytes(_) => self.live_bytes(),
            _ => self.batch.len(),
        }
    }

    #[inline]
    fn live_bytes(&self) -> usize {
        self.batch.memory().saturating_sub(self.dead_bytes)
    }

    #[inline]
    fn trim_if_due(&mut self, bounds: &Bounds) -> Result<()> {
        if self.size() >= self.next_trim {
            self.trim();
            self.next_trim = self.next_trim.max(self.size().saturating_mul(2));
            match (self.cut, self.quota) {
                (None, _) => 0,
                (Some((ts, _)), Quota::Newest(_)) => bounds.start.fetch_max(!ts, Relaxed),
                (Some((ts, _)), _) => bounds.end.fetch_min(ts.saturating_add(1), Relaxed),
            };
        }
        if self.live_bytes() > MAX_BYTES {
            return Err(Error::Argument(
                "The lines of one page or one timestamp take more than 1 GiB. \
                 Ask for fewer, or add a filter."
                    .to_owned(),
            ));
        }
        Ok(())
    }

    /// Sorts by rank, and drops what is beyond the quota.
    #[inline(never)]
    fn trim(&mut self) {
        if !self.ranks.is_sorted() {
            let mut ranked: Vec<_> = self.ranks.drain(..).zip(0_usize..).collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            self.ranks.extend(ranked.iter().map(|(rank, _)| rank));
            let slots = ranked.iter().map(|(_, index)| self.batch.slots[*index]);
            self.batch.slots = slots.collect();
        }
        self.cut = self.cut.into_iter().chain(self.last_in_quota()).min();
        let Some(cut) = self.cut else { return };
        let kept = self.ranks.partition_point(|&rank| rank <= cut);
        if kept == self.ranks.len() {
            return;
        }
        self.ranks.truncate(kept);
        let dropped = self.batch.slots.drain(kept..);
        self.dead_bytes += dropped
            .map(|slot| slot.line.end - slot.line.start)
            .sum::<usize>();
        // The labels of dropped entries stay too, and with a parser stage they can be most of it.
        let has_own_labels = self.batch.pairs.len() > kept;
        if self.dead_bytes > self.live_bytes() || has_own_labels {
            (self.batch, self.dead_bytes) = (self.batch.iter().collect(), 0);
        }
    }

    fn last_in_quota(&self) -> Option<Rank> {
        match self.quota {
            Quota::Oldest(count) | Quota::Newest(count) => {
                self.ranks.get(count.saturating_sub(1)).copied()
            }
            Quota::Bytes(bytes) => {
                let share = bytes as f64 / self.live_bytes() as f64;
                let last = (self.ranks.len().saturating_sub(1) as f64 * share) as usize;
                let rank = self.ranks.get(last).filter(|_| share <= 1.0)?;
                Some((rank.0, Position::MAX))
            }
        }
    }
}

impl Accept for Gather {
    fn accept(&mut self, entry: &Entry<'_>, position: Position, bounds: &Bounds) -> Result<()> {
        let rank = match self.quota {
            Quota::Newest(_) => (!entry.ts, !position),
            _ => (entry.ts, position),
        };
        if self.cut.is_some_and(|cut| rank > cut) || !self.keep(entry) {
            return Ok(());
        }
        self.ranks.push(rank);
        self.trim_if_due(bounds)
    }
}

impl Collector for Gather {
    fn merge(&mut self, other: Self, bounds: &Bounds) -> Result<()> {
        self.cut = self.cut.into_iter().chain(other.cut).min();
        if let Quota::Bytes(bytes) = self.quota {
            // Parts go on arriving after the quota is met.
            let text = &mut self.batch.text;
            text.reserve((2 * bytes).saturating_sub(text.len()));
        }
        self.batch.append(&other.batch);
        self.ranks.extend(other.ranks);
        self.dead_bytes += other.dead_bytes;
        self.trim_if_due(bounds)
    }
}
