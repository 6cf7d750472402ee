//! Tells whether a line speaks of trouble, also where its level does not.

use super::Cue;
use crate::record::{Record, Severity};
use crate::text::start_of;

/// A line says what happened near its start. Later words are mostly data.
const TELLING_BYTES: usize = 240;

/// A LogQL expression for the lines that may be trouble, for a source to pick them by.
pub const ALARMS: &str = concat!(
    r"(?i:error|exception|fatal|panic|crit|severe|emerg|alert|warn|fail|\b(?:ero?r|err|ftl|wrn)\b",
    r#"|level\W{2,4}[456]0\b|priority\W{3,5}[0-4]\b|severity_?number\W{1,4}(?:1[3-9]|2\d)\b"#,
    r#"|status(?:_?code)?\W{1,4}5\d\d\b)|" 5\d\d |^[EFW]\d{4} "#,
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    None,
    Warning,
    Error,
    Crash,
}

#[inline]
fn names_a_result(name: &str) -> bool {
    let is_last_part = |part: &str| {
        let before = name.strip_suffix(part);
        before.is_some_and(|it| it.is_empty() || it.ends_with('.'))
    };
    ["status", "Status", "code", "grpc_code", "result", "outcome"]
        .into_iter()
        .any(is_last_part)
}

/// The HTTP status or the worded result of a line, if it is a bad one.
#[inline]
pub fn bad_outcome<'a>(record: &Record<'a>) -> Option<&'a str> {
    let is_bad = |value: &str| match value.as_bytes() {
        [b'0'..=b'9', ..] | b"ok" | b"OK" | b"success" => false,
        _ => value.len() < 40 && (Cue::Failure.is_in(value) || Cue::Setback.is_in(value)),
    };
    let status = record.status().filter(|it| it.starts_with(['4', '5']));
    status.or_else(|| {
        let fields = record.fields_named(names_a_result, |_, _| true);
        fields.map(|it| it.value).find(|it| is_bad(it))
    })
}

impl Trouble {
    /// What a text says by itself, with no level to go by.
    pub fn in_words(text: &str) -> Self {
        let text = start_of(text, TELLING_BYTES);
        match () {
            () if Cue::Harmless.is_in(text) => Self::None,
            () if Cue::Crash.is_in(text) => Self::Crash,
            () if Cue::Exception.is_in(text) || Cue::Failure.is_in(text) => Self::Error,
            () if Cue::Setback.is_in(text) => Self::Warning,
            () => Self::None,
        }
    }

    /// `has_trace` tells of a stack trace in the entries that follow.
    pub fn of(record: &Record<'_>, has_trace: bool) -> Self {
        let outcome = bad_outcome(record);
        let by_outcome = match outcome {
            Some(it) if it.starts_with('5') || Cue::Failure.is_in(it) => Self::Error,
            Some(_) => Self::Warning,
            None => Self::None,
        };
        // The words of an access line are its client's.
        let text = match record.is_wordless() {
            true => "",
            false => start_of(record.message.lines().next().unwrap_or(""), TELLING_BYTES),
        };
        let by_words = Self::in_words(text);
        let has_exception = has_trace || !record.stack.is_empty();
        let by_level = match record.severity() {
            Some(Severity::Fatal) => Self::Crash,
            Some(Severity::Error) => by_words.max(Self::Error),
            None => by_words,
            Some(_) if by_words == Self::Crash => Self::Error,
            Some(Severity::Warn) => Self::Warning,
            Some(_) => by_words.min(Self::Warning),
        };
        let by_trace = if has_exception {
            Self::Error
        } else {
            Self::None
        };
        by_level.max(by_outcome).max(by_trace)
    }
}

impl Record<'_> {
    /// Whether the line only reports values, as an access log's does, with no sentence of its own.
    pub fn is_wordless(&self) -> bool {
        self.lacks_message() || self.syntax == crate::record::Syntax::Access
    }
}
