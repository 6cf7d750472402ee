#![no_main]

use logsluice_core::record::Formats;
use logsluice_core::template::Template;
use logsluice_core::{Entry, zone};
use logsluice_fuzz::{START, entries, head_and_body};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, lines) = head_and_body(input);
    let zone = zone::parse("America/St_Johns").unwrap();
    let Ok(mut template) = Template::new(text, &Formats::default(), zone) else {
        return;
    };
    let times = [START, i64::MIN, -1, i64::MAX].into_iter().cycle();
    let mut out = Vec::new();
    for (entry, ts) in entries(lines).iter().zip(times) {
        template.render(Entry { ts, ..entry }, &mut out);
    }
    assert!(str::from_utf8(&out).is_ok());
});
