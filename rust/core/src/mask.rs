//! Hides secrets in text that is about to be shown to a model.
//!
//! Each rule searches for a few literals and looks closer only where it finds one, so clean text
//! costs two vectorised scans and no allocation. Rules return ranges; one place replaces them.

mod pairs;
mod shapes;
mod shown;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use fancy_regex::Regex;

pub use self::shown::Shown;
pub(crate) use self::shown::{mask, mask_line};
use crate::{Error, Result};

/// What stands in for a secret.
pub const MASK: &str = "[masked]";

const MAX_PASSES: usize = 4;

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
    patterns: Vec<Regex>,
}

impl Masker {
    /// A pattern with groups hides its first group that matched; one without hides its match.
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Self> {
        let compile = |(index, pattern): (usize, &S)| {
            // The pattern may spell out a secret, so the message gives only its position.
            Regex::new(pattern.as_ref()).map_err(|_| {
                let position = index + 1;
                Error::Argument(format!(
                    "masking pattern {position} is not a valid regular expression"
                ))
            })
        };
        let patterns = patterns.iter().enumerate().map(compile);
        Ok(Self {
            patterns: patterns.collect::<Result<_>>()?,
        })
    }

    /// The text with each secret replaced by [`MASK`], and how many there were.
    pub fn mask<'a>(&self, text: &'a str) -> (Cow<'a, str>, usize) {
        let mut secrets = Secrets::default();
        shapes::find_end_of_key(text, &mut secrets);
        self.mask_with(text, secrets)
    }

    /// Masks the value of a label or field, whose name may be all that marks it as a secret.
    pub fn mask_value<'a>(&self, name: &str, value: &'a str) -> (Cow<'a, str>, usize) {
        let mut secrets = Secrets::default();
        pairs::find_in_value(name, value, &mut secrets);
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
        for pattern in &self.patterns {
            find_custom(pattern, text, secrets);
        }
    }
}

fn find_custom(pattern: &Regex, text: &str, secrets: &mut Secrets) {
    let mut checked = 0;
    for found in pattern.captures_iter(text) {
        let Ok(groups) = found else {
            // The pattern gave up, so nobody knows what the rest holds.
            return secrets.add(checked..text.len());
        };
        if let Some(secret) = groups.iter().skip(1).flatten().next().or(groups.get(0)) {
            checked = secret.end();
            secrets.add(secret.range());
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
