//! The findings as data. Counts stand for all lines, also where only a sample was kept.

mod affected;
mod background;
mod sign;

use serde::Serialize;

use super::causes::Cause;
use super::extraction::Pair;
use super::scene::{LineId, Scene, ServiceId, StepId};
use super::showing::{NamedText, Quoted};
use super::signal::{Signal, What};
use super::trouble::Trouble;
use super::who::{Mark, Who};
use super::{before, check, who};
use affected::{Affected, show, who_stopped};
use background::Background;
use sign::Sign;

const MOST_FINDINGS: usize = 5;
const MOST_EFFECTS: usize = 5;

#[derive(Debug, Serialize)]
pub struct Report {
    findings: Vec<Finding>,
    /// Findings that rank below those given.
    more_findings: usize,
    /// The largest errors that did not rise, and the lines of all such.
    background: Vec<Background>,
    background_lines: f64,
    patterns: usize,
    services: usize,
    requests: f64,
    /// One request in this many was analysed.
    sampled: f64,
    /// Lines of rare patterns for which there was no room.
    ungrouped: Option<f64>,
    notice: Option<String>,
}

#[derive(Debug, Serialize)]
struct Finding {
    #[serde(flatten)]
    sign: Sign,
    is_from_start: bool,
    until: Option<i64>,
    root_cause: String,
    top_frame: String,
    who: Option<Affected>,
    before: Vec<Earlier>,
    effects: Vec<Sign>,
    more_effects: usize,
    stages: String,
}

#[derive(Debug, Serialize)]
struct Earlier {
    #[serde(flatten)]
    line: Quoted,
    shared: Option<NamedText>,
}

impl Report {
    pub(super) fn new(scene: &Scene<'_>, causes: &[Cause]) -> Self {
        let findings = causes
            .iter()
            .take(MOST_FINDINGS)
            .map(|cause| Finding::new(scene, cause))
            .collect();
        let (background, background_lines) = background::find(scene, causes);
        let sampled = f64::from(scene.depth()).exp2();
        Self {
            findings,
            more_findings: causes.len().saturating_sub(MOST_FINDINGS),
            background,
            background_lines,
            patterns: scene
                .summary
                .merged()
                .iter()
                .filter(|it| it.current.seen > 0)
                .count(),
            services: scene.services.len(),
            requests: scene
                .sampled_requests()
                .filter(|it| it.len() > 1 && scene.line(it[0]).at >= 0)
                .count() as f64
                * sampled,
            sampled,
            ungrouped: scene.summary.ungrouped().map(|(events, _)| events),
            notice: scene.summary.notice(),
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("the report has only plain values")
    }
}

impl Finding {
    fn new(scene: &Scene<'_>, cause: &Cause) -> Self {
        let signal = &cause.lead;
        let who = match signal.what {
            What::Stopped { .. } => who_stopped(scene, signal),
            _ => who::find(scene, signal).map(|who| widest(scene, cause, who)),
        };
        let terms = who.as_ref().map_or(&[][..], |who| &who.terms);
        let signal = &Signal {
            service: place(scene, signal, terms),
            ..signal.clone()
        };
        let example = example(scene, signal, terms);
        let is_on_lines = |term: &&Vec<Mark>| term.iter().any(|mark| mark.is_on(scene, example));
        let on_lines = terms.iter().filter(is_on_lines).map(|term| {
            let line_with = |mark: &Mark| {
                signal
                    .affected
                    .iter()
                    .find(|&&id| mark.is_on(scene, id))
                    .copied()
            };
            term.iter()
                .filter_map(|mark| Some((mark.pair, line_with(mark)?)))
                .collect()
        });
        let marks = who
            .iter()
            .flat_map(|who| who.terms.iter().flatten().chain(&who.alike));
        let texts: Vec<(Pair, String)> = marks
            .filter_map(|&mark| Some((mark.pair, show(scene, signal, mark)?.value)))
            .collect();
        let own: Vec<StepId> = cause
            .signals()
            .filter(|it| !it.is_stop())
            .flat_map(|it| it.steps.clone())
            .collect();
        let earlier = before::find(scene, signal, &own, &texts)
            .into_iter()
            .map(|lead| Earlier {
                line: scene.quote(lead.line),
                shared: lead
                    .shared
                    .and_then(|pair| show(scene, signal, Mark::anywhere(pair))),
            });
        let effects = telling_effects(cause);
        let trace = &scene.pattern(scene.line(example).step).example;
        Self {
            sign: Sign::new(scene, signal, example),
            is_from_start: signal.is_from_start(scene),
            until: (signal.places.end < scene.axis.end).then(|| scene.axis.time(signal.places.end)),
            root_cause: trace.root_cause.text.clone(),
            top_frame: trace.top_frame.text.clone(),
            before: earlier.collect(),
            more_effects: cause.effects.len() - effects.len(),
            effects: effects
                .into_iter()
                .map(|it| Sign::new(scene, it, self::example(scene, it, &[])))
                .collect(),
            stages: check::stages(scene, signal, example, &on_lines.collect::<Vec<_>>()),
            who: who.map(|who| Affected::new(scene, signal, &who)),
        }
    }
}

/// Time that is lost between two services is the sender's if only one of its pods loses it.
fn place(scene: &Scene<'_>, signal: &Signal, terms: &[Vec<Mark>]) -> ServiceId {
    let What::Gap { from, .. } = signal.what else {
        return signal.service;
    };
    let ends = [from, signal.step()].map(|step| Some(scene.step(step).service));
    let mut labels = terms
        .iter()
        .flatten()
        .filter(|mark| scene.name(mark.pair.name).is_label);
    labels
        .find(|mark| ends.contains(&mark.service))
        .and_then(|mark| mark.service)
        .unwrap_or(signal.service)
}

/// Of values that mark the same lines, prefers one that the other services' errors have too, as a
/// node that holds a pod of each.
fn widest(scene: &Scene<'_>, cause: &Cause, mut who: Who) -> Who {
    let others = cause.effects.iter().filter(|it| {
        let mut own_request = it
            .affected
            .iter()
            .take(20)
            .flat_map(|id| scene.request_of(id));
        let is_an_echo = own_request.any(|id| cause.lead.affected.binary_search(id).is_ok());
        it.service != cause.lead.service && matches!(it.what, What::Rose(_)) && !is_an_echo
    });
    let reach = |mark: Mark| {
        let anywhere = Mark::anywhere(mark.pair);
        others
            .clone()
            .filter(|it| {
                it.affected
                    .iter()
                    .take(20)
                    .all(|&id| anywhere.is_on(scene, id))
            })
            .count()
    };
    if let [term] = &mut who.terms[..]
        && let [own] = &mut term[..]
        && let Some(wider) = who.alike.iter_mut().find(|it| reach(**it) > reach(*own))
    {
        std::mem::swap(own, wider);
    }
    who
}

/// Errors first, and one signal for each kind in each service. What only restates the lead is left out.
fn telling_effects(cause: &Cause) -> Vec<&Signal> {
    let kind = |signal: &Signal| (std::mem::discriminant(&signal.what), signal.service);
    let is_error =
        |signal: &Signal| matches!(signal.what, What::Rose(trouble) if trouble > Trouble::None);
    // A request that failed does not reach its later steps.
    let is_implied = |it: &&Signal| is_error(&cause.lead) && matches!(it.what, What::Flow { .. });
    let mut effects: Vec<&Signal> = cause.effects.iter().filter(|it| !is_implied(it)).collect();
    effects.sort_by_key(|signal| !is_error(signal));
    let mut chosen: Vec<&Signal> = Vec::new();
    for effect in effects {
        let alike = chosen.iter().filter(|it| kind(it) == kind(effect)).count();
        let is_same_number = matches!((&effect.what, &cause.lead.what), (What::Number { scale: own, .. }, What::Number { scale: lead, .. }) if own != lead)
            && effect.step() == cause.lead.step()
            && effect.count == cause.lead.count;
        if chosen.len() < MOST_EFFECTS
            && alike < 1 + usize::from(is_error(effect))
            && !is_same_number
        {
            chosen.push(effect);
        }
    }
    chosen
}

/// The last line before a stop, and otherwise an early and typical one of those that `terms` describe.
fn example(scene: &Scene<'_>, signal: &Signal, terms: &[Vec<Mark>]) -> LineId {
    if signal.is_stop() {
        return signal.affected[signal.affected.len() - 1];
    }
    let fits = |id: &&LineId| {
        let has = |mark: &Mark| {
            scene
                .request_of(id)
                .iter()
                .any(|&line| mark.is_on(scene, line))
        };
        scene.line(**id).step == signal.step() && terms.iter().all(|term| term.iter().any(has))
    };
    let mut fitting = signal.affected.iter().filter(fits).take(200).copied();
    let size = |id: LineId| match signal.what {
        What::Number { name, .. } => scene
            .values(id)
            .iter()
            .find(|it| it.name == name)
            .map_or(0.0, |it| it.number.into()),
        _ => scene
            .request_of(&id)
            .iter()
            .rfind(|&&it| it < id)
            .map_or(0.0, |&it| {
                (scene.line(id).at - scene.line(it).at) as f64 / 1e6
            }),
    };
    let chosen = match signal.growth() {
        Some(growth) => fitting.min_by(|&left, &right| {
            (size(left) - growth.now)
                .abs()
                .total_cmp(&(size(right) - growth.now).abs())
        }),
        // Over a background, the very first may be one of the usual ones.
        None if signal.expected >= 1.0 => fitting.take(5).last(),
        None => fitting.next(),
    };
    chosen.unwrap_or(signal.affected[0])
}
