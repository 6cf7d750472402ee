//! Lines of programs that do not log the journey's ids, found by their time and their path or words.
//!
//! Where another request's line fits as well as one of the journey's could, neither is taken.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Journey;
use super::clues::without_query;
use super::lines::{ExaminedLine, Guess, Reason, keyed};
use crate::record::Reader;
use crate::time::SECOND;
use crate::{Batch, Entry};

/// How far two programs' clocks, and their moments of writing, may differ.
const SLACK: i64 = SECOND / 4;
/// How long before a line its request may have begun, where no line says how long it took.
const USUAL_DURATION: i64 = SECOND;
/// A line that fits is taken only if the next best is this many times further away.
const CLEAR_LEAD: i64 = 3;
const LEAST_SHARED_WORDS: usize = 3;
const MOST_TEXTS: usize = 12;

/// A line that may be of the journey.
struct Candidate<'a> {
    line: ExaminedLine,
    entry: Entry<'a>,
    distance: i64,
}

impl Journey {
    fn anchors(&self, scene: &Range<i64>) -> impl Iterator<Item = &ExaminedLine> + Clone {
        let lines = self
            .lines
            .kept
            .iter()
            .filter(|it| matches!(it.reason, Reason::Link(_)));
        let scene = scene.clone();
        (lines.map(|it| &it.line)).filter(move |line| scene.contains(&line.ts))
    }

    /// When to look for such lines around a scene, and texts of which each of them holds one.
    pub fn clues(&self, scene: &Range<i64>) -> Option<(Range<i64>, Vec<&str>)> {
        let mut texts: Vec<&str> = Vec::new();
        for anchor in self.anchors(scene) {
            let mut words: Vec<_> = anchor.clues.reason.iter().collect();
            words.sort_by_key(|word| Reverse(word.len()));
            for text in anchor.clues.paths.iter().chain(words.into_iter().take(3)) {
                if text.len() > 1 && !texts.contains(&text.as_str()) {
                    texts.push(text);
                }
            }
        }
        texts.truncate(MOST_TEXTS);
        let start = self.anchors(scene).map(|it| reach(it).start).min()?;
        let end = self.anchors(scene).map(|it| reach(it).end).max()?;
        (!texts.is_empty()).then_some((start.saturating_sub(SECOND)..end, texts))
    }

    /// Takes the guesses from the lines that hold a scene's [clues](Self::clues).
    pub fn add_guesses(&mut self, batch: &Batch, scene: &Range<i64>) {
        let masked = (self.reading.masker.as_ref()).map(|masker| masker.mask_in_context(batch));
        let mut reader = Reader::new(&self.reading.formats);
        let anchors: Vec<&ExaminedLine> = self.anchors(scene).collect();
        let names = self.followed_names();
        // A request writes each kind of line once in each program.
        let mut rivals: BTreeMap<_, Vec<Candidate<'_>>> = BTreeMap::new();
        for ((key, _), entry) in keyed(batch).zip(masked.as_deref().unwrap_or(batch).iter()) {
            let line = self.reading.line(key, entry, &reader.read(entry));
            if self.lines.position(key).is_some() || line.is_of_a_request(&names) {
                continue;
            }
            let fits = anchors.iter().filter_map(|anchor| {
                let guess = shared(anchor, &line, &anchors)?;
                Some((guess, distance(anchor, &line)?))
            });
            if let Some((guess, distance)) = fits.min() {
                let paths = (guess == Guess::Path).then(|| line.clues.paths.first().cloned());
                let kind = (
                    guess,
                    line.service.clone(),
                    paths,
                    line.clues.reason.clone(),
                );
                let candidate = Candidate {
                    line,
                    entry,
                    distance,
                };
                rivals.entry(kind).or_default().push(candidate);
            }
        }
        for ((guess, ..), mut alike) in rivals {
            alike.sort_by_key(|it| it.distance);
            let best = alike.remove(0);
            if alike
                .first()
                .is_none_or(|next| next.distance > CLEAR_LEAD * best.distance)
            {
                self.lines.add(best.line, best.entry, Reason::Guess(guess));
            }
        }
    }
}

/// When other programs may have written about what this line tells.
fn reach(anchor: &ExaminedLine) -> Range<i64> {
    let moment = anchor.clues.moment(anchor.ts);
    let before = anchor.clues.duration.unwrap_or(USUAL_DURATION);
    let after = match anchor.clues.status.is_empty() && !anchor.is_alarming {
        true => USUAL_DURATION,
        false => SLACK,
    };
    (moment.start.saturating_sub(before).saturating_sub(SLACK))..moment.end.saturating_add(after)
}

/// `None` if the line is out of the anchor's reach.
fn distance(anchor: &ExaminedLine, line: &ExaminedLine) -> Option<i64> {
    let (own, other) = (anchor.clues.moment(anchor.ts), line.clues.moment(line.ts));
    let reach = reach(anchor);
    let gap = || (own.start - other.end).max(other.start - own.end).max(0);
    (other.start < reach.end && reach.start < other.end).then(gap)
}

fn shared(anchor: &ExaminedLine, line: &ExaminedLine, journey: &[&ExaminedLine]) -> Option<Guess> {
    if contradicts(line, journey) {
        return None;
    }
    let (own, other) = (&anchor.clues, &line.clues);
    if own.paths.iter().any(|it| it == without_query(&other.path)) {
        return Some(Guess::Path);
    }
    let is_within = |part: &BTreeSet<String>, whole| {
        let shared = part.intersection(whole).count();
        shared >= LEAST_SHARED_WORDS && shared * 10 >= part.len() * 7
    };
    let is_alike = is_within(&other.reason, &own.words) || is_within(&own.reason, &other.words);
    // In the journey's own program, the same words are those of another request.
    (is_alike && line.service != anchor.service && !line.asks_for_another_path(journey))
        .then_some(Guess::Text)
}

/// Whether something that the line tells differs from what the journey's lines tell.
fn contradicts(line: &ExaminedLine, journey: &[&ExaminedLine]) -> bool {
    let other = &line.clues;
    let differs = |values: &mut dyn Iterator<Item = &String>, value: &String| {
        let mut known = values.filter(|it| !it.is_empty()).peekable();
        !value.is_empty() && known.peek().is_some() && known.all(|it| it != value)
    };
    let of_service = || {
        journey
            .iter()
            .filter(|it| it.service == line.service)
            .map(|it| &it.clues)
    };
    let of_path = || {
        let all = journey.iter().map(|it| &it.clues);
        all.filter(|it| {
            !it.path.is_empty() && without_query(&it.path) == without_query(&other.path)
        })
    };
    // A proxy makes these up when it gets no answer.
    let is_proxys = of_path().any(|it| matches!(&*it.status, "499" | "502" | "503" | "504"));
    let is_same_client = !other.client.is_empty() && of_path().any(|it| it.client == other.client);
    let is_answered =
        |it: &&&ExaminedLine| it.service == line.service && !it.clues.status.is_empty();
    differs(&mut of_service().map(|it| &it.instance), &other.instance)
        || differs(&mut of_service().map(|it| &it.client), &other.client)
        || differs(&mut of_path().map(|it| &it.path), &other.path)
        || differs(&mut of_path().map(|it| &it.method), &other.method)
        || differs(&mut of_path().map(|it| &it.status), &other.status) && !is_proxys
        || !other.status.is_empty() && journey.iter().find(is_answered).is_some()
        || line.is_alarming && !is_same_client && !journey.iter().any(|it| it.is_alarming)
}

impl ExaminedLine {
    /// Whether it reports a request for a path that the journey, which has paths, does not name.
    pub(super) fn asks_for_another_path(&self, journey: &[&ExaminedLine]) -> bool {
        let mut paths = journey.iter().flat_map(|it| &it.clues.paths).peekable();
        let own = without_query(&self.clues.path);
        !own.is_empty() && paths.peek().is_some() && paths.all(|it| it != own)
    }
}
