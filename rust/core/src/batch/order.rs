//! Ordering, cutting and merging batches.

use std::ops::Range;

use foldhash::HashMap;

use super::{Batch, Slot, Span};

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
        self.sort_by_time();
        let mut slots = std::mem::take(&mut self.slots);
        let tied = slots.chunk_by_mut(|a, b| a.ts == b.ts);
        (tied.filter(|it| it.len() > 1)).for_each(|it| self.order_by_arrival(it));
        self.slots = slots;
    }

    pub fn is_sorted_by_arrival(&self) -> bool {
        let is_in_order = |tied: &[Slot]| {
            let place = |slot: &Slot| (slot.stream, slot.arrival);
            if tied.is_sorted_by(|a, b| a.stream == b.stream && a.arrival <= b.arrival) {
                return true;
            }
            let mut sorted = tied.to_vec();
            self.order_by_arrival(&mut sorted);
            sorted.iter().map(place).eq(tied.iter().map(place))
        };
        self.slots.is_sorted_by_key(|slot| slot.ts)
            && self.slots.chunk_by(|a, b| a.ts == b.ts).all(is_in_order)
    }

    fn order_by_arrival(&self, tied: &mut [Slot]) {
        tied.sort_by_key(|slot| (slot.stream, slot.arrival));
        if tied[0].stream != tied[tied.len() - 1].stream {
            let mut streams: Vec<_> = tied.chunk_by(|a, b| a.stream == b.stream).collect();
            streams.sort_by_cached_key(|it| it.iter().map(|it| self.labels(it.labels)).min());
            let in_order = streams.concat();
            tied.copy_from_slice(&in_order);
        }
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
            let copy = || sets.copy_labels(self.labels(*id));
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
                let labels = *(copies.entry(slot.labels))
                    .or_insert_with(|| joined.copy_labels(batch.labels(slot.labels)));
                // Metadata is mostly an entry's own, so looking for an earlier copy does not pay.
                let metadata = joined.copy_labels(batch.labels(slot.metadata));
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
    use crate::LabelsId;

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
        let mut merged = Batch::joined(&[(&left, left.positions(0, 9)), (&right, 0..99)]);
        merged.sort_by_content();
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
    fn streams_on_one_timestamp_go_by_their_labels() {
        let mut tied = batch(&[(1, "b", "z"), (1, "a", "y"), (1, "b", "x")]);
        for (slot, stream) in tied.slots.iter_mut().zip([1, 2, 1]) {
            slot.stream = stream;
        }
        tied.number_arrivals();
        assert!(!tied.is_sorted_by_arrival());
        tied.sort_by_arrival();
        assert!(tied.is_sorted_by_arrival());
        assert_eq!(lines(&tied), ["y", "z", "x"]);
    }

    #[test]
    fn arrival_order_survives_sorting_and_cutting() {
        let mut newest_first = batch(&[(2, "a", "last"), (1, "a", "a frame"), (1, "a", "z head")]);
        newest_first.reverse_arrival();
        newest_first.sort_by_content();
        let mut part = Batch::joined(&[(&newest_first, 0..2)]);
        assert_eq!(lines(&part), ["a frame", "z head"]);
        assert!(!part.is_sorted_by_arrival());
        part.sort_by_arrival();
        assert!(part.is_sorted_by_arrival());
        assert_eq!(lines(&part), ["z head", "a frame"]);
    }
}
