//! An event: a line with its stack trace.

use super::Weight;
use crate::patterns::Shape;
use crate::record::trace::Failure;
use crate::record::{Record, Severity, names_a_cause};

/// What is known of an event from its first entry, apart from the line itself.
#[derive(Default)]
pub(super) struct Head {
    pub ts: i64,
    pub message_hash: u64,
    pub level: String,
    pub service: String,
    /// The name of the label that holds `service`, if one does.
    pub service_label: String,
    /// An access line's HTTP status, or another line's class of it. It is a number that tells
    /// events apart.
    pub status: String,
    pub shape: Shape,
    /// What the journal calls the event.
    pub tag: u64,
}

pub(super) struct Event<'a> {
    pub head: &'a mut Head,
    pub line: &'a str,
    pub failure: Option<Failure<'a>>,
    /// The later entries of the trace as the source has them, one to a line.
    pub later_lines: &'a str,
    pub weight: Weight,
}

pub(super) fn cause_field<'a>(record: &Record<'a>) -> Option<&'a str> {
    if record
        .severity()
        .is_some_and(|level| level < Severity::Warn)
    {
        return None;
    }
    let mut fields = record.fields();
    let field = fields.find(|field| names_a_cause(field.name))?;
    Some(field.value)
}
