#![no_main]

use logsluice_core::record::{Formats, Reader, push_route};
use logsluice_fuzz::entries;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (batch, formats) = (entries(input), Formats::default());
    let mut reader = Reader::new(&formats);
    let describe = |reader: &mut Reader, entry| {
        let record = reader.read(entry);
        let mut route = String::new();
        push_route(record.path().unwrap_or_default(), &mut route);
        let named = [record.level, record.service, record.logger, record.trace_id];
        let found = (record.status(), record.request_id(), record.failure());
        let fields = Vec::from_iter(record.fields());
        let texts = [record.prefix, record.message, record.stack, &route];
        format!("{:?}", (record.syntax, named, found, fields, texts))
    };
    // Threads share a batch out, so what a reader has read before must not matter.
    for entry in batch.iter() {
        let alone = describe(&mut Reader::new(&formats), entry);
        assert_eq!(describe(&mut reader, entry), alone);
    }
});
