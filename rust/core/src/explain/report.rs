//! The findings as data. Counts stand for all lines, also where only a sample was kept.

use serde::Serialize;

use super::causes::Cause;
use super::extraction::{Pair, Scale};
use super::scene::{LineId, Scene, StepId};
use super::shift::Rate;
use super::showing::{NamedText, Quoted};
use super::signal::{Scope, Signal, What};
use super::trouble::Trouble;
use super::who::{Mark, Who};
use super::{before, check, who};

const MOST_FINDINGS: usize = 5;
const MOST_EFFECTS: usize = 4;
const MOST_BACKGROUND: usize = 3;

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

/// A signal.
#[derive(Debug, Serialize)]
struct Sign {
    detail: Detail,
    service: String,
    since: i64,
    count: f64,
    expected: f64,
    /// How many could have shown it.
    of: Option<f64>,
    is_estimate: bool,
    example: Quoted,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Detail {
    Errors {
        is_warning: bool,
        patterns: usize,
    },
    NewLines,
    Silence {
        scope: &'static str,
        values: Vec<NamedText>,
    },
    Number {
        name: String,
        unit: &'static str,
        usual: Option<f64>,
        now: Option<f64>,
    },
    Gap {
        after: Quoted,
        usual: f64,
        now: f64,
    },
    Flow {
        missing: Quoted,
        instead: Option<Quoted>,
        usual_missed: f64,
        usual_of: f64,
    },
    Focus {
        has_risen: bool,
    },
}

#[derive(Debug, Serialize)]
struct Affected {
    /// All terms hold, and of each term one value.
    terms: Vec<Vec<NamedText>>,
    alike: Vec<NamedText>,
    /// The affected and all, among those that the terms describe and among the others.
    matching: [f64; 2],
    others: [f64; 2],
    is_of_requests: bool,
    is_estimate: bool,
}

#[derive(Debug, Serialize)]
struct Earlier {
    #[serde(flatten)]
    line: Quoted,
    shared: Option<NamedText>,
}

#[derive(Debug, Serialize)]
struct Background {
    count: f64,
    example: Quoted,
}

impl Report {
    pub(super) fn new(scene: &Scene<'_>, causes: &[Cause]) -> Self {
        let told: Vec<StepId> = causes
            .iter()
            .flat_map(Cause::signals)
            .flat_map(|it| it.steps.clone())
            .collect();
        let steady = scene
            .each_step()
            .filter(|(id, step)| step.trouble >= Trouble::Error && !told.contains(id));
        let mut steady: Vec<(f64, LineId)> = steady
            .filter_map(|(id, step)| {
                Some((
                    scene.pattern(id).current.count,
                    *scene
                        .within(&step.sample.lines, &(0..scene.axis.end))
                        .last()?,
                ))
            })
            .collect();
        steady.sort_by(|left, right| right.0.total_cmp(&left.0));
        let background = |&(count, id): &(f64, LineId)| Background {
            count,
            example: scene.quote(id),
        };
        let sampled = f64::from(scene.depth()).exp2();
        Self {
            findings: causes
                .iter()
                .take(MOST_FINDINGS)
                .map(|cause| Finding::new(scene, cause))
                .collect(),
            more_findings: causes.len().saturating_sub(MOST_FINDINGS),
            background: steady
                .iter()
                .take(MOST_BACKGROUND)
                .map(background)
                .collect(),
            background_lines: steady.iter().map(|(count, _)| count).sum(),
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
            _ => who::find(scene, signal),
        };
        let terms = who.as_ref().map_or(&[][..], |who| &who.terms);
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
                shared: lead.shared.and_then(|pair| {
                    show(
                        scene,
                        signal,
                        Mark {
                            service: None,
                            pair,
                        },
                    )
                }),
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

/// Errors first, and one signal for each kind in each service. What only restates the lead is left out.
fn telling_effects(cause: &Cause) -> Vec<&Signal> {
    let kind = |signal: &Signal| (std::mem::discriminant(&signal.what), signal.service);
    let is_error =
        |signal: &Signal| matches!(signal.what, What::Rose(trouble) if trouble > Trouble::None);
    let mut effects: Vec<&Signal> = cause.effects.iter().collect();
    effects.sort_by_key(|signal| !is_error(signal));
    let mut chosen: Vec<&Signal> = Vec::new();
    for effect in effects {
        let alike = chosen.iter().filter(|it| kind(it) == kind(effect)).count();
        if chosen.len() < MOST_EFFECTS && alike < 1 + usize::from(is_error(effect)) {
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

/// The values that stopped are who; beside them stand the lines that went on with other values.
fn who_stopped(scene: &Scene<'_>, signal: &Signal) -> Option<Who> {
    let (What::Stopped { values, alike, .. }, Some(among)) = (&signal.what, &signal.among) else {
        return None;
    };
    let mark = |&pair: &Pair| Mark {
        service: None,
        pair,
    };
    let name = values.first()?.name;
    let others = among.lines.iter().filter(|&&id| {
        scene
            .pairs(id)
            .any(|it| it.name == name && !values.contains(&it))
    });
    let others = others.count() as f64 * signal.weight;
    Some(Who {
        terms: vec![values.iter().map(mark).collect()],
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

fn show(scene: &Scene<'_>, signal: &Signal, mark: Mark) -> Option<NamedText> {
    let mut lines = signal
        .affected
        .iter()
        .chain(signal.affected.iter().flat_map(|id| scene.request_of(id)));
    Some(scene.show_pair(*lines.find(|&&id| mark.is_on(scene, id))?, mark.pair))
}

impl Affected {
    fn new(scene: &Scene<'_>, signal: &Signal, who: &Who) -> Self {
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

impl Sign {
    fn new(scene: &Scene<'_>, signal: &Signal, example: LineId) -> Self {
        let among = signal.among.as_ref().filter(|_| !signal.is_stop());
        let is_everything = matches!(
            signal.what,
            What::Stopped {
                scope: Scope::Everything,
                ..
            }
        );
        Self {
            detail: Detail::new(scene, signal, example),
            service: if is_everything {
                String::new()
            } else {
                scene.services[signal.service as usize].clone()
            },
            since: scene.axis.time(signal.places.start),
            count: signal.count * signal.weight,
            expected: signal.expected * signal.weight,
            of: among.map(|it| scene.within(&it.lines, &signal.places).len() as f64 * it.weight()),
            is_estimate: signal.weight > 1.0,
            example: scene.quote(example),
        }
    }
}

impl Detail {
    fn new(scene: &Scene<'_>, signal: &Signal, example: LineId) -> Self {
        // A line of the step from the example's own request, or else the nearest before it.
        let quote = |step: StepId| {
            let own = scene
                .request_of(&example)
                .iter()
                .filter(|&&id| scene.line(id).step == step);
            let lines = &scene.step(step).sample.lines;
            let nearest = lines.get(lines.partition_point(|&id| id < example).saturating_sub(1));
            scene.quote(
                *own.min_by_key(|id| id.abs_diff(example))
                    .or(nearest)
                    .unwrap_or(&example),
            )
        };
        match &signal.what {
            What::Rose(Trouble::None) => Self::NewLines,
            What::Rose(trouble) => Self::Errors {
                is_warning: *trouble == Trouble::Warning,
                patterns: signal.steps.len(),
            },
            What::Stopped { scope, values, .. } => Self::Silence {
                scope: match scope {
                    Scope::Everything => "everything",
                    Scope::Service if signal.steps.len() > 1 || values.is_empty() => "service",
                    Scope::Service | Scope::Step => "pattern",
                },
                values: values
                    .iter()
                    .filter_map(|&pair| {
                        show(
                            scene,
                            signal,
                            Mark {
                                service: None,
                                pair,
                            },
                        )
                    })
                    .collect(),
            },
            What::Number {
                name,
                scale,
                growth,
            } => {
                let is_shown = scene
                    .with_value(example, *name, |_, _, _| Some(()))
                    .is_some();
                Self::Number {
                    name: scene.show("", &scene.name(*name).text),
                    unit: match scale {
                        Scale::Milliseconds => "ms",
                        Scale::Bytes => "bytes",
                        Scale::Plain | Scale::Text => "",
                    },
                    usual: is_shown.then_some(growth.usual),
                    now: is_shown.then_some(growth.now),
                }
            }
            What::Gap { from, growth } => Self::Gap {
                after: quote(*from),
                usual: growth.usual,
                now: growth.now,
            },
            What::Flow { to, instead, usual } => Self::Flow {
                missing: quote(*to),
                instead: instead.map(quote),
                usual_missed: usual.hits * signal.weight,
                usual_of: usual.trials * signal.weight,
            },
            What::Focus { has_risen } => Self::Focus {
                has_risen: *has_risen,
            },
        }
    }
}
