//! Secrets that show only beside something else: the line of a label, or a line's neighbours.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::keys::LeadIn;
use super::{MASK, Masker};
use crate::record::{LabelUse, label_use};
use crate::{Batch, Entry, json};

/// It quotes the value that a stage could not read.
const ERROR_DETAILS: &str = "__error_details__";
/// A shorter value may be part of a secret by chance.
const LEAST_SECRET_BYTES: usize = 4;
/// How many entries of other streams may stand between two lines of a key.
const FARTHEST_NEIGHBOUR: usize = 50;

impl Masker {
    /// Hides what masking each line and label on its own would miss. The batch is in time order.
    pub fn mask_in_context<'a>(&self, batch: &'a Batch) -> Cow<'a, Batch> {
        let mut result = Cow::Borrowed(batch);
        for (index, entry) in batch.iter().enumerate() {
            self.mask_copied_labels(entry, index, &mut result);
            if let Some(lead_in) = LeadIn::of(entry.line) {
                mask_end_of_key(batch, index, &lead_in, &mut result);
            }
        }
        result
    }

    /// The one part of [`Masker::mask_in_context`] that a line needs before it leaves its
    /// neighbours. It is quick enough for every batch, and needs one of the key's markers in it.
    pub(crate) fn mask_ends_of_keys(batch: &Batch) -> Cow<'_, Batch> {
        let mut result = Cow::Borrowed(batch);
        if memchr::memmem::find(batch.text.as_bytes(), b" PRIVATE KEY").is_some() {
            for (index, entry) in batch.iter().enumerate() {
                if let Some(lead_in) = LeadIn::of(entry.line) {
                    mask_end_of_key(batch, index, &lead_in, &mut result);
                }
            }
        }
        result
    }

    /// Each value of the label `name`, and whether it was taken from a secret in some line.
    pub fn judge_label<'a>(&self, batch: &'a Batch, name: &str) -> BTreeMap<&'a str, bool> {
        let mut verdicts = BTreeMap::new();
        for entry in batch.iter() {
            if let Some(value) = entry.labels.get(name).or(entry.metadata.get(name)) {
                let copies_secret_label = |(other, secret): (&str, &str)| {
                    is_hidden(value, secret, &self.mask_value(other, secret).0)
                };
                *verdicts.entry(value).or_default() |= entry.labels.iter().any(copies_secret_label)
                    || is_hidden(value, entry.line, &self.mask(entry.line).0);
            }
        }
        verdicts
    }

    /// A parser stage can copy a secret into a label, away from the text that marks it as one.
    fn mask_copied_labels(&self, entry: Entry<'_>, index: usize, result: &mut Cow<'_, Batch>) {
        let Entry { line, labels, .. } = entry;
        let may_be_copied = |(name, value): (&str, &str)| {
            name == ERROR_DETAILS || label_use(name) == LabelUse::Unknown && holds(line, value)
        };
        if labels.iter().any(may_be_copied)
            && let (Cow::Owned(masked), _) = self.mask(line)
        {
            let shown = labels.iter().map(|pair @ (name, value)| {
                let is_bare_secret = may_be_copied(pair)
                    && !holds(&masked, value)
                    && self.mask_value(name, value).1 == 0;
                (name, if is_bare_secret { MASK } else { value })
            });
            let result = result.to_mut();
            result.slots[index].labels = result.add_labels(shown);
        }
    }
}

/// Whether masking `text` took `value` out of it.
fn is_hidden(value: &str, text: &str, masked: &str) -> bool {
    text != masked && holds(text, value) && !holds(masked, value)
}

/// Whether a stage could have taken `value` from `text`, where JSON may have escaped it.
fn holds(text: &str, value: &str) -> bool {
    let escaped = || {
        let mut quoted = Vec::new();
        json::write_string(value, &mut quoted);
        memchr::memmem::find(text.as_bytes(), &quoted[1..quoted.len() - 1]).is_some()
    };
    value.len() >= LEAST_SECRET_BYTES
        && (text.contains(value) || value.contains(['"', '\\', '\n']) && escaped())
}

/// Hides a key's short last line, which follows a full one and precedes the end marker.
fn mask_end_of_key(batch: &Batch, index: usize, lead_in: &LeadIn, result: &mut Cow<'_, Batch>) {
    let labels = batch.entry(index).labels;
    let is_of_stream = |&other: &usize| batch.entry(other).labels == labels;
    let neighbour = match lead_in.is_of_end_marker {
        true => (0..index).rev().take(FARTHEST_NEIGHBOUR).find(is_of_stream),
        false => (index + 1..batch.len())
            .take(FARTHEST_NEIGHBOUR)
            .find(is_of_stream),
    };
    let Some(neighbour) = neighbour else { return };
    let line = batch.entry(neighbour).line;
    if let Some(end) = lead_in.end_of_key(line) {
        let masked = [&line[..end.start], MASK, &line[end.end..]].concat();
        let result = result.to_mut();
        result.slots[neighbour].line = result.add_text(&masked);
    }
}
