//! Finds the syntax of one line, and the fields that supply a record's values.

use super::formats::{JsonProfile, Rules};
use super::names::{self, Meaning, Role, VIEW_RANK};
use super::parts::{FieldUse, Kind, Parts, Piece, is_blank};
use super::pattern::{Effort, MAX_LINE_CHARS};
use super::{Syntax, json_line, layouts, logfmt, trace};
use crate::text::first_chars;

/// For each role, the index of the field that supplies it.
pub(super) type Chosen = [Option<usize>; Role::COUNT];

/// The message of a line that is not structured: what a header or pattern left of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Text {
    pub message: Piece,
    pub stack: Piece,
}

pub(super) struct Parser<'a> {
    pub line: &'a str,
    pub parts: &'a mut Parts,
    pub for_views: bool,
}

impl Parser<'_> {
    pub fn parse(
        &mut self,
        rules: &Rules,
        efforts: &mut [Effort],
        keys: &mut Vec<u64>,
    ) -> (Syntax, Text) {
        let line = self.line;
        let whole = Text {
            message: Piece::of(line, line),
            ..Text::default()
        };
        self.parts.clear();
        if line.starts_with('{') {
            let is_json = match self.for_views {
                true => json_line::read(line, self.parts),
                false => json_line::read_strictly(line, self.parts, keys),
            };
            if is_json {
                return (Syntax::Json, whole);
            }
            self.parts.clear();
        } else if let Some(text) = self.user_pattern(rules, efforts) {
            return (Syntax::Pattern, text);
        } else if self.for_views {
            if let Some(header) = layouts::header(line) {
                header.store(line, self.parts);
                return (Syntax::Layout, self.split(header.message));
            }
            if let Some(message) = layouts::access(line, self.parts) {
                return (Syntax::Access, Text { message, ..whole });
            }
            if logfmt::read(line, self.parts) {
                return (Syntax::Logfmt, whole);
            }
            self.parts.clear();
        }
        (Syntax::Plain, self.split(line))
    }

    fn split(&self, text: &str) -> Text {
        let parted = match self.for_views {
            true => trace::split(text),
            false => trace::split_java(text),
        };
        let (message, stack) = parted.unwrap_or((text, &text[..0]));
        Text {
            message: Piece::of(self.line, message),
            stack: Piece::of(self.line, stack),
        }
    }

    fn user_pattern(&mut self, rules: &Rules, efforts: &mut [Effort]) -> Option<Text> {
        if rules.patterns.is_empty() {
            return None;
        }
        let line = self.line;
        let (first, following) = line.split_once('\n').unwrap_or((line, &line[..0]));
        let mut captured = "";
        let mut patterns = rules.patterns.iter().zip(efforts);
        patterns.find_map(|((_, pattern), effort)| {
            pattern.search(first_chars(first, MAX_LINE_CHARS), effort, |name, value| {
                if name == "message" {
                    captured = value;
                } else if !is_blank(value) {
                    let name = self.parts.build(|text| text.push_str(name));
                    self.parts
                        .push(name, Piece::of(line, value.trim()), Kind::Text);
                }
            })
        })?;
        let mut text = self.split(line);
        let has_stack = text.stack.len() > 0;
        text.message = match (is_blank(captured), has_stack) {
            (true, true) => text.message,
            (true, false) => Piece::of(line, following),
            (false, false) if first.len() < line.len() => self
                .parts
                .build(|text| text.extend([captured, "\n", following])),
            (false, _) => Piece::of(line, captured),
        };
        Some(text)
    }

    /// Picks each role's best field, and marks boilerplate.
    #[inline]
    pub fn choose(&mut self, syntax: Syntax, rules: &Rules) -> Chosen {
        let mut chosen = [None; Role::COUNT];
        let mut ranks = [if self.for_views { u8::MAX } else { VIEW_RANK }; Role::COUNT];
        let is_structured = matches!(syntax, Syntax::Json | Syntax::Logfmt);
        for index in 0..self.parts.fields.len() {
            let field = self.parts.fields[index];
            match names::field_meaning(self.parts.text(self.line, field.name)) {
                Meaning::Candidate(Role::Message | Role::Stack, _) if !is_structured => {}
                Meaning::Candidate(role, rank) => {
                    if role == Role::Level && field.kind != Kind::Nested {
                        self.parts.fields[index].usage = FieldUse::Taken;
                    }
                    if rank < ranks[role as usize] && self.has_value(index) {
                        (chosen[role as usize], ranks[role as usize]) = (Some(index), rank);
                    }
                }
                Meaning::Boilerplate => self.parts.fields[index].usage = FieldUse::Boilerplate,
                Meaning::Unknown => {}
            }
        }
        let profiles = rules.profiles.iter().filter(|_| syntax == Syntax::Json);
        if let Some(profile) = { profiles }.find(|profile| self.fits(profile)) {
            for (role, paths) in profile.paths() {
                let own = paths.iter().find_map(|path| self.filled(path));
                chosen[role as usize] = own.or(chosen[role as usize]);
            }
        }
        chosen
    }

    #[inline]
    fn has_value(&self, index: usize) -> bool {
        self.parts.fields[index].kind != Kind::Nested
            && !is_blank(self.parts.value(self.line, index))
    }

    fn filled(&self, path: &str) -> Option<usize> {
        let index = self.parts.position(self.line, path)?;
        self.has_value(index).then_some(index)
    }

    fn fits(&self, profile: &JsonProfile) -> bool {
        let value = |path: &str| {
            self.filled(path)
                .map(|index| self.parts.value(self.line, index))
        };
        profile
            .required_fields
            .iter()
            .all(|path| value(path).is_some())
            && (profile.field_equals.iter()).all(|(path, wanted)| value(path) == Some(wanted))
    }

    #[inline]
    pub fn mark_taken(&mut self, mut chosen: Chosen, service_label: Option<&str>) {
        // A service that the line names differently from its labels is worth showing.
        chosen[Role::Service as usize].take_if(|index| {
            service_label.is_some_and(|label| label != self.parts.value(self.line, *index))
        });
        for index in chosen.into_iter().flatten() {
            self.parts.fields[index].usage = FieldUse::Taken;
        }
    }

    /// The field's value, with the holes of a Serilog template filled.
    pub fn message(&mut self, index: usize) -> Piece {
        let field = self.parts.fields[index];
        let name = self.parts.text(self.line, field.name);
        if !(self.for_views && matches!(name, "@mt" | "MessageTemplate")) {
            return field.value;
        }
        let template = self.parts.value(self.line, index).to_owned();
        let mut message = String::new();
        for (position, part) in template.split('{').enumerate() {
            let filled = part
                .split_once('}')
                .filter(|_| position > 0)
                .and_then(|(hole, after)| {
                    let name = hole
                        .trim_start_matches(['@', '$'])
                        .split([':', ','])
                        .next()?;
                    let nested = || {
                        self.parts
                            .position(self.line, &format!("Properties.{name}"))
                    };
                    Some((self.parts.position(self.line, name).or_else(nested)?, after))
                });
            match filled {
                // The length check keeps a hole that is repeated from multiplying a large value.
                Some((index, after)) if message.len() < self.line.len() => {
                    message.extend([self.parts.value(self.line, index), after]);
                    self.parts.fields[index].usage = FieldUse::Taken;
                }
                _ => message.extend([if position > 0 { "{" } else { "" }, part]),
            }
        }
        self.parts.decoded = true;
        self.parts.build(|text| text.push_str(&message))
    }
}
