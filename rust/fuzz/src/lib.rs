//! What the fuzz targets share.

use std::ops::Range;
use std::sync::Arc;

use logsluice_core::logql::{Call, Engine, Page};
use logsluice_core::store::Store;
use logsluice_core::{Batch, LabelsId, Result};

pub const ALWAYS: Range<i64> = i64::MIN..i64::MAX;
pub const START: i64 = 1_796_119_200_000_000_000;
/// Matches every entry of [`entries`].
pub const SELECTOR: &str = r#"{app="a"}"#;

/// Divides an input into a query or pattern, and what it is run on.
pub fn head_and_body(input: &str) -> (&str, &str) {
    input.split_once('\u{1e}').unwrap_or((input, ""))
}

/// Entries end at U+001E, so that they can hold line breaks. After U+001F comes a metadata value.
pub fn entries(text: &str) -> Batch {
    let mut batch = Batch::default();
    let streams = ["p0", "p1"].map(|pod| batch.add_labels([("app", "a"), ("pod", pod)]));
    for (index, entry) in text.split('\u{1e}').enumerate() {
        let (line, metadata) = match entry.split_once('\u{1f}') {
            Some((line, value)) => (line, batch.add_labels([("level", value), ("id", value)])),
            None => (entry, LabelsId::NONE),
        };
        batch.push(START + index as i64, streams[index / 8 % 2], metadata, line);
    }
    batch
}

pub fn engine_over(batch: &Batch) -> Engine {
    let store = Store::default();
    store.add(batch.iter());
    Engine::new(Arc::new(store))
}

/// Every entry that passes `query`. Counting takes shortcuts, and must find as many.
pub fn matching(engine: &Engine, query: &str) -> Result<Batch> {
    let page = Page {
        limit: usize::MAX,
        newest: false,
        skip: 0,
    };
    let found = engine.page(&Call::default(), query, ALWAYS, page)?;
    let counts = engine.count(&Call::default(), query, ALWAYS, &[], None)?;
    let cells = counts.groups.iter().flat_map(|group| &group.1);
    assert_eq!(cells.map(|cell| cell.1).sum::<u64>(), found.len() as u64);
    Ok(found)
}
