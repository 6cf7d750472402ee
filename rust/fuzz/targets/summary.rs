#![no_main]

use logsluice_core::mask::Masker;
use logsluice_core::record::Formats;
use logsluice_core::summary::{Apart, Sample, Summary};
use logsluice_core::{fields, patterns};
use logsluice_fuzz::{SELECTOR, START, engine_over, entries, matching};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (batch, formats, masker) = (entries(input), Formats::default(), Masker::default());
    let groups = patterns::group_lines(batch.iter().map(|entry| entry.line));
    assert_eq!(groups.len(), batch.len());

    let mut summary = Summary::new(&formats, Some(masker.clone()), START..START + 100);
    summary.add(&batch, true);
    let sample = Sample {
        is_baseline: false,
        weight: 100.0,
        apart: None,
    };
    summary.add_sample(&batch, sample);
    let found = summary.patterns();
    let events: u64 = found.iter().map(|pattern| pattern.current.seen).sum();
    assert!(events <= batch.len() as u64);

    // What is offered to the model as LogQL must parse, whatever text it quotes.
    let mut offered = Vec::new();
    // This is slow to compile, and quotes only the patterns that are common.
    if found.iter().any(|pattern| pattern.current.seen >= 20) {
        offered.extend(Apart::new(found).stages());
    }
    let filters = (0..found.len().min(3)).filter_map(|index| summary.line_filter(index));
    offered.extend(filters.map(|filter| filter.stages));
    let fields = fields::discover(batch.iter(), &formats, Some(&masker)).fields;
    offered.extend(fields.into_iter().map(|field| field.stage));
    offered.sort();
    offered.dedup();
    let engine = engine_over(&batch);
    for stages in offered {
        matching(&engine, &format!("{SELECTOR} {stages}")).expect(&stages);
    }
});
