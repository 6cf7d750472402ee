//! The time between two steps of a request, where it grew.

use foldhash::HashMap;

use super::scene::{LineId, Scene, ServiceId, StepId};
use super::shift::needed;
use super::signal::{Growth, Signal, What, quantile};
use super::slowness::{Reading, Slowdown, size_factor, slowdown};

const LEAST_RATIO: f64 = 2.5;
const LEAST_ADDED_MS: f64 = 20.0;
/// A few readings tell only if they lie this far above every usual one.
const LEAST_LEAP: f64 = 5.0;

type Edge = (StepId, StepId);

pub(super) fn find(scene: &Scene<'_>) -> Vec<Signal> {
    let floor = scene.tick as f64 / 1e6;
    let edges = edges(scene, scene.sampled_requests());
    let bar = needed(
        edges
            .iter()
            .filter(|(_, readings)| readings.len() >= 8)
            .count(),
    );
    let mut signals = Vec::new();
    let mut votes = Votes::default();
    for ((from, to), readings) in &edges {
        let found = [
            slowdown(scene, readings, LEAST_RATIO, floor),
            leap(scene, readings, floor),
        ];
        let found = found
            .into_iter()
            .flatten()
            .max_by(|left, right| left.evidence.total_cmp(&right.evidence));
        let found = found.filter(|it| it.evidence >= bar && it.growth.added() >= LEAST_ADDED_MS);
        let services = [*from, *to].map(|step| scene.step(step).service);
        let Some(found) = found else {
            if readings
                .iter()
                .filter(|(id, _)| scene.line(*id).at >= 0)
                .count()
                >= 3
            {
                votes.cast(services, None);
            }
            continue;
        };
        let what = What::Gap {
            from: *from,
            growth: found.growth,
        };
        let mut signal = found.signal(scene, what, readings, scene.depth());
        signal.rank *=
            size_factor(found.ratio(floor)) * weight_in_request(scene, &signal, found.growth);
        votes.cast(services, Some(signal.rank));
        signals.push(signal);
    }
    for signal in &mut signals {
        if let What::Gap { from, .. } = signal.what {
            let (sender, id) = (scene.step(from).service, signal.affected[0]);
            let first_of = |service| {
                scene
                    .request_of(&id)
                    .iter()
                    .position(|&it| scene.service_of(it) == service)
            };
            signal.service = match first_of(sender) < first_of(signal.service) {
                true => votes.blame(sender, signal.service),
                false => votes.blame(signal.service, sender),
            };
        }
    }
    signals
}

/// For each two steps that follow each other, each request's longest time between them.
pub(super) fn edges<'a>(
    scene: &Scene<'_>,
    requests: impl Iterator<Item = &'a [LineId]>,
) -> Vec<(Edge, Vec<Reading>)> {
    let mut edges: HashMap<Edge, Vec<Reading>> = HashMap::default();
    for request in requests {
        for pair in request.windows(2) {
            let (from, to) = (scene.line(pair[0]), scene.line(pair[1]));
            let reading = (pair[1], (to.at - from.at) as f32 / 1e6);
            let readings = edges.entry((from.step, to.step)).or_default();
            match readings
                .last_mut()
                .filter(|last| scene.line(last.0).request == to.request)
            {
                Some(last) if reading.1 > last.1 => *last = reading,
                Some(_) => {}
                None => readings.push(reading),
            }
        }
    }
    let mut edges: Vec<_> = edges.into_iter().collect();
    edges.sort_by_key(|(edge, _)| *edge);
    edges
        .iter_mut()
        .for_each(|(_, readings)| readings.sort_by_key(|reading| reading.0));
    edges
}

/// A step that few requests take has too few readings for ranks. But if most of those in the
/// window are far above all of the baseline's, even a long tail would not have given them.
fn leap(scene: &Scene<'_>, readings: &[Reading], floor: f64) -> Option<Slowdown> {
    let (usual, now) =
        readings.split_at(readings.partition_point(|(id, _)| scene.line(*id).at < 0));
    if usual.len() < 2 || now.is_empty() || now.len() > 30 {
        return None;
    }
    let [mut usual, mut now] =
        [usual, now].map(|part| part.iter().map(|it| it.1).collect::<Vec<_>>());
    let top = quantile(&mut usual, 0.95).max(floor);
    let threshold = LEAST_LEAP * top;
    let all = now.len() as f64;
    now.retain(|&value| f64::from(value) > threshold);
    let (slow, middle) = (now.len() as f64, quantile(&mut now, 0.5));
    let surprise = (usual.len().min(20) as f64 + 1.0).ln() + 1.5 * (middle / top).ln();
    (slow * 2.0 >= all).then(|| Slowdown {
        places: 0..scene.axis.end,
        growth: Growth {
            usual: quantile(&mut usual, 0.5),
            now: middle,
            threshold,
            onset: None,
        },
        evidence: slow * surprise - (all - slow) * 2.0,
        expected: 0.0,
    })
}

/// Time that is a small part of its request matters less.
fn weight_in_request(scene: &Scene<'_>, signal: &Signal, growth: Growth) -> f64 {
    let length = |id| {
        let lines = scene.request_of(id);
        (scene.line(lines[lines.len() - 1]).at - scene.line(lines[0]).at) as f32 / 1e6
    };
    let mut lengths: Vec<f32> = signal.affected.iter().take(1000).map(length).collect();
    (2.0 * growth.added() / quantile(&mut lengths, 0.5))
        .sqrt()
        .clamp(0.3, 1.0)
}

/// Time between two services may be either's. It is laid to the one that has more of its other
/// edges slowed too, and if that is not clear to the one that was called.
#[derive(Default)]
struct Votes(HashMap<ServiceId, Tally>);

#[derive(Clone, Copy, Default)]
struct Tally {
    rank: f64,
    slowed: f64,
    edges: f64,
}

impl Votes {
    fn cast(&mut self, [from, to]: [ServiceId; 2], slowed_rank: Option<f64>) {
        for service in [Some(to), (from != to).then_some(from)]
            .into_iter()
            .flatten()
        {
            let tally = self.0.entry(service).or_default();
            tally.rank += slowed_rank.unwrap_or(0.0);
            tally.slowed += f64::from(slowed_rank.is_some());
            tally.edges += f64::from(from != to || slowed_rank.is_some());
        }
    }

    fn blame(&self, caller: ServiceId, called: ServiceId) -> ServiceId {
        let [outer, inner] = [caller, called].map(|service| self.0[&service]);
        let score = |tally: Tally| tally.rank * (tally.slowed / tally.edges).sqrt();
        if outer.slowed > inner.slowed && score(outer) > score(inner) {
            caller
        } else {
            called
        }
    }
}
