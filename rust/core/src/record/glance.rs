//! Quick questions about one line, for a reader that needs no whole record.

use super::layout::{self, Ending, Match};
use super::parts::Parts;
use super::text_line::TextLine;
use super::{Syntax, instance};

/// What kubectl, docker compose, syslog or the like put before a program's own line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prefix<'a> {
    /// The pod, container or program.
    pub writer: &'a str,
    /// Where the program's own text starts.
    pub end: usize,
}

impl<'a> Prefix<'a> {
    /// `None` unless a prefix names the writer. `line` has no colour codes.
    pub fn of(line: &'a str) -> Option<Self> {
        let mut accept = |found: Match<'_, 'a>| {
            let value = |name: &String| found.values.iter().find(|(hole, _)| hole.name == name);
            let names = &found.format.service;
            let end = line.len() - found.rest.len();
            Some(match (found.ending, names.iter().find_map(value)) {
                (Ending::Line, Some(&(_, writer))) => Some(Self { writer, end }),
                _ if names.is_empty() => None,
                // Only what follows tells whether this is a prefix, or whom it names.
                _ => Self::by_reading(line),
            })
        };
        (!line.starts_with('{')).then(|| layout::find(line, &mut accept))??
    }

    fn by_reading(line: &'a str) -> Option<Self> {
        let parts = &mut Parts::default();
        let text = TextLine { line, parts }.read();
        let (writer, end) = (text.writer.in_line(line)?, text.body);
        Some(Self { writer, end })
    }

    /// The writer's name without what tells one replica from another. It may be empty.
    pub fn service(self) -> &'a str {
        instance::workload(self.writer)
    }
}

/// By the built-in formats alone.
pub(crate) fn syntax_of(line: &str) -> Syntax {
    let parts = &mut Parts::default();
    TextLine { line, parts }.read().syntax
}
