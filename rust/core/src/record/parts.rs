//! The fields of one line, kept in buffers that the next line reuses.

use std::ops::Range;

use super::names::Slot;
use super::{Field, ansi};
use crate::json::Encoded;
use crate::text::offset_in;

/// The type of a field's value. Only JSON has others than `Text`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    Number,
    Boolean,
    /// An array, or an object nested too deeply to flatten, as written.
    Nested,
}

/// What a field adds to the record's own values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldUse {
    /// Something new, worth showing.
    Extra,
    /// Something new that the message shows already, such as a `key=value` in its text.
    InMessage,
    /// Nothing: the level, message or another value of the record has it.
    Taken,
    /// Times, process ids, schema versions and the like.
    Boilerplate,
}

/// A piece of the line or of the text that was built from it, or a built-in name.
#[derive(Clone, Copy, Debug)]
pub(super) enum Piece {
    Line(usize, usize),
    Built(usize, usize),
    Fixed(&'static str),
}

impl Default for Piece {
    fn default() -> Self {
        Self::Fixed("")
    }
}

impl Piece {
    /// `part` must be a slice of `line`.
    #[inline]
    pub fn of(line: &str, part: &str) -> Self {
        let start = offset_in(line, part);
        Self::Line(start, start + part.len())
    }

    #[inline]
    pub fn in_line(self, line: &str) -> Option<&str> {
        match self {
            Self::Line(start, end) => Some(&line[start..end]),
            _ => None,
        }
    }

    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Line(start, end) | Self::Built(start, end) => end - start,
            Self::Fixed(text) => text.len(),
        }
    }
}

#[inline]
pub(super) fn is_blank(text: &str) -> bool {
    !text.as_bytes().first().is_some_and(u8::is_ascii_graphic) && text.trim_start().is_empty()
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StoredField {
    pub name: Piece,
    pub value: Piece,
    pub kind: Kind,
    pub usage: FieldUse,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Chosen {
    /// For each role, the index of the field that supplies it.
    pub fields: [Option<usize>; Slot::COUNT],
    /// What a built-in profile makes of the level's field, or of its absence.
    pub level: Option<&'static str>,
}

impl Chosen {
    /// Keeps what a shipper's JSON says, but for its message, where the line inside says nothing.
    pub fn fall_back_on(&mut self, mut outer: Self, outer_fields: usize) {
        outer.fields[Slot::Message as usize] = None;
        if self.fields[Slot::Level as usize].is_none_or(|index| index < outer_fields) {
            self.level = outer.level;
        }
        for (own, other) in self.fields.iter_mut().zip(outer.fields) {
            *own = own.or(other);
        }
    }
}

/// Fields by their index.
pub(super) type FieldSet = u64;

/// Which skeleton a line has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    pub end: usize,
    pub blanks: FieldSet,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Parts {
    pub fields: Vec<StoredField>,
    pub unread: usize,
    pub decoded: bool,
    /// Where the line has the number that its `duration` was made of.
    pub written_duration: Range<usize>,
    pub fit: Option<Fit>,
    built: String,
    /// How much of `built` outlasts the line.
    lasting: usize,
}

impl Parts {
    #[inline]
    pub fn clear(&mut self) {
        self.fields.clear();
        self.built.truncate(self.lasting);
        self.unread = 0;
        self.decoded = false;
        self.fit = None;
        self.written_duration = 0..0;
    }

    #[inline(always)]
    pub fn text<'a>(&'a self, line: &'a str, piece: Piece) -> &'a str {
        match piece {
            Piece::Line(start, end) => &line[start..end],
            Piece::Built(start, end) => &self.built[start..end],
            Piece::Fixed(text) => text,
        }
    }

    #[inline(always)]
    pub fn value<'a>(&'a self, line: &'a str, index: usize) -> &'a str {
        self.text(line, self.fields[index].value)
    }

    #[inline(always)]
    pub fn field<'a>(&'a self, line: &'a str, stored: &StoredField) -> Field<'a> {
        Field {
            name: self.text(line, stored.name),
            value: self.text(line, stored.value),
            kind: stored.kind,
            usage: stored.usage,
        }
    }

    #[inline]
    pub fn position(&self, line: &str, name: &str) -> Option<usize> {
        self.position_from(line, 0, name)
    }

    #[inline]
    pub fn position_from(&self, line: &str, first: usize, name: &str) -> Option<usize> {
        let is_named = |field: &StoredField| {
            field.name.len() == name.len() && self.text(line, field.name) == name
        };
        Some(first + self.fields[first..].iter().position(is_named)?)
    }

    #[inline]
    pub fn push(&mut self, name: Piece, value: Piece, kind: Kind) {
        self.push_used(name, value, kind, FieldUse::Extra);
    }

    #[inline]
    pub fn push_used(&mut self, name: Piece, value: Piece, kind: Kind, usage: FieldUse) {
        self.fields.push(StoredField {
            name,
            value,
            kind,
            usage,
        });
    }

    /// Adds a slice of the line under a built-in name, unless it is empty.
    #[inline]
    pub fn push_slice(&mut self, line: &str, name: &'static str, value: &str) {
        if !value.is_empty() {
            self.push(Piece::Fixed(name), Piece::of(line, value), Kind::Text);
        }
    }

    #[inline]
    pub fn push_fixed(&mut self, name: &'static str, value: &'static str) {
        self.push(Piece::Fixed(name), Piece::Fixed(value), Kind::Text);
    }

    /// Takes over a piece of another line's parts.
    pub fn copy(&mut self, other: &Self, line: &str, piece: Piece) -> Piece {
        self.build(|text| text.push_str(other.text(line, piece)))
    }

    #[inline]
    pub fn build(&mut self, write: impl FnOnce(&mut String)) -> Piece {
        let start = self.built.len();
        write(&mut self.built);
        Piece::Built(start, self.built.len())
    }

    /// A copy of `piece` that holds for all later lines.
    pub fn keep(&mut self, line: &str, piece: Piece) -> Piece {
        let kept = match piece.in_line(line) {
            Some(text) => self.build(|built| built.push_str(text)),
            None => piece,
        };
        self.lasting = self.built.len();
        kept
    }

    /// The name `parent.child`.
    #[inline]
    pub fn join(&mut self, line: &str, parent: Piece, child: Encoded<'_>) -> Piece {
        self.decoded |= child.has_escapes;
        self.build(|text| {
            match parent {
                Piece::Line(start, end) => text.push_str(&line[start..end]),
                Piece::Built(start, end) => text.extend_from_within(start..end),
                Piece::Fixed(name) => text.push_str(name),
            }
            text.push('.');
            child.decode_into(text);
        })
    }

    #[inline(always)]
    pub fn decode(&mut self, line: &str, string: Encoded<'_>, keep_colours: bool) -> Piece {
        match string.has_escapes {
            true => self.unescape(string, keep_colours),
            false => Piece::of(line, string.raw),
        }
    }

    fn unescape(&mut self, string: Encoded<'_>, keep_colours: bool) -> Piece {
        self.decoded = true;
        self.build(|text| {
            let start = text.len();
            string.decode_into(text);
            if !keep_colours && ansi::is_in(&text[start..]) {
                let coloured = text.split_off(start);
                ansi::strip_into(&coloured, text);
            }
        })
    }
}
