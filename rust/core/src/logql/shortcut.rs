//! Turning a line down before it is parsed, because it lacks text that a label filter needs.

use memchr::memmem::Finder;

use super::filter::{LabelFilter, Matcher, Value};
use super::labels::{ERROR, ERROR_DETAILS, EXTRACTED};
use super::query::{Parser, Stage};
use crate::Entry;

/// A line passes `| json | level="error"` only if it holds `error`, and `| json | status > 499`
/// only if it holds `status`.
pub struct Shortcut {
    label: String,
    text: Finder<'static>,
}

impl Shortcut {
    pub fn find(stages: &[Stage]) -> Option<Self> {
        let keeps_text =
            |stage: &&Stage| !stage.rewrites_line() && !matches!(stage, Stage::LabelFormat(_));
        let (mut has_parsed, mut names_are_keys) = (false, true);
        let mut needs = Vec::new();
        for stage in stages.iter().take_while(keeps_text) {
            match stage {
                Stage::Parse(parser) => {
                    has_parsed = true;
                    names_are_keys &= match parser {
                        Parser::Json => true,
                        Parser::Logfmt(logfmt) => logfmt.fields.is_empty(),
                        _ => false,
                    };
                }
                Stage::Label(filter) if has_parsed => required(filter, &mut needs, names_are_keys),
                _ => {}
            }
        }
        needs.retain(|need| !need.text.is_empty() && ![ERROR, ERROR_DETAILS].contains(&need.label));
        // A value is rarer than a key, and a long text rarer than a short one.
        let need = needs
            .into_iter()
            .max_by_key(|need| (need.is_value, need.text.len()))?;
        Some(Self {
            label: need.label.to_owned(),
            text: Finder::new(need.text).into_owned(),
        })
    }

    #[inline]
    pub fn rules_out(&self, entry: &Entry<'_>) -> bool {
        let line = entry.line.as_bytes();
        self.text.find(line).is_none()
            // An escape could spell the text differently.
            && memchr::memchr(b'\\', line).is_none()
            && entry.labels.get(&self.label).is_none()
            && entry.metadata.get(&self.label).is_none()
    }
}

struct Need<'a> {
    label: &'a str,
    text: &'a str,
    is_value: bool,
}

fn required<'a>(filter: &'a LabelFilter, needs: &mut Vec<Need<'a>>, names_are_keys: bool) {
    let (label, value) = match filter {
        LabelFilter::Text(matcher) if matcher.accepts(None) => return,
        LabelFilter::Text(Matcher {
            name,
            value: Value::Text(text),
            negated: false,
        }) => (name, Some(text.as_str())),
        LabelFilter::Text(Matcher { name, .. }) | LabelFilter::Amount { name, .. } => (name, None),
        LabelFilter::All(parts) => {
            return parts
                .iter()
                .for_each(|part| required(part, needs, names_are_keys));
        }
        LabelFilter::Any(_) => return,
    };
    // Each `_` may stand for any other character, or for a step into an object.
    let parts = label.strip_suffix(EXTRACTED).unwrap_or(label).split('_');
    let key = parts.max_by_key(|part| part.len());
    needs.extend(value.or(key.filter(|_| names_are_keys)).map(|text| Need {
        label,
        text,
        is_value: value.is_some(),
    }));
}
