//! One signal as data.

use serde::Serialize;

use super::affected::show;
use crate::explain::extraction::Scale;
use crate::explain::scene::{LineId, Scene, StepId};
use crate::explain::showing::{NamedText, Quoted};
use crate::explain::signal::{Scope, Signal, What};
use crate::explain::trouble::Trouble;
use crate::explain::who::Mark;

#[derive(Debug, Serialize)]
pub(super) struct Sign {
    detail: Detail,
    service: String,
    since: i64,
    /// Later than `since` for what grew gradually.
    counted_since: i64,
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
        within: Option<NamedText>,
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

impl Sign {
    pub(super) fn new(scene: &Scene<'_>, signal: &Signal, example: LineId) -> Self {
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
            since: scene.axis.time(signal.onset()),
            counted_since: scene.axis.time(signal.places.start),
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
            match own.min_by_key(|id| id.abs_diff(example)) {
                Some(&id) => scene.quote(id),
                None => scene.quote_step(*nearest.unwrap_or(&example)),
            }
        };
        match &signal.what {
            What::Rose(Trouble::None) => Self::NewLines,
            What::Rose(trouble) => Self::Errors {
                is_warning: *trouble == Trouble::Warning,
                patterns: signal.steps.len(),
            },
            What::Stopped {
                scope,
                values,
                within,
                ..
            } => Self::Silence {
                within: within.and_then(|pair| show(scene, signal, Mark::anywhere(pair))),
                scope: match scope {
                    Scope::Everything => "everything",
                    Scope::Service if signal.steps.len() > 1 || values.is_empty() => "service",
                    Scope::Service | Scope::Step => "pattern",
                },
                values: values
                    .iter()
                    .filter_map(|&pair| show(scene, signal, Mark::anywhere(pair)))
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
