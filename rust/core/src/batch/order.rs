//! Ordering, cutting and merging batches.

use std::ops::Range;

use foldhash::HashMap;

use super::{Batch, LabelsId, Slot, Span};

impl Batch {
    /// Orders by time. Entries on one timestamp keep their order.
    pub fn sort_by_time(&mut self) {
        self.slots.sort_by_key(|slot| slot.ts);
    }

    /// Orders by time, then by content. Loki's order within a timestamp can change between
    /// requests; this one cannot, so a position in it means the same entry every time.
    pub fn sort_by_content(&mut self) {
        let mut keys: Vec<(i64, usize)> = self.slots.iter().map(|slot| slot.ts).zip(0..).collect();
        keys.sort_by_key(|key| key.0);
        for tied in keys.chunk_by_mut(|a, b| a.0 == b.0) {
            tied.sort_by_key(|key| self.entry(key.1));
        }
        self.slots = keys.iter().map(|key| self.slots[key.1]).collect();
    }

    /// Puts each stream's entries on one timestamp back in the order in which the source gave
    /// them. Streams go by their labels, because their order depends on how they were fetched.
    pub fn sort_by_arrival(&mut self) {
        let mut slots = std::mem::take(&mut self.slots);
        slots.sort_by_key(|slot| (slot.ts, slot.stream, slot.arrival));
        for tied in slots.chunk_by_mut(|a, b| a.ts == b.ts) {
            if tied[0].stream != tied[tied.len() - 1].stream {
                let mut streams: Vec<_> = tied.chunk_by(|a, b| a.stream == b.stream).collect();
                streams.sort_by_cached_key(|it| it.iter().map(|it| self.labels(it.labels)).min());
                let in_order = streams.concat();
                tied.copy_from_slice(&in_order);
            }
        }
        self.slots = slots;
    }

    pub fn is_sorted_by_arrival(&self) -> bool {
        (self.slots).is_sorted_by(|a, b| match a.ts == b.ts {
            true if a.stream == b.stream => a.arrival <= b.arrival,
            _ => a.ts < b.ts,
        })
    }

    /// Declares that the entries were written in the order that they have now.
    pub fn number_arrivals(&mut self) {
        for (arrival, slot) in self.slots.iter_mut().enumerate() {
            slot.arrival = arrival as u32;
        }
    }

    /// Declares that the entries came newest first.
    pub fn reverse_arrival(&mut self) {
        let count = self.slots.len() as u32;
        for slot in &mut self.slots {
            slot.arrival = count - 1 - slot.arrival;
        }
    }

    /// The positions of the entries in `[start, end)`. The batch must be in time order.
    pub fn positions(&self, start: i64, end: i64) -> Range<usize> {
        let first_from = |time| self.slots.partition_point(|slot| slot.ts < time);
        first_from(start)..first_from(end.max(start))
    }

    /// Keeps the entries that `stays` marks, in the memory that the batch has. They must be in the
    /// order in which they were pushed.
    pub(crate) fn retain(&mut self, stays: &[bool]) {
        let mut stays = stays.iter();
        self.slots.retain(|_| stays.next() == Some(&true));
        let mut slots = std::mem::take(&mut self.slots);
        let (mut sets, mut copies) = (Self::default(), HashMap::default());
        for id in slots
            .iter_mut()
            .flat_map(|it| [&mut it.labels, &mut it.metadata])
        {
            let copy = || sets.add_labels(self.labels(*id).iter());
            *id = *copies.entry(*id).or_insert_with(copy);
        }
        let (mut text, mut end) = (std::mem::take(&mut self.text).into_bytes(), 0);
        for slot in &mut slots {
            let start = end;
            end += slot.line.range().len();
            text.copy_within(slot.line.range(), start);
            slot.line = Span { start, end };
        }
        text.truncate(end);
        self.text = String::from_utf8(text).expect("lines are moved whole");
        self.pairs.clear();
        self.append(&sets);
        self.slots = slots;
    }

    /// Merges ranges of batches into one, ordered as by [`Batch::sort_by_content`].
    pub fn merge(parts: &[(&Batch, Range<usize>)]) -> Self {
        let mut merged = Self::joined(parts);
        merged.sort_by_content();
        merged
    }

    /// Copies ranges of batches, one after the other. A range may reach past its batch's end.
    pub fn joined(parts: &[(&Batch, Range<usize>)]) -> Self {
        let parts = parts.iter().map(|(batch, range)| {
            let end = range.end.min(batch.len());
            (*batch, &batch.slots[range.start.min(end)..end])
        });
        let share = |(batch, slots): (&Batch, &[Slot])| {
            batch.text.len().div_ceil(batch.len().max(1)) * slots.len()
        };
        let mut joined = Self::default();
        joined
            .text
            .reserve(parts.clone().map(share).sum::<usize>() / 8 * 9);
        joined
            .slots
            .reserve(parts.clone().map(|part| part.1.len()).sum());
        let mut arrived = 0;
        for (batch, slots) in parts {
            let mut copies = HashMap::default();
            for slot in slots {
                let [labels, metadata] = [slot.labels, slot.metadata].map(|id| match id {
                    LabelsId::NONE => id,
                    _ => *copies
                        .entry(id)
                        .or_insert_with(|| joined.add_labels(batch.labels(id).iter())),
                });
                let line = joined.add_text(&batch.text[slot.line.range()]);
                joined.slots.push(Slot {
                    labels,
                    metadata,
                    line,
                    arrival: arrived + slot.arrival,
                    ..*slot
                });
            }
            arrived += slots.iter().map(|slot| slot.arrival + 1).max().unwrap_or(0);
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(entries: &[(i64, &str, &str)]) -> Batch {
        let mut batch = Batch::default();
        for (ts, pod, line) in entries {
            let labels = batch.add_labels([("pod", *pod)]);
            batch.push(*ts, labels, LabelsId::NONE, line);
        }
        batch
    }

    fn lines(batch: &Batch) -> Vec<&str> {
        batch.iter().map(|entry| entry.line).collect()
    }

    #[test]
    fn merging_orders_ties_by_content_and_keeps_twins() {
        let left = batch(&[(1, "b", "x"), (2, "a", "z"), (2, "a", "y"), (9, "a", "cut")]);
        let right = batch(&[(1, "a", "w"), (2, "a", "y")]);
        let merged = Batch::merge(&[(&left, left.positions(0, 9)), (&right, 0..99)]);
        assert_eq!(lines(&merged), ["w", "x", "y", "y", "z"]);
    }

    #[test]
    fn what_is_retained_keeps_its_lines_and_labels() {
        let all = [
            (1, "a", "é"),
            (2, "b", "one"),
            (3, "a", ""),
            (4, "c", "twö"),
        ];
        for marks in 0..16 {
            let stays = [1, 2, 4, 8].map(|bit| marks & bit != 0);
            let wanted = all.iter().zip(stays).filter(|it| it.1).map(|it| *it.0);
            let mut kept = batch(&all);
            kept.retain(&stays);
            assert!(kept.iter().eq(batch(&Vec::from_iter(wanted)).iter()));
        }
    }

    #[test]
    fn arrival_order_survives_sorting_and_cutting() {
        let mut newest_first = batch(&[(2, "a", "last"), (1, "a", "a frame"), (1, "a", "z head")]);
        newest_first.reverse_arrival();
        newest_first.sort_by_content();
        let mut part = Batch::joined(&[(&newest_first, 0..2)]);
        assert_eq!(lines(&part), ["a frame", "z head"]);
        part.sort_by_arrival();
        assert_eq!(lines(&part), ["z head", "a frame"]);
    }
}
