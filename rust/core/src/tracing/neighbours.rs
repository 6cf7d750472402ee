//! Lines with no id that stand right beside the journey's own, in the same stream.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Journey;
use super::ids::{Mention, is_number};
use super::lines::{ExaminedLine, Reason, keyed};
use super::names::{Name, Sort};
use crate::record::Reader;
use crate::record::stack_trace::{Follower, TracePart};
use crate::{Batch, Entry};

const SECOND: i64 = 1_000_000_000;
/// How far from a line of the journey a warning or an error counts as beside it. Lines of other
/// requests may come between.
const ALARM_REACH: i64 = 2 * SECOND;
const ALARM_LINES: usize = 8;
/// The same for any other line, which must be the very next in its stream.
const QUIET_REACH: i64 = SECOND / 2;
const QUIET_LINES: usize = 2;
/// The same for the error that a program writes just before a failed answer which is a guess.
const GUESS_REACH: i64 = SECOND / 50;

/// A stretch of time in which the journey has lines, and the streams that wrote them.
#[derive(Clone, Debug)]
pub struct Scene {
    /// With room for neighbours at both ends.
    pub window: Range<i64>,
    /// Labels that all those streams have, with their values.
    pub labels: BTreeMap<String, BTreeSet<String>>,
}

/// A line of a scene, with the entries that go on with its stack trace.
struct Event<'a> {
    /// Its index in the scene.
    place: usize,
    line: ExaminedLine,
    entry: Entry<'a>,
    stack: Vec<(ExaminedLine, Entry<'a>)>,
    is_linked: bool,
    is_guess: bool,
    /// It is of the journey, or of some other request.
    has_id: bool,
}

impl Journey {
    /// The places to look for neighbours: the last one first, then those with a warning or worse.
    pub fn scenes(&self) -> Vec<Scene> {
        let (kept, mut order) = (&self.lines.kept, self.lines.in_time_order());
        let time = |index: usize| kept[index].line.ts;
        order.sort_by_key(|&index| time(index));
        let mut groups: Vec<_> = order
            .chunk_by(|&a, &b| time(a).abs_diff(time(b)) <= 2 * ALARM_REACH.unsigned_abs())
            .rev()
            .collect();
        if let [_, earlier @ ..] = &mut groups[..] {
            earlier.sort_by_key(|group| !group.iter().any(|&index| kept[index].line.is_alarming));
        }
        let scene = |group: &[usize]| {
            let mut labels: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
            let entries = group.iter().map(|&index| self.lines.batch.entry(index));
            for (name, value) in entries.flat_map(|entry| self.reading.stream_labels(entry)) {
                labels.entry(name).or_default().push(value);
            }
            labels.retain(|_, values| values.len() == group.len());
            let owned = |(name, values): (&str, Vec<&str>)| {
                let values = values.into_iter().map(str::to_owned);
                (name.to_owned(), values.collect())
            };
            let (first, last) = (time(group[0]), time(group[group.len() - 1]));
            Scene {
                window: first.saturating_sub(ALARM_REACH)..last.saturating_add(ALARM_REACH + 1),
                labels: labels.into_iter().map(owned).collect(),
            }
        };
        groups.into_iter().map(scene).collect()
    }

    /// Takes the neighbours and stack traces from all the lines of a scene, in written order.
    pub fn add_neighbours(&mut self, batch: &Batch) {
        // A neighbour may be one line of a secret, such as a private key, that others mark as one.
        let masked = (self.reading.masker.as_ref()).map(|masker| masker.mask_in_context(batch));
        let streams = self.events_by_stream(batch, masked.as_deref().unwrap_or(batch));
        let mut wanted = Vec::new();
        for events in streams.into_values() {
            let mut is_wanted: Vec<bool> = events
                .iter()
                .map(|it| it.is_linked || it.is_guess)
                .collect();
            for (index, two) in events.windows(2).enumerate() {
                is_wanted[index] |= explains(&two[0], &two[1]);
            }
            for anchor in (0..events.len()).filter(|&index| events[index].is_linked) {
                mark_beside(&events, anchor, (0..anchor).rev(), &mut is_wanted);
                mark_beside(&events, anchor, anchor + 1..events.len(), &mut is_wanted);
            }
            let marked = events.into_iter().zip(is_wanted);
            wanted.extend(marked.filter_map(|(event, is_wanted)| is_wanted.then_some(event)));
        }
        // Services that share a file have an order among them, even within one second.
        wanted.sort_by_key(|event| event.place);
        for event in wanted {
            self.put(event.line, event.entry, Reason::Beside);
            for (line, entry) in event.stack {
                self.put(line, entry, Reason::Stack);
            }
        }
    }

    /// Lines that different ids found have no order on one timestamp, until they are seen here.
    fn put(&mut self, line: ExaminedLine, entry: Entry<'_>, reason: Reason) {
        match self.lines.position(line.key) {
            Some(index) => self.lines.put_last(index),
            None => _ = self.lines.add(line, entry, reason),
        }
    }

    /// Every name that the followed ids go by. One service's `order_id` is another's `key`.
    pub(super) fn followed_names(&self) -> Vec<&Name> {
        let links: Vec<_> = self.followed().map(|index| &self.links[index]).collect();
        let mentions = self.lines.linked().flat_map(|(line, _)| &line.mentions);
        let own = mentions.filter(|mention| links.iter().any(|link| link.value == mention.value));
        let mut names: Vec<&Name> = links.iter().map(|link| &link.name).collect();
        for mention in own {
            if !names.contains(&&mention.name) {
                names.push(&mention.name);
            }
        }
        names
    }

    fn events_by_stream<'a>(
        &self,
        batch: &Batch,
        masked: &'a Batch,
    ) -> BTreeMap<u64, Vec<Event<'a>>> {
        let mut reader = Reader::new(&self.reading.formats);
        let mut streams: BTreeMap<u64, Vec<Event<'a>>> = BTreeMap::new();
        let mut followers: BTreeMap<u64, Follower> = BTreeMap::new();
        let names = self.followed_names();
        let journey: Vec<&ExaminedLine> = self.lines.linked().map(|(line, _)| line).collect();
        let has_paths = journey.iter().any(|it| !it.clues.paths.is_empty());
        for (place, ((key, _), entry)) in keyed(batch).zip(masked.iter()).enumerate() {
            let record = reader.read(entry);
            let line = self.reading.line(key, entry, &record);
            let follower = followers.entry(line.stream).or_default();
            let step = follower.step(entry.ts, &record);
            let reason = self
                .lines
                .position(key)
                .map(|it| self.lines.kept[it].reason);
            let is_linked = matches!(reason, Some(Reason::Link(_)));
            // If it were of the journey's request, it would have been guessed.
            let is_a_request = has_paths && !line.clues.path.is_empty();
            let events = streams.entry(line.stream).or_default();
            match (step, events.last_mut()) {
                (TracePart::Continues | TracePart::Opens { attached: true }, Some(event)) => {
                    event.is_linked |= is_linked;
                    event.has_id |= is_linked;
                    event.stack.push((line, entry));
                }
                _ => events.push(Event {
                    place,
                    has_id: is_linked || is_a_request || line.is_of_a_request(&names),
                    is_guess: matches!(reason, Some(Reason::Guess(_))),
                    line,
                    entry,
                    stack: Vec::new(),
                    is_linked,
                }),
            }
        }
        streams
    }
}

impl ExaminedLine {
    pub(super) fn is_of_a_request(&self, followed: &[&Name]) -> bool {
        self.mentions.iter().any(|it| marks_a_request(it, followed))
    }
}

fn explains(error: &Event<'_>, answer: &Event<'_>) -> bool {
    let is_near = answer.line.ts.abs_diff(error.line.ts) <= GUESS_REACH.unsigned_abs();
    let has_failed = answer.line.clues.status.starts_with('5');
    answer.is_guess && has_failed && error.line.is_alarming && !error.has_id && is_near
}

/// Whether an id is of the kind that tells one request's lines from another's.
fn marks_a_request(mention: &Mention, followed: &[&Name]) -> bool {
    let name = &mention.name;
    match name.sort {
        Sort::Request | Sort::Message | Sort::Work => true,
        Sort::Unnamed => {
            !is_number(&mention.value) && followed.iter().any(|own| own.sort == Sort::Unnamed)
        }
        _ => followed.iter().any(|own| own.noun == name.noun),
    }
}

fn mark_beside(
    events: &[Event<'_>],
    anchor: usize,
    outward: impl Iterator<Item = usize>,
    is_wanted: &mut [bool],
) {
    let mut is_adjacent = true;
    for (passed, index) in outward.take(ALARM_LINES).enumerate() {
        let event = &events[index];
        let distance = event.line.ts.abs_diff(events[anchor].line.ts);
        is_adjacent &= !event.has_id && passed < QUIET_LINES;
        let reach = match event.line.is_alarming || !event.stack.is_empty() {
            true if !event.has_id => ALARM_REACH,
            false if is_adjacent => QUIET_REACH,
            _ => continue,
        };
        is_wanted[index] |= distance <= reach.unsigned_abs();
    }
}
