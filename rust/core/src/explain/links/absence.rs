//! Links that involve missing lines, which have no requests to share.

use foldhash::HashSet;

use super::Linked;
use crate::explain::scene::{LineId, StepId};
use crate::explain::signal::{Scope, What, by_frequency, once_per_request};
use crate::explain::trouble::{Trouble, got_no_answer};

impl Linked<'_> {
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
    pub(super) fn as_stop(&self, effect: &Self) -> Option<f64> {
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

    /// The steps that a request takes when this does not befall it.
    fn way(&self) -> Vec<StepId> {
        let scene = self.scene;
        match self.signal.what {
            What::Flow { to, .. } => vec![self.signal.step(), to],
            What::Rose(trouble) if trouble >= Trouble::Error => {
                let steps = self
                    .requests
                    .values()
                    .filter_map(|&id| scene.calm_step_before(id));
                by_frequency(steps)
                    .iter()
                    .take(1)
                    .map(|(step, _)| *step)
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether most of these lines used to come after its way.
    fn lay_on_the_way(&self, lines: &[LineId]) -> bool {
        let (scene, way) = (self.scene, self.way());
        let some = lines
            .iter()
            .rev()
            .filter(|&&id| scene.line(id).request.is_some())
            .take(500);
        let came_this_way = |id: &&LineId| {
            let earlier = scene.request_of(id).iter().take_while(|it| it <= id);
            let steps: HashSet<_> = earlier.map(|&it| scene.line(it).step).collect();
            way.iter().all(|step| steps.contains(step))
        };
        !way.is_empty() && some.clone().filter(came_this_way).count() * 2 > some.count()
    }

    /// Whether it took enough requests, and the right ones, to leave a stop with none.
    fn starves(&self, stop: &Self) -> bool {
        let (scene, own, other) = (self.scene, self.signal, stop.signal);
        let What::Stopped { values, .. } = &other.what else {
            return false;
        };
        let requests_per_line =
            once_per_request(scene, &other.affected).len() as f64 / other.affected.len() as f64;
        let missing = (other.expected - other.count) * other.weight * requests_per_line;
        let has_a_value = |id: &&LineId| {
            let mut pairs = scene.request_of(id).iter().flat_map(|&it| scene.pairs(it));
            values.is_empty() || pairs.any(|pair| values.contains(&pair))
        };
        let taken = own.affected.iter().filter(has_a_value).count() as f64 * own.weight;
        taken >= 0.4 * missing && own.places.start <= other.places.start + self.slack(stop)
    }

    /// Whether a later step is missed only because the requests that took it no longer come.
    pub(super) fn cuts_off(&self, effect: &Self) -> bool {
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
    pub(super) fn of_stop(&self, stop: &Self) -> Option<f64> {
        match self.signal.what {
            What::Flow { to, .. } if stop.has_requests => {
                let is_its_end = stop.signal.step() == to
                    && stop.scope().is_some_and(|(_, has_values)| !has_values);
                (is_its_end || self.starves(stop) && self.lay_on_the_way(&stop.signal.affected))
                    .then_some(0.95)
            }
            What::Rose(trouble)
                if self.is_same_service(stop)
                    && (self.begins_with(stop)
                        || trouble >= Trouble::Error && self.starves(stop)) =>
            {
                // A service that crashed explains its own silence.
                let is_last_word = trouble >= Trouble::Error
                    && stop.scope() == Some((Scope::Service, false))
                    && self.begins_with(stop);
                (trouble > Trouble::None).then_some(if is_last_word { 1.5 } else { 0.3 })
            }
            What::Rose(_)
                if stop.has_requests && self.begins_with(stop) && !stop.is_named_by(self) =>
            {
                (self.starves(stop) && self.lay_on_the_way(&stop.signal.affected)).then_some(0.7)
            }
            _ => None,
        }
    }
}
