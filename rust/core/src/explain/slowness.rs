//! Numbers that grew: durations, sizes and counts in the lines.
//!
//! Latencies have long tails, so no mean is taken. The share of values above a threshold is
//! followed through time, for several thresholds, which also finds a slow few among many.

use std::ops::Range;

use foldhash::HashMap;

use super::extraction::{Pair, Scale};
use super::names::Role;
use super::scene::{LineId, Sample, Scene, Step, StepId};
use super::shift::{Series, Shift, needed};
use super::signal::{Growth, Signal, What, quantile, strength};
use super::values::UNNAMED;

const THRESHOLDS: [f64; 8] = [0.1, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99];
const LEAST_READINGS: usize = 12;
const LEAST_ADDED_MS: f64 = 5.0;
/// A duration is also followed for each value of a name that has no more values than this.
const MOST_GROUPS: usize = 40;

/// A number, and the line that it belongs to.
pub(super) type Reading = (LineId, f32);

fn sample_of(readings: &[Reading], depth: u8) -> Sample {
    Sample {
        lines: readings.iter().map(|(id, _)| *id).collect(),
        depth,
    }
}

pub(super) struct Slowdown {
    pub places: Range<i64>,
    pub growth: Growth,
    pub evidence: f64,
    pub expected: f64,
}

impl Slowdown {
    /// `floor` is the least value that can be told from zero.
    pub fn ratio(&self, floor: f64) -> f64 {
        self.growth.now / self.growth.usual.max(floor)
    }

    pub fn signal(&self, scene: &Scene<'_>, what: What, readings: &[Reading], depth: u8) -> Signal {
        let among = sample_of(readings, depth);
        let inside = readings
            .iter()
            .filter(|(id, _)| self.places.contains(&scene.line(*id).at));
        let slow = inside.filter(|(_, value)| f64::from(*value) > self.growth.threshold);
        let affected: Vec<LineId> = slow.map(|(id, _)| *id).collect();
        let first = scene.line(affected[0]);
        Signal {
            what,
            service: scene.step(first.step).service,
            steps: vec![first.step],
            places: first.at..self.places.end,
            count: affected.len() as f64,
            affected,
            weight: among.weight(),
            among: Some(among),
            expected: self.expected,
            is_familiar: false,
            rank: strength(self.evidence),
        }
    }
}

/// The stretch in which most readings are unusually high, if they grew `least_ratio` times.
pub(super) fn slowdown(
    scene: &Scene<'_>,
    readings: &[Reading],
    least_ratio: f64,
    floor: f64,
) -> Option<Slowdown> {
    if readings.len() < LEAST_READINGS {
        return None;
    }
    let stride = readings.len().div_ceil(1000);
    let mut some: Vec<f32> = readings
        .iter()
        .step_by(stride)
        .map(|(_, value)| *value)
        .collect();
    let mut thresholds = THRESHOLDS.map(|share| quantile(&mut some, share)).to_vec();
    // Between a fast and a slow kind of value lies a gap, which no quantile marks.
    thresholds.extend([2.0, 4.0, 10.0, 30.0].map(|times| times * thresholds[1].max(floor)));
    thresholds.dedup();
    let binned: Vec<(usize, f32)> = readings
        .iter()
        .map(|&(id, value)| (scene.line(id).bin.into(), value))
        .collect();
    let rise = |threshold: f64| {
        let trials = binned
            .iter()
            .map(|&(bin, value)| (bin, f64::from(value) > threshold));
        Some((Series::of_shares(&scene.axis, trials).rise()?, threshold))
    };
    let mut rises: Vec<(Shift, f64)> = thresholds.into_iter().filter_map(rise).collect();
    rises.retain(|(shift, _)| shift.evidence > needed(1) && shift.inside.hits >= 3.0);
    rises.sort_by(|left, right| right.0.evidence.total_cmp(&left.0.evidence));
    let sized = rises.into_iter().take(4).map(|(shift, threshold)| {
        let split = binned.iter().partition(|(bin, _)| shift.bins.contains(bin));
        let [mut inside, mut outside]: [Vec<f32>; 2] =
            <[Vec<&(usize, f32)>; 2]>::from(split).map(|part| part.iter().map(|it| it.1).collect());
        // The middle of the slow ones, beside the same rank among the usual ones.
        let rank = 1.0 - shift.inside.value() / 2.0;
        // Less is enough where it is beyond doubt, and was seen to happen.
        let is_plain = shift.evidence > 100.0
            && shift.bins.start > scene.axis.window.start
            && shift.inside.value() > 0.5 + shift.outside.value();
        let least_ratio = if is_plain {
            0.8 * least_ratio
        } else {
            least_ratio
        };
        let has_grown = |now: f64, usual: f64| now >= least_ratio * usual.max(floor);
        let now = quantile(&mut inside, rank);
        has_grown(now, quantile(&mut outside, rank)).then(|| Slowdown {
            places: scene.axis.places(&shift.bins),
            growth: Growth {
                usual: quantile(&mut outside, 0.5),
                now,
                threshold,
                onset: onset(scene, &binned, &shift),
            },
            evidence: shift.evidence - 1.5,
            expected: shift.expected(),
        })
    });
    sized.flatten().next()
}

/// Goes back from a slowdown for as long as its share of the readings is above nearly all early ones.
fn onset(scene: &Scene<'_>, binned: &[(usize, f32)], shift: &Shift) -> Option<i64> {
    let axis = &scene.axis;
    let before = &binned[..binned.partition_point(|it| it.0 < shift.bins.start)];
    let mut early: Vec<f32> = before[..before.len() / 4].iter().map(|it| it.1).collect();
    let bar = quantile(&mut early, 0.98);
    let series = Series::of_shares(
        axis,
        before
            .iter()
            .map(|&(bin, value)| (bin, f64::from(value) > bar)),
    );
    let least_share = (shift.inside.value() / 2.0).max(0.08);
    let (mut sum, mut best) = (0.0, (0.0, shift.bins.start));
    for bin in (axis.window.start..shift.bins.start).rev() {
        sum += series.bins[bin].hits - least_share * series.bins[bin].trials;
        if sum > best.0 {
            best = (sum, bin);
        }
    }
    let (excess, first) = best;
    (early.len() >= 20 && excess >= 5.0 && first + 3 <= shift.bins.start)
        .then(|| axis.places(&(first..first + 1)).start)
}

pub(super) fn find(scene: &Scene<'_>) -> Vec<Signal> {
    let (mut found, mut tests) = (Vec::new(), 0);
    for (id, step) in scene
        .each_step()
        .filter(|(_, step)| step.sample.lines.len() >= LEAST_READINGS)
    {
        for ((name, scale), readings) in numbers_of(scene, step) {
            tests += 1;
            found.extend(
                Measure {
                    scene,
                    step: id,
                    name,
                    scale,
                }
                .watch(&readings, &mut tests),
            );
        }
    }
    let sure = found
        .into_iter()
        .filter(|(_, evidence)| *evidence >= needed(tests) + 1.0);
    sure.map(|(signal, _)| signal).collect()
}

fn numbers_of(scene: &Scene<'_>, step: &Step) -> Vec<((u16, Scale), Vec<Reading>)> {
    let mut numbers: HashMap<(u16, Scale), Vec<Reading>> = HashMap::default();
    for &id in &step.sample.lines {
        for value in scene
            .values(id)
            .iter()
            .filter(|value| value.scale != Scale::Text)
        {
            let role = scene.name(value.name).role;
            let is_named = scene.name(value.name).text != UNNAMED;
            if value.scale != Scale::Plain
                || is_named && !matches!(role, Role::Identity | Role::Outcome)
            {
                numbers
                    .entry((value.name, value.scale))
                    .or_default()
                    .push((id, value.number));
            }
        }
    }
    let mut numbers: Vec<_> = numbers.into_iter().collect();
    numbers.sort_by_key(|(key, _)| *key);
    numbers
}

/// One number of one step.
struct Measure<'a> {
    scene: &'a Scene<'a>,
    step: StepId,
    name: u16,
    scale: Scale,
}

impl Measure<'_> {
    fn is_duration(&self) -> bool {
        self.scale == Scale::Milliseconds
            || matches!(self.scene.name(self.name).role, Role::Duration(_))
    }

    fn watch(&self, readings: &[Reading], tests: &mut usize) -> Option<(Signal, f64)> {
        let whole = self.signal(readings);
        if whole.as_ref().is_some_and(|(_, evidence)| *evidence > 30.0) || !self.is_duration() {
            return whole;
        }
        // A quick route that became slow can hide among routes that always are.
        let groups = self.groups(readings);
        *tests += groups.len();
        let parts = groups.iter().filter_map(|group| self.signal(group));
        let parts = parts.map(|(mut signal, evidence)| {
            signal.among = Some(sample_of(readings, self.scene.step(self.step).sample.depth));
            (signal, evidence - 2.0)
        });
        parts
            .chain(whole)
            .max_by(|left, right| left.1.total_cmp(&right.1))
    }

    fn groups(&self, readings: &[Reading]) -> Vec<Vec<Reading>> {
        let scene = self.scene;
        let mut groups: HashMap<Pair, Vec<Reading>> = HashMap::default();
        for &reading in readings {
            let is_group =
                |pair: &Pair| pair.name != self.name && scene.name(pair.name).has_few_values();
            for pair in scene.pairs(reading.0).filter(is_group) {
                groups.entry(pair).or_default().push(reading);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(pair, _)| *pair);
        let names = groups.chunk_by_mut(|left, right| left.0.name == right.0.name);
        let values = names
            .filter(|values| (2..=MOST_GROUPS).contains(&values.len()))
            .flatten();
        let is_part = |group: &Vec<Reading>| (30..readings.len() / 2).contains(&group.len());
        values
            .map(|(_, group)| std::mem::take(group))
            .filter(is_part)
            .collect()
    }

    fn signal(&self, readings: &[Reading]) -> Option<(Signal, f64)> {
        let scene = self.scene;
        let is_amount = self.scale == Scale::Bytes || scene.name(self.name).role == Role::Amount;
        let (least_ratio, floor, gravity) = match self.scale {
            Scale::Milliseconds => (2.0, 0.5, 1.0),
            _ if self.is_duration() => (2.0, 1e-4, 1.0),
            _ if is_amount => (3.0, 1.0, 0.9),
            _ => (4.0, 1.0, 0.4),
        };
        let found = slowdown(scene, readings, least_ratio, floor)?;
        let is_slight = self.scale == Scale::Milliseconds && found.growth.added() < LEAST_ADDED_MS;
        // A number of unknown meaning may be anything on another day, so it must be seen to change.
        let is_unknown = !is_amount && !self.is_duration();
        let is_doubtful = is_unknown && (found.places.start == 0 || found.evidence < 20.0);
        if is_slight || is_doubtful || keeps_climbing(scene, readings, &found.places) {
            return None;
        }
        let what = What::Number {
            name: self.name,
            scale: self.scale,
            growth: found.growth,
        };
        let mut signal = found.signal(scene, what, readings, scene.step(self.step).sample.depth);
        signal.rank *= gravity * size_factor(found.ratio(floor));
        Some((signal, found.evidence))
    }
}

/// From about a half for a doubling, to one for thirty times.
pub(super) fn size_factor(ratio: f64) -> f64 {
    (0.4 + 0.125 * ratio.log2()).min(1.1)
}

/// A counter or an uptime was already climbing before the stretch, so its growth is no news.
fn keeps_climbing(scene: &Scene<'_>, readings: &[Reading], places: &Range<i64>) -> bool {
    let before = &readings[..readings.partition_point(|(id, _)| scene.line(*id).at < places.start)];
    let before = match before.partition_point(|(id, _)| scene.line(*id).at < 0) {
        in_baseline if in_baseline >= LEAST_READINGS => &before[..in_baseline],
        _ => before,
    };
    let parts = before.chunks((before.len() / 6).max(1)).take(6);
    let middle =
        |part: &[Reading]| quantile(&mut part.iter().map(|it| it.1).collect::<Vec<_>>(), 0.5);
    let middles: Vec<f64> = parts.map(middle).collect();
    middles.len() == 6 && middles.is_sorted_by(|earlier, later| earlier < later)
}
