//! Keeps the events that the analysis will look at, in bounded memory.
//!
//! Each event has a depth: the leading zeros of its request's hash. When the ledger is full, it
//! keeps only events of some least depth, which is one request in two, four, eight and so on, each
//! of them whole. A rare pattern has a lower bar than the rest, so that its lines all stay.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::placing::Placing;
use super::requests::{RequestNames, trace_of};
use super::routes::Routes;
use super::values::{MOST_VALUES, hash};
use crate::logql::Selection;
use crate::record::vocabulary::bad_outcome;
use crate::record::{Formats, Reader, Severity};
use crate::summary::Summary;
use crate::text::start_of;
use crate::{Batch, Entry, Labels, LabelsId};

const MOST_LINES: usize = 400_000;
const MOST_BYTES: usize = 112 << 20;
/// Lines with very many fields fill the ledger sooner.
const MOST_FIELDS: usize = 6_000_000;
const MOST_LINE_BYTES: usize = 16 << 10;
/// A pattern keeps all its lines until it has this many.
const FIRST_QUOTA: u64 = 4096;
/// An id on more lines than this, close together, is not one request's.
pub const MOST_REQUEST_LINES: usize = 2000;
/// The pattern of an event that may still be waiting for its stack trace.
const PENDING: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Row {
    serial: u64,
    /// The hash of the request's id; zero if it is not known.
    request: u64,
    /// The pattern's id in the summary's journal.
    pub pattern: u32,
    pub depth: u8,
    /// The depth from which the source's own sample had every line like it.
    pub floor: u8,
    /// For a line of a short run, the time that it stands for.
    pub placed: Option<i64>,
    fields: u8,
    pub is_baseline: bool,
    pub is_focus: bool,
    is_alarm: bool,
}

/// Which depths are kept.
#[derive(Clone, Copy)]
pub struct Thinning {
    /// Every request of this depth is whole.
    pub depth: u8,
    quota: u64,
}

impl Thinning {
    /// The depth from which all events are kept of a kind that had `seen` of them.
    pub fn depth_for(self, seen: u64) -> u8 {
        let halvings = seen
            .div_ceil(self.quota)
            .next_power_of_two()
            .trailing_zeros();
        self.depth.min(halvings as u8)
    }
}

/// What stayed. `rows` is in step with `entries`.
pub struct Kept {
    pub entries: Batch,
    pub rows: Vec<Row>,
    pub thinning: Thinning,
    pub request_names: RequestNames,
    pub routes: Routes,
    /// Events in focus, kept or not.
    pub focused: u64,
}

pub struct Ledger {
    kept: Kept,
    label_sets: HashMap<u64, LabelsId>,
    reader: Reader,
    focus: Option<Selection>,
    most_lines: usize,
    fields: usize,
    serial: u64,
    has_learned: bool,
}

fn depth_of(key: u64) -> u8 {
    FixedState::with_seed(1).hash_one(key).leading_zeros() as u8
}

impl Ledger {
    pub fn new(formats: &Formats, focus: Option<Selection>, most_lines: Option<usize>) -> Self {
        Self {
            kept: Kept {
                entries: Batch::default(),
                rows: Vec::new(),
                thinning: Thinning {
                    depth: 0,
                    quota: FIRST_QUOTA,
                },
                request_names: RequestNames::default(),
                routes: Routes::default(),
                focused: 0,
            },
            label_sets: HashMap::default(),
            reader: Reader::new(formats),
            focus,
            most_lines: most_lines.unwrap_or(MOST_LINES).max(1000),
            fields: 0,
            serial: 0,
            has_learned: false,
        }
    }

    /// Each line of the batch stands for `weight` lines.
    pub fn add(
        &mut self,
        batch: &Batch,
        is_baseline: bool,
        weight: f64,
        placing: Option<&Placing>,
        summary: &mut Summary,
    ) {
        let floor = weight.max(1.0).log2().ceil().min(40.0) as u8;
        let mut fresh = Vec::with_capacity(batch.len());
        let mut indices = Vec::with_capacity(batch.len());
        let request_names = &self.kept.request_names;
        summary.follow(
            batch,
            is_baseline,
            &|entry, record| {
                let outcome = bad_outcome(record);
                let named = || Some(hash(request_names.best(entry, record)?.text));
                let request = trace_of(record).or_else(named).unwrap_or(0);
                let is_alarm = outcome.is_some() || record.severity() >= Some(Severity::Warn);
                let fields = (record.fields().len() + entry.labels.len()).min(MOST_VALUES);
                ((request, is_alarm, fields as u8), outcome)
            },
            |index, (request, is_alarm, fields)| {
                fresh.push(Row {
                    serial: self.serial,
                    request,
                    pattern: PENDING,
                    depth: floor,
                    floor,
                    placed: placing.map(|it| it.time_for(batch.slots[index].ts)),
                    fields,
                    is_baseline,
                    is_focus: self
                        .focus
                        .as_mut()
                        .is_some_and(|it| it.picks(batch.entry(index))),
                    is_alarm,
                });
                indices.push(index);
                self.serial += 1;
                self.serial - 1
            },
        );
        self.kept.focused += fresh.iter().filter(|row| row.is_focus).count() as u64;
        self.note_patterns(&mut fresh, summary);
        if self.has_learned {
            set_depths(&mut fresh);
        }
        let mut stays = self.choose(&fresh, summary);
        // Weights are powers of two here, so a sample of another weight is thinned to the next.
        let share = weight.max(1.0) / f64::from(floor).exp2();
        for (row, stays) in fresh.iter().zip(&mut stays).filter(|_| share < 1.0) {
            let key = if row.request == 0 {
                row.serial
            } else {
                row.request
            };
            *stays &= FixedState::with_seed(2).hash_one(key) as f64 <= share * u64::MAX as f64;
        }
        for ((row, index), _) in fresh.into_iter().zip(indices).zip(stays).filter(|it| it.1) {
            self.push(row, batch.entry(index));
        }
        if self.fullness() > 1.0 {
            self.thin(summary);
        }
    }

    pub fn close(mut self, summary: &mut Summary) -> Kept {
        summary.end_run();
        self.note_patterns(&mut [], summary);
        // Samples of different weights are compared at the depth of the thinnest.
        match self.kept.rows.iter().any(|row| row.floor > 0) {
            _ if self.has_learned => {}
            true => self.begin_thinning(),
            false => self.learn_request_names(),
        }
        self.kept.routes = Routes::learn(&self.kept.entries, &mut self.reader);
        self.kept
    }

    fn note_patterns(&mut self, fresh: &mut [Row], summary: &mut Summary) {
        let first_fresh = self.serial - fresh.len() as u64;
        let older = &mut self.kept.rows;
        for (serial, pattern) in summary.drain_journal() {
            if let Some(index) = serial.checked_sub(first_fresh) {
                fresh[index as usize].pattern = pattern;
            } else if let Ok(index) = older.binary_search_by_key(&serial, |row| row.serial) {
                older[index].pattern = pattern;
            }
        }
    }

    fn fullness(&self) -> f64 {
        let lines = self.kept.rows.len() as f64 / self.most_lines as f64;
        let bytes = self.kept.entries.memory() as f64 / MOST_BYTES as f64;
        lines
            .max(bytes)
            .max(self.fields as f64 / MOST_FIELDS as f64)
    }

    /// Which rows stay. A request with a rare alarm stays whole, since its other lines say who it was.
    fn choose(&self, rows: &[Row], summary: &Summary) -> Vec<bool> {
        let thinning = self.kept.thinning;
        if thinning.depth == 0 {
            return vec![true; rows.len()];
        }
        let focus_depth = thinning.depth_for(self.kept.focused);
        let by_itself = |row: &Row| {
            let seen = || {
                summary
                    .index_of(row.pattern)
                    .map_or(u64::MAX >> 1, |it| summary.merged()[it].seen())
            };
            row.depth >= thinning.depth
                || row.pattern == PENDING
                || row.depth >= thinning.depth_for(seen())
                || row.is_focus && row.depth >= focus_depth
        };
        let mut stays: Vec<bool> = rows.iter().map(by_itself).collect();
        let leads = rows
            .iter()
            .zip(&stays)
            .filter(|(row, stays)| **stays && (row.is_alarm || row.is_focus));
        let mut whole: HashSet<u64> = leads.map(|(row, _)| row.request).collect();
        whole.remove(&0);
        for (row, stays) in rows.iter().zip(&mut stays) {
            *stays = *stays || whole.contains(&row.request);
        }
        stays
    }

    fn push(&mut self, row: Row, entry: Entry<'_>) {
        let entries = &mut self.kept.entries;
        let mut share = |labels: Labels<'_>| match labels.is_empty() {
            true => LabelsId::NONE,
            false => *(self
                .label_sets
                .entry(FixedState::default().hash_one(labels)))
            .or_insert_with(|| entries.add_labels(labels.iter())),
        };
        let (labels, metadata) = (share(entry.labels), share(entry.metadata));
        entries.push(
            entry.ts,
            labels,
            metadata,
            start_of(entry.line, MOST_LINE_BYTES),
        );
        self.fields += usize::from(row.fields);
        self.kept.rows.push(row);
    }

    fn learn_request_names(&mut self) {
        let Kept { entries, rows, .. } = &self.kept;
        let pattern_of = |index: usize| rows[index].pattern;
        self.kept.request_names = RequestNames::learn(entries, pattern_of, &mut self.reader);
        self.has_learned = true;
    }

    /// The first thinning must know each line's request, which so far only trace ids have told.
    fn begin_thinning(&mut self) {
        self.learn_request_names();
        let Kept {
            entries,
            rows,
            request_names,
            ..
        } = &mut self.kept;
        for (row, entry) in rows
            .iter_mut()
            .zip(entries.iter())
            .filter(|it| it.0.request == 0)
        {
            let id = request_names.best(entry, &self.reader.read(entry));
            row.request = id.map_or(0, |id| hash(id.text));
        }
        set_depths(rows);
    }

    fn thin(&mut self, summary: &mut Summary) {
        if !self.has_learned {
            self.begin_thinning();
        }
        summary.merge();
        let allowed = (self.kept.rows.len() as f64 * 0.6 / self.fullness()) as usize;
        let mut stays = self.choose(&self.kept.rows, summary);
        loop {
            let count = stays.iter().filter(|stays| **stays).count();
            let thinning = &mut self.kept.thinning;
            let is_sampled = |row: &&Row| row.depth >= thinning.depth;
            let sampled = self.kept.rows.iter().filter(is_sampled).count();
            match count {
                _ if count <= allowed => break,
                _ if sampled * 2 < count && thinning.quota > 1 => thinning.quota /= 2,
                _ if sampled * 8 > count => thinning.depth += 1,
                // What is left are the first lines of their patterns, and those are bounded.
                _ => break,
            }
            stays = self.choose(&self.kept.rows, summary);
        }
        let Kept { entries, rows, .. } = &mut self.kept;
        entries.retain(&stays);
        let mut stays = stays.into_iter();
        rows.retain(|_| stays.next() == Some(true));
        self.label_sets.clear();
        self.fields = rows.iter().map(|row| usize::from(row.fields)).sum();
    }
}

/// Lines that share an id which is no request's are sampled one by one, as lines with none are.
fn set_depths(rows: &mut [Row]) {
    // Nearly every id is ruled out by a count of all those that end alike.
    let mut alike = vec![0; rows.len() / 64 + 1];
    let kinds = alike.len() as u64;
    let kind = |row: &Row| ((u64::from(row.request as u32) * kinds) >> 32) as usize;
    let requested = || rows.iter().filter(|row| row.request != 0);
    requested().for_each(|row| alike[kind(row)] += 1);
    let mut sizes: HashMap<u64, usize> = HashMap::default();
    for row in requested().filter(|row| alike[kind(row)] > MOST_REQUEST_LINES) {
        *sizes.entry(row.request).or_default() += 1;
    }
    sizes.retain(|_, size| *size > MOST_REQUEST_LINES);
    for row in rows {
        if sizes.contains_key(&row.request) {
            row.request = 0;
        }
        row.depth = row.floor
            + depth_of(if row.request == 0 {
                row.serial
            } else {
                row.request
            });
    }
}
