//! Regions in the order of their times, so that a search of a huge file starts at once.

use std::ops::{Deref, Range};
use std::sync::OnceLock;

use crate::files::framing::region::Region;

/// The end of a window from which a search goes through it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Direction {
    OldestFirst,
    NewestFirst,
}

impl Direction {
    /// Where the search comes to the times from `first` to `last`, and where it leaves them.
    /// Both grow along its way.
    pub(crate) fn places(self, first: i64, last: i64) -> (i64, i64) {
        match self {
            Self::OldestFirst => (first, last),
            Self::NewestFirst => (!last, !first),
        }
    }

    pub(crate) fn places_of(self, window: &Range<i64>) -> (i64, i64) {
        self.places(window.start, window.end.saturating_sub(1))
    }
}

#[derive(Debug)]
struct Stop {
    number: usize,
    entered: i64,
    left: i64,
    /// The latest `left` up to here.
    reach: i64,
}

/// It is also the slice of its regions, as they were given.
#[derive(Debug, Default)]
pub(crate) struct Timeline {
    regions: Vec<Region>,
    /// By [`Direction`].
    stops: [OnceLock<Vec<Stop>>; 2],
    /// The first and the last time, unless there is no entry.
    pub(crate) times: Option<(i64, i64)>,
    pub(crate) bytes: u64,
    pub(crate) stray_lines: u64,
    pub(crate) replaced_lines: u64,
}

impl Timeline {
    pub(crate) fn new(regions: Vec<Region>) -> Self {
        let first = regions.iter().map(|it| it.first).min();
        let last = regions.iter().map(|it| it.last).max();
        Self {
            times: first.zip(last).filter(|(first, last)| first <= last),
            bytes: regions.iter().map(Region::size).sum(),
            stray_lines: regions.iter().map(|it| it.stray_lines).sum(),
            replaced_lines: regions.iter().map(|it| it.replaced_lines).sum(),
            stops: Default::default(),
            regions,
        }
    }

    /// The regions that meet `window`, each with its number and the place at which it is entered.
    pub(crate) fn meeting(
        &self,
        window: &Range<i64>,
        direction: Direction,
    ) -> impl Iterator<Item = (i64, usize, &Region)> + use<'_> {
        let stops = self.stops[direction as usize].get_or_init(|| self.lay_out(direction));
        let (start, end) = direction.places_of(window);
        stops[stops.partition_point(|it| it.reach < start)..]
            .iter()
            .take_while(move |it| it.entered <= end)
            .filter(move |it| it.left >= start)
            .map(|it| (it.entered, it.number, &self.regions[it.number]))
    }

    fn lay_out(&self, direction: Direction) -> Vec<Stop> {
        let stop = |(number, region): (usize, &Region)| {
            let (entered, left) = direction.places(region.first, region.last);
            (entered <= left).then_some(Stop {
                number,
                entered,
                left,
                reach: left,
            })
        };
        let mut stops: Vec<_> = self.iter().enumerate().filter_map(stop).collect();
        if matches!(direction, Direction::NewestFirst) {
            stops.reverse();
        }
        stops.sort_by_key(|it| it.entered);
        for at in 1..stops.len() {
            stops[at].reach = stops[at].reach.max(stops[at - 1].reach);
        }
        stops
    }
}

impl Deref for Timeline {
    type Target = [Region];

    fn deref(&self) -> &[Region] {
        &self.regions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_region_that_meets_a_window_comes_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut regions = vec![Region::empty(0..0); random.usize(..12)];
            for region in &mut regions {
                (0..random.usize(..3)).for_each(|_| region.include(random.i64(-9..9)));
            }
            let (timeline, start) = (Timeline::new(regions), random.i64(-10..10));
            let window = start..start + random.i64(1..9);
            let wanted = (0..timeline.len()).filter(|it| timeline[*it].meets(&window));
            for direction in [Direction::OldestFirst, Direction::NewestFirst] {
                let met: Vec<_> = timeline.meeting(&window, direction).collect();
                assert!(met.is_sorted_by_key(|it| it.0));
                let mut numbers: Vec<_> = met.iter().map(|it| it.1).collect();
                numbers.sort_unstable();
                assert_eq!(numbers, Vec::from_iter(wanted.clone()));
            }
        }
    }
}
