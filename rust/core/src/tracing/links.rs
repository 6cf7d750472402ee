//! Decides which ids belong to a journey, and which ones other requests share.

use foldhash::{HashMap, HashSet};

use super::ids;
use super::lines::ExaminedLine;
use super::names::{Name, Sort};

/// What became of an id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It waits for its turn, or never got one.
    Untried,
    /// It is being searched for.
    Pending,
    /// It added this many lines, perhaps none.
    Followed(usize),
    /// Its lines hold at least `others` other ids called `noun`. With no noun, they are too many.
    Shared { noun: String, others: usize },
    /// It is one of a list, or another of the kind that was asked for.
    Sibling,
    /// It is the number that was asked for, under another name on this many lines.
    Homonym(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Link {
    pub value: String,
    pub name: Name,
    /// The link that found the line on which this id was first seen. None for the first id.
    pub parent: Option<usize>,
    /// The service that wrote that line.
    pub service: String,
    pub is_on_alarm: bool,
    pub outcome: Outcome,
}

/// How much an id's lines may hold that is foreign to the journey.
struct Tolerance {
    lines: usize,
    /// Other requests or messages: an order is placed, paid and retried in several.
    requests: usize,
    /// Other ids with a name that the journey has already, such as other orders.
    namesakes: usize,
}

fn tolerance(sort: Sort) -> Tolerance {
    let (lines, requests, namesakes) = match sort {
        // Only a trace that a whole batch or a consumer's loop runs under is refused.
        Sort::Request => (usize::MAX, 10, 10),
        Sort::Message | Sort::Work => (200, 8, 2),
        Sort::Named | Sort::Unnamed => (50, 2, 1),
        Sort::Party | Sort::Setting | Sort::Quantity => (5, 0, 0),
    };
    Tolerance {
        lines,
        requests,
        namesakes,
    }
}

impl Link {
    /// Whether this id, seen under `name` on another line, is the same id there. A short number
    /// may well be both an order and a product.
    pub fn goes_by(&self, name: &Name) -> bool {
        let digits = self.value.len();
        let is_vague = |name: &Name| name.sort == Sort::Unnamed;
        !ids::is_number(&self.value)
            || ids::is_distinct(&self.value)
            || name.noun == self.name.noun
            || name.noun.is_empty() && name.sort == Sort::Named
            || self.name.noun.is_empty()
            || digits >= 5 && (is_vague(name) || is_vague(&self.name))
            || digits >= 6 && name.sort == self.name.sort
    }

    /// Whether one id of this name is all that a journey about it should have.
    pub fn excludes_namesakes(&self) -> bool {
        matches!(self.name.sort, Sort::Work | Sort::Named | Sort::Party)
            && !self.name.noun.is_empty()
    }

    /// Why `lines`, which this id would add, are not of the journey. `links` has all its ids so far.
    pub fn objection(&self, lines: &[&ExaminedLine], links: &[Link]) -> Option<Outcome> {
        let allowed = tolerance(self.name.sort);
        let own = links.iter().filter(|link| link.outcome != Outcome::Sibling);
        let known: HashSet<&str> = own.map(|link| link.value.as_str()).collect();
        let mut foreign: HashMap<(&str, Sort), HashSet<&str>> = HashMap::default();
        for mention in lines.iter().flat_map(|line| &line.mentions) {
            if !known.contains(mention.value.as_str()) {
                let values = foreign.entry((&mention.name.noun, mention.name.sort));
                values.or_default().insert(&mention.value);
            }
        }
        let (first, is_request) = (&links[0], self.name.sort == Sort::Request);
        let most = |noun: &str, sort: Sort| {
            let is_first = first.name.noun == noun;
            match sort {
                // One request may read any number of things, but for those of the journey's own kind.
                _ if is_request && !is_first => usize::MAX,
                Sort::Request | Sort::Message => allowed.requests,
                _ if is_first && first.excludes_namesakes() && !is_request => 0,
                Sort::Unnamed => usize::MAX,
                _ if links.iter().any(|link| link.name.noun == noun) => allowed.namesakes,
                _ => usize::MAX,
            }
        };
        let excesses = (foreign.iter())
            .filter(|((noun, sort), values)| values.len() > most(noun, *sort))
            .map(|((noun, sort), values)| (*sort, *noun, values.len()));
        let too_long = (lines.len() > allowed.lines).then_some(("", lines.len()));
        let excess = excesses.min().map(|(_, noun, others)| (noun, others));
        let (noun, others) = excess.or(too_long)?;
        Some(Outcome::Shared {
            noun: noun.to_owned(),
            others,
        })
    }
}
