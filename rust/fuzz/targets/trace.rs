#![no_main]

use logsluice_core::mask::Masker;
use logsluice_core::record::Formats;
use logsluice_core::tracing::Journey;
use logsluice_core::zone;
use logsluice_fuzz::{ZONE, entries, head_and_body};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (asked, body) = head_and_body(input);
    let (name, id) = asked.split_once('=').unwrap_or(("", asked));
    // The tool refuses an id like this before it searches.
    if !id.contains(char::is_alphanumeric) {
        return;
    }
    let (batch, masker) = (entries(body), Masker::default());
    let is_parsed = input.len().is_multiple_of(2);
    let mut journey = Journey::new(name, id, &Formats::default(), Some(&masker), is_parsed);
    journey.learn_labels(&batch);
    journey.follow(&[&batch], false);
    for _ in 0..4 {
        if !journey.leads(3).is_empty() {
            journey.follow(&[&batch], false);
        }
    }
    journey.spans(1, 3);
    journey.scenes();
    journey.add_neighbours(&batch);

    let (ids, steps) = (journey.ids(), journey.steps(&zone::parse(ZONE).unwrap()));
    assert!(steps.len() <= batch.len());
    // A line that writes no fraction may stand anywhere in its second.
    assert!(steps.is_sorted_by_key(|step| step.ts / 1_000_000_000));
    let mut named = steps.iter().flat_map(|step| &step.ids);
    assert!(named.all(|&index| index < ids.len()));
});
