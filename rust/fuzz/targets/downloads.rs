#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use logsluice_fuzz::read_file;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let lines = read_file(input.as_bytes(), None);
    // A compressed file cannot seek, and so takes another way through the reader.
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(input.as_bytes()).unwrap();
    let unpacked = read_file(&packed.finish().unwrap(), None);
    if let (Some(mut lines), Some(mut unpacked)) = (lines, unpacked) {
        lines.sort();
        unpacked.sort();
        assert_eq!(lines, unpacked);
    }
});
