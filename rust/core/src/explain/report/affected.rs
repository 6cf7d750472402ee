//! Whom a finding hit, as data.

use serde::Serialize;

use crate::explain::extraction::Pair;
use crate::explain::scene::Scene;
use crate::explain::shift::Rate;
use crate::explain::showing::NamedText;
use crate::explain::signal::{Signal, What};
use crate::explain::who::{Mark, Who};

#[derive(Debug, Serialize)]
pub(super) struct Affected {
    /// All terms hold, and of each term one value.
    terms: Vec<Vec<NamedText>>,
    alike: Vec<NamedText>,
    /// The affected and all, among those that the terms describe and among the others.
    matching: [f64; 2],
    others: [f64; 2],
    is_of_requests: bool,
    is_estimate: bool,
}

/// The values that stopped are who; beside them stand the lines that went on with other values.
pub(super) fn who_stopped(scene: &Scene<'_>, signal: &Signal) -> Option<Who> {
    let (
        What::Stopped {
            values,
            within,
            alike,
            ..
        },
        Some(among),
    ) = (&signal.what, &signal.among)
    else {
        return None;
    };
    let mark = |&pair: &Pair| Mark::anywhere(pair);
    let name = values.first()?.name;
    let others = among.lines.iter().filter(|&&id| {
        scene
            .pairs(id)
            .any(|it| it.name == name && !values.contains(&it))
    });
    let others = others.count() as f64 * signal.weight;
    Some(Who {
        terms: within
            .iter()
            .map(|it| vec![mark(it)])
            .chain([values.iter().map(mark).collect()])
            .collect(),
        alike: alike.iter().take(2).map(mark).collect(),
        matching: Rate {
            hits: signal.count * signal.weight,
            trials: signal.expected * signal.weight,
        },
        others: Rate {
            hits: others,
            trials: others,
        },
        is_of_requests: false,
        is_estimate: signal.weight > 1.0,
    })
}

pub(super) fn show(scene: &Scene<'_>, signal: &Signal, mark: Mark) -> Option<NamedText> {
    let mut lines = signal
        .affected
        .iter()
        .chain(signal.affected.iter().flat_map(|id| scene.request_of(id)));
    Some(scene.show_pair(*lines.find(|&&id| mark.is_on(scene, id))?, mark.pair))
}

impl Affected {
    pub(super) fn new(scene: &Scene<'_>, signal: &Signal, who: &Who) -> Self {
        let shown = |marks: &Vec<Mark>| {
            marks
                .iter()
                .filter_map(|&mark| show(scene, signal, mark))
                .collect()
        };
        Self {
            terms: who.terms.iter().map(shown).collect(),
            alike: shown(&who.alike),
            matching: [who.matching.hits, who.matching.trials],
            others: [who.others.hits, who.others.trials],
            is_of_requests: who.is_of_requests,
            is_estimate: who.is_estimate,
        }
    }
}
