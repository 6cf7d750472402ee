#![no_main]

use std::ops::Range;
use std::sync::Arc;

use logsluice_core::logql::{Backend, Call, Engine, Search, Steps};
use logsluice_core::{Batch, Result};
use logsluice_fuzz::{ALWAYS, START, engine_over, entries, head_and_body, matching};

/// Offers only the lines that hold the query's needle, as files do.
struct Skimming(Batch);

impl Backend for Skimming {
    fn search(&self, search: &Search<'_>) -> Result<()> {
        search.with_sink(|sink| {
            for (entry, position) in self.0.iter().zip(0..) {
                let line = entry.line.as_bytes();
                let may_pass = search
                    .needle()
                    .is_none_or(|needle| needle.find(line).is_some());
                if may_pass && search.selects(entry.labels) {
                    sink.push(entry, position)?;
                }
            }
            Ok(())
        })
    }

    fn extent(&self, _: &Call) -> Result<Option<Range<i64>>> {
        Ok(None)
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (query, lines) = head_and_body(input);
    let batch = entries(lines);
    let (engine, call) = (engine_over(&batch), Call::default());
    let _ = engine.series(&call, query, ALWAYS);
    let _ = engine.metrics(&call, query, Steps::new(START, START + 6, 2).unwrap());
    if let Ok(found) = matching(&engine, query) {
        let skimmed = matching(&Engine::new(Arc::new(Skimming(batch))), query).unwrap();
        assert!(found.iter().eq(skimmed.iter()));
    }
});
