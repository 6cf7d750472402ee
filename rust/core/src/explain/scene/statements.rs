//! Makes steps of patterns, where lines name the statement that wrote them.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use super::ledger::Kept;
use super::values::hash;
use crate::record::vocabulary::{Trouble, bad_outcome};
use crate::record::{Formats, Reader, Record};
use crate::summary::{Pattern, Summary};
use crate::text::start_of;

/// A pattern with more call sites than this is not one that a few statements share.
const MOST_SITES: usize = 8;

/// A call site such as `server.go:41` or `Checkout#97`, and the two words after it.
static CALL_SITE: LazyLock<Regex> = LazyLock::new(|| {
    let site =
        r"(?-u)(?:\.(?:go|py|rs|rb|js|ts|java|kt|cs|cc|cpp|php|ex):|[A-Z]\w+ ?[#:] ?)\d{1,4}\b";
    Regex::new(site).expect("the pattern is valid")
});

/// Equal for lines that one statement wrote, if they name their call site.
fn statement(record: &Record<'_>) -> Option<u64> {
    let header = record
        .body
        .strip_suffix(record.message)
        .filter(|it| !it.is_empty());
    let places = [
        record.field("caller"),
        header,
        Some(start_of(record.message, 80)),
    ];
    let site = places
        .into_iter()
        .flatten()
        .find_map(|text| CALL_SITE.find(text))?;
    let words = record.message.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words
        .filter(|it| it.len() > 1 && it.chars().all(char::is_alphabetic))
        .take(2)
        .collect();
    Some(hash(
        &[
            record.service,
            record.level,
            site.as_str(),
            &words.join(" "),
        ]
        .join("\n"),
    ))
}

/// Equal for the lines of an access log that ended alike. Their routes are values, not steps.
fn answer(record: &Record<'_>) -> Option<u64> {
    record.is_wordless().then(|| record.status())??;
    let outcome = bad_outcome(record).unwrap_or_default();
    Some(hash(&[record.service, outcome].join("\n")))
}

/// Joins the patterns of one statement, which a long payload or a path can split into many.
/// Returns the depth from which each joined pattern has all its lines.
pub fn unite_statements(kept: &Kept, summary: &mut Summary, formats: &Formats) -> Vec<u8> {
    summary.merge();
    let mut keys = vec![None; summary.merged().len()];
    let mut reader = Reader::new(formats);
    for (row, entry) in kept.rows.iter().zip(kept.entries.iter()) {
        if let Some(index) = summary.index_of(row.pattern) {
            keys[index].get_or_insert_with(|| {
                let record = reader.read(entry);
                let has_trace = !summary.merged()[index].example.root_cause.text.is_empty();
                let is_calm = Trouble::of(&record, has_trace) == Trouble::None;
                let answer = answer(&record).filter(|_| !has_trace);
                answer.or_else(|| statement(&record).filter(|_| is_calm))
            });
        }
    }
    summary.unite(&keys.into_iter().map(Option::flatten).collect::<Vec<_>>());
    let depth = |pattern: &Pattern| kept.thinning.depth_for(pattern.seen());
    let mut depths: Vec<u8> = summary.merged().iter().map(depth).collect();
    for row in kept.rows.iter().filter(|row| row.floor > 0) {
        if let Some(index) = summary.index_of(row.pattern) {
            depths[index] = depths[index].max(row.floor);
        }
    }
    depths
}

/// The call site, where the line's format sets it apart.
#[inline]
pub fn call_site<'a>(record: &Record<'a>) -> Option<&'a str> {
    let name = record.logger.trim_end_matches(|c: char| c.is_ascii_digit());
    let has_line_number = name.len() < record.logger.len() && name.ends_with(['#', ':']);
    record
        .field("caller")
        .or(has_line_number.then_some(record.logger))
}

/// Gives each statement a step of its own where one request passes two with the same words. Other
/// patterns stay whole, since a release moves line numbers. `lines` are each line's step and call
/// site. Returns each step's pattern.
pub fn part_twins(lines: &mut [(u32, u32)], requests: &[Vec<u32>], patterns: usize) -> Vec<usize> {
    let mut has_twins = vec![false; patterns];
    let mut met: HashMap<u32, u32> = HashMap::default();
    for request in requests {
        met.clear();
        for (step, site) in request.iter().map(|&id| lines[id as usize]) {
            has_twins[step as usize] |= site != 0 && *met.entry(step).or_insert(site) != site;
        }
    }
    let mut origins: Vec<usize> = (0..patterns).collect();
    let mut twins: HashMap<u32, Vec<(u32, u32)>> = HashMap::default();
    for (step, site) in lines.iter_mut().filter(|it| has_twins[it.0 as usize]) {
        let known = twins.entry(*step).or_insert_with(|| vec![(*step, *site)]);
        if known.len() < MOST_SITES && known.iter().all(|it| it.1 != *site) {
            known.push((origins.len() as u32, *site));
            origins.push(*step as usize);
        }
        *step = known
            .iter()
            .find(|it| it.1 == *site)
            .map_or(*step, |it| it.0);
    }
    origins
}
