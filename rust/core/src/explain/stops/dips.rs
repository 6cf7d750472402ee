//! A step that became much rarer for one value, while that value's other lines went on.

use foldhash::HashMap;

use crate::explain::extraction::Pair;
use crate::explain::scene::{LineId, Scene, Step};
use crate::explain::shift::{Series, needed};
use crate::explain::silence::Silence;

const MOST_VALUES: usize = 24;
const LEAST_LINES: f64 = 100.0;
const MOST_LEFT: f64 = 0.3;

type Counts = HashMap<Pair, Vec<f64>>;

pub(super) struct Dips<'a> {
    scene: &'a Scene<'a>,
    /// Each value's lines in each bin, in the even sample of all steps.
    everywhere: Counts,
}

fn count(scene: &Scene<'_>, lines: impl Iterator<Item = LineId>) -> Counts {
    let mut counts = Counts::default();
    for id in lines.filter(|&id| scene.line(id).depth >= scene.depth()) {
        for pair in scene.pairs(id) {
            let name = scene.name(pair.name);
            if (2..=MOST_VALUES).contains(&name.variety()) && !name.is_label {
                let bins = counts
                    .entry(pair)
                    .or_insert_with(|| vec![0.0; scene.axis.bins()]);
                bins[usize::from(scene.line(id).bin)] += 1.0;
            }
        }
    }
    counts
}

impl<'a> Dips<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let calm = (0..scene.lines.len() as LineId).filter(|&id| scene.is_calm(id));
        Self {
            scene,
            everywhere: count(scene, calm),
        }
    }

    /// Each value that dipped, with its lines of the step.
    pub fn of(&self, step: &Step, tests: &mut usize) -> Vec<(Pair, Vec<LineId>, Silence)> {
        let (scene, axis, lines) = (self.scene, &self.scene.axis, &step.sample.lines);
        let is_sampled = |id: &LineId| scene.line(*id).depth >= scene.depth();
        let all = scene.count_by_bin(lines.iter().copied().filter(is_sampled));
        let mut counts: Vec<_> = count(scene, lines.iter().copied()).into_iter().collect();
        counts.retain(|(_, hits)| hits.iter().sum::<f64>() >= LEAST_LINES);
        counts.sort_by_key(|(pair, _)| *pair);
        *tests += counts.len();
        let dip = |(pair, hits): (Pair, Vec<f64>)| {
            let without_own = |all: &[f64]| {
                all.iter()
                    .zip(&hits)
                    .map(|(all, own)| all - own)
                    .collect::<Vec<_>>()
            };
            let shift = Series::of_counts(axis, &hits, &axis.durations()).fall()?;
            let has_begun = hits[..shift.bins.start].iter().sum::<f64>() >= LEAST_LINES / 2.0;
            if shift.ratio() > MOST_LEFT || !has_begun || shift.evidence < needed(1) {
                return None;
            }
            // Neither the value's users have gone, nor the step's.
            let mut evidence = shift.evidence;
            for exposure in [without_own(&self.everywhere[&pair]), without_own(&all)] {
                let other = Series::of_counts(axis, &hits, &exposure).judge(shift.bins.clone());
                evidence = evidence.min(other.filter(|it| it.ratio() <= MOST_LEFT)?.evidence);
            }
            let has = |id: &LineId| scene.pairs(*id).any(|it| it == pair);
            let silence = Silence {
                places: axis.places(&shift.bins),
                evidence: evidence - 2.0,
                expected: shift.expected() * f64::from(scene.depth() - step.sample.depth).exp2(),
            };
            Some((pair, lines.iter().copied().filter(has).collect(), silence))
        };
        counts.into_iter().filter_map(dip).collect()
    }
}
