//! Tells whether one signal follows from another.
//!
//! The best evidence is that both show in the same requests, one before the other. Without ids it
//! is that lines of one come right after lines of the other. Beginning at the same time is enough
//! only within one service, or where an error names the other service.

use foldhash::{HashMap, HashSet};

use super::extraction::Scale;
use super::names::Role;
use super::scene::{LineId, Scene};
use super::signal::{Growth, Scope, Signal, What};
use super::trouble::{Trouble, got_no_answer, is_passed_on, mentions};

use crate::summary::shown_message;
use crate::text::start_of;

/// An effect has at least this share of its requests in common with its cause.
const LEAST_SHARED: f64 = 0.35;

pub(super) struct Linked<'a> {
    scene: &'a Scene<'a>,
    signal: &'a Signal,
    /// The first affected line of each request.
    requests: HashMap<u32, LineId>,
    has_requests: bool,
    /// What its lines say, if they are errors.
    text: String,
}

impl<'a> Linked<'a> {
    pub fn new(scene: &'a Scene<'a>, signal: &'a Signal) -> Self {
        let request = |&id: &LineId| Some((scene.line(id).request?, id));
        let sampled = signal.affected.iter().rev().filter_map(request);
        let requests: HashMap<u32, LineId> = sampled.collect();
        let with_request = signal.affected.iter().filter_map(request).count();
        let example = &scene.pattern(signal.step()).example;
        let said = scene.masked(signal.affected[0], |_, record| {
            format!(
                "{} {}",
                start_of(record.message, 1024),
                shown_message(record, None).text
            )
        });
        let parts = [&said, &example.exception.text, &example.root_cause.text].map(String::as_str);
        Self {
            scene,
            signal,
            requests,
            has_requests: with_request * 2 > signal.affected.len(),
            text: if matches!(signal.what, What::Rose(_)) {
                parts.join("\n")
            } else {
                String::new()
            },
        }
    }

    /// How well this explains `effect`, if it does: above one on evidence, and below on timing.
    pub fn explains(&self, effect: &Self) -> Option<f64> {
        let (own, other) = (&self.signal.places, &effect.signal.places);
        let slack = self.slack(effect);
        if own.start > other.end + slack || other.start > own.end + slack {
            return None;
        }
        match (&self.signal.what, &effect.signal.what) {
            (What::Stopped { .. }, _) => self.as_stop(effect),
            (_, What::Stopped { .. }) => self.of_stop(effect),
            _ => {
                let by_evidence = self.tie(effect).filter(|_| self.comes_first(effect));
                let by_evidence = by_evidence.or_else(|| self.cuts_off(effect).then_some(0.0));
                by_evidence
                    .map(|tie| 1.0 + tie)
                    .or_else(|| self.by_timing(effect))
            }
        }
    }

    fn slack(&self, other: &Self) -> i64 {
        let leeway = self
            .signal
            .leeway(self.scene)
            .max(other.signal.leeway(self.scene));
        leeway + 2 * self.scene.axis.bin_width
    }

    fn begins_with(&self, other: &Self) -> bool {
        (self.signal.places.start - other.signal.places.start).abs() <= self.slack(other)
    }

    fn is_same_service(&self, other: &Self) -> bool {
        self.signal.service == other.signal.service
    }

    fn is_named_by(&self, other: &Self) -> bool {
        !self.is_same_service(other)
            && mentions(
                &other.text,
                &self.scene.services[self.signal.service as usize],
            )
    }

    fn trouble(&self) -> Option<Trouble> {
        match self.signal.what {
            What::Rose(trouble) => Some(trouble),
            _ => None,
        }
    }

    /// The pairs of affected lines that lie in one request: its own, and the other's.
    fn shared(&self, other: &Self) -> impl Iterator<Item = (LineId, LineId)> {
        other
            .requests
            .iter()
            .filter_map(|(request, &theirs)| Some((*self.requests.get(request)?, theirs)))
    }

    /// The share of the other's requests that are its own too, of those that both could have kept.
    fn share_of(&self, other: &Self) -> f64 {
        let could_have =
            |id: &&LineId| f64::from(self.scene.line(**id).depth).exp2() >= self.signal.weight;
        let all = other.requests.values().filter(could_have).count().max(1) as f64;
        let excess = (1.0 - other.signal.expected / other.signal.count).clamp(0.5, 1.0);
        (self.shared(other).count() as f64 / (all * excess)).min(1.0)
    }

    /// Whether ids would show a link. Two services may each have ids, and not the same ones.
    fn can_be_tied(&self, other: &Self) -> bool {
        let meets = |own: &Self, other: &Self| {
            let mut lines = own
                .requests
                .keys()
                .take(100)
                .flat_map(|&it| &self.scene.requests[it as usize]);
            lines.any(|&id| self.scene.service_of(id) == other.signal.service)
        };
        self.has_requests && other.has_requests && (meets(self, other) || meets(other, self))
    }

    /// How closely the effect's lines go with its own, if more than chance would have it.
    fn tie(&self, effect: &Self) -> Option<f64> {
        if !self.can_be_tied(effect) {
            return self.precedes_in_time(effect).then_some(0.5);
        }
        let (forward, back) = (self.share_of(effect), effect.share_of(self));
        (forward >= LEAST_SHARED
            && (back >= LEAST_SHARED || forward >= 0.2 + 1.3 * self.chance(effect)))
        .then_some(forward * (0.7 + 0.3 * back))
    }

    /// The share of all requests at the effect's service, in its time, that are its own.
    fn chance(&self, effect: &Self) -> f64 {
        let (scene, places) = (self.scene, &effect.signal.places);
        let [first, end] =
            [places.start, places.end].map(|place| scene.lines.partition_point(|it| it.at < place));
        let some = scene.lines[first..end]
            .iter()
            .step_by(((end - first) / 4000).max(1));
        let passing = some.filter(|line| scene.step(line.step).service == effect.signal.service);
        let requests: Vec<u32> = passing.filter_map(|line| line.request).collect();
        let own = requests
            .iter()
            .filter(|request| self.requests.contains_key(request));
        own.count() as f64 / requests.len().max(1) as f64
    }

    /// Unrelated lines are as often nearer to its next line as to its last. An effect's are not.
    fn precedes_in_time(&self, effect: &Self) -> bool {
        let (scene, own) = (self.scene, &self.signal.affected);
        let is_right_after = |&id: &LineId| {
            let next = own.partition_point(|&it| it <= id);
            let [last, next] =
                [*own.get(next.checked_sub(1)?)?, *own.get(next)?].map(|it| scene.line(it).at);
            Some(3 * (scene.line(id).at - last) < next - scene.line(id).at)
        };
        let judged: Vec<bool> = effect
            .signal
            .affected
            .iter()
            .filter_map(is_right_after)
            .collect();
        let (after, all) = (
            judged.iter().filter(|it| **it).count() as f64,
            judged.len() as f64,
        );
        all * 2.0 >= effect.signal.count
            && after >= 0.45 * all
            && after - 0.25 * all >= 3.5 * (0.1875 * all).sqrt()
            && all >= 5.0
    }

    /// Whether its line mostly comes before the other's.
    fn is_earlier(&self, other: &Self) -> bool {
        let (earlier, all) = self
            .shared(other)
            .fold((0, 0), |(earlier, all), (own, theirs)| {
                (earlier + usize::from(own < theirs), all + 1)
            });
        all == 0 || earlier * 2 > all
    }

    /// Of two signals that go together, whether this is where things first went wrong.
    fn comes_first(&self, effect: &Self) -> bool {
        match (&self.signal.what, &effect.signal.what) {
            (What::Rose(Trouble::None), What::Rose(Trouble::None)) => self.is_earlier(effect),
            (What::Rose(Trouble::None), _) => false,
            (_, What::Rose(Trouble::None)) => true,
            (What::Rose(own), What::Rose(other)) => match () {
                () if self.is_named_by(effect) != effect.is_named_by(self) => {
                    self.is_named_by(effect)
                }
                () if self.is_same_service(effect) && own != other => own > other,
                () if is_passed_on(&self.text) != is_passed_on(&effect.text)
                    && !self.is_same_service(effect) =>
                {
                    !is_passed_on(&self.text)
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

    fn is_amount(&self) -> bool {
        matches!(self.signal.what, What::Number { name, scale, .. }
            if scale != Scale::Milliseconds && !matches!(self.scene.name(name).role, Role::Duration(_)))
    }

    /// Time that is lost deep down shows again in every caller, as the same time over a longer
    /// usual one. So of two slowdowns, the inner has most of the added time and the higher ratio.
    fn is_inner(&self, outer: &Self) -> bool {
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
            _ => ratio(own) > ratio(other),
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

    /// A link from beginning together, where the lines give a reason to see one.
    fn by_timing(&self, effect: &Self) -> Option<f64> {
        let can_be_tied = self.can_be_tied(effect);
        let is_same_kind = self.trouble().is_some() == effect.trouble().is_some()
            && self.signal.growth().is_some() == effect.signal.growth().is_some();
        let is_error = |it: &Self| it.trouble() > Some(Trouble::None);
        let is_grave =
            is_error(self) || self.signal.growth().is_some() && got_no_answer(&effect.text);
        let are_slow = self.signal.growth().is_some() && effect.signal.growth().is_some();
        match () {
            () if !self.begins_with(effect) => None,
            () if self.is_named_by(effect) && is_grave => Some(0.9),
            () if are_slow && (!self.has_requests || !effect.has_requests) => {
                self.is_inner(effect).then_some(0.6)
            }
            () if self.is_same_service(effect) && (is_same_kind || !can_be_tied) => {
                let is_plainer =
                    is_passed_on(&effect.text) && !is_passed_on(&self.text) && is_error(self);
                (is_plainer || self.signal.rank >= effect.signal.rank)
                    .then_some(0.5 + 0.2 * f64::from(is_plainer))
            }
            () if can_be_tied => None,
            () => {
                (is_grave && is_passed_on(&effect.text) && !is_passed_on(&self.text)).then_some(0.4)
            }
        }
    }

    fn scope(&self) -> Option<(Scope, bool)> {
        match &self.signal.what {
            What::Stopped { scope, values, .. } => Some((*scope, !values.is_empty())),
            _ => None,
        }
    }

    /// For a stop: whether lines that belong to no request, such as heartbeats, stopped too.
    fn is_dead(&self) -> bool {
        let lone = self
            .signal
            .affected
            .iter()
            .filter(|&&id| self.scene.request_of(&id).len() == 1);
        self.scope() == Some((Scope::Service, false))
            && self.signal.count == 0.0
            && self.has_requests
            && lone.count() >= 5
    }

    /// What a stop explains: errors about the silent service, flows into it, and later stops.
    fn as_stop(&self, effect: &Self) -> Option<f64> {
        let (scope, has_values) = self.scope()?;
        let is_whole = scope == Scope::Service && !has_values;
        let is_later = effect.signal.places.start >= self.signal.places.start;
        if !(self.begins_with(effect)
            || is_later && matches!(effect.signal.what, What::Flow { .. }))
        {
            return None;
        }
        match &effect.signal.what {
            What::Rose(trouble) if *trouble > Trouble::None => {
                let is_about_it =
                    self.is_named_by(effect) || is_whole && got_no_answer(&effect.text);
                (is_about_it && !self.is_same_service(effect) && (is_whole || has_values))
                    .then_some(2.5)
            }
            What::Flow { to, .. } if self.signal.steps.contains(to) => {
                let is_own =
                    has_values || self.is_dead() || is_whole && self.is_same_service(effect);
                is_own.then_some(if self.is_dead() { 2.5 } else { 1.0 })
            }
            What::Stopped { values: theirs, .. } => {
                let What::Stopped { values, .. } = &self.signal.what else {
                    return None;
                };
                let is_same_value = values.iter().any(|value| theirs.contains(value));
                let is_upstream =
                    self.has_requests && self.share_of(effect) >= 0.6 && self.is_earlier(effect);
                match () {
                    () if is_upstream => Some(if effect.is_dead() { 0.1 } else { 0.8 }),
                    () if self.is_dead() && effect.share_of(self) >= 0.6 => Some(0.9),
                    () if is_same_value || self.is_same_service(effect) => {
                        Some(0.2 + self.signal.rank / 100.0)
                    }
                    () => None,
                }
            }
            _ => None,
        }
    }

    /// For a broken flow: whether most of these lines used to come after its two steps.
    fn lay_on_the_way(&self, lines: &[LineId]) -> bool {
        let What::Flow { to, .. } = self.signal.what else {
            return false;
        };
        let scene = self.scene;
        let some = lines
            .iter()
            .rev()
            .filter(|&&id| scene.line(id).request.is_some())
            .take(500);
        let came_this_way = |id: &&LineId| {
            let earlier = scene.request_of(id).iter().take_while(|it| it <= id);
            let steps: HashSet<_> = earlier.map(|&it| scene.line(it).step).collect();
            steps.contains(&self.signal.step()) && steps.contains(&to)
        };
        some.clone().filter(came_this_way).count() * 2 > some.count()
    }

    /// Whether a later step is missed only because the requests that took it no longer come.
    fn cuts_off(&self, effect: &Self) -> bool {
        let (scene, signal) = (self.scene, effect.signal);
        let What::Flow { to, .. } = signal.what else {
            return false;
        };
        let usual = scene.within(
            &scene.step(to).sample.lines,
            &(scene.axis.start..signal.places.start),
        );
        let passed_here = |id: &LineId| {
            scene
                .request_of(id)
                .iter()
                .any(|&it| scene.line(it).step == signal.step())
        };
        let usual: Vec<LineId> = usual
            .iter()
            .rev()
            .copied()
            .filter(passed_here)
            .take(500)
            .collect();
        self.begins_with(effect)
            && self.shared(effect).count() * 2 < effect.requests.len()
            && self.lay_on_the_way(&usual)
    }

    /// Whether a stop is only the far side of this broken flow, or of these errors.
    fn of_stop(&self, stop: &Self) -> Option<f64> {
        match self.signal.what {
            What::Flow { to, .. } if stop.has_requests => (stop.signal.step() == to
                || self.lay_on_the_way(&stop.signal.affected))
            .then_some(0.95),
            What::Rose(trouble) if self.is_same_service(stop) && self.begins_with(stop) => {
                // A service that crashed explains its own silence.
                let is_last_word =
                    trouble >= Trouble::Error && stop.scope() == Some((Scope::Service, false));
                (trouble > Trouble::None).then_some(if is_last_word { 1.5 } else { 0.3 })
            }
            _ => None,
        }
    }
}

fn ratio(growth: Growth) -> f64 {
    growth.now / growth.usual.max(1e-9)
}
