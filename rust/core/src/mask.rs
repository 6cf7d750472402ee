//! Hides secrets in text that is about to be shown to a model.
//!
//! Each rule searches for a few literals and looks closer only where it finds one, so clean text
//! costs two vectorised scans and no allocation. Rules return ranges; one place replaces them.

mod batch;
mod custom;
mod keys;
mod members;
mod names;
mod pairs;
mod redis;
mod shapes;
mod shown;
mod sqlalchemy;
mod value;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use self::shown::Shown;
pub(crate) use self::shown::{mask, mask_line};
use crate::Result;

/// What stands in for a secret.
pub const MASK: &str = "[masked]";

const MAX_PASSES: usize = 4;
/// What stands before a field's name, between that and its value, and after the value.
const FIELD_SPELLINGS: [[&str; 3]; 4] = [
    ["", "=", ""],
    ["", "=\"", "\""],
    ["\"", "\":\"", "\""],
    ["\"", "\": \"", "\""],
];

/// A secret's place in the text.
struct Secret {
    range: Range<usize>,
    /// Quotes to put around the mask, where a bare one would break JSON.
    quote: Range<usize>,
}

#[derive(Default)]
struct Secrets(Vec<Secret>);

impl Secrets {
    fn add(&mut self, range: Range<usize>) {
        self.add_quoted(range, 0..0);
    }

    fn add_quoted(&mut self, range: Range<usize>, quote: Range<usize>) {
        if !range.is_empty() {
            self.0.push(Secret { range, quote });
        }
    }
}

/// The built-in rules and a connection's own patterns.
#[derive(Clone, Debug, Default)]
pub struct Masker {
    /// Clones share these, and with them the time that they may take.
    patterns: Option<Arc<custom::Patterns>>,
}

impl Masker {
    /// A pattern with groups hides its first group that matched; one without hides its match.
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Self> {
        let compiled = Arc::new(custom::Patterns::new(patterns)?);
        Ok(Self {
            patterns: (!patterns.is_empty()).then_some(compiled),
        })
    }

    /// Whether some text has been hidden whole because the connection's patterns took too long.
    pub fn ran_out_of_time(&self) -> bool {
        (self.patterns.as_ref()).is_some_and(|patterns| patterns.ran_out_of_time())
    }

    /// The text with each secret replaced by [`MASK`], and how many there were.
    pub fn mask<'a>(&self, text: &'a str) -> (Cow<'a, str>, usize) {
        let mut secrets = Secrets::default();
        keys::find_end_of_key(text, &mut secrets);
        self.mask_with(text, secrets)
    }

    /// Masks the value of a label or field, whose name may be all that marks it as a secret.
    pub fn mask_value<'a>(&self, name: &str, value: &'a str) -> (Cow<'a, str>, usize) {
        let mut secrets = Secrets::default();
        pairs::find_in_value(name, value, &mut secrets);
        self.find_custom_in_field(name, value, &mut secrets);
        self.mask_with(value, secrets)
    }

    fn mask_with<'a>(&self, text: &'a str, mut secrets: Secrets) -> (Cow<'a, str>, usize) {
        let mut masked = Cow::Borrowed(text);
        // A mask can bring the parts of another secret together, so look again after a change.
        for _ in 0..MAX_PASSES {
            self.find(&masked, &mut secrets);
            match replace(&masked, std::mem::take(&mut secrets)) {
                Some(changed) => masked = Cow::Owned(changed),
                None => break,
            }
        }
        let count = match &masked {
            Cow::Borrowed(_) => 0,
            Cow::Owned(masked) => count_masks(masked).saturating_sub(count_masks(text)).max(1),
        };
        (masked, count)
    }

    fn find(&self, text: &str, secrets: &mut Secrets) {
        pairs::find(text, secrets);
        shapes::find(text, secrets);
        if let Some(patterns) = &self.patterns {
            (patterns.find(text).into_iter()).for_each(|secret| secrets.add(secret));
        }
    }

    /// A connection's pattern may spell the field's name, as the line that it came from did.
    fn find_custom_in_field(&self, name: &str, value: &str, secrets: &mut Secrets) {
        let Some(patterns) = self.patterns.as_ref().filter(|_| !name.is_empty()) else {
            return;
        };
        for [open, middle, close] in FIELD_SPELLINGS {
            let start = open.len() + name.len() + middle.len();
            let inside = |at: usize| at.saturating_sub(start).min(value.len());
            for secret in patterns.find(&[open, name, middle, value, close].concat()) {
                secrets.add(inside(secret.start)..inside(secret.end));
            }
        }
    }
}

/// Whether `range` lies within a mask that the text already holds.
fn is_masked(text: &[u8], range: &Range<usize>) -> bool {
    (range.end.saturating_sub(MASK.len())..=range.start)
        .any(|start| text[start..].starts_with(MASK.as_bytes()))
}

fn count_masks(text: &str) -> usize {
    text.matches(MASK).count()
}

/// The text with masks in place of `secrets`, or `None` if that changes nothing.
fn replace(text: &str, Secrets(mut secrets): Secrets) -> Option<String> {
    secrets.retain(|secret| !is_masked(text.as_bytes(), &secret.range));
    secrets.sort_by_key(|secret| secret.range.start);
    let mut copied = secrets.first()?.range.start;
    let mut masked = text[..copied].to_owned();
    for (index, Secret { range, quote }) in secrets.into_iter().enumerate() {
        if index == 0 || range.start > copied {
            let quote = &text[quote];
            masked.extend([&text[copied..range.start], quote, MASK, quote]);
        }
        copied = copied.max(range.end);
    }
    masked.push_str(&text[copied..]);
    Some(masked)
}
