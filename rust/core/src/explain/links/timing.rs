//! Links from beginning together, where the lines give a reason to see one.

use super::Linked;
use crate::explain::extraction::Pair;
use crate::explain::scene::LineId;
use crate::explain::signal::{What, by_frequency};
use crate::explain::trouble::{Trouble, got_no_answer};

impl Linked<'_> {
    pub(super) fn by_timing(&self, effect: &Self) -> Option<f64> {
        let can_be_tied = self.can_be_tied(effect);
        let [is_slow, is_effect_slow] = [self, effect].map(|it| it.signal.growth().is_some());
        let is_same_kind =
            self.trouble().is_some() == effect.trouble().is_some() && is_slow == is_effect_slow;
        let is_grave = self.is_error() || is_slow && got_no_answer(&effect.text);
        let is_same_service = self.is_same_service(effect);
        let is_stronger = self.signal.rank >= effect.signal.rank;
        let is_a_part =
            is_same_service && is_same_kind && can_be_tied && self.share_of(effect) >= 0.6;
        match () {
            () if is_a_part && is_stronger => Some(0.5),
            // A leak ends in a crash.
            () if is_same_service
                && self.is_amount()
                && effect.trouble() == Some(Trouble::Crash) =>
            {
                (self.signal.places.start < effect.signal.places.start).then_some(0.8)
            }
            () if !self.begins_with(effect) => None,
            () if self.is_named_by(effect) && is_grave => Some(0.9),
            () if is_slow && is_effect_slow && (!self.has_requests || !effect.has_requests) => {
                self.is_inner(effect).then_some(0.6)
            }
            () if is_same_service && (is_same_kind || !can_be_tied) => {
                let is_plainer = self.is_error()
                    && !self.is_echo
                    && (effect.is_echo || matches!(effect.signal.what, What::Flow { .. }));
                (is_plainer || is_stronger).then_some(0.5 + 0.2 * f64::from(is_plainer))
            }
            // The requests that did not time out were slow.
            () if is_same_service && is_effect_slow => {
                (self.is_error() && !self.is_echo && got_no_answer(&self.text)).then_some(0.45)
            }
            () if !can_be_tied && is_grave && effect.is_echo && !self.is_echo => Some(0.4),
            () if !can_be_tied
                && self.trouble() == Some(Trouble::Crash)
                && got_no_answer(&effect.text) =>
            {
                Some(0.35)
            }
            () if self.is_error()
                && effect.is_error()
                && !is_same_service
                && self.has_a_common_cause(effect) =>
            {
                Some(if effect.is_echo && !self.is_echo {
                    0.32
                } else if is_stronger && self.is_echo <= effect.is_echo {
                    0.3
                } else {
                    return None;
                })
            }
            () => None,
        }
    }

    fn is_error(&self) -> bool {
        self.trouble() > Some(Trouble::None)
    }

    /// Errors of two services that neither passes to the other: a database or a node failed both.
    fn has_a_common_cause(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.signal.places, &other.signal.places);
        let end_together = own.end < self.scene.axis.end
            && theirs.end < self.scene.axis.end
            && (own.end - theirs.end).abs() <= self.slack(other);
        match [self, other].map(Self::places_hit) {
            [own, theirs] if own.is_empty() && theirs.is_empty() => {
                self.phrases.iter().any(|it| other.phrases.contains(it))
                    || end_together && !self.can_be_tied(other)
            }
            [own, theirs] => own.iter().any(|it| theirs.contains(it)),
        }
    }

    /// The labels, such as a node, that nearly all of its lines have and most of its service's lack.
    fn places_hit(&self) -> Vec<Pair> {
        let (scene, signal) = (self.scene, self.signal);
        let labels = |id: &LineId| {
            scene
                .pairs(*id)
                .filter(|pair| scene.name(pair.name).is_label)
        };
        let some = &signal.affected[..signal.affected.len().min(200)];
        let steps = scene.steps_of(signal.service);
        let usual: Vec<_> = steps
            .flat_map(|step| {
                step.sample
                    .lines
                    .iter()
                    .step_by(step.sample.lines.len().div_ceil(100).max(1))
            })
            .filter(|id| scene.is_calm(**id))
            .collect();
        let is_telling = |&(pair, count): &(Pair, usize)| {
            let elsewhere = usual.iter().filter(|id| labels(id).any(|it| it == pair));
            count >= 5 && count * 10 >= some.len() * 9 && elsewhere.count() * 5 < usual.len() * 3
        };
        by_frequency(some.iter().flat_map(labels))
            .into_iter()
            .filter(is_telling)
            .map(|(pair, _)| pair)
            .collect()
    }
}
