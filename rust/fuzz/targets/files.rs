#![no_main]

use logsluice_fuzz::read_file;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // A `timeFormat` may stand before the file's content.
    let (format, content) = match input.iter().take(60).position(|&byte| byte == 0x1e) {
        Some(end) => (str::from_utf8(&input[..end]).ok(), &input[end + 1..]),
        None => (None, input),
    };
    read_file(content, format);
});
