//! Which times each block of a file holds, so that a search can pass over the rest.

use std::sync::Arc;

use super::sorted::SortedCopy;
use super::timeline::Timeline;
use crate::files::framing::region::{Place, Region};

#[derive(Clone, Debug)]
pub(crate) struct Index {
    /// In the order of the file, with no gaps.
    pub(crate) regions: Arc<Timeline>,
    /// Where the text starts that no region covers yet.
    pub(crate) unread: Option<Place>,
    /// Stands in for the first regions.
    pub(crate) copy: Option<Arc<SortedCopy>>,
}

impl Index {
    pub(crate) fn starting_at(start: Place) -> Self {
        Self {
            regions: Arc::default(),
            unread: Some(start),
            copy: None,
        }
    }

    /// With `more`, the regions of all that was unread, in any order.
    pub(crate) fn completed(&self, mut more: Vec<Region>) -> Self {
        more.sort_unstable_by_key(|region| region.bytes.start);
        Self {
            regions: match more.is_empty() {
                true => self.regions.clone(),
                false => Timeline::new([&self.regions[..], &more].concat()).into(),
            },
            unread: None,
            copy: self.copy.clone(),
        }
    }

    /// What is still true after text was added, at the time `modified`. The last entry may go on.
    pub(crate) fn after_append(&self, modified: i64) -> Self {
        let closed = self
            .regions
            .len()
            .saturating_sub(usize::from(self.unread.is_none()));
        let holding = |region: &&Region| region.holds_until > modified;
        let kept = self.regions[..closed].iter().take_while(holding).count();
        Self {
            regions: Timeline::new(self.regions[..kept].to_vec()).into(),
            unread: self.regions.get(kept).map(Region::place).or(self.unread),
            copy: self.copy.clone().filter(|copy| copy.replaces <= kept),
        }
    }

    /// The first and the last time of the whole file, if all of it has been read.
    pub(crate) fn times(&self) -> Option<(i64, i64)> {
        self.regions.times.filter(|_| self.unread.is_none())
    }
}
