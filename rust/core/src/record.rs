//! What a log line says: its level, service, message, stack trace and fields.
//!
//! A connection has one [`Formats`]. Each thread makes a [`Reader`] from it, which turns entries
//! into [`Record`]s that borrow from the entry and from the reader's own buffers.

pub mod ansi;
mod formats;
mod java_regex;
mod json_line;
mod labelled;
mod layouts;
mod logfmt;
mod names;
mod parser;
mod parts;
mod pattern;
mod reader;
pub mod trace;

pub use crate::level::Severity;
pub use formats::{Formats, JsonProfile};
pub(crate) use labelled::Labelled;
pub use names::{LabelUse, label_use, names_a_cause, stream_key};
pub use parts::{FieldUse, Kind};
pub use pattern::Pattern;
pub use reader::Reader;
pub(crate) use reader::unwrap;

use parts::Parts;

/// How a line was understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    Json,
    Logfmt,
    /// A pattern of the format file matched.
    Pattern,
    /// A web server's access line.
    Access,
    /// Text behind a known header: Spring, Logback, Python, nginx errors and the like.
    Layout,
    Plain,
}

/// One field of a line. Nested JSON names are joined by dots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub name: &'a str,
    pub value: &'a str,
    pub kind: Kind,
    pub usage: FieldUse,
}

/// An entry, understood. A value that the entry lacks is empty.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub syntax: Syntax,
    /// The line without colour codes and without Docker's or CRI's wrapper.
    pub body: &'a str,
    /// Whether there was such a wrapper.
    pub wrapped: bool,
    /// In upper case.
    pub level: &'a str,
    pub service: &'a str,
    pub logger: &'a str,
    pub trace_id: &'a str,
    /// The whole `body` when a structured line has no message field.
    pub message: &'a str,
    pub stack: &'a str,
    severity: Option<Severity>,
    parts: &'a Parts,
}

impl<'a> Record<'a> {
    /// All the line's fields in their order, those that gave the values above included.
    #[inline]
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'a>> + Clone + use<'a> {
        let (parts, body) = (self.parts, self.body);
        parts.fields.iter().map(move |field| Field {
            name: parts.text(body, field.name),
            value: parts.text(body, field.value),
            kind: field.kind,
            usage: field.usage,
        })
    }

    pub fn field(&self, name: &str) -> Option<&'a str> {
        let index = self.parts.position(self.body, name)?;
        Some(self.parts.value(self.body, index))
    }

    /// How many fields were left unread because the line has too many.
    pub fn unread_fields(&self) -> usize {
        self.parts.unread
    }

    /// Whether the line has fields and none of them is a message.
    pub fn lacks_message(&self) -> bool {
        matches!(self.syntax, Syntax::Json | Syntax::Logfmt)
            && std::ptr::eq(self.message, self.body)
    }

    /// Whether some text of the record is not in `body` as it stands, such as a decoded string.
    pub fn has_decoded_text(&self) -> bool {
        self.parts.decoded
    }

    #[inline]
    pub fn severity(&self) -> Option<Severity> {
        self.severity
    }

    /// What went wrong, if the entry holds a stack trace.
    pub fn failure(&self) -> Option<trace::Failure<'a>> {
        (!self.stack.is_empty()).then(|| trace::failure(self.message, self.stack))
    }
}
