//! Entries in memory, as a backend of the LogQL engine.

use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use foldhash::HashMap;

use crate::logql::{Backend, Call, Search, Sink};
use crate::{Batch, Entry, Labels, LabelsId, Result};

const ROWS_BETWEEN_CHECKS: usize = 4096;
/// Metadata beyond this many different sets is mostly unique, as trace ids are.
const MOST_SHARED_METADATA: usize = 1024;

/// Holds entries. Those on one timestamp stay in the order in which they were added.
#[derive(Default)]
pub struct Store(RwLock<Content>);

#[derive(Default)]
struct Content {
    batch: Batch,
    /// In time order.
    rows: Vec<Row>,
    streams: Vec<LabelsId>,
    stream_numbers: HashMap<Vec<u8>, usize>,
    shared_metadata: HashMap<Vec<u8>, LabelsId>,
}

#[derive(Clone, Copy)]
struct Row {
    ts: i64,
    index: usize,
    stream: usize,
}

impl Store {
    /// Copies entries in. They may come in any order.
    pub fn add<'a>(&self, entries: impl IntoIterator<Item = Entry<'a>>) {
        let mut content = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let last_sorted = content.rows.len().saturating_sub(1);
        let mut key = Vec::new();
        for entry in entries {
            content.add(entry, &mut key);
        }
        if !content.rows[last_sorted..].is_sorted_by_key(|row| row.ts) {
            content.rows.sort_by_key(|row| row.ts);
        }
    }

    fn read(&self) -> RwLockReadGuard<'_, Content> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Content {
    fn add(&mut self, entry: Entry<'_>, key: &mut Vec<u8>) {
        let stream = self.stream_number(entry.labels, key);
        let metadata = self.metadata_id(entry.metadata, key);
        let (ts, index) = (entry.ts, self.batch.len());
        self.rows.push(Row { ts, index, stream });
        self.batch
            .push(ts, self.streams[stream], metadata, entry.line);
    }

    fn stream_number(&mut self, labels: Labels<'_>, key: &mut Vec<u8>) -> usize {
        write_key(labels, key);
        if let Some(&number) = self.stream_numbers.get(key) {
            return number;
        }
        self.stream_numbers.insert(key.clone(), self.streams.len());
        self.streams.push(self.batch.add_labels(labels.iter()));
        self.streams.len() - 1
    }

    fn metadata_id(&mut self, metadata: Labels<'_>, key: &mut Vec<u8>) -> LabelsId {
        write_key(metadata, key);
        if let Some(&id) = self.shared_metadata.get(key) {
            return id;
        }
        let id = self.batch.add_labels(metadata.iter());
        if self.shared_metadata.len() < MOST_SHARED_METADATA {
            self.shared_metadata.insert(key.clone(), id);
        }
        id
    }

    /// `rows` run toward the end at which the search's window shrinks.
    fn offer<'r>(
        &self,
        rows: impl Iterator<Item = &'r Row>,
        search: &Search<'_>,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let selects = |&id: &LabelsId| search.selects(self.batch.labels(id));
        let mut wanted: Vec<bool> = self.streams.iter().map(selects).collect();
        let in_window = rows.take_while(|row| search.window().contains(&row.ts));
        for (seen, row) in in_window.enumerate() {
            if seen % ROWS_BETWEEN_CHECKS == 0 {
                search.call().check()?;
            }
            if wanted[row.stream] {
                sink.push(self.batch.entry(row.index), row.index as u64)?;
                wanted[row.stream] = search.reads_lines();
            }
        }
        Ok(())
    }
}

fn write_key(labels: Labels<'_>, key: &mut Vec<u8>) {
    key.clear();
    for text in labels.iter().flat_map(|(name, value)| [name, value]) {
        key.extend_from_slice(text.as_bytes());
        key.push(0xFF);
    }
}

impl Backend for Store {
    fn search(&self, search: &Search<'_>) -> Result<()> {
        let content = self.read();
        let window = search.window();
        let rows = &content.rows[..content.rows.partition_point(|row| row.ts < window.end)];
        let rows = &rows[rows.partition_point(|row| row.ts < window.start)..];
        search.with_sink(|sink| {
            if search.newest_first() {
                content.offer(rows.iter().rev(), search, sink)
            } else {
                content.offer(rows.iter(), search, sink)
            }
        })
    }

    fn extent(&self, _: &Call) -> Result<Option<Range<i64>>> {
        let content = self.read();
        let ends = content.rows.first().zip(content.rows.last());
        Ok(ends.map(|(first, last)| first.ts..last.ts.saturating_add(1)))
    }
}
