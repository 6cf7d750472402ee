#![no_main]

use logsluice_core::files::Feed;
use logsluice_core::live::{Seen, end_of_open_trace};
use logsluice_core::logql::Call;
use logsluice_core::record::Formats;
use logsluice_fuzz::{START, ZONE};

fn feed() -> Feed {
    let labels = vec![("filename".into(), "a".into())];
    Feed::new(labels, ZONE, None, "{}".into(), Formats::default()).unwrap()
}

// The text arrives in pieces, which end at U+001E. A piece's length decides what happens after it.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut current, mut seen) = (feed(), Seen::default());
    let mut take = |feed: &mut Feed, flush| {
        if let Ok(batch) = feed.take(&Call::default(), START, i64::MIN, flush) {
            assert!(batch.iter().is_sorted_by_key(|entry| entry.ts));
            assert!(end_of_open_trace(&batch, &Formats::default()) <= batch.len());
            seen.begin_pass();
            seen.keep_new(&batch, true);
            seen = Seen::restore(&seen.save());
            seen.begin_pass();
            assert!(seen.keep_new(&batch, true).is_empty());
        }
    };
    for piece in input.split(|&byte| byte == 0x1e) {
        current.push(piece);
        take(&mut current, piece.len().is_multiple_of(3));
        if piece.len().is_multiple_of(5) {
            let (held, given) = current.save();
            current = feed();
            current.restore(&held, given);
        }
    }
    current.end();
    take(&mut current, true);

    // A cursor holds what was saved, and its caller may have changed it.
    let mut restored = feed();
    restored.restore(input, input.len() / 2);
    take(&mut restored, true);
    Seen::restore(input);
});
