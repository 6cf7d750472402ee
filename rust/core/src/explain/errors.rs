//! Errors that began or rose, and other lines that did.
//!
//! A rise must show against both the clock and the traffic. Errors that only follow the traffic
//! are steady, and so are those of a timer while the traffic falls.

mod unsteady;

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::scene::{LineId, Sample, Scene, ServiceId, Step, StepId};
use super::shift::{Series, Shift, needed};
use super::signal::{Signal, What, by_frequency, once_per_request, steps_of, strength};

use super::trouble::{Trouble, is_passed_on, tells_of_a_setback};

const LEAST_TRAFFIC: f64 = 50.0;
const LEAST_ERRORS: f64 = 3.0;
/// A service warns of a few things each time that it starts.
const LEAST_WARNINGS: f64 = 10.0;
const FEW_ERRORS: usize = 200;
const LEAST_IN_BURSTS: usize = 20;

/// A flood of warnings says no more than a clear rise of them.
const MOST_MILD_EVIDENCE: f64 = 60.0;
/// Ordinary lines come and go, so a change in them must be large and must last.
const LEAST_ORDINARY_LINES: f64 = 30.0;
const LEAST_ORDINARY_SHARE: f64 = 0.15;

struct Finder<'a> {
    scene: &'a Scene<'a>,
    durations: Vec<f64>,
    /// Lines without trouble in each bin: of each service, and of all.
    traffic: Vec<Vec<f64>>,
    all_traffic: Vec<f64>,
    tests: usize,
}

pub(super) fn find(scene: &Scene<'_>) -> Vec<Signal> {
    let finder = Finder::new(scene);
    let mut signals = Vec::new();
    let mut left: HashMap<ServiceId, Vec<&Step>> = HashMap::default();
    for (id, step) in scene.each_step() {
        match finder
            .rise(&step.sample, step)
            .or_else(|| finder.crash(step))
            .or_else(|| finder.bursts(step))
            .or_else(|| finder.rise_for_a_value(step))
        {
            Some(mut signal) => {
                signal.is_familiar =
                    step.trouble > Trouble::None && finder.is_familiar(id, &signal);
                signals.push(signal);
            }
            None if step.trouble >= Trouble::Error => {
                left.entry(step.service).or_default().push(step)
            }
            None => {}
        }
    }
    // Errors whose words vary are each too rare to tell, but not together.
    for steps in left.into_values().filter(|steps| steps.len() > 1) {
        signals.extend(finder.rise(&scene.sample_of(steps.iter().copied()), steps[0]));
    }
    signals
}

/// A rise seldom begins or ends with a bin. This adds the events of the bins beside `places` for as
/// long as they follow each other at the pace of the rise, which is `ratio` times the usual one.
fn with_fringes(
    scene: &Scene<'_>,
    events: &[LineId],
    places: Range<i64>,
    ratio: f64,
) -> Range<i64> {
    let at = |id: &LineId| scene.line(*id).at;
    let inside @ [first, .., last] = scene.within(events, &places) else {
        return places;
    };
    // A gap of this length is as likely at either pace.
    let spacing = (places.end - places.start) as f64 / inside.len() as f64;
    let longest = spacing * ratio.ln() / (1.0 - ratio.recip());
    let reach = |edge: i64, outwards: &mut dyn Iterator<Item = &LineId>| {
        outwards.map(at).fold(edge, |edge, next| {
            let is_near = (next.abs_diff(edge) as f64) < longest;
            if is_near { next } else { edge }
        })
    };
    let width = scene.axis.bin_width;
    // What began in the window takes nothing from the baseline.
    let before = (places.start - width).max(places.start.min(0))..places.start;
    let start = reach(at(first), &mut scene.within(events, &before).iter().rev());
    let after = places.end..places.end + width;
    let end = reach(at(last), &mut scene.within(events, &after).iter());
    places.start.min(start)..places.end.max(end + 1)
}

impl<'a> Finder<'a> {
    fn new(scene: &'a Scene<'a>) -> Self {
        let mut all_traffic = vec![0.0; scene.axis.bins()];
        let mut traffic = vec![all_traffic.clone(); scene.services.len()];
        for line in scene
            .lines
            .iter()
            .filter(|line| line.depth >= scene.depth())
        {
            let step = scene.step(line.step);
            if step.trouble == Trouble::None {
                traffic[step.service as usize][usize::from(line.bin)] += 1.0;
                all_traffic[usize::from(line.bin)] += 1.0;
            }
        }
        let may_rise = |step: &&Step| step.trouble > Trouble::None && step.sample.lines.len() >= 3;
        Self {
            scene,
            durations: scene.axis.durations(),
            traffic,
            all_traffic,
            tests: scene.steps.iter().filter(may_rise).count(),
        }
    }

    /// The service's other lines, or failing that all others, or failing that the clock.
    fn exposure(&self, step: &Step, own: &[f64]) -> Vec<f64> {
        let is_traffic = step.trouble == Trouble::None;
        let scale = (f64::from(step.sample.depth) - f64::from(self.scene.depth())).exp2();
        let others = |traffic: &Vec<f64>| -> Vec<f64> {
            let without_own =
                |(all, own): (&f64, &f64)| (all - own * scale * f64::from(is_traffic)).max(0.0);
            traffic.iter().zip(own).map(without_own).collect()
        };
        let choices = [&self.traffic[step.service as usize], &self.all_traffic].map(others);
        let Some(traffic) = choices
            .into_iter()
            .find(|it| it.iter().sum::<f64>() >= LEAST_TRAFFIC)
        else {
            return self.durations.clone();
        };
        // A service that logs nothing but errors for a while has still been asked.
        let floor = 0.02 * traffic.iter().sum::<f64>() / traffic.len() as f64;
        traffic
            .iter()
            .zip(&self.durations)
            .map(|(lines, time)| lines + floor * time)
            .collect()
    }

    /// The rise against the clock, with the weaker of the two evidences.
    fn shift(&self, hits: &[f64], step: &Step) -> Option<Shift> {
        let axis = &self.scene.axis;
        let by_clock = Series::of_counts(axis, hits, &self.durations);
        let by_traffic = Series::of_counts(axis, hits, &self.exposure(step, hits));
        let mut shift = by_clock.rise()?;
        let other = by_traffic.judge(shift.bins.clone())?;
        let least_ratio = match step.trouble {
            Trouble::None => 8.0,
            Trouble::Warning => 3.0,
            Trouble::Error | Trouble::Crash => 2.0,
        };
        shift.evidence = shift.evidence.min(other.evidence);
        (shift.ratio().min(other.ratio()) >= least_ratio).then_some(shift)
    }

    /// Errors that began just after the window did, as when it is taken from an alert's time.
    fn early_shift(&self, hits: &[f64], step: &Step) -> Option<Shift> {
        let [by_clock, by_traffic] = [&self.durations, &self.exposure(step, hits)]
            .map(|exposure| Series::of_counts(&self.scene.axis, hits, exposure).early_rise());
        let mut shift = by_clock?;
        shift.evidence = shift.evidence.min(by_traffic?.evidence);
        Some(shift)
    }

    /// The rise among the requests that came to the step before. A few errors are sure where they
    /// are most of those.
    fn shift_in_share(&self, errors: &[LineId]) -> Option<Shift> {
        let scene = self.scene;
        let steps = by_frequency(errors.iter().filter_map(|&id| scene.calm_step_before(id)));
        let &(before, count) = steps.first().filter(|_| scene.depth() == 0)?;
        if count * 4 < errors.len() * 3 || errors.len() > FEW_ERRORS {
            return None;
        }
        let failed: HashSet<_> = errors.iter().map(|&id| scene.line(id).request).collect();
        let tried = once_per_request(scene, &scene.step(before).sample.lines);
        let tried = tried
            .iter()
            .map(|&id| scene.line(id))
            .filter(|line| line.request.is_some());
        let trials = tried.map(|line| (line.bin.into(), failed.contains(&line.request)));
        Series::of_shares(&scene.axis, trials)
            .rise()
            .filter(|it| it.ratio() >= 3.0 && it.inside.value() >= 0.2)
    }

    /// `step` is the sample's, or one like it.
    fn rise(&self, sample: &Sample, step: &Step) -> Option<Signal> {
        let scene = self.scene;
        let is_ordinary = step.trouble == Trouble::None;
        let least = match step.trouble {
            Trouble::None => LEAST_ORDINARY_LINES,
            Trouble::Warning => LEAST_WARNINGS,
            Trouble::Error | Trouble::Crash => LEAST_ERRORS,
        };
        if (sample.lines.len() as f64) < least {
            return None;
        }
        let events = if is_ordinary {
            sample.lines.clone()
        } else {
            once_per_request(scene, &sample.lines)
        };
        let hits = scene.count_by_bin(events.iter().copied());
        let mut shifts = vec![self.shift(&hits, step)];
        if step.trouble >= Trouble::Error {
            shifts.extend([self.shift_in_share(&events), self.early_shift(&hits, step)]);
        }
        let shift = shifts
            .into_iter()
            .flatten()
            .max_by(|left, right| left.evidence.total_cmp(&right.evidence))?;
        let places = scene.axis.places(&shift.bins);
        let lasts = places.end == scene.axis.end
            && places.start <= scene.axis.share(1.0 - LEAST_ORDINARY_SHARE);
        let is_brief = shift.bins.len() <= 2;
        let bar = match step.trouble {
            Trouble::None if !lasts => return None,
            Trouble::None => needed(scene.steps.len()) + 10.0,
            Trouble::Warning => needed(self.tests) + 2.0,
            Trouble::Error | Trouble::Crash if shift.outside.hits == 0.0 => {
                needed(self.tests) - 1.5
            }
            Trouble::Error | Trouble::Crash => needed(self.tests) + 0.5 + 3.0 * f64::from(is_brief),
        };
        let inside = scene.within(&events, &places);
        let has_requests = inside.iter().all(|&id| scene.line(id).request.is_some());
        let mut independent = 1.0;
        // A handful of errors in one second are one mishap.
        if inside.len() < LEAST_IN_BURSTS && (is_brief || !has_requests) {
            let is_apart = |pair: &&[LineId]| {
                scene.line(pair[1]).at - scene.line(pair[0]).at
                    > scene.axis.bin_width.min(1_000_000_000)
            };
            independent =
                (1 + inside.windows(2).filter(is_apart).count()) as f64 / shift.inside.hits;
        }
        if shift.evidence_of_share(independent) < bar || shift.inside.hits * independent < least {
            return None;
        }
        let places = with_fringes(scene, &events, places, shift.ratio());
        let mut signal = self.signal(sample, step, places, shift.evidence)?;
        let usual_lines = sample.lines.len() as f64 - signal.count;
        signal.expected = usual_lines * shift.inside.trials / shift.outside.trials;
        Some(signal)
    }

    fn signal(
        &self,
        sample: &Sample,
        step: &Step,
        places: Range<i64>,
        evidence: f64,
    ) -> Option<Signal> {
        let scene = self.scene;
        let affected = scene.within(&sample.lines, &places).to_vec();
        let [first, last] = [affected.first()?, affected.last()?].map(|&id| scene.line(id).at);
        let steps = steps_of(scene, &affected);
        let example = &scene.pattern(steps[0]).example;
        let is_echo = is_passed_on(&example.message.text);
        let mild = evidence.min(MOST_MILD_EVIDENCE);
        let rank = match step.trouble {
            Trouble::None => 0.35 * strength(mild),
            Trouble::Warning if tells_of_a_setback(&example.message.text) => 0.75 * strength(mild),
            Trouble::Warning => 0.55 * strength(mild),
            Trouble::Error if example.root_cause.text.is_empty() => strength(evidence),
            Trouble::Error => 1.05 * strength(evidence),
            Trouble::Crash => 1.2 * strength(evidence),
        };
        Some(Signal {
            what: What::Rose(step.trouble),
            service: step.service,
            steps,
            places: first..if places.end == scene.axis.end {
                places.end
            } else {
                last + 1
            },
            count: affected.len() as f64,
            affected,
            among: None,
            weight: sample.weight(),
            expected: 0.0,
            is_familiar: false,
            rank: rank * if is_echo { 0.8 } else { 1.0 },
        })
    }

    /// Whether other services logged the same error at other times, and not far less of it.
    fn is_familiar(&self, id: StepId, signal: &Signal) -> bool {
        let scene = self.scene;
        let words = scene.summary.opening_key(scene.step(id).pattern);
        let others = scene
            .each_step()
            .filter(|(_, step)| step.service != signal.service && step.trouble > Trouble::None);
        let same = others.filter(|(_, other)| scene.summary.opening_key(other.pattern) == words);
        let outside = |step: &Step| {
            step.sample.lines.len() - scene.within(&step.sample.lines, &signal.places).len()
        };
        let usual: f64 = same
            .map(|(_, step)| outside(step) as f64 * step.sample.weight())
            .sum();
        usual * 25.0 >= signal.count * signal.weight
    }
}
