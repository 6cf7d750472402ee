//! Tells a caller which pattern each event got, by ids that outlast merging.

#[derive(Clone, Copy)]
enum Fate {
    At(u32),
    /// Merged into the pattern with this id.
    Into(u32),
    Dropped,
}

#[derive(Default)]
pub(super) struct Journal {
    /// The tag of each event that was counted, and its pattern's id.
    pub events: Vec<(u64, u32)>,
    /// By id.
    fates: Vec<Fate>,
}

impl Journal {
    /// The id of a new pattern at `index`.
    pub fn add(&mut self, index: usize) -> u32 {
        self.fates.push(Fate::At(index as u32));
        self.fates.len() as u32 - 1
    }

    pub fn moved(&mut self, id: u32, index: usize) {
        self.fates[id as usize] = Fate::At(index as u32);
    }

    pub fn merged(&mut self, id: u32, into: u32) {
        self.fates[id as usize] = Fate::Into(into);
    }

    pub fn dropped(&mut self, id: u32) {
        self.fates[id as usize] = Fate::Dropped;
    }

    #[inline]
    pub fn index_of(&self, mut id: u32) -> Option<usize> {
        loop {
            match *self.fates.get(id as usize)? {
                Fate::At(index) => return Some(index as usize),
                Fate::Into(other) => id = other,
                Fate::Dropped => return None,
            }
        }
    }
}
