#![no_main]

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use logsluice_core::files::Files;
use logsluice_core::logql::{Call, Engine};
use logsluice_fuzz::{START, matching};

const ALL: &str = r#"{absent="", filename=~".+"}"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // A `timeFormat` may stand before the file's content.
    let (format, content) = match input.iter().take(60).position(|&byte| byte == 0x1e) {
        Some(end) => (str::from_utf8(&input[..end]).ok(), &input[end + 1..]),
        None => (None, input),
    };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    let modified = UNIX_EPOCH + Duration::from_nanos(START as u64);
    file.as_file().set_modified(modified).unwrap();
    let Ok(files) = Files::new(vec![file.path().into()], vec![], "Europe/Berlin", format) else {
        return;
    };
    let engine = Engine::new(Arc::new(files));
    let Ok(all) = matching(&engine, ALL) else {
        return;
    };

    assert!(all.iter().is_sorted_by_key(|entry| entry.ts));
    let extent = engine.extent(&Call::default()).unwrap().unwrap_or_default();
    assert!(all.iter().all(|entry| extent.contains(&entry.ts)));
    // A line filter searches whole blocks, which is another way through the file.
    let filtered = matching(&engine, &format!(r#"{ALL} |= "or""#)).unwrap();
    let expected = all.iter().filter(|entry| entry.line.contains("or"));
    assert_eq!(Vec::from_iter(filtered.iter()), Vec::from_iter(expected));
});
