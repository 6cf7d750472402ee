//! Lines that stopped: all of them, a service's, a step's, or those with one value.

mod dips;
mod repeats;

use std::ops::Range;

use foldhash::HashMap;

use dips::Dips;
use repeats::without_repeats;

use super::extraction::Pair;
use super::names::is_a_part;
use super::scene::{LineId, Sample, Scene, Step};
use super::shift::{Series, needed};
use super::signal::{Scope, Signal, What, by_frequency, steps_of, strength};
use super::silence::{Gaps, Silence};
use super::trouble::Trouble;

/// A shorter silence is a pause. It is a share of the window.
const LEAST_LENGTH: f64 = 0.03;
/// Lines that go on at more than this share of their rate have not stopped.
const MOST_LEFT: f64 = 0.15;
const LEAST_LINES: usize = 5;
const MOST_WHOLES: usize = 24;
const LEAST_LINES_FOR_VALUES: usize = 30;

struct Finder<'a> {
    scene: &'a Scene<'a>,
    /// For each line, how many of the even sample lie before it.
    traffic_before: Vec<u32>,
    traffic: Vec<f64>,
    tests: usize,
    found: Vec<(Signal, f64)>,
    /// The value that all lines being watched have.
    within: Option<Pair>,
}

pub(super) fn find(scene: &Scene<'_>) -> Vec<Signal> {
    let mut finder = Finder::new(scene);
    let calm = scene
        .steps
        .iter()
        .filter(|step| step.trouble == Trouble::None);
    if scene.services.len() > 1 {
        finder.watch(&scene.sample_of(scene.steps.iter()), Scope::Everything);
    }
    let mut by_service: Vec<Vec<&Step>> = vec![Vec::new(); scene.services.len()];
    scene
        .steps
        .iter()
        .for_each(|step| by_service[step.service as usize].push(step));
    for steps in by_service {
        finder.watch(&scene.sample_of(steps.into_iter()), Scope::Service);
    }
    let dips = Dips::new(scene);
    for step in calm {
        let known = finder.found.len();
        finder.watch(&step.sample, Scope::Step);
        if finder.found.len() == known {
            finder.watch_parts(&step.sample);
            for (pair, own, silence) in dips.of(step, &mut finder.tests) {
                finder.add(&step.sample, &own, Scope::Step, vec![pair], &silence);
            }
        }
    }
    let bar = needed(finder.tests) + 2.0;
    let sure = finder
        .found
        .into_iter()
        .filter(|(_, evidence)| *evidence >= bar);
    without_repeats(scene, sure.map(|(signal, _)| signal).collect())
}

impl<'a> Finder<'a> {
    fn new(scene: &'a Scene<'a>) -> Self {
        let is_sampled = |id: &LineId| scene.line(*id).depth >= scene.depth();
        let ids = 0..scene.lines.len() as LineId;
        let mut traffic_before = vec![0];
        for id in ids.clone() {
            traffic_before.push(traffic_before[id as usize] + u32::from(is_sampled(&id)));
        }
        let traffic = scene.count_by_bin(ids.filter(is_sampled));
        Self {
            scene,
            traffic_before,
            traffic,
            tests: 0,
            found: Vec::new(),
            within: None,
        }
    }

    fn watch(&mut self, sample: &Sample, scope: Scope) {
        if sample.lines.len() < LEAST_LINES {
            return;
        }
        self.tests += 1;
        if let Some(silence) = self.silence(sample).or_else(|| self.fall(sample)) {
            self.add(sample, &sample.lines, scope, Vec::new(), &silence);
        }
        if scope != Scope::Everything && sample.lines.len() >= LEAST_LINES_FOR_VALUES {
            self.watch_values(sample, scope);
        }
    }

    /// A partition's number means something only within its topic.
    fn watch_parts(&mut self, sample: &Sample) {
        let scene = self.scene;
        let has_parts = |&id: &LineId| {
            scene
                .pairs(id)
                .any(|pair| is_a_part(&scene.name(pair.name).text))
        };
        if sample.lines.len() < 4 * LEAST_LINES_FOR_VALUES
            || !sample.lines.first().is_some_and(has_parts)
        {
            return;
        }
        let is_whole = |pair: &Pair| is_a_whole(scene, *pair);
        for (pair, _) in by_frequency(
            sample
                .lines
                .iter()
                .flat_map(|&id| scene.pairs(id).filter(is_whole)),
        )
        .into_iter()
        .take(MOST_WHOLES)
        {
            let has = |id: &LineId| scene.pairs(*id).any(|it| it == pair);
            let lines = sample.lines.iter().copied().filter(has).collect();
            self.within = Some(pair);
            self.watch_values(
                &Sample {
                    lines,
                    depth: sample.depth,
                },
                Scope::Step,
            );
        }
        self.within = None;
    }

    /// Whether nearly all lines are the sample's, so that only the clock can tell of a silence.
    fn is_alone(&self, sample: &Sample) -> bool {
        let all = self.traffic_before.last().map_or(0.0, |&it| f64::from(it));
        sample.lines.len() as f64 * sample.weight()
            > 0.9 * all * f64::from(self.scene.depth()).exp2()
    }

    fn is_long(&self, places: &Range<i64>) -> bool {
        let least = self.scene.axis.share(LEAST_LENGTH).max(3 * self.scene.tick);
        places.end - places.start.max(0) >= least
    }

    /// A gap by the clock, for which a lull in all traffic is no excuse.
    fn silence(&self, sample: &Sample) -> Option<Silence> {
        let (scene, axis) = (self.scene, &self.scene.axis);
        let mut gaps = Gaps::from(axis.start);
        for line in sample.lines.iter().map(|&id| scene.line(id)) {
            gaps.line((line.at - axis.start) as f64, line.at);
        }
        gaps.close((axis.end - axis.start) as f64, axis.end);
        let mut silence = gaps.silence().filter(|it| self.is_long(&it.places))?;
        if !self.is_alone(sample) {
            let before = |place| {
                f64::from(self.traffic_before[scene.lines.partition_point(|it| it.at < place)])
            };
            let during = before(silence.places.end) - before(silence.places.start);
            let own = sample.lines.len() as f64 * sample.weight() / f64::from(scene.depth()).exp2();
            let length = (silence.places.end - silence.places.start) as f64;
            let usual =
                (before(axis.end) - during - own) / ((axis.end - axis.start) as f64 - length);
            silence.evidence *= (during / (usual * length).max(1e-9)).min(1.0);
        }
        Some(silence)
    }

    /// A rate that fell to a trickle.
    fn fall(&self, sample: &Sample) -> Option<Silence> {
        let (scene, axis) = (self.scene, &self.scene.axis);
        if sample.lines.len() < LEAST_LINES_FOR_VALUES {
            return None;
        }
        let hits = scene.count_by_bin(sample.lines.iter().copied());
        let shift = Series::of_counts(axis, &hits, &axis.durations()).fall()?;
        let places = axis.places(&shift.bins);
        let had_begun = hits[..shift.bins.start].iter().sum::<f64>() >= 20.0;
        if shift.ratio() > MOST_LEFT || !had_begun || !self.is_long(&places) {
            return None;
        }
        let mut evidence = shift.evidence;
        if !self.is_alone(sample) {
            let by_traffic =
                Series::of_counts(axis, &hits, &self.traffic).judge(shift.bins.clone());
            evidence = evidence.min(
                by_traffic
                    .filter(|it| it.ratio() <= 2.0 * MOST_LEFT)?
                    .evidence,
            );
        }
        Some(Silence {
            places,
            evidence: evidence - 2.0,
            expected: shift.expected(),
        })
    }

    /// Each value's gaps are measured in the lines that have another value of its name.
    fn watch_values(&mut self, sample: &Sample, scope: Scope) {
        let (scene, axis) = (self.scene, &self.scene.axis);
        let mut lines_with: HashMap<u16, u32> = HashMap::default();
        let mut series: HashMap<Pair, Gaps> = HashMap::default();
        for &id in &sample.lines {
            for pair in scene
                .pairs(id)
                .filter(|pair| scene.name(pair.name).has_few_values())
            {
                let all = lines_with.entry(pair.name).or_default();
                let gaps = series.entry(pair).or_insert_with(|| Gaps::from(axis.start));
                gaps.line(f64::from(*all - gaps.lines), scene.line(id).at);
                *all += 1;
            }
        }
        let mut series: Vec<(Pair, Gaps)> = series.into_iter().collect();
        series.sort_by_key(|(pair, _)| *pair);
        for (pair, gaps) in &mut series {
            gaps.close(f64::from(lines_with[&pair.name] - gaps.lines), axis.end);
        }
        // A pod's node goes quiet with the pod, so a new stream stands in for any label.
        let labels: Vec<_> = series
            .iter()
            .filter(|(pair, _)| scene.name(pair.name).is_label)
            .cloned()
            .collect();
        for values in series.chunk_by(|left, right| left.0.name == right.0.name) {
            let is_label = scene.name(values[0].0.name).is_label;
            self.watch_name(
                sample,
                scope,
                values,
                if is_label { &labels } else { values },
            );
        }
    }

    /// `heirs` are the values that could have taken over from one of `values`.
    fn watch_name(
        &mut self,
        sample: &Sample,
        scope: Scope,
        values: &[(Pair, Gaps)],
        heirs: &[(Pair, Gaps)],
    ) {
        let scene = self.scene;
        let steady = values
            .iter()
            .filter(|(_, gaps)| gaps.arrivals() >= 6.0)
            .count();
        self.tests += steady;
        let silent = values
            .iter()
            .filter_map(|(pair, gaps)| Some((*pair, gaps.silence()?)));
        let is_sure =
            |it: &Silence| it.evidence >= needed(values.len()) && self.is_long(&it.places);
        let mut silent: Vec<_> = silent.filter(|(_, silence)| is_sure(silence)).collect();
        // Values that mostly come and go, such as sessions, say nothing by going.
        if silent.is_empty() || silent.len() * 2 > steady.max(2) {
            return;
        }
        silent.sort_by(|left, right| right.1.evidence.total_cmp(&left.1.evidence));
        let first = silent[0].1.clone();
        let slack = scene.axis.share(0.15);
        // A pod or a release that another took over from has not stopped, nor has one that began late.
        let newcomers = heirs.iter().filter(|(_, gaps)| {
            gaps.late_beginning()
                .is_some_and(|place| place >= first.places.start - 2 * slack)
                || gaps
                    .arrival()
                    .is_some_and(|place| (place - first.places.start).abs() <= slack / 3)
        });
        let taken_over: f64 = newcomers.map(|(_, gaps)| f64::from(gaps.lines)).sum();
        let began_late = first.places.start < 0 && first.places.end < scene.axis.end;
        // Counted in the lines of other values, a pod's lines are missed twice once they have moved.
        let length = (first.places.end - first.places.start) as f64;
        let own = values
            .iter()
            .find(|it| it.0 == silent[0].0)
            .map_or(0, |it| it.1.lines);
        let by_clock =
            f64::from(own) * length / ((scene.axis.end - scene.axis.start) as f64 - length);
        if taken_over >= 0.25 * first.expected.min(by_clock)
            || began_late && scene.name(values[0].0.name).is_label
        {
            return;
        }
        let is_near = |left: i64, right: i64| (left.max(0) - right.max(0)).abs() <= slack;
        silent.retain(|(_, it)| {
            is_near(it.places.start, first.places.start) && is_near(it.places.end, first.places.end)
        });
        let pairs: Vec<Pair> = silent.iter().map(|(pair, _)| *pair).collect();
        let has_one = |id: &LineId| scene.pairs(*id).any(|pair| pairs.contains(&pair));
        let own = Sample {
            lines: sample.lines.iter().copied().filter(has_one).collect(),
            depth: sample.depth,
        };
        let is_calm =
            own.lines.iter().filter(|&&id| scene.is_calm(id)).count() * 2 > own.lines.len();
        // It must be silent by the clock too, or else the other values only became more frequent.
        if let Some(mut silence) = self
            .silence(&own)
            .filter(|it| is_calm && it.places.end > first.places.start)
        {
            let among_others: f64 = silent
                .iter()
                .map(|(_, it)| it.evidence.min(it.expected))
                .sum();
            // Bursts of traffic weaken what the clock says, and not what the other values do.
            silence.evidence = among_others.min(1.5 * silence.evidence);
            self.add(sample, &own.lines, scope, pairs, &silence);
        }
    }

    fn add(
        &mut self,
        sample: &Sample,
        lines: &[LineId],
        scope: Scope,
        values: Vec<Pair>,
        silence: &Silence,
    ) {
        let scene = self.scene;
        let affected = scene
            .within(lines, &(scene.axis.start..silence.places.start + 1))
            .to_vec();
        let Some(&last) = affected.last() else {
            return;
        };
        // Each topic may have a pattern of its own.
        let is_on_all = |pair: &Pair| {
            let mut some = sample
                .lines
                .iter()
                .step_by(sample.lines.len().div_ceil(100));
            is_a_whole(scene, *pair) && some.all(|&id| scene.pairs(id).any(|it| it == *pair))
        };
        let is_part = values
            .first()
            .is_some_and(|it| is_a_part(&scene.name(it.name).text));
        let within = self
            .within
            .or_else(|| scene.pairs(last).filter(|_| is_part).find(is_on_all));
        let places = silence.places.start.max(0)..silence.places.end;
        let share_in_window =
            (places.end - places.start) as f64 / (places.end - silence.places.start) as f64;
        // When everything stops, that tells when and not where.
        let breadth = match scope {
            Scope::Everything => 0.35,
            Scope::Step if values.is_empty() => 0.7,
            Scope::Step | Scope::Service => 0.85,
        };
        // The part of a silence that lies in the baseline is no news.
        let evidence = silence.evidence * share_in_window;
        let signal = Signal {
            service: scene.service_of(last),
            steps: steps_of(scene, &affected),
            count: scene.within(lines, &(places.start + 1..places.end)).len() as f64,
            among: (!values.is_empty()).then(|| Sample {
                lines: scene.within(&sample.lines, &places).to_vec(),
                depth: sample.depth,
            }),
            what: What::Stopped {
                scope,
                values,
                within,
                alike: Vec::new(),
            },
            places,
            affected,
            weight: sample.weight(),
            expected: silence.expected * share_in_window,
            is_familiar: false,
            rank: strength(evidence) * breadth,
        };
        self.found.push((signal, evidence));
    }
}

/// Whether a value could name what has the parts, as a topic does.
fn is_a_whole(scene: &Scene<'_>, pair: Pair) -> bool {
    let name = scene.name(pair.name);
    (2..=MOST_WHOLES).contains(&name.variety()) && !name.is_label && !is_a_part(&name.text)
}
