//! The errors that did not rise. An outage that is older than the window is among them, so the
//! largest still say whom they hit.

use serde::Serialize;

use super::affected::Affected;
use crate::explain::alike;
use crate::explain::causes::Cause;
use crate::explain::scene::{Scene, StepId};
use crate::explain::showing::Quoted;
use crate::explain::signal::{Signal, What};
use crate::explain::trouble::Trouble;
use crate::explain::who::{self, Sides};

const MOST_SHOWN: usize = 3;
const LEAST_FOR_WHO: f64 = 20.0;
const LEAST_SHARE_FOR_WHO: f64 = 0.2;

#[derive(Debug, Serialize)]
pub(super) struct Background {
    count: f64,
    /// Its share of the service's requests, if its lines belong to requests.
    share: Option<f64>,
    example: Quoted,
    root_cause: String,
    who: Option<Affected>,
}

/// The largest, and the lines of all.
pub(super) fn find(scene: &Scene<'_>, causes: &[Cause]) -> (Vec<Background>, f64) {
    let window = 0..scene.axis.end;
    let told: Vec<StepId> = causes
        .iter()
        .flat_map(Cause::signals)
        .filter(|it| !it.is_stop())
        .flat_map(|it| it.steps.clone())
        .collect();
    let steady = scene
        .each_step()
        .filter(|(id, step)| step.trouble >= Trouble::Error && !told.contains(id));
    let steady = steady.map(|(id, step)| {
        let affected = scene.within(&step.sample.lines, &window).to_vec();
        Signal {
            what: What::Rose(step.trouble),
            service: step.service,
            steps: vec![id],
            places: window.clone(),
            count: affected.len() as f64,
            affected,
            among: None,
            weight: step.sample.weight(),
            expected: 0.0,
            rank: 0.0,
            is_familiar: false,
        }
    });
    let lines_of = |signal: &Signal| match signal.weight > 1.0 && !scene.has_twin(signal.step()) {
        true => signal
            .steps
            .iter()
            .map(|&id| scene.pattern(id).current.count)
            .sum(),
        false => signal.count * signal.weight,
    };
    let steady = alike::merge(scene, steady.filter(|signal| signal.count > 0.0).collect());
    let mut steady: Vec<(f64, Signal)> = steady.into_iter().map(|it| (lines_of(&it), it)).collect();
    steady.sort_by(|left, right| right.0.total_cmp(&left.0));
    let describe = |(count, signal): &(f64, Signal)| {
        let sides = Sides::of(scene, signal, &window);
        let hit = sides.affected.len() as f64 * signal.weight;
        let spared = sides.spared.len() as f64 * sides.spared_weight;
        let who = (signal.count >= LEAST_FOR_WHO)
            .then(|| who::find(scene, signal))
            .flatten()
            .filter(|who| who.matching.value() >= LEAST_SHARE_FOR_WHO);
        Background {
            count: *count,
            share: (sides.is_of_requests && spared > 0.0).then(|| hit / (hit + spared)),
            example: scene.quote(signal.affected[signal.affected.len() - 1]),
            root_cause: scene.pattern(signal.step()).example.root_cause.text.clone(),
            who: who.map(|who| Affected::new(scene, signal, &who)),
        }
    };
    (
        steady.iter().take(MOST_SHOWN).map(describe).collect(),
        steady.iter().map(|(count, _)| count).sum(),
    )
}
