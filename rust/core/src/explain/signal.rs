//! One thing that changed, as a detector saw it.

use std::ops::Range;

use foldhash::HashSet;

use super::extraction::{Pair, Scale};
use super::scene::{LineId, Sample, Scene, ServiceId, StepId};
use super::shift::Rate;
use super::trouble::Trouble;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    Everything,
    Service,
    Step,
}

/// A typical value before and during a slowdown.
#[derive(Clone, Copy, Debug)]
pub(super) struct Growth {
    pub usual: f64,
    pub now: f64,
    /// The affected lines are those above this.
    pub threshold: f64,
    /// Where a gradual rise left the usual level, if that was well before it reached the threshold.
    pub onset: Option<i64>,
}

impl Growth {
    pub fn added(self) -> f64 {
        self.now - self.usual
    }
}

#[derive(Clone, Debug)]
pub(super) enum What {
    /// Lines began or became more frequent. Without trouble they are only a change.
    Rose(Trouble),
    /// Lines stopped or nearly so: all in the scope, or those with any of the values.
    Stopped {
        scope: Scope,
        values: Vec<Pair>,
        /// A further value that those lines had, such as the topic of a partition.
        within: Option<Pair>,
        alike: Vec<Pair>,
    },
    /// A number in the lines grew.
    Number {
        name: u16,
        scale: Scale,
        growth: Growth,
    },
    /// The time from an earlier step to the signal's step grew. It is in milliseconds.
    Gap { from: StepId, growth: Growth },
    /// Requests at the signal's step no longer reach another. `usual` counts the misses before.
    Flow {
        to: StepId,
        instead: Option<StepId>,
        usual: Rate,
    },
    /// The lines in focus.
    Focus { has_risen: bool },
}

#[derive(Clone)]
pub(super) struct Signal {
    pub what: What,
    pub service: ServiceId,
    /// The steps whose lines it is about, the most frequent first.
    pub steps: Vec<StepId>,
    pub places: Range<i64>,
    /// The lines that show it. For a stop, those that came before.
    pub affected: Vec<LineId>,
    /// All lines that could have shown it, where that is not just the service's.
    pub among: Option<Sample>,
    /// How many lines each kept one stands for.
    pub weight: f64,
    /// Kept lines that show it, and how many would have at the usual rate.
    pub count: f64,
    pub expected: f64,
    /// Higher for what is more likely a cause.
    pub rank: f64,
    /// Whether its lines are of a kind that comes and goes in other services too.
    pub is_familiar: bool,
}

impl Signal {
    pub fn step(&self) -> StepId {
        self.steps[0]
    }

    pub fn growth(&self) -> Option<Growth> {
        match self.what {
            What::Number { growth, .. } | What::Gap { growth, .. } => Some(growth),
            _ => None,
        }
    }

    /// Where it first showed.
    pub fn onset(&self) -> i64 {
        self.growth()
            .and_then(|it| it.onset)
            .unwrap_or(self.places.start)
    }

    pub fn is_stop(&self) -> bool {
        matches!(self.what, What::Stopped { .. })
    }

    /// Whether it was there when the window began, so that it may be older.
    pub fn is_from_start(&self, scene: &Scene<'_>) -> bool {
        self.places.start <= self.leeway(scene).min(scene.axis.share(0.1))
    }

    /// How far the true beginning may lie from the first sign of it.
    pub fn leeway(&self, scene: &Scene<'_>) -> i64 {
        let events = if self.is_stop() {
            self.expected
        } else {
            self.count - self.expected
        };
        let spacing = (self.places.end - self.places.start) as f64 / events.max(1.0);
        let blur = if self.expected > 0.0 && !self.is_stop() {
            scene.axis.bin_width
        } else {
            0
        };
        (3.0 * spacing) as i64 + blur
    }
}

/// Evidence counts for less and less: past a point, what kind of thing it is matters more.
pub(super) fn strength(evidence: f64) -> f64 {
    evidence.max(0.0).ln_1p()
}

/// The first of each request's lines, and all lines that have no request.
pub(super) fn once_per_request(scene: &Scene<'_>, lines: &[LineId]) -> Vec<LineId> {
    let mut seen = HashSet::default();
    let is_first = |id: &LineId| scene.line(*id).request.is_none_or(|it| seen.insert(it));
    lines.iter().copied().filter(is_first).collect()
}

/// The items with their counts, the most frequent first.
pub(super) fn by_frequency<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> Vec<(T, usize)> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    let mut counts: Vec<_> = items
        .chunk_by(T::eq)
        .map(|run| (run[0], run.len()))
        .collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}

pub(super) fn steps_of(scene: &Scene<'_>, lines: &[LineId]) -> Vec<StepId> {
    let counts = by_frequency(lines.iter().map(|&id| scene.line(id).step));
    counts.into_iter().map(|(step, _)| step).collect()
}

/// The value below which this share of `values` lies; zero if there are none.
pub(super) fn quantile(values: &mut [f32], share: f64) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    let index = ((values.len() as f64 * share) as usize).min(values.len() - 1);
    f64::from(*values.select_nth_unstable_by(index, f32::total_cmp).1)
}
