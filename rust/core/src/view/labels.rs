//! Label sets in selector notation, and what several of them share.

use super::text::{Censor, NAME_CHARS, VALUE_CHARS, push_quoted, push_word};
use crate::record::{LabelUse, label_use};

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

    /// The value, as it is shown, of the first of `names` that is among the labels.
    pub fn value_of(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| {
            let mut quoted = self.matchers.iter().filter_map(|it| it.strip_prefix(name));
            quoted.find_map(|rest| rest.strip_prefix("=\"")?.strip_suffix('"'))
        })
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
