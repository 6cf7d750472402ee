#![no_main]

use logsluice_core::record::{Formats, Pattern, Reader};
use logsluice_fuzz::{entries, head_and_body};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (java, lines) = head_and_body(input);
    // The format file refuses longer ones before they reach the core.
    if java.chars().count() > 1000 {
        return;
    }
    let patterns = Pattern::line(java).map(|pattern| ("id".to_owned(), pattern));
    let patterns = patterns.into_iter().collect();
    let formats = Formats::new(vec![], vec![], patterns, Pattern::frame(java).ok());
    let mut reader = Reader::new(&formats);
    for entry in entries(lines).iter() {
        reader.is_frame(entry.line);
        reader.read(entry).fields().for_each(drop);
    }
});
