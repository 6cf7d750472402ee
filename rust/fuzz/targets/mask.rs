#![no_main]

use logsluice_core::mask::Masker;
use logsluice_fuzz::head_and_body;

fn is_json_object(text: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(text).is_ok_and(|value| value.is_object())
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let masker = Masker::default();
    let (masked, secrets) = masker.mask(input);
    assert_eq!(secrets == 0, masked == input);
    assert!(
        is_json_object(&masked) || !is_json_object(input),
        "{masked}"
    );
    let (name, value) = head_and_body(input);
    masker.mask_value(name, value);
});
