#![no_main]

use logsluice_core::{divide, reply};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    if let Ok(plain) = reply::gunzip(body, 1000) {
        assert!(plain.len() <= 1001);
    }
    let Ok(mut found) = reply::parse(body) else {
        return;
    };
    let whole = body.trim_ascii_end();
    assert!(reply::parse(&whole[..whole.len() - 1]).is_err());
    found.batch.sort_by_content();
    assert!(found.batch.iter().is_sorted());
    if let Some(divider) = divide::find(&found.batch).filter(|divider| divider.label.is_none()) {
        let holding = found
            .batch
            .iter()
            .filter(|entry| entry.line.contains(divider.text));
        assert!((1..found.batch.len()).contains(&holding.count()));
    }
});
