//! One request or order across services: the lines that hold its id, and those that hold the other
//! rare ids on them.
//!
//! The caller does the searching. It gives a [`Journey`] the lines that may hold the first id, then
//! asks for [`Journey::leads`], searches for those and gives the result to [`Journey::follow`], hop
//! after hop. Last come, for each of [`Journey::scenes`], the lines that hold its [`Journey::clues`],
//! and then the lines around the journey's own.

mod clues;
mod guesses;
mod ids;
mod lines;
mod links;
mod names;
mod neighbours;
mod telling;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashSet;

pub use self::lines::Guess;
pub use self::links::Outcome;
pub use self::neighbours::Scene;
pub use self::telling::{Id, ToldLine};
use self::{
    ids::Mention,
    lines::{ExaminedLine, Key, Lines, Reading, Reason, keyed},
    links::Link,
    names::{Name, Sort},
};
use crate::mask::Masker;
use crate::record::{Formats, Reader};
use crate::{Batch, Entry};

/// So many ids of one name on a line are a list, as of the orders in a batch.
const LIST_LENGTH: usize = 4;
/// Further ids are not kept: far fewer are ever searched for.
const MOST_LINKS: usize = 1000;

/// A line that holds one of the ids that were searched for.
struct Hit<'a> {
    line: ExaminedLine,
    entry: Entry<'a>,
    /// The indexes of those ids, and their names on this line.
    links: Vec<(usize, Name)>,
}

pub struct Journey {
    reading: Reading,
    /// The first is the id that was asked for.
    links: Vec<Link>,
    lines: Lines,
    labels: BTreeSet<String>,
    /// The lines on which the first id is a number with another name.
    homonyms: BTreeMap<Key, Name>,
}

impl Journey {
    /// `name` is what lines call the id, and may be empty. `is_parsed` says that the query has a
    /// stage that adds labels to those of the stream.
    pub fn new(
        name: &str,
        id: &str,
        formats: &Formats,
        masker: Option<&Masker>,
        is_parsed: bool,
    ) -> Self {
        Self {
            reading: Reading {
                formats: formats.clone(),
                masker: masker.cloned(),
                has_parsed_labels: is_parsed,
            },
            links: vec![Link {
                value: id.to_owned(),
                name: Name::new(name),
                parent: None,
                service: String::new(),
                is_on_alarm: false,
                outcome: Outcome::Followed(0),
            }],
            lines: Lines::default(),
            labels: BTreeSet::new(),
            homonyms: BTreeMap::new(),
        }
    }

    /// How many lines hold an id of the journey.
    pub fn linked_lines(&self) -> usize {
        self.lines.linked().count()
    }

    /// The times of those lines, as at most `most` stretches. They part at the longest pauses, but
    /// at none under `pause`.
    pub fn spans(&self, pause: u64, most: usize) -> Vec<Range<i64>> {
        let mut times: Vec<i64> = self.lines.linked().map(|(line, _)| line.ts).collect();
        times.sort_unstable();
        let mut pauses: Vec<u64> = times
            .windows(2)
            .map(|two| two[0].abs_diff(two[1]))
            .collect();
        pauses.sort_unstable_by_key(|&length| Reverse(length));
        let bridged = pause.max(pauses.get(most.saturating_sub(1)).copied().unwrap_or(0));
        let stretches = times.chunk_by(|a, b| a.abs_diff(*b) <= bridged);
        (stretches.map(|it| it[0]..it[it.len() - 1].saturating_add(1))).collect()
    }

    /// The labels and structured metadata that have held ids, on the lines seen so far.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(String::as_str)
    }

    /// Learns [`Journey::labels`] from lines that are not of the journey.
    pub fn learn_labels(&mut self, batch: &Batch) {
        let mut reader = Reader::new(&self.reading.formats);
        for entry in batch.iter() {
            let mentions = ids::all(entry, &reader.read(entry), self.reading.masker.as_ref());
            (self.labels).extend(mentions.into_iter().filter_map(|mention| mention.label));
        }
    }

    /// The ids to search for now: any that are still pending, or else the `most` likeliest.
    pub fn leads(&mut self, most: usize) -> Vec<&str> {
        if self.with(&Outcome::Pending).is_empty() {
            let mut untried = self.with(&Outcome::Untried);
            untried.sort_by_key(|&i| (self.links[i].name.sort, !self.links[i].is_on_alarm));
            for index in untried.into_iter().take(most) {
                self.links[index].outcome = Outcome::Pending;
            }
        }
        let pending = self.with(&Outcome::Pending).into_iter();
        pending.map(|i| self.links[i].value.as_str()).collect()
    }

    /// Makes leads again of the messages and jobs that led nowhere: they may be taken up later.
    pub fn reopen(&mut self) -> bool {
        let mut unanswered = self.with(&Outcome::Followed(0));
        unanswered.retain(|&index| {
            let link = &self.links[index];
            link.name.sort == Sort::Message || self.is_loose_end(link)
        });
        for &index in &unanswered {
            self.links[index].outcome = Outcome::Pending;
        }
        !unanswered.is_empty()
    }

    fn is_loose_end(&self, link: &Link) -> bool {
        let mentions = self.lines.linked().flat_map(|(line, _)| &line.mentions);
        link.outcome == Outcome::Followed(0)
            && matches!(link.name.sort, Sort::Message | Sort::Work)
            && mentions.filter(|other| other.value == link.value).count() == 1
    }

    /// Takes the lines that hold the first id, or a lead that other requests do not share.
    ///
    /// `is_cut` says that the search found more lines than it gave. If shared ids crowded the
    /// others out, those stay pending and the result is false: search for them again.
    pub fn follow(&mut self, batches: &[&Batch], is_cut: bool) -> bool {
        let mut pending = self.with(&Outcome::Pending);
        pending.sort_by_key(|&index| self.links[index].name.sort);
        let sought: Vec<usize> = [0].into_iter().chain(pending.iter().copied()).collect();
        let mut hits = self.hits(batches, &sought);
        self.name_first(&hits);
        self.drop_homonyms(&mut hits);
        self.take(0, &hits);
        if is_cut {
            let shared = pending.iter().filter(|&&index| self.refuse(index, &hits));
            if (1..pending.len()).contains(&shared.count()) {
                return false;
            }
            pending.retain(|&index| self.links[index].outcome == Outcome::Pending);
        }
        // Each id that is taken makes more of the next one's lines the journey's own.
        for index in pending {
            if !self.refuse(index, &hits) {
                self.take(index, &hits);
            }
        }
        true
    }

    /// The links that added lines.
    fn followed(&self) -> impl Iterator<Item = usize> {
        (0..self.links.len()).filter(|&i| matches!(self.links[i].outcome, Outcome::Followed(1..)))
    }

    fn with(&self, outcome: &Outcome) -> Vec<usize> {
        let indexes = 0..self.links.len();
        (indexes.filter(|&index| self.links[index].outcome == *outcome)).collect()
    }

    fn hits<'a>(&self, batches: &[&'a Batch], sought: &[usize]) -> Vec<Hit<'a>> {
        let mut reader = Reader::new(&self.reading.formats);
        let (mut hits, mut seen) = (Vec::new(), HashSet::default());
        for (key, entry) in batches.iter().flat_map(|batch| keyed(batch)) {
            if self.lines.position(key).is_some() || !seen.insert(key) {
                continue;
            }
            let record = reader.read(entry);
            let masker = self.reading.masker.as_ref();
            let named = sought.iter().filter_map(|&index| {
                let name = ids::find(&self.links[index].value, entry, &record)?;
                Some((index, ids::fit_to_show(name, entry, &record, masker)))
            });
            let links: Vec<_> = named.collect();
            if !links.is_empty() {
                let line = self.reading.line(key, entry, &record);
                hits.push(Hit { line, entry, links });
            }
        }
        hits
    }

    /// Gives the first id the most telling of its names, and of those the most frequent.
    fn name_first(&mut self, hits: &[Hit<'_>]) {
        let links = hits.iter().flat_map(|hit| &hit.links);
        let names = links.filter(|link| link.0 == 0).map(|link| &link.1);
        let names: Vec<&Name> = names.filter(|name| !name.written.is_empty()).collect();
        let rank = |name: &&&Name| {
            let uses = names.iter().filter(|other| other.noun == name.noun);
            (
                name.sort == Sort::Unnamed,
                name.noun.is_empty(),
                name.sort,
                Reverse(uses.count()),
            )
        };
        if self.links[0].name.written.is_empty()
            && let Some(&name) = names.iter().min_by_key(rank)
        {
            self.links[0].name = name.clone();
        }
    }

    /// Forgets hits on an equal number that names something else. Those of the first id are counted.
    fn drop_homonyms(&mut self, hits: &mut [Hit<'_>]) {
        for hit in hits {
            let is_other = |link: &mut (usize, Name)| !self.links[link.0].goes_by(&link.1);
            for (index, name) in hit.links.extract_if(.., is_other) {
                if index == 0 {
                    self.homonyms.insert(hit.line.key, name);
                }
            }
        }
    }

    /// Closes a lead if other requests share it, and says whether they do.
    fn refuse(&mut self, index: usize, hits: &[Hit<'_>]) -> bool {
        let added: Vec<&ExaminedLine> = (hits.iter())
            .filter(|hit| hit.links.iter().any(|link| link.0 == index))
            .map(|hit| &hit.line)
            .filter(|line| self.lines.position(line.key).is_none())
            .collect();
        let objection = self.links[index].objection(&added, &self.links);
        objection.map(|it| self.links[index].outcome = it).is_some()
    }

    fn take(&mut self, index: usize, hits: &[Hit<'_>]) {
        let first_new = self.lines.kept.len();
        for hit in hits {
            if hit.links.iter().any(|link| link.0 == index) {
                (self.lines).add(hit.line.clone(), hit.entry, Reason::Link(index));
            }
        }
        let before = match self.links[index].outcome {
            Outcome::Followed(lines) => lines,
            _ => 0,
        };
        self.links[index].outcome = Outcome::Followed(before + self.lines.kept.len() - first_new);
        for position in first_new..self.lines.kept.len() {
            let line = self.lines.kept[position].line.clone();
            for mention in &line.mentions {
                self.meet(mention, &line, index);
            }
        }
    }

    /// Notes an id on a line that the link `parent` found.
    fn meet(&mut self, mention: &Mention, line: &ExaminedLine, parent: usize) {
        self.labels.extend(mention.label.clone());
        let name = &mention.name;
        let alike = line.mentions.iter().filter(|it| it.name.noun == name.noun);
        let first = &self.links[0];
        let is_sibling = alike.count() >= LIST_LENGTH && name.sort != Sort::Unnamed
            || first.excludes_namesakes() && first.name.noun == name.noun;
        let has_room = self.links.len() < MOST_LINKS;
        match self.links.iter_mut().find(|it| it.value == mention.value) {
            Some(known) if known.outcome == Outcome::Untried => {
                known.is_on_alarm |= line.is_alarming;
                if name.sort < known.name.sort || known.name.sort == Sort::Unnamed {
                    known.name = name.clone();
                }
            }
            None if has_room => self.links.push(Link {
                value: mention.value.clone(),
                name: name.clone(),
                parent: Some(parent),
                service: line.service.clone(),
                is_on_alarm: line.is_alarming,
                outcome: match is_sibling {
                    true => Outcome::Sibling,
                    false => Outcome::Untried,
                },
            }),
            _ => {}
        }
    }
}
