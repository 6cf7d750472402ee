//! Label sets in selector notation, and what several of them share.

use std::borrow::Cow;

use super::text::{Censor, NAME_CHARS, VALUE_CHARS, push_quoted, push_word};
use crate::mask::{MASK, Masker};
use crate::record::{LabelUse, label_use};
use crate::{Batch, Entry};

/// It quotes the value that a stage could not read.
const ERROR_DETAILS: &str = "__error_details__";
/// A shorter value may be part of a secret by chance.
const LEAST_SECRET_BYTES: usize = 4;

/// A parser stage can copy a secret into a label, away from the text that marks it as one.
pub(super) fn mask_extracted<'a>(batch: &'a Batch, masker: &Masker) -> Cow<'a, Batch> {
    let mut result = Cow::Borrowed(batch);
    for (index, entry) in batch.iter().enumerate() {
        let Entry { line, labels, .. } = entry;
        let may_be_copied = |&(name, value): &(&str, &str)| {
            name == ERROR_DETAILS
                || label_use(name) == LabelUse::Unknown
                    && value.len() >= LEAST_SECRET_BYTES
                    && line.contains(value)
        };
        if labels.iter().any(|pair| may_be_copied(&pair))
            && let (Cow::Owned(masked), _) = masker.mask(line)
        {
            let shown = labels.iter().map(|pair @ (name, value)| {
                let is_bare_secret = may_be_copied(&pair)
                    && !masked.contains(value)
                    && masker.mask_value(name, value).1 == 0;
                (name, if is_bare_secret { MASK } else { value })
            });
            let result = result.to_mut();
            result.slots[index].labels = result.add_labels(shown);
        }
    }
    result
}

/// Labels ready to show, each as `name="value"`.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Selector {
    matchers: Vec<String>,
    pub masked: usize,
}

impl Selector {
    pub fn new<'a>(
        labels: impl Iterator<Item = (&'a str, &'a str)>,
        censor: &mut Censor<'_>,
    ) -> Self {
        let shown = labels.filter(|(name, _)| label_use(name) != LabelUse::Internal);
        let matchers = shown.map(|(name, value)| {
            let mut matcher = String::with_capacity(name.len() + value.len() + 3);
            push_word(name, NAME_CHARS, &mut matcher);
            matcher.push('=');
            push_quoted(&censor.value(name, value), VALUE_CHARS, &mut matcher);
            matcher
        });
        Self {
            matchers: matchers.collect(),
            masked: censor.take_count(),
        }
    }

    /// The labels that all of `selectors` have.
    pub fn shared<'a>(mut selectors: impl Iterator<Item = &'a Self>) -> Self {
        let mut matchers = selectors
            .next()
            .map_or_else(Vec::new, |first| first.matchers.clone());
        for other in selectors {
            matchers.retain(|matcher| other.matchers.contains(matcher));
        }
        Self {
            matchers,
            masked: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.matchers.len()
    }

    /// Appends the labels that are not among `shared` between `open` and `close`, if there are any.
    pub fn write(&self, shared: &Self, [open, close]: [&str; 2], out: &mut String) {
        let mut own = self
            .matchers
            .iter()
            .filter(|matcher| !shared.matchers.contains(matcher));
        if let Some(first) = own.next() {
            out.extend([open, first]);
            own.for_each(|matcher| out.extend([", ", matcher]));
            out.push_str(close);
        }
    }

    pub fn write_as_shared(&self, out: &mut String) {
        self.write(&Self::default(), ["all lines: {", "}\n"], out);
    }
}
