//! Log entries held in one text buffer, so that a line costs no allocation of its own.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use crate::text::opens_with;

mod order;

/// A position in one of the batch's buffers. Unlike `Range`, it is `Copy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A label set stored in a [`Batch`]. It has no meaning in any other batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelsId(Span);

impl LabelsId {
    /// The empty set, valid in every batch.
    pub const NONE: Self = Self(Span { start: 0, end: 0 });
}

/// Name and value pairs, sorted by name.
#[derive(Clone, Copy, Default)]
pub struct Labels<'a> {
    text: &'a str,
    pairs: &'a [(Span, Span)],
}

impl<'a> Labels<'a> {
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, &'a str)> + Clone {
        self.pairs
            .iter()
            .map(move |(name, value)| (&self.text[name.range()], &self.text[value.range()]))
    }

    #[inline]
    pub fn get(self, name: &str) -> Option<&'a str> {
        self.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
    }

    pub fn len(self) -> usize {
        self.pairs.len()
    }

    pub fn is_empty(self) -> bool {
        self.pairs.is_empty()
    }
}

impl Ord for Labels<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        if std::ptr::eq(self.pairs, other.pairs) {
            return Ordering::Equal;
        }
        self.iter().cmp(other.iter())
    }
}

impl PartialOrd for Labels<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Labels<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let (own, others) = (self.text.as_bytes(), other.text.as_bytes());
        let is_same_text = |a: Span, b: Span| {
            a.range().len() == b.range().len() && opens_with(&own[a.start..], &others[b.range()])
        };
        let is_same = |(a, b): (&(Span, Span), &(Span, Span))| {
            is_same_text(a.1, b.1) && is_same_text(a.0, b.0)
        };
        std::ptr::eq(self.pairs, other.pairs)
            || self.len() == other.len() && self.pairs.iter().zip(other.pairs).all(is_same)
    }
}

impl Eq for Labels<'_> {}

impl Hash for Labels<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.iter().for_each(|pair| pair.hash(state));
    }
}

impl fmt::Debug for Labels<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// One log entry, borrowed from its [`Batch`]. Its order is by time, then by content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entry<'a> {
    /// Nanoseconds since the Unix epoch.
    pub ts: i64,
    /// Stream labels, with any that the query extracted.
    pub labels: Labels<'a>,
    pub line: &'a str,
    /// Structured metadata, where the source tells it apart from the labels.
    pub metadata: Labels<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub(crate) ts: i64,
    pub(crate) labels: LabelsId,
    pub(crate) metadata: LabelsId,
    pub(crate) line: Span,
    /// The place in which the source gave it, which outlives sorting.
    pub(crate) arrival: u32,
    /// Tells apart the streams of a server's reply, whatever labels a query has added. Else 0.
    pub(crate) stream: u32,
}

/// A sequence of entries.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(crate) text: String,
    pub(crate) pairs: Vec<(Span, Span)>,
    pub(crate) slots: Vec<Slot>,
}

impl Batch {
    /// Stores a label set for any number of later entries. The pairs may come in any order.
    pub fn add_labels<'a>(
        &mut self,
        labels: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> LabelsId {
        let first = self.pairs.len();
        for (name, value) in labels {
            let pair = (self.add_text(name), self.add_text(value));
            self.pairs.push(pair);
        }
        self.seal_labels(first)
    }

    /// Like [`Batch::add_labels`], for labels that are in order.
    #[inline]
    fn copy_labels(&mut self, labels: Labels<'_>) -> LabelsId {
        if labels.is_empty() {
            return LabelsId::NONE;
        }
        let start = self.pairs.len();
        for (name, value) in labels.iter() {
            let pair = (self.add_text(name), self.add_text(value));
            self.pairs.push(pair);
        }
        let end = self.pairs.len();
        LabelsId(Span { start, end })
    }

    /// Makes a label set of the pairs from index `first` on.
    pub(crate) fn seal_labels(&mut self, first: usize) -> LabelsId {
        if first == self.pairs.len() {
            return LabelsId::NONE;
        }
        let text = self.text.as_bytes();
        self.pairs[first..].sort_by_key(|(name, _)| &text[name.range()]);
        LabelsId(Span {
            start: first,
            end: self.pairs.len(),
        })
    }

    /// Makes a label set of `changes`, and of the pairs of `base` that they do not name.
    pub(crate) fn override_labels(&mut self, base: LabelsId, changes: &[(Span, Span)]) -> LabelsId {
        let first = self.pairs.len();
        for index in base.0.range() {
            let pair = self.pairs[index];
            let name = &self.text[pair.0.range()];
            if changes
                .iter()
                .all(|change| &self.text[change.0.range()] != name)
            {
                self.pairs.push(pair);
            }
        }
        self.pairs.extend_from_slice(changes);
        self.seal_labels(first)
    }

    #[inline]
    pub(crate) fn add_text(&mut self, text: &str) -> Span {
        let start = self.text.len();
        self.text.push_str(text);
        Span {
            start,
            end: self.text.len(),
        }
    }

    #[inline]
    pub fn push(&mut self, ts: i64, labels: LabelsId, metadata: LabelsId, line: &str) {
        let line = self.add_text(line);
        self.slots.push(Slot {
            ts,
            labels,
            metadata,
            line,
            arrival: self.slots.len() as u32,
            stream: 0,
        });
    }

    /// Copies an entry of another batch.
    #[inline(always)]
    pub fn push_entry(&mut self, entry: Entry<'_>) {
        let labels = match self.slots.last() {
            Some(last) if self.labels(last.labels) == entry.labels => last.labels,
            _ => self.add_labels(entry.labels.iter()),
        };
        let metadata = match entry.metadata.is_empty() {
            true => LabelsId::NONE,
            false => self.add_labels(entry.metadata.iter()),
        };
        self.push(entry.ts, labels, metadata, entry.line);
    }

    /// Copies all of another batch, with one move for its text.
    pub(crate) fn append(&mut self, other: &Self) {
        let (text, pairs) = (self.text.len(), self.pairs.len());
        let moved = |span: Span, by: usize| Span {
            start: span.start + by,
            end: span.end + by,
        };
        let moved_set = |id: LabelsId| match id {
            LabelsId::NONE => id,
            LabelsId(span) => LabelsId(moved(span, pairs)),
        };
        self.text.push_str(&other.text);
        let moved_pair = |pair: &(Span, Span)| (moved(pair.0, text), moved(pair.1, text));
        self.pairs.extend(other.pairs.iter().map(moved_pair));
        let arrived = self.slots.len() as u32;
        self.slots.extend(other.slots.iter().map(|slot| Slot {
            labels: moved_set(slot.labels),
            metadata: moved_set(slot.metadata),
            line: moved(slot.line, text),
            arrival: arrived + slot.arrival,
            ..*slot
        }));
    }

    #[inline]
    pub fn labels(&self, id: LabelsId) -> Labels<'_> {
        Labels {
            text: &self.text,
            pairs: &self.pairs[id.0.range()],
        }
    }

    #[inline(always)]
    pub(crate) fn resolve(&self, slot: &Slot) -> Entry<'_> {
        Entry {
            ts: slot.ts,
            labels: self.labels(slot.labels),
            line: &self.text[slot.line.range()],
            metadata: self.labels(slot.metadata),
        }
    }

    /// The entry at `index`, which must be below [`Batch::len`].
    #[inline(always)]
    pub fn entry(&self, index: usize) -> Entry<'_> {
        self.resolve(&self.slots[index])
    }

    #[inline]
    pub(crate) fn line(&self, index: usize) -> &str {
        &self.text[self.slots[index].line.range()]
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> + ExactSizeIterator + Clone {
        self.slots.iter().map(|slot| self.resolve(slot))
    }

    /// Each combination of values that the entries have for these labels. A missing one is "".
    pub fn label_values(&self, names: &[String]) -> Vec<Vec<&str>> {
        let ids: foldhash::HashSet<_> = self.slots.iter().map(|slot| slot.labels).collect();
        let values = ids.into_iter().map(|id| -> Vec<&str> {
            let labels = self.labels(id);
            (names
                .iter()
                .map(|name| labels.get(name).unwrap_or_default()))
            .collect()
        });
        let distinct: foldhash::HashSet<_> = values.collect();
        distinct.into_iter().collect()
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The size of the lines alone.
    pub fn line_bytes(&self) -> usize {
        self.slots.iter().map(|slot| slot.line.range().len()).sum()
    }

    /// Roughly the heap memory in use, for callers that must stay within a bound.
    pub fn memory(&self) -> usize {
        self.text.len() + size_of_val(&*self.pairs) + size_of_val(&*self.slots)
    }
}

impl<'a> FromIterator<Entry<'a>> for Batch {
    fn from_iter<I: IntoIterator<Item = Entry<'a>>>(entries: I) -> Self {
        let mut batch = Self::default();
        entries
            .into_iter()
            .for_each(|entry| batch.push_entry(entry));
        batch
    }
}
