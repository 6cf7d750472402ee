//! The LogQL stages that fetch a finding's lines, so that the caller can check it.

use super::extraction::Pair;
use super::scene::{LineId, Scene};
use super::signal::{Scope, Signal, What};
use super::trouble::bad_outcome;
use super::values::{Named, Number, Origin};
use crate::Entry;
use crate::fields::routes;
use crate::logql::{Selection, double_quote, label_name, quote};
use crate::record::{Record, Severity};

#[derive(Default)]
struct Stages {
    line_filters: Vec<String>,
    parsers: Vec<String>,
    label_filters: Vec<String>,
}

/// `terms` are the values that set the lines apart, each with a line that has it.
pub(super) fn stages(
    scene: &Scene<'_>,
    signal: &Signal,
    example: LineId,
    terms: &[Vec<(Pair, LineId)>],
) -> String {
    let mut stages = Stages::default();
    match &signal.what {
        // No filter can compare two lines, so the example's request is fetched whole.
        What::Gap { .. } | What::Flow { .. } => {
            if let Some(request) = of_request(scene, example) {
                return request;
            }
            stages.of_steps(scene, signal);
        }
        What::Stopped {
            scope: Scope::Everything,
            ..
        } => {}
        What::Stopped {
            scope: Scope::Service,
            ..
        } if signal.steps.len() > 1 => stages.of_service(scene, example),
        What::Focus { .. } => stages.of_service(scene, example),
        _ => stages.of_steps(scene, signal),
    }
    for term in terms {
        stages.of_term(scene, term);
    }
    if let What::Number { name, growth, .. } = signal.what {
        let value = scene
            .values(example)
            .iter()
            .find(|value| value.name == name);
        let share = value.map_or(1.0, |value| growth.threshold / f64::from(value.number));
        scene.with_value(example, name, |entry, record, value| {
            stages.above(entry, record, value, share)
        });
    }
    if matches!(signal.what, What::Rose(_)) {
        stages.of_outcome(scene, example);
    }
    let all = [
        &stages.line_filters[..],
        &stages.parsers,
        &stages.label_filters,
    ]
    .concat()
    .join(" ");
    // Too many lines are a better check than none.
    let finds_example = |stages: &String| {
        Selection::new(stages, scene.formats).is_ok_and(|mut it| it.picks(scene.entry(example)))
    };
    [all, stages.line_filters.join(" ")]
        .into_iter()
        .find(finds_example)
        .unwrap_or_default()
}

fn of_request(scene: &Scene<'_>, id: LineId) -> Option<String> {
    let (text, is_in_line) = scene.request_id(id)?;
    if is_in_line {
        return Some(format!("|= {}", quote(&text)));
    }
    let entry = scene.entry(id);
    let (name, _) = entry
        .metadata
        .iter()
        .chain(entry.labels.iter())
        .find(|(_, value)| *value == text)?;
    Some(format!("| {}={}", label_name(name), double_quote(&text)))
}

impl Stages {
    fn of_steps(&mut self, scene: &Scene<'_>, signal: &Signal) {
        let steps: Vec<usize> = signal
            .steps
            .iter()
            .map(|&step| scene.step(step).pattern)
            .collect();
        let filter = scene.summary.shared_filter(&steps);
        self.line_filters
            .extend(Some(filter.stages).filter(|it| !it.is_empty()));
    }

    /// The words of lines with a bad status may be those of the good ones.
    fn of_outcome(&mut self, scene: &Scene<'_>, id: LineId) -> Option<()> {
        scene.masked(id, |entry, record| {
            let text = bad_outcome(record)
                .filter(|text| !self.line_filters.iter().any(|it| it.contains(text)))?;
            let is_only_sign = record.lacks_message()
                || record.severity() < Some(Severity::Warn)
                || record.status().is_some();
            let name = record
                .fields()
                .find(|field| field.value == text)
                .filter(|_| is_only_sign)?
                .name;
            let value = Named {
                name,
                text,
                next_word: "",
                origin: Origin::Field,
            };
            let label = self.reach(
                entry,
                record,
                Some(value).filter(|it| scene.is_harmless(it, record, id))?,
            )?;
            self.label_filters
                .push(format!("| {label}={}", double_quote(text)));
            Some(())
        })
    }

    fn of_service(&mut self, scene: &Scene<'_>, id: LineId) {
        let service = &scene.services[scene.service_of(id) as usize];
        if scene.services.len() == 1 || service.is_empty() {
            return;
        }
        scene
            .masked(id, |entry, record| {
                let names = scene.formats.service_labels().iter();
                let label = names
                    .map(String::as_str)
                    .find(|name| entry.labels.get(name) == Some(service));
                let field = || {
                    record
                        .fields()
                        .find(|field| field.value == service)
                        .map(|field| field.name)
                };
                let (name, origin) = label
                    .map(|name| (name, Origin::Label))
                    .or_else(|| Some((field()?, Origin::Field)))?;
                let label = self.reach(
                    entry,
                    record,
                    Named {
                        name,
                        text: service,
                        next_word: "",
                        origin,
                    },
                )?;
                self.label_filters
                    .push(format!("| {label}={}", double_quote(service)));
                Some(())
            })
            .unwrap_or_else(|| self.line_filters.push(format!("|= {}", quote(service))));
    }

    /// The label that holds a value, after adding the parser that it needs.
    fn reach(&mut self, entry: Entry<'_>, record: &Record<'_>, value: Named<'_>) -> Option<String> {
        if value.origin == Origin::Label {
            return Some(label_name(value.name));
        }
        let mut routes = routes(entry, record).into_iter();
        let (stage, label) =
            match routes.find(|route| route.name == value.name && route.value == value.text) {
                Some(route) => (route.stage, route.label),
                None => in_sentence(entry.line, value)?,
            };
        if !self.parsers.contains(&stage) {
            self.parsers.push(stage);
        }
        Some(label)
    }

    fn of_term(&mut self, scene: &Scene<'_>, term: &[(Pair, LineId)]) -> Option<()> {
        let (mut label, mut texts) = (None, Vec::new());
        for &(pair, id) in term {
            scene.with_value(id, pair.name, |entry, record, value| {
                label = Some(self.reach(entry, record, value)?);
                texts.push((
                    value.category().into_owned(),
                    value.category() != value.text || value.text.starts_with('/'),
                ));
                Some(())
            })?;
        }
        let look = |(text, is_route): &(String, bool)| match is_route {
            true => regex::escape(text).replace(":id", "[^/]*") + r"(\?.*)?",
            false => regex::escape(text),
        };
        self.label_filters.push(match &texts[..] {
            [(text, false)] => {
                format!("| {}={}", label?, double_quote(text))
            }
            _ => format!(
                "| {}=~{}",
                label?,
                quote(&texts.iter().map(look).collect::<Vec<_>>().join("|"))
            ),
        });
        Some(())
    }

    /// Keeps values above this share of the given one, in the unit that the line writes.
    fn above(
        &mut self,
        entry: Entry<'_>,
        record: &Record<'_>,
        value: Named<'_>,
        share: f64,
    ) -> Option<()> {
        let (amount, unit) = match (value.text.parse::<f64>(), value.number()?) {
            (Ok(amount), _) => (amount, ""),
            (_, Number::Milliseconds(amount)) if !value.text.contains(' ') => (amount.into(), "ms"),
            (_, Number::Bytes(amount)) => (amount.into(), "B"),
            _ => return None,
        };
        let label = self.reach(entry, record, value)?;
        let bar = (amount * share * 1e4).round() / 1e4;
        self.label_filters.push(format!(
            "| {label} > {}{unit}",
            if unit == "B" { bar.floor() } else { bar }
        ));
        Some(())
    }
}

/// A parser for a value that only the word before it marks.
fn in_sentence(line: &str, value: Named<'_>) -> Option<(String, String)> {
    let label = format!("{}_value", label_name(value.name));
    let look = match value.name {
        "path" => format!(r#"\s(?P<{label}>/[^\s"]*)"#),
        name if name == value.next_word => {
            format!(r"(?P<{label}>[\d.]+) {}\b", regex::escape(name))
        }
        name => format!(
            r#"\b{}[\s=:#"'\\(\[]+(?P<{label}>[^\s,;"'\\)\]}}{}]*\w)"#,
            regex::escape(name),
            if value.text.contains('@') { "" } else { "@" }
        ),
    };
    let found = regex::Regex::new(&look).ok()?.captures(line)?;
    (found.name(&label)?.as_str() == value.text)
        .then(|| (format!("| regexp {}", quote(&look)), label))
}
