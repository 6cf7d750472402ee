//! Entries as data for a program: read and masked as for a page, but neither folded nor cut.

use std::borrow::Cow;

use crate::logql::OwnedLabels;
use crate::mask::{Masker, mask_line};
use crate::record::{Formats, Reader, ansi};
use crate::{Batch, Entry, Labels};

/// A value that the entry lacks is empty.
pub struct ReadEntry {
    pub time: i64,
    pub labels: OwnedLabels,
    pub metadata: OwnedLabels,
    /// As it is stored, unless it holds a secret.
    pub line: String,
    /// The value that a query's `level` has.
    pub level: String,
    pub service: String,
    pub message: String,
    pub trace_id: String,
}

pub fn read_entries(batch: &Batch, formats: &Formats, masker: Option<&Masker>) -> Vec<ReadEntry> {
    let masked = masker.map(|masker| masker.mask_in_context(batch));
    let value = |name: &str, text: &str| match masker {
        Some(masker) => masker.mask_value(name, text).0.into_owned(),
        None => text.to_owned(),
    };
    let labels = |labels: Labels<'_>| -> OwnedLabels {
        let pairs = labels.iter();
        pairs
            .map(|(name, text)| (value("", name), value(name, text)))
            .collect()
    };
    let mut reader = Reader::new(formats);
    let read = |entry: Entry<'_>| {
        // A colour code inside a secret would hide it from the masker.
        let line = match mask_line(masker, &ansi::strip(entry.line)) {
            Cow::Owned(masked) => masked,
            Cow::Borrowed(_) => entry.line.to_owned(),
        };
        let record = reader.read(Entry {
            line: &line,
            ..entry
        });
        let level = record.severity().map_or(record.level, |known| known.name());
        ReadEntry {
            time: entry.ts,
            labels: labels(entry.labels),
            metadata: labels(entry.metadata),
            level: value("", level).to_ascii_lowercase(),
            service: value("", record.service),
            message: mask_line(masker, record.message).into_owned(),
            trace_id: value("", record.trace_id),
            line,
        }
    };
    let entries = masked.as_deref().unwrap_or(batch).iter();
    entries.map(read).collect()
}
