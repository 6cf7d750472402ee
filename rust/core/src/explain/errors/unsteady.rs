//! Errors that no change in their rate reveals: bursts, one value's, and a single crash.

use foldhash::HashSet;

use super::{Finder, LEAST_IN_BURSTS};
use crate::explain::extraction::Pair;
use crate::explain::scene::{LineId, Step};
use crate::explain::shift::{Series, Shift, needed};
use crate::explain::signal::{Signal, by_frequency, once_per_request};
use crate::explain::silence::Gaps;
use crate::explain::trouble::Trouble;

const MOST_VALUES_TRIED: usize = 30;

impl Finder<'_> {
    /// Errors that come in bursts scatter too much for any rate, but not if none came for long.
    pub(super) fn bursts(&self, step: &Step) -> Option<Signal> {
        let (scene, axis) = (self.scene, &self.scene.axis);
        let events = once_per_request(scene, &step.sample.lines);
        if step.trouble < Trouble::Error || events.len() < LEAST_IN_BURSTS {
            return None;
        }
        let mut gaps = Gaps::from(axis.start);
        for line in events.iter().map(|&id| scene.line(id)) {
            gaps.line((line.at - axis.start) as f64, line.at);
        }
        gaps.close((axis.end - axis.start) as f64, axis.end);
        let since = gaps
            .late_beginning()
            .filter(|&at| at >= 0 && at - axis.start >= axis.share(0.15))?;
        let exposure = self.exposure(step, &scene.count_by_bin(events.iter().copied()));
        let was_asked =
            exposure[..axis.bin(since)].iter().sum::<f64>() >= 0.1 * exposure.iter().sum::<f64>();
        was_asked.then(|| {
            self.signal(
                &step.sample,
                step,
                since..axis.end,
                4.0 + (events.len() as f64).ln(),
            )
        })?
    }

    /// One tenant that always fails can hide among everyone's occasional failures.
    pub(super) fn rise_for_a_value(&self, step: &Step) -> Option<Signal> {
        let (scene, lines) = (self.scene, &step.sample.lines);
        if step.trouble == Trouble::None || step.sample.depth != scene.depth() {
            return None;
        }
        let pairs_of = |id: &LineId| -> HashSet<Pair> {
            scene
                .request_of(id)
                .iter()
                .flat_map(|&it| scene.pairs(it))
                .collect()
        };
        let some = lines.iter().step_by(lines.len().div_ceil(3000));
        let mut common = by_frequency(some.clone().flat_map(pairs_of));
        // Errors move from pod to pod with every release.
        common.retain(|&(pair, count)| {
            count >= 10 && count * 2 <= some.len() && !scene.name(pair.name).is_label
        });
        let bar = needed(self.tests * common.len()) + 2.0;
        common
            .into_iter()
            .take(MOST_VALUES_TRIED)
            .find_map(|(pair, _)| {
                let has = |id: &LineId| {
                    scene
                        .request_of(id)
                        .iter()
                        .any(|&it| scene.pairs(it).any(|own| own == pair))
                };
                let own: Vec<LineId> = lines.iter().copied().filter(has).collect();
                let hits = scene.count_by_bin(once_per_request(scene, &own));
                let is_sure = |shift: &Shift| shift.evidence >= bar && shift.ratio() >= 5.0;
                let shift = Series::of_counts(&scene.axis, &hits, &self.durations)
                    .rise()
                    .filter(is_sure)?;
                // A new value has new errors only because it has new lines.
                let all = scene.sample_of_service(step.service);
                let tried: Vec<LineId> = all.lines.iter().copied().filter(has).collect();
                let exposure = scene.count_by_bin(once_per_request(scene, &tried));
                Series::of_counts(&scene.axis, &hits, &exposure)
                    .judge(shift.bins.clone())
                    .filter(is_sure)?;
                let signal = self.signal(
                    &step.sample,
                    step,
                    scene.axis.places(&shift.bins),
                    shift.evidence,
                )?;
                let expected = (lines.len() as f64 - signal.count) * shift.inside.trials
                    / shift.outside.trials;
                let is_added =
                    signal.count - expected >= (shift.inside.hits - shift.expected()) / 2.0;
                is_added.then_some(Signal { expected, ..signal })
            })
    }

    /// One crash is news, unless the baseline has it too.
    pub(super) fn crash(&self, step: &Step) -> Option<Signal> {
        let (scene, lines) = (self.scene, &step.sample.lines);
        let [first, last] = [lines.first()?, lines.last()?].map(|&id| scene.line(id).at);
        let is_news = step.trouble == Trouble::Crash && first >= 0 && lines.len() < 8;
        let evidence = 3.0 + lines.len() as f64;
        is_news.then(|| self.signal(&step.sample, step, first..last + 1, evidence))?
    }
}
