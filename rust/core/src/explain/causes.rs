//! Joins the signals that have one cause, and puts the likeliest cause first.

use super::links::Linked;
use super::scene::Scene;
use super::signal::{Signal, What};
use super::trouble::Trouble;

/// Weaker signals than these are left out before joining, which compares each with each.
const MOST_SIGNALS: usize = 80;

/// A signal that no other explains, and those that it explains.
pub(super) struct Cause {
    pub lead: Signal,
    pub effects: Vec<Signal>,
}

impl Cause {
    pub fn signals(&self) -> impl Iterator<Item = &Signal> + Clone {
        std::iter::once(&self.lead).chain(&self.effects)
    }

    /// A weak first sign with grave effects is a grave cause.
    pub fn rank(&self) -> f64 {
        let gravest = self.signals().map(|signal| signal.rank).fold(0.0, f64::max);
        let all: f64 = self.signals().map(|signal| signal.rank).sum();
        let novelty = if self.lead.is_familiar { 0.45 } else { 1.0 };
        (gravest + 0.3 * (all - gravest).ln_1p()) * novelty
    }
}

pub(super) fn join(scene: &Scene<'_>, mut signals: Vec<Signal>) -> Vec<Cause> {
    let order = |signal: &Signal| (signal.places.start, signal.step());
    signals.sort_by(|left, right| {
        right
            .rank
            .total_cmp(&left.rank)
            .then(order(left).cmp(&order(right)))
    });
    signals.truncate(MOST_SIGNALS);
    // What ended just as something stronger began is only how things were before.
    let is_the_old_state = |signal: &Signal| {
        let ends_it = |other: &Signal| {
            other.rank > signal.rank
                && (other.places.start - signal.places.end).abs()
                    <= scene.axis.share(0.05) + signal.leeway(scene)
        };
        scene.axis.start == 0
            && signal.is_from_start(scene)
            && signal.places.end < scene.axis.end
            && signals
                .iter()
                .filter(|it| !it.is_from_start(scene))
                .any(ends_it)
    };
    // Nor is it news when requests that had failed at once take their usual time again.
    let is_the_recovery = |signal: &Signal| {
        let ends_there = |other: &Signal| {
            other.rank > signal.rank
                && other.is_from_start(scene)
                && other.places.end < scene.axis.end
                && (other.places.end - signal.places.start).abs() <= scene.axis.share(0.05)
        };
        let is_mild = signal.growth().is_some() || matches!(signal.what, What::Rose(Trouble::None));
        is_mild && scene.axis.start == 0 && signals.iter().any(ends_there)
    };
    let signals: Vec<Signal> = signals
        .iter()
        .filter(|it| !is_the_old_state(it) && !is_the_recovery(it))
        .cloned()
        .collect();
    let linked: Vec<Linked<'_>> = signals
        .iter()
        .map(|signal| Linked::new(scene, signal))
        .collect();
    let mut links = Vec::new();
    for (cause, earlier) in linked.iter().enumerate() {
        let others = linked
            .iter()
            .enumerate()
            .filter(|(effect, _)| *effect != cause);
        links.extend(
            others.filter_map(|(effect, later)| Some((earlier.explains(later)?, cause, effect))),
        );
    }
    // Each signal gets the one cause that explains it best, so two causes of one symptom stay two.
    links.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut parents: Vec<usize> = (0..signals.len()).collect();
    let root = |parents: &[usize], mut index: usize| {
        while parents[index] != index {
            index = parents[index];
        }
        index
    };
    for (_, cause, effect) in links {
        if parents[effect] == effect && root(&parents, cause) != effect {
            parents[effect] = cause;
        }
    }
    let cause = |lead: usize| {
        let effects =
            (0..signals.len()).filter(|&index| index != lead && root(&parents, index) == lead);
        Cause {
            lead: signals[lead].clone(),
            effects: effects.map(|index| signals[index].clone()).collect(),
        }
    };
    let mut causes: Vec<Cause> = (0..signals.len())
        .filter(|&index| parents[index] == index)
        .map(cause)
        .collect();
    causes.sort_by(|left, right| right.rank().total_cmp(&left.rank()));
    causes
}
