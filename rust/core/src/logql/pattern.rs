//! The `pattern` stage.

use memchr::memmem::Finder;

use super::labels::{LabelSet, Wanted};
use crate::text::leading;

#[derive(Clone)]
pub struct Pattern {
    prefix: String,
    /// Each capture's name, and the text that ends it. That is empty only for the last.
    captures: Vec<(String, Finder<'static>)>,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (prefix, mut next) = split_at_capture(text);
        let mut captures: Vec<(String, Finder<'static>)> = Vec::new();
        while let Some((name, rest)) = next {
            let literal;
            (literal, next) = split_at_capture(rest);
            if literal.is_empty() && next.is_some() {
                return Err(format!("the pattern needs some text after <{name}>"));
            }
            if name != "_" && captures.iter().any(|capture| capture.0 == name) {
                return Err(format!("the pattern captures <{name}> twice"));
            }
            captures.push((name.to_owned(), Finder::new(literal).into_owned()));
        }
        if captures.iter().all(|capture| capture.0 == "_") {
            return Err("the pattern needs a named capture, such as <status>".to_owned());
        }
        let prefix = prefix.to_owned();
        Ok(Self { prefix, captures })
    }

    /// A capture whose closing text is missing takes the rest of the line.
    pub fn extract(&self, line: &str, wanted: &Wanted, labels: &mut LabelSet<'_>) {
        let Some(mut rest) = line.strip_prefix(&self.prefix).filter(|_| !line.is_empty()) else {
            return;
        };
        for (name, closing) in &self.captures {
            let length = closing.needle().len();
            let end = closing.find(rest.as_bytes()).filter(|_| length > 0);
            if name != "_" && wanted.has(name) {
                labels.extract(name, |text| {
                    text.push_str(&rest[..end.unwrap_or(rest.len())])
                });
            }
            let Some(end) = end else { return };
            rest = &rest[end + length..];
        }
    }
}

/// The text before the first `<name>`; then that name, and the text after it.
fn split_at_capture(text: &str) -> (&str, Option<(&str, &str)>) {
    let capture = text.match_indices('<').find_map(|(at, _)| {
        let name = leading(&text[at + 1..], |c| c.is_ascii_alphanumeric() || c == '_');
        let after = text[at + 1 + name.len()..].strip_prefix('>')?;
        name.starts_with(|c: char| !c.is_ascii_digit())
            .then_some((&text[..at], Some((name, after))))
    });
    capture.unwrap_or((text, None))
}
