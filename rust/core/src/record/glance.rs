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
    /// As kubectl, stern and docker compose name them. Either may be empty.
    pub pod: &'a str,
    pub container: &'a str,
}

impl<'a> Prefix<'a> {
    /// `None` unless a prefix names the writer. `line` has no colour codes.
    pub fn of(line: &'a str) -> Option<Self> {
        let mut accept = |found: Match<'_, 'a>| {
            let value = |name: &str| found.values.iter().find(|(hole, _)| hole.name == name);
            let names = &found.format.service;
            let end = line.len() - found.rest.len();
            let [pod, container] = ["pod", "container"].map(|it| value(it).map_or("", |it| it.1));
            Some(
                match (found.ending, names.iter().find_map(|name| value(name))) {
                    (Ending::Line, Some(&(_, writer))) => Some(Self {
                        writer,
                        end,
                        pod,
                        container,
                    }),
                    _ if names.is_empty() => None,
                    // Only what follows tells whether this is a prefix, or whom it names.
                    _ => Self::by_reading(line),
                },
            )
        };
        (!line.starts_with('{')).then(|| layout::find(line, &mut accept))??
    }

    fn by_reading(line: &'a str) -> Option<Self> {
        let parts = &mut Parts::default();
        let text = TextLine { line, parts }.read();
        let (writer, end) = (text.writer.in_line(line)?, text.body);
        let (pod, container) = ("", "");
        Some(Self {
            writer,
            end,
            pod,
            container,
        })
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
