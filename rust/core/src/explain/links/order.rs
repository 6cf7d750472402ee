//! Which of two signals that go together is the cause.

use super::Linked;
use crate::explain::extraction::Scale;
use crate::explain::names::Role;
use crate::explain::scene::LineId;
use crate::explain::signal::{Growth, What};
use crate::explain::trouble::{Trouble, got_no_answer};

impl Linked<'_> {
    /// Of two signals that go together, whether this is where things first went wrong.
    pub(super) fn comes_first(&self, effect: &Self) -> bool {
        match (&self.signal.what, &effect.signal.what) {
            (What::Rose(Trouble::None), What::Rose(Trouble::None)) => self.is_earlier(effect),
            (What::Rose(Trouble::None), _) => false,
            (_, What::Rose(Trouble::None)) => true,
            (What::Rose(own), What::Rose(other)) => match () {
                () if self.is_named_by(effect) != effect.is_named_by(self) => {
                    self.is_named_by(effect)
                }
                () if self.is_same_service(effect) && own != other => own > other,
                () if self.is_echo != effect.is_echo && !self.is_same_service(effect) => {
                    !self.is_echo
                }
                () => self.is_earlier(effect),
            },
            (What::Flow { .. }, What::Rose(_)) => self.upsets_a_caller(effect),
            (What::Rose(_), What::Flow { .. }) => !effect.upsets_a_caller(self),
            (What::Flow { .. }, What::Flow { .. }) => self.is_earlier(effect),
            (What::Flow { .. }, _) => !effect.outlasts(self),
            (_, What::Flow { .. } | What::Rose(_)) => self.outlasts(effect),
            (What::Rose(_), _) => !effect.outlasts(self),
            _ => self.is_inner(effect),
        }
    }

    /// For a broken flow: whether the error is only a caller's complaint about it.
    fn upsets_a_caller(&self, errors: &Self) -> bool {
        let (scene, service) = (self.scene, errors.signal.service);
        let sender = scene.step(self.signal.step()).service;
        let is_callers = |&(own, error): &(LineId, LineId)| {
            let first_of = |service| {
                scene
                    .request_of(&own)
                    .iter()
                    .position(|&id| scene.service_of(id) == service)
            };
            own < error && first_of(service) < first_of(sender)
        };
        let (callers, all) = self.shared(errors).fold((0, 0), |(callers, all), pair| {
            (callers + usize::from(is_callers(&pair)), all + 1)
        });
        let is_at_the_break =
            matches!(self.signal.what, What::Flow { to, .. } if scene.step(to).service == service);
        callers * 2 > all && !is_at_the_break
            || self.is_named_by(errors) && !self.is_same_service(errors)
    }

    /// For a slowdown: whether the failures are its worst cases, and not it their side effect.
    fn outlasts(&self, failures: &Self) -> bool {
        if self.is_amount() && !self.is_same_service(failures) {
            return false;
        }
        let is_wider = self.signal.count * self.signal.weight
            >= 1.5 * failures.signal.count * failures.signal.weight;
        let is_a_complaint =
            failures.trouble() == Some(Trouble::Warning) && self.is_same_service(failures);
        is_wider || is_a_complaint || self.is_named_by(failures) && got_no_answer(&failures.text)
    }

    pub(super) fn is_amount(&self) -> bool {
        matches!(self.signal.what, What::Number { name, scale, .. }
            if scale != Scale::Milliseconds && !matches!(self.scene.name(name).role, Role::Duration(_)))
    }

    /// Time that is lost deep down shows again in every caller, as the same time over a longer
    /// usual one. So of two slowdowns, the inner has most of the added time and the higher ratio.
    pub(super) fn is_inner(&self, outer: &Self) -> bool {
        let (Some(own), Some(other)) = (self.signal.growth(), outer.signal.growth()) else {
            return false;
        };
        if self.is_amount() != outer.is_amount() {
            // More rows can make a call slow. A backlog rather follows from one.
            let (amount, time) = if self.is_amount() {
                (self, outer)
            } else {
                (outer, self)
            };
            return (amount.signal.rank >= 0.7 * time.signal.rank) == self.is_amount();
        }
        let in_milliseconds = |it: &Self| {
            !matches!(
                it.signal.what,
                What::Number {
                    scale: Scale::Plain | Scale::Bytes,
                    ..
                }
            )
        };
        if in_milliseconds(self)
            && in_milliseconds(outer)
            && !(0.4..=2.5).contains(&(own.added() / other.added()))
        {
            return own.added() > other.added() && !self.contains(outer)
                || outer.contains(self) && own.added() < other.added();
        }
        match (&self.signal.what, &outer.signal.what) {
            (What::Number { .. }, What::Gap { .. }) => self.times_the_gap(outer),
            (What::Gap { .. }, What::Number { .. }) => !outer.times_the_gap(self),
            (What::Gap { .. }, What::Gap { .. }) => self.signal.rank >= outer.signal.rank,
            _ => self.ends_first(outer).unwrap_or(ratio(own) > ratio(other)),
        }
    }

    /// Of two durations, whether this lies within the other, if their lines tell.
    fn ends_first(&self, outer: &Self) -> Option<bool> {
        let scene = self.scene;
        let length = |it: &Self, id: LineId| match it.signal.what {
            What::Number {
                name,
                scale: Scale::Milliseconds,
                ..
            } => Some(
                scene
                    .values(id)
                    .iter()
                    .find(|value| value.name == name)?
                    .number,
            ),
            _ => None,
        };
        // Unlike their order, their lengths do not depend on two clocks agreeing.
        let lengths = self
            .shared(outer)
            .filter_map(|(own, theirs)| Some((length(self, own)?, length(outer, theirs)?)));
        let lead: i64 = lengths
            .map(|(own, theirs)| theirs.total_cmp(&own) as i64)
            .sum();
        let answers_http =
            |it: &Self| scene.masked(it.signal.affected[0], |_, record| record.status().is_some());
        let only = |own: bool, theirs: bool| (own != theirs).then_some(own);
        match () {
            () if lead != 0 => Some(lead > 0),
            () if self.is_same_service(outer)
                && self.signal.step() != outer.signal.step()
                && self.shared(outer).next().is_none()
                && answers_http(self) == answers_http(outer)
                && !self.precedes_in_time(outer)
                && !outer.precedes_in_time(self) =>
            {
                Some(self.signal.rank > outer.signal.rank)
            }
            () if self.signal.step() == outer.signal.step() => only(
                length(self, self.signal.affected[0]).is_some(),
                length(outer, outer.signal.affected[0]).is_some(),
            ),
            () => only(answers_http(outer), answers_http(self))
                .or_else(|| only(self.precedes_in_time(outer), outer.precedes_in_time(self))),
        }
    }

    /// Whether its duration holds the other's, as a caller's does that has several slow calls.
    fn contains(&self, inner: &Self) -> bool {
        let usual = |it: &Self| it.signal.growth().map_or(0.0, |growth| growth.usual);
        matches!(self.signal.what, What::Number { .. })
            && usual(self) > usual(inner)
            && !self.is_earlier(inner)
    }

    fn times_the_gap(&self, gap: &Self) -> bool {
        let ends = [
            gap.signal.service,
            self.scene.step(gap.signal.step()).service,
        ];
        ends.contains(&self.signal.service)
    }
}

fn ratio(growth: Growth) -> f64 {
    growth.now / growth.usual.max(1e-9)
}
