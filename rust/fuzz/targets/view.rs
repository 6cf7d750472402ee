#![no_main]

use logsluice_core::mask::Masker;
use logsluice_core::record::Formats;
use logsluice_core::{view, zone};
use logsluice_fuzz::entries;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (batch, masker) = (entries(input), Masker::default());
    for (raw, budget) in [
        (false, 65_024),
        (false, input.len() / 2),
        (true, input.len()),
    ] {
        let options = view::Options {
            formats: &Formats::default(),
            masker: Some(&masker),
            zone: &zone::parse("UTC").unwrap(),
            budget,
            raw,
            fine_times: budget % 3 == 0,
            keep_newest: budget % 2 == 0,
            mark: Some(budget % 5).filter(|&index| index < batch.len()),
        };
        let page = view::render(&batch, options);
        assert!(page.text.len() <= budget);
        assert!(page.shown <= batch.len());
        assert!(page.shown > 0 || budget < 512);
        assert!(!page.text.contains(['\x1b', '\r', '\0']));
    }
});
