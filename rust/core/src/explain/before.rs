//! Rare lines shortly before a signal began: a deploy, a new setting, a kernel's message.

use foldhash::HashMap;

use super::extraction::Pair;
use super::scene::{LineId, Scene, StepId};
use super::signal::{Signal, by_frequency};
use super::trouble::{Trouble, is_start_or_stop, mentions, tells_of_change};
use crate::text::start_of;

const MOST_SHOWN: usize = 3;
/// A pattern with more lines than this, or on more occasions, is routine.
const MOST_LINES: usize = 60;
const MOST_OCCASIONS: usize = 12;
const LEAST_SCORE: f64 = 4.0;
/// A service that starts or stops writes many lines in this time, of which one is enough.
const ONE_OCCASION: u64 = 5_000_000_000;
const TEN_MINUTES: i64 = 600_000_000_000;

pub(super) struct Lead {
    pub line: LineId,
    /// A value that it has in common with the affected lines.
    pub shared: Option<Pair>,
    /// Whether more than its time ties it to the signal.
    is_linked: bool,
}

/// `who` are the values that set the signal apart, with their texts. The result is in order of time.
pub(super) fn find(
    scene: &Scene<'_>,
    signal: &Signal,
    own: &[StepId],
    who: &[(Pair, String)],
) -> Vec<Lead> {
    let axis = &scene.axis;
    let since = axis.time(signal.onset());
    let reach = axis.share(0.15).max(TEN_MINUTES.min(axis.share(0.5))) + signal.leeway(scene);
    // A silence is dated from its last line, and a rise over a background only roughly.
    let slack = match signal.is_stop() || signal.expected >= 1.0 {
        _ if signal.onset() < signal.places.start => axis.bin_width,
        true => signal.leeway(scene) + scene.tick,
        false => scene.tick,
    };
    let typical = typical_values(scene, signal);
    let service = &scene.services[signal.service as usize];
    let mut has_requests = vec![false; scene.services.len()];
    for (_, step) in scene.each_step() {
        has_requests[step.service as usize] |= scene.line(step.sample.lines[0]).request.is_some();
    }
    let mut scored = Vec::new();
    for (_, step) in scene.each_step().filter(|(id, _)| !own.contains(id)) {
        let lines = &step.sample.lines;
        let is_apart =
            |pair: &&[LineId]| scene.line(pair[1]).at - scene.line(pair[0]).at > 2 * axis.bin_width;
        if step.sample.depth > 0 || lines.len() > MOST_LINES {
            continue;
        }
        let occasions = 1 + lines.windows(2).filter(is_apart).count();
        let span = scene.line(lines[lines.len() - 1]).at - scene.line(lines[0]).at;
        let pauses = || {
            lines
                .windows(2)
                .filter(is_apart)
                .map(|it| scene.line(it[1]).at - scene.line(it[0]).at)
        };
        let is_a_timer = occasions > 3 && pauses().max() < pauses().min().map(|it| it + it / 8);
        if is_a_timer
            || occasions > MOST_OCCASIONS
            || lines.len() > MOST_OCCASIONS && span > axis.share(0.3)
        {
            continue;
        }
        let score = |&id: &LineId| {
            let entry = scene.entry(id);
            let ahead = since.saturating_sub(entry.ts);
            if !(-slack..=reach).contains(&ahead) {
                return None;
            }
            let says = |text: &str| text.len() > 1 && mentions(entry.line, text);
            let has = |pair: Pair| scene.pairs(id).any(|it| it.text == pair.text);
            let of_who = who
                .iter()
                .find(|(pair, text)| scene.pairs(id).any(|it| it == *pair) || says(text));
            let of_lines = typical.iter().copied().find(|&pair| has(pair));
            let (is_change, is_access) = scene.masked(id, |_, record| {
                (
                    tells_of_change(start_of(record.message, 300)),
                    record.status().is_some(),
                )
            });
            let is_elsewhere = step.service != signal.service;
            let is_named = is_elsewhere && says(service);
            let is_alarm = step.trouble > Trouble::None;
            // A line that a request wrote is seldom what changed the system.
            let is_routine = is_access
                || is_alarm && occasions > 3
                || scene.line(id).request.is_some() && (is_alarm || !is_change);
            // Many services share a node, so that tells only for what the node itself says.
            let of_lines = of_lines.filter(|_| {
                is_elsewhere && (is_alarm || !is_change) && !has_requests[step.service as usize]
            });
            let points = [
                (
                    true,
                    2.5 * (1.0 - ahead.max(0) as f64 / reach as f64).powi(3),
                ),
                (true, 1.5 / occasions as f64),
                (occasions == 1 && ahead <= axis.bin_width, 1.0),
                (of_who.is_some(), 2.0),
                (of_lines.is_some(), 1.0),
                (
                    !is_elsewhere,
                    if scene.services.len() > 1 { 1.5 } else { 0.5 },
                ),
                (is_named, 2.5),
                (is_change && !is_routine, 1.5),
                (is_alarm, 0.5),
                // What also happens at other times, without this following, is a poor lead.
                (occasions > 3 && !is_change, -1.0),
                (!is_change && !is_alarm, -1.0),
                (is_routine, -3.0),
            ];
            let score: f64 = points
                .iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, points)| points)
                .sum();
            Some((
                score,
                Lead {
                    line: id,
                    is_linked: !is_elsewhere || is_named || of_who.is_some() || of_lines.is_some(),
                    shared: of_who.map(|(pair, _)| *pair).or(of_lines),
                },
            ))
        };
        scored.extend(
            lines
                .iter()
                .filter_map(score)
                .max_by(|left, right| left.0.total_cmp(&right.0)),
        );
    }
    // In a system that is full of rare lines, some always come just before.
    let rivals = scored
        .iter()
        .filter(|(score, _)| *score >= LEAST_SCORE)
        .count() as f64;
    for (score, lead) in &mut scored {
        *score -= (rivals / 3.0).max(1.0).ln() * if lead.is_linked { 0.3 } else { 1.5 };
    }
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    let least = scored
        .first()
        .map_or(0.0, |(best, _)| (best - 2.5).max(LEAST_SCORE));
    let mut leads: Vec<Lead> = Vec::new();
    for (_, lead) in scored.into_iter().filter(|(score, _)| *score >= least) {
        let is_told = |other: &Lead| {
            let announcement = scene.entry(other.line).line;
            let [own, other] =
                [lead.line, other.line].map(|id| (scene.service_of(id), scene.entry(id).ts));
            let apart = own.1.abs_diff(other.1);
            // A rollout that names a service stands for that service's start.
            let is_announced = own.0 != signal.service
                && own.1 >= other.1
                && mentions(announcement, &scene.services[own.0 as usize]);
            own.0 == other.0
                && apart < ONE_OCCASION.min(axis.bin_width as u64)
                && is_start_or_stop(scene.entry(lead.line).line)
                || is_announced && apart < 12 * ONE_OCCASION
        };
        if leads.len() < MOST_SHOWN && !leads.iter().any(is_told) {
            leads.push(lead);
        }
    }
    leads.sort_by_key(|lead| scene.entry(lead.line).ts);
    leads
}

/// Values that most of the affected lines have and most other lines lack, such as their node.
fn typical_values(scene: &Scene<'_>, signal: &Signal) -> Vec<Pair> {
    let some = &signal.affected[signal.affected.len().saturating_sub(200)..];
    let mut typical = by_frequency(some.iter().flat_map(|&id| scene.pairs(id)));
    typical
        .retain(|&(pair, count)| count * 2 > some.len() && scene.name(pair.name).has_few_values());
    let stride = scene.lines.len().div_ceil(2000).max(1);
    let mut everywhere: HashMap<Pair, usize> = HashMap::default();
    for id in (0..scene.lines.len() as LineId).step_by(stride) {
        scene
            .pairs(id)
            .for_each(|pair| *everywhere.entry(pair).or_default() += stride);
    }
    let service = super::values::hash(&scene.services[signal.service as usize]);
    let is_telling = |pair: &Pair| {
        pair.text != service
            && everywhere
                .get(pair)
                .is_none_or(|it| it * 2 < scene.lines.len())
    };
    typical
        .into_iter()
        .map(|(pair, _)| pair)
        .filter(is_telling)
        .collect()
}
