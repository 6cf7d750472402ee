//! A journey as masked data that is ready to be worded.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use jiff::tz::TimeZone;

use super::lines::Reason;
use super::links::{Link, Outcome};
use super::names::Name;
use super::{Guess, Journey, ids};
use crate::mask::mask;
use crate::patterns::Shape;
use crate::record::Reader;
use crate::{Batch, view};

/// An id that the journey met.
#[derive(Clone, Debug)]
pub struct Id {
    pub name: String,
    pub value: String,
    /// The index of the id that found the line on which this one was first seen.
    pub parent: Option<usize>,
    /// The service that wrote that line.
    pub service: String,
    pub outcome: Outcome,
    /// It names a message or a job that only that one line speaks of.
    pub is_loose_end: bool,
}

/// A line, with its stack trace.
#[derive(Clone, Debug)]
pub struct ToldLine {
    pub ts: i64,
    /// The line writes its time without a fraction.
    pub is_whole_second: bool,
    pub guess: Option<Guess>,
    pub row: view::Row,
    /// The indexes of the followed ids that it holds. Empty for a neighbour.
    pub ids: Vec<usize>,
    /// Equal for steps that differ only in their values.
    pub pattern: u64,
}

impl Journey {
    pub fn ids(&self) -> Vec<Id> {
        let shown = |name: &str, text: &str| {
            mask(self.reading.masker.as_ref(), name, text)
                .0
                .into_owned()
        };
        let id = |link: &Link| Id {
            name: shown("", &link.name.written),
            value: shown(&link.name.written, &link.value),
            parent: link.parent,
            service: shown("service", &link.service),
            outcome: link.outcome.clone(),
            is_loose_end: self.is_loose_end(link),
        };
        let mut homonyms: BTreeMap<&str, usize> = BTreeMap::new();
        for (key, name) in &self.homonyms {
            if self.lines.position(*key).is_none() {
                *homonyms.entry(&name.written).or_default() += 1;
            }
        }
        let homonym = |(name, lines)| {
            id(&Link {
                name: Name::new(name),
                outcome: Outcome::Homonym(lines),
                ..self.links[0].clone()
            })
        };
        let homonyms = homonyms.into_iter().map(homonym);
        self.links.iter().map(id).chain(homonyms).collect()
    }

    /// Oldest first.
    pub fn steps(&self, zone: &TimeZone) -> Vec<ToldLine> {
        let order = self.lines.in_time_order();
        let batch: Batch = order.iter().map(|&i| self.lines.batch.entry(i)).collect();
        let (mut reader, mut shape) = (Reader::new(&self.reading.formats), Shape::default());
        let rows = view::rows(
            &batch,
            &self.reading.formats,
            self.reading.masker.as_ref(),
            zone,
        );
        let step = |row: view::Row| {
            let mut held = Vec::new();
            for &member in &row.entries {
                if let Reason::Link(_) = self.lines.kept[order[member]].reason {
                    let entry = batch.entry(member);
                    let record = reader.read(entry);
                    held.extend(self.followed().filter(|&index| {
                        let link = &self.links[index];
                        ids::find(&link.value, entry, &record).is_some_and(|it| link.goes_by(&it))
                    }));
                }
            }
            held.sort_unstable();
            held.dedup();
            shape.read(&row.message);
            let pattern = (&row.service, &row.level, shape.key(), &row.root_cause);
            let first = &self.lines.kept[order[row.entries[0]]];
            ToldLine {
                ts: first.line.ts,
                is_whole_second: first.line.clues.is_whole_second,
                guess: match first.reason {
                    Reason::Guess(guess) if held.is_empty() => Some(guess),
                    _ => None,
                },
                ids: held,
                pattern: FixedState::default().hash_one(pattern),
                row,
            }
        };
        rows.into_iter().map(step).collect()
    }
}
