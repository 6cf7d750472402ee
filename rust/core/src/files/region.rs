//! A block of a file, and the times that it holds.

use std::ops::Range;

/// A block, and the times of its entries.
#[derive(Clone, Debug)]
pub(super) struct Region {
    pub(super) bytes: Range<u64>,
    pub(super) first: i64,
    pub(super) last: i64,
    /// If the file is modified later than this, times without a year may have to be read anew.
    pub(super) holds_until: i64,
    /// Whether a file of records has a line here that is none.
    pub(super) has_stray_line: bool,
}

impl Region {
    pub(super) fn empty(bytes: Range<u64>) -> Self {
        Self {
            bytes,
            first: i64::MAX,
            last: i64::MIN,
            holds_until: i64::MAX,
            has_stray_line: false,
        }
    }

    #[inline]
    pub(super) fn include(&mut self, ts: i64) {
        self.first = self.first.min(ts);
        self.last = self.last.max(ts);
    }

    pub(super) fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub(super) fn meets(&self, window: &Range<i64>) -> bool {
        self.first < window.end && self.last >= window.start
    }

    pub(super) fn lies_in(&self, window: &Range<i64>) -> bool {
        self.first >= window.start && self.last < window.end
    }
}
