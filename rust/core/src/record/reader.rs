//! Turns entries into records.

use super::formats::{Formats, JsonProfile, Rules};
use super::level::{self, Scale};
use super::names::{self, LEVEL_LABELS, Meaning, Role, STACK_LABEL, TRACE_ID_LABELS, VIEW_RANK};
use super::parts::{FieldUse, Kind, Parts, Piece};
use super::pattern::{Effort, MAX_LINE_CHARS, first_chars};
use super::{Record, Syntax, ansi, json_line, layouts, logfmt, trace};
use crate::{Entry, Labels};

/// Reads entries one after another, without allocating for each. Make one for each thread.
#[derive(Clone, Debug)]
pub struct Reader {
    formats: Formats,
    /// Export templates keep to the names and rules that their users' files were made with.
    for_templates: bool,
    parts: Parts,
    body: String,
    level: String,
    keys: Vec<u64>,
    efforts: Vec<Effort>,
    frame_effort: Effort,
}

/// For each role, the index of the field that supplies it.
type Chosen = [Option<usize>; Role::COUNT];

/// The message of a line that is not structured: what a header or pattern left of it.
#[derive(Clone, Copy, Default)]
struct Text {
    message: Piece,
    stack: Piece,
}

impl Reader {
    /// A reader that understands every built-in format.
    pub fn new(formats: &Formats) -> Self {
        Self {
            formats: formats.clone(),
            for_templates: false,
            parts: Parts::default(),
            body: String::new(),
            level: String::new(),
            keys: Vec::new(),
            efforts: formats
                .0
                .patterns
                .iter()
                .map(|_| Effort::default())
                .collect(),
            frame_effort: Effort::default(),
        }
    }

    pub(crate) fn for_templates(formats: &Formats) -> Self {
        Self {
            for_templates: true,
            ..Self::new(formats)
        }
    }

    /// Whether the format file's `framePattern` matches the whole of `line`.
    #[inline]
    pub fn is_frame(&mut self, line: &str) -> bool {
        self.formats
            .0
            .frame_pattern
            .as_ref()
            .is_some_and(|pattern| {
                !line.contains(['\r', '\n']) && pattern.is_match(line, &mut self.frame_effort)
            })
    }

    /// A sentence for the user, if a pattern of the format file had to be given up.
    pub fn notice(&self) -> Option<String> {
        let ids = self.formats.0.patterns.iter().map(|(id, _)| id.as_str());
        let (id, effort) = ids
            .zip(&self.efforts)
            .chain([("framePattern", &self.frame_effort)])
            .find(|(_, effort)| effort.failures > 0)?;
        Some(format!(
            "the format file's pattern {id} was too slow and was skipped on {} of the lines; \
             simplify it",
            effort.failures
        ))
    }

    pub fn read<'a>(&'a mut self, entry: Entry<'a>) -> Record<'a> {
        let rules = &*self.formats.0;
        let for_views = !self.for_templates;
        let (body, wrapped) = match for_views {
            true => unwrap(entry.line, &mut self.body),
            false => (entry.line, false),
        };
        let mut parser = Parser {
            line: body,
            parts: &mut self.parts,
            for_views,
        };
        let (syntax, mut text) = parser.parse(rules, &mut self.efforts, &mut self.keys);
        let chosen = parser.choose(syntax, rules);
        if let Some(index) = chosen[Role::Message as usize] {
            text.message = parser.message(index);
        }
        parser.parts.decoded |= !std::ptr::eq(body, entry.line);
        let service = service_label(entry.labels, rules, for_views);
        parser.mark_taken(chosen, service);

        let parts = &self.parts;
        let field = |role: Role| chosen[role as usize].map(|index| parts.value(body, index));
        let mut record = Record {
            syntax,
            body,
            wrapped,
            level: "",
            service: service.or(field(Role::Service)).unwrap_or_default(),
            logger: field(Role::Logger).unwrap_or_default(),
            trace_id: first_of(entry.metadata, &TRACE_ID_LABELS)
                .or(field(Role::TraceId))
                .or_else(|| first_of(entry.labels, &TRACE_ID_LABELS))
                .unwrap_or_default(),
            message: parts.text(body, text.message),
            stack: field(Role::Stack).unwrap_or(parts.text(body, text.stack)),
            parts,
        };
        let level = level_label(entry).or(field(Role::Level));
        if for_views {
            find_stack(&mut record, entry);
            let named_by = chosen[Role::Level as usize];
            let name = named_by.map(|index| parts.text(body, parts.fields[index].name));
            record.level = upper(view_level(&record, entry, level, name), &mut self.level);
        } else {
            let word = || level::word_in(body).filter(|_| syntax != Syntax::Json);
            record.level = upper(level.or_else(word).unwrap_or_default(), &mut self.level);
        }
        record
    }
}

/// The line without a container runtime's wrapper and colour codes.
#[inline]
pub(crate) fn unwrap<'a>(line: &'a str, buffer: &'a mut String) -> (&'a str, bool) {
    buffer.clear();
    if let Some(payload) = json_line::docker_payload(line) {
        ansi::strip_into(payload.decode().trim_end_matches(['\r', '\n']), buffer);
        return (buffer, true);
    }
    let payload = layouts::cri_payload(line);
    let body = payload.unwrap_or(line);
    if ansi::is_in(body) {
        ansi::strip_into(body, buffer);
        return (buffer, payload.is_some());
    }
    (body, payload.is_some())
}

struct Parser<'a> {
    line: &'a str,
    parts: &'a mut Parts,
    for_views: bool,
}

impl Parser<'_> {
    fn parse(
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
                    self.parts.push_named(name, Piece::of(line, value.trim()));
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
    fn choose(&mut self, syntax: Syntax, rules: &Rules) -> Chosen {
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
    fn mark_taken(&mut self, mut chosen: Chosen, service_label: Option<&str>) {
        // A service that the line names differently from its labels is worth showing.
        chosen[Role::Service as usize].take_if(|index| {
            service_label.is_some_and(|label| label != self.parts.value(self.line, *index))
        });
        for index in chosen.into_iter().flatten() {
            self.parts.fields[index].usage = FieldUse::Taken;
        }
    }

    /// The field's value, with the holes of a Serilog template filled.
    fn message(&mut self, index: usize) -> Piece {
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

#[inline]
fn is_blank(text: &str) -> bool {
    !text.as_bytes().first().is_some_and(u8::is_ascii_graphic) && text.trim_start().is_empty()
}

#[inline]
fn first_of<'a>(labels: Labels<'a>, names: &[&str]) -> Option<&'a str> {
    let filled = |name: &&str| labels.get(name).filter(|value| !is_blank(value));
    names.iter().find_map(filled)
}

#[inline]
fn service_label<'a>(labels: Labels<'a>, rules: &Rules, for_views: bool) -> Option<&'a str> {
    // Loki 3 writes `unknown_service` where it finds no name.
    let names_one = |value: &&str| !(is_blank(value) || for_views && *value == "unknown_service");
    let filled = |name: &String| labels.get(name).filter(names_one);
    rules.service_labels.iter().find_map(filled)
}

#[inline]
fn level_label(entry: Entry<'_>) -> Option<&str> {
    first_of(entry.labels, &LEVEL_LABELS)
        .or_else(|| first_of(entry.metadata, &LEVEL_LABELS))
        .filter(|level| !level.eq_ignore_ascii_case("unknown"))
}

/// `given` comes from a label, or else from the field called `field_name`.
fn view_level<'a>(
    record: &Record<'a>,
    entry: Entry<'a>,
    given: Option<&'a str>,
    field_name: Option<&str>,
) -> &'a str {
    let otlp = |labels| first_of(labels, &["severity_text"]);
    let Some(level) = given.or_else(|| otlp(entry.metadata).or_else(|| otlp(entry.labels))) else {
        return match record.syntax {
            // Serilog leaves out its default level.
            Syntax::Json => record.field("@t").map_or("", |_| "INFO"),
            Syntax::Access => level::of_status(record.field("status").unwrap_or_default()).name(),
            _ => level::word_in(record.body).unwrap_or_default(),
        };
    };
    let Ok(number) = level.parse() else {
        return match level {
            "I" | "Information" | "information" => "INFO",
            "W" => "WARN",
            "E" => "ERROR",
            "F" => "FATAL",
            _ => level,
        };
    };
    let scale = match field_name {
        Some("severity_number" | "severityNumber" | "SeverityNumber") => Scale::OpenTelemetry,
        Some("PRIORITY") => Scale::Syslog,
        _ if record.field("short_message").is_some() => Scale::Syslog,
        _ => Scale::Pino,
    };
    level::of_number(number, scale).map_or(level, |known| known.name())
}

#[inline]
fn upper<'a>(level: &'a str, buffer: &'a mut String) -> &'a str {
    if level.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return level;
    }
    buffer.clear();
    if level.is_ascii() {
        buffer.push_str(level);
        buffer.make_ascii_uppercase();
    } else {
        buffer.push_str(&level.to_uppercase());
    }
    buffer
}

/// Looks for a trace in the metadata, and inside the message and other fields.
#[inline]
fn find_stack<'a>(record: &mut Record<'a>, entry: Entry<'a>) {
    if !record.stack.is_empty() {
        return;
    }
    let in_labels = || entry.labels.get(STACK_LABEL);
    if let Some(stack) = entry.metadata.get(STACK_LABEL).or_else(in_labels) {
        record.stack = stack;
    } else if record.parts.decoded && matches!(record.syntax, Syntax::Json | Syntax::Logfmt) {
        if let Some(parted) = trace::split(record.message) {
            (record.message, record.stack) = parted;
        } else if let Some(field) = record.fields().find(|f| trace::split(f.value).is_some()) {
            record.stack = field.value;
        }
    }
}
