//! Requests that no longer get from one step to the next.

use foldhash::{HashMap, HashSet};

use super::scene::{LineId, Sample, Scene, ServiceId, StepId};
use super::shift::{Series, Shift, needed};
use super::signal::{Signal, What, by_frequency, quantile, strength};
use super::trouble::Trouble;

const LEAST_REQUESTS: usize = 5;
/// A step must follow this often, or else it is one branch of many.
const LEAST_REACH: f64 = 0.25;
/// From here on a step always follows, give or take the usual failures.
const SURE_REACH: f64 = 0.85;
/// How far ahead in a request the next step is looked for.
const MOST_AHEAD: usize = 64;

/// One request at a step, and the time that it took to reach the next, if it did.
struct Passage {
    line: LineId,
    took: Option<i64>,
}

pub(super) fn find(scene: &Scene<'_>) -> Vec<Signal> {
    let passages = passages(scene, &successors(scene));
    let bar = needed(passages.len());
    let broken = passages
        .into_iter()
        .filter_map(|((from, to), passages)| Flow { scene, from, to }.signal(passages, bar));
    broken.collect()
}

/// The steps that commonly come right after each step.
fn successors(scene: &Scene<'_>) -> Vec<Vec<StepId>> {
    let mut counts: HashMap<(StepId, StepId), usize> = HashMap::default();
    for request in scene.sampled_requests() {
        for pair in request
            .windows(2)
            .filter(|pair| pair.iter().all(|&id| scene.is_calm(id)))
        {
            *counts
                .entry((scene.line(pair[0]).step, scene.line(pair[1]).step))
                .or_default() += 1;
        }
    }
    let mut successors = vec![Vec::new(); scene.steps.len()];
    for ((from, to), count) in counts {
        let sample = &scene.step(from).sample;
        let all = sample.lines.len() as f64 * sample.weight() / f64::from(scene.depth()).exp2();
        if from != to && count >= LEAST_REQUESTS && count as f64 >= 0.05 * all {
            successors[from as usize].push(to);
        }
    }
    successors
}

/// The lines that follow `request[index]` before its step comes again.
fn ahead<'a>(
    scene: &'a Scene<'_>,
    request: &'a [LineId],
    index: usize,
) -> impl Iterator<Item = LineId> + 'a {
    let step = scene.line(request[index]).step;
    let rest = request[index + 1..].iter().take(MOST_AHEAD).copied();
    rest.take_while(move |&id| scene.line(id).step != step)
}

/// A request that comes to a step several times has got through if it did so once.
fn passages(
    scene: &Scene<'_>,
    successors: &[Vec<StepId>],
) -> Vec<((StepId, StepId), Vec<Passage>)> {
    let mut all: HashMap<(StepId, StepId), Vec<Passage>> = HashMap::default();
    for request in scene.sampled_requests() {
        for (index, &id) in request.iter().enumerate() {
            let line = scene.line(id);
            for &to in &successors[line.step as usize] {
                let next = ahead(scene, request, index).find(|&next| scene.line(next).step == to);
                let took = next.map(|next| scene.line(next).at - line.at);
                let passages = all.entry((line.step, to)).or_default();
                match passages
                    .last_mut()
                    .filter(|last| scene.line(last.line).request == line.request)
                {
                    Some(last) => last.took = last.took.or(took),
                    None => passages.push(Passage { line: id, took }),
                }
            }
        }
    }
    let mut all: Vec<_> = all.into_iter().collect();
    all.sort_by_key(|(edge, _)| *edge);
    all
}

struct Flow<'a> {
    scene: &'a Scene<'a>,
    from: StepId,
    to: StepId,
}

impl Flow<'_> {
    fn signal(&self, mut passages: Vec<Passage>, bar: f64) -> Option<Signal> {
        let scene = self.scene;
        // A request that began near the end of what was read may yet arrive.
        let mut times: Vec<f32> = passages
            .iter()
            .filter_map(|it| Some(it.took? as f32))
            .collect();
        let patience = (2.0 * quantile(&mut times, 0.99)) as i64;
        passages.retain(|it| scene.axis.read_after(scene.line(it.line).at) > patience);
        let trials = passages
            .iter()
            .map(|it| (scene.line(it.line).bin.into(), it.took.is_none()));
        let shift = Series::of_shares(&scene.axis, trials).rise()?;
        // There are many short stretches, and one of them is bound to be unlucky.
        let is_brief = shift.bins.len() <= 2 && shift.outside.value() > 0.02;
        let certainty =
            certainty(&shift).filter(|_| shift.evidence >= bar + 4.0 * f64::from(is_brief))?;
        passages.sort_by_key(|it| it.line);
        let places = scene.axis.places(&shift.bins);
        let missed = passages
            .iter()
            .filter(|it| it.took.is_none())
            .map(|it| it.line);
        let affected = scene.within(&missed.collect::<Vec<_>>(), &places).to_vec();
        let arrived: Vec<LineId> = passages
            .iter()
            .filter(|it| it.took.is_some())
            .map(|it| it.line)
            .collect();
        let detour = Detour::of(self, &affected, &arrived);
        if detour.is_only_reordered {
            return None;
        }
        Some(Signal {
            what: What::Flow {
                to: self.to,
                instead: detour.instead,
                usual: shift.outside,
            },
            service: detour.service,
            steps: vec![self.from],
            places: scene.line(*affected.first()?).at..places.end,
            count: affected.len() as f64,
            affected,
            among: Some(Sample {
                lines: passages.iter().map(|it| it.line).collect(),
                depth: scene.depth(),
            }),
            weight: f64::from(scene.depth()).exp2(),
            expected: shift.expected(),
            is_familiar: false,
            rank: strength(shift.evidence) * certainty * if detour.is_renamed { 0.3 } else { 1.0 },
        })
    }
}

/// A step that always followed is broken by a few misses. A branch must all but vanish, since
/// its share moves with what users ask for.
fn certainty(shift: &Shift) -> Option<f64> {
    let [usual, now] = [shift.outside, shift.inside].map(|misses| 1.0 - misses.value());
    if shift.inside.hits < 3.0 || shift.outside.trials - shift.outside.hits < LEAST_REQUESTS as f64
    {
        None
    } else if usual >= SURE_REACH && shift.ratio() >= 3.0 {
        Some(0.85 + 0.25 * (1.0 - now / usual))
    } else {
        (usual >= LEAST_REACH && now <= 0.3 * usual)
            .then_some(0.5 + 0.5 * usual * (1.0 - now / usual))
    }
}

/// What the requests did that missed a step, beside those that reached it.
struct Detour {
    instead: Option<StepId>,
    service: ServiceId,
    /// A new line of the same service stands in the step's place, and the rest is as before.
    is_renamed: bool,
    /// The step is still there, only earlier, as when two run side by side.
    is_only_reordered: bool,
}

impl Detour {
    fn of(flow: &Flow<'_>, missed: &[LineId], arrived: &[LineId]) -> Self {
        let scene = flow.scene;
        let [missed, arrived] = [missed, arrived].map(|lines| Around::of(scene, lines));
        let [sender, receiver] = [flow.from, flow.to].map(|step| scene.step(step).service);
        let lost = arrived
            .later
            .iter()
            .filter(|(step, share)| **share >= 0.6 && missed.share_later(**step) < 0.3);
        let lost: Vec<StepId> = lost.map(|(step, _)| *step).collect();
        let is_senders = |step: &StepId| scene.step(*step).service == sender;
        // The sender logged all that it ever does, so it is the receiver that fell silent.
        let blames_receiver = !lost.iter().any(is_senders);
        let is_stand_in = |step: StepId| {
            let it = scene.step(step);
            it.service == receiver
                && it.trouble == Trouble::None
                && arrived.share_later(step) < 0.05
        };
        let share_earlier = |around: &Around| around.earlier.get(&flow.to).copied().unwrap_or(0.0);
        Self {
            instead: missed.next,
            service: if blames_receiver { receiver } else { sender },
            is_renamed: missed.next.is_some_and(is_stand_in) && lost.len() <= 1,
            is_only_reordered: share_earlier(&missed) - share_earlier(&arrived) > 0.5,
        }
    }
}

/// For some lines: the share of their requests that have each step earlier and later.
struct Around {
    earlier: HashMap<StepId, f64>,
    later: HashMap<StepId, f64>,
    /// The step that comes next in most of them.
    next: Option<StepId>,
}

impl Around {
    fn of(scene: &Scene<'_>, lines: &[LineId]) -> Self {
        let some: Vec<&LineId> = lines
            .iter()
            .step_by(lines.len().div_ceil(300).max(1))
            .collect();
        let (mut shares, mut next) = ([HashMap::default(), HashMap::default()], Vec::new());
        for id in &some {
            let request = scene.request_of(id);
            let index = request.partition_point(|other| other < id);
            next.push(request.get(index + 1).map(|&id| scene.line(id).step));
            for (lines, shares) in [&request[..index], &request[index + 1..]]
                .into_iter()
                .zip(&mut shares)
            {
                for step in lines
                    .iter()
                    .map(|&id| scene.line(id).step)
                    .collect::<HashSet<_>>()
                {
                    *shares.entry(step).or_default() += 1.0 / some.len() as f64;
                }
            }
        }
        let [earlier, later] = shares;
        let next = by_frequency(next).first().and_then(|(step, _)| *step);
        Self {
            earlier,
            later,
            next,
        }
    }

    fn share_later(&self, step: StepId) -> f64 {
        self.later.get(&step).copied().unwrap_or(0.0)
    }
}
