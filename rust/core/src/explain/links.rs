//! Tells whether one signal follows from another.
//!
//! The best evidence is that both show in the same requests, one before the other. Without ids it
//! is that lines of one come right after lines of the other. Beginning at the same time is enough
//! only within one service, or where an error names the other service.

mod absence;
mod order;
mod timing;

use foldhash::HashMap;

use super::scene::{LineId, Scene};
use super::signal::{Signal, What};
use super::trouble::{Trouble, is_passed_on, mentions, phrases};
use crate::record::names_a_cause;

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
    phrases: Vec<String>,
    /// Whether its errors only pass on those of a service that it called.
    is_echo: bool,
}

/// All that an error says, and the telling phrases of its message and cause.
fn words_of(scene: &Scene<'_>, id: LineId) -> (String, Vec<String>) {
    let example = &scene.pattern(scene.line(id).step).example;
    let (exception, root_cause) = (&example.exception.text, &example.root_cause.text);
    scene.masked(id, |_, record| {
        let message = start_of(record.message, 1024);
        let shown = shown_message(record, None).text;
        let causes = record.fields().filter(|field| names_a_cause(field.name));
        let sentences = causes
            .map(|field| start_of(field.value, 300))
            .chain([root_cause.as_str()]);
        let sentences = sentences.chain((!record.lacks_message()).then_some(message));
        (
            format!("{message} {shown}\n{exception}\n{root_cause}"),
            sentences.flat_map(phrases).collect(),
        )
    })
}

impl<'a> Linked<'a> {
    pub fn new(scene: &'a Scene<'a>, signal: &'a Signal) -> Self {
        let request = |&id: &LineId| Some((scene.line(id).request?, id));
        let sampled = signal.affected.iter().rev().filter_map(request);
        let requests: HashMap<u32, LineId> = sampled.collect();
        let with_request = signal.affected.iter().filter_map(request).count();
        let (text, phrases) = match signal.what {
            What::Rose(_) => words_of(scene, signal.affected[0]),
            _ => Default::default(),
        };
        let first = signal.affected[0];
        let met = scene
            .request_of(&first)
            .iter()
            .map(|&id| scene.service_of(id));
        // A callee logs after its caller, as far as the clocks tell.
        let is_unordered = scene.tick >= 1_000_000_000 || text.contains("call");
        let mut called = met
            .skip_while(|it| *it != signal.service && !is_unordered)
            .filter(|it| *it != signal.service);
        let is_echo =
            is_passed_on(&text) || called.any(|it| mentions(&text, &scene.services[it as usize]));
        Self {
            scene,
            signal,
            requests,
            has_requests: with_request * 2 > signal.affected.len(),
            text,
            phrases,
            is_echo,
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
            // A line that every request writes comes right before anything.
            let is_mild = self.trouble().is_some_and(|it| it < Trouble::Error);
            return ((!is_mild || self.begins_with(effect)) && self.precedes_in_time(effect))
                .then_some(0.5);
        }
        let (forward, back) = (self.share_of(effect), effect.share_of(self));
        let is_beyond_chance = || {
            let chance = self.chance(effect);
            forward >= 0.2 + 1.3 * chance
                || self.begins_with(effect) && forward >= (0.6 + 0.4 * chance).min(0.95)
        };
        (forward >= LEAST_SHARED && (back >= LEAST_SHARED || is_beyond_chance()))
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
}
