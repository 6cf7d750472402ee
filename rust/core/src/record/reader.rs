//! Turns entries into records.

use super::file_name::FileNames;
use super::formats::Formats;
use super::labelled::Labelled;
use super::names::Slot;
use super::parser::Parser;
use super::parts::{Chosen, Parts};
use super::pattern::Effort;
use super::skeletons::Skeletons;
use super::{Record, Syntax, ansi, continued, instance, marks, stack_trace, text_line};
use crate::level::{self, Scale, Severity};
use crate::{Entry, Labels, container};

/// Reads entries one after another, without allocating for each. Make one for each thread.
#[derive(Clone, Debug)]
pub struct Reader {
    formats: Formats,
    parts: Parts,
    nested_parts: Parts,
    skeletons: Skeletons,
    body: String,
    without_prefixes: String,
    without_headers: String,
    file_names: FileNames,
    level: String,
    efforts: Vec<Effort>,
    frame_effort: Effort,
}

impl Reader {
    /// A reader that understands every built-in format.
    pub fn new(formats: &Formats) -> Self {
        Self {
            formats: formats.clone(),
            parts: Parts::default(),
            nested_parts: Parts::default(),
            skeletons: Skeletons::default(),
            body: String::new(),
            without_prefixes: String::new(),
            without_headers: String::new(),
            file_names: FileNames::default(),
            level: String::new(),
            efforts: formats
                .0
                .patterns
                .iter()
                .map(|_| Effort::default())
                .collect(),
            frame_effort: Effort::default(),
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

    #[inline]
    pub(crate) fn labelled<'a>(&mut self, labels: Labels<'a>) -> Labelled<'a> {
        Labelled::new(labels, self.formats.service_labels(), &mut self.file_names)
    }

    #[inline]
    pub fn read<'a>(&'a mut self, entry: Entry<'a>) -> Record<'a> {
        let labels = self.labelled(entry.labels);
        self.read_labelled(entry, &labels)
    }

    /// For a caller that has kept what the entry's labels say.
    pub(crate) fn read_labelled<'a>(
        &'a mut self,
        entry: Entry<'a>,
        labels: &Labelled<'a>,
    ) -> Record<'a> {
        let metadata = (!entry.metadata.is_empty())
            .then(|| Labelled::new(entry.metadata, &[], &mut self.file_names));
        let metadata = metadata.as_ref();
        let rules = &*self.formats.0;
        let (line, wrapped) = unwrap(entry.line, &mut self.body);
        let is_text = !line.starts_with('{');
        let line = match is_text && continued::strip_headers(line, &mut self.without_headers) {
            true => &self.without_headers,
            false => line,
        };
        let mut parser = Parser {
            line,
            parts: &mut self.parts,
            skeletons: &mut self.skeletons,
        };
        let mut text = parser.parse(rules, &mut self.efforts);
        if text.writer.len() > 0 && line.contains('\n') {
            let writer = parser.parts.text(line, text.writer);
            text_line::strip_later_prefixes(line, writer, &mut self.without_prefixes);
            parser.line = &self.without_prefixes;
            text = parser.parse(rules, &mut self.efforts);
        }
        let (line, syntax) = (parser.line, text.syntax);
        let mut chosen = parser.choose(&text, rules);
        let mut nested_in = None;
        if let Some(index) = shipped_message(&parser, &chosen).filter(|_| syntax == Syntax::Json)
            && let Some(inner) = parser.nested(&text, index, &mut self.nested_parts)
        {
            let outer = std::mem::replace(&mut chosen, parser.choose(&inner, rules));
            chosen.fall_back_on(outer, inner.prefix_fields);
            (text, nested_in) = (inner, Some((index, inner.syntax)));
        }
        // Syslog and journald give all of a proxy's access lines one priority.
        if text.syntax == Syntax::Access {
            chosen.fields[Slot::Level as usize].take_if(|index| *index < text.prefix_fields);
            chosen.level = None;
        }
        if let Some(index) = chosen.fields[Slot::Message as usize] {
            text.message = parser.message(index);
        }
        parser.parts.decoded |= !std::ptr::eq(line, entry.line);
        let by_prefix = text.service.in_line(line).filter(|name| !name.is_empty());
        let service = labels.service.or(by_prefix);
        parser.mark_taken(chosen, service, text.prefix_fields);

        let parts = &self.parts;
        let field = |role: Slot| Some(parts.value(line, chosen.fields[role as usize]?));
        let (prefix, body) = line.split_at(text.body);
        // OpenTelemetry writes zeros outside a trace.
        let is_id = |id: &&str| id.bytes().any(|byte| byte != b'0');
        let by_file = labels.by_file;
        let pod = field(Slot::Service).filter(|it| service.is_none() && instance::is_pod(it));
        let service = (service.or(pod.map(instance::workload))).or(field(Slot::Service));
        let writer = parts.text(line, text.writer);
        let filled = |name: &'a str| Some(name).filter(|it| !it.is_empty());
        // The file says nothing of the replicas of a service that it does not name.
        let of_file =
            filled(by_file.instance).filter(|_| service.is_none_or(|it| it == by_file.service));
        let instance = (labels.instance.or(filled(writer)).or(pod).or(of_file)).or(labels.host);
        let mut record = Record {
            syntax,
            prefix,
            body,
            wrapped,
            level: "",
            severity: None,
            service: service.unwrap_or(by_file.service),
            instance: instance.unwrap_or_default(),
            is_named_by_file: service.is_none() && !by_file.service.is_empty(),
            writer,
            logger: field(Slot::Logger).unwrap_or_default(),
            trace_id: (metadata.and_then(|it| it.trace_id))
                .or(field(Slot::TraceId).filter(is_id))
                .or(labels.trace_id)
                .unwrap_or_default(),
            message: parts.text(line, text.message),
            stack: field(Slot::Stack).unwrap_or(parts.text(line, text.stack)),
            line,
            prefix_fields: text.prefix_fields,
            nested_in,
            parts,
            skeletons: &self.skeletons,
        };
        let level = (labels.level.or(metadata.and_then(|it| it.level)))
            .filter(|level| !level.eq_ignore_ascii_case("unknown"))
            .or(chosen.level)
            .or(field(Slot::Level));
        find_stack(
            &mut record,
            metadata.and_then(|it| it.stack).or(labels.stack),
        );
        let level = level
            .or(metadata.and_then(|it| it.severity_text))
            .or(labels.severity_text);
        let named_by = chosen.fields[Slot::Level as usize];
        let name = named_by.map(|index| parts.text(line, parts.fields[index].name));
        let level = level.map_or_else(|| implied_level(&record), |it| level_name(it, name));
        record.level = upper(level, &mut self.level);
        if !record.stack.is_empty() {
            record.message = stack_trace::headline(record.message, record.stack);
        }
        record.severity = Severity::of(record.level);
        record
    }
}

/// The field that may hold a whole line, because the JSON around it gives no level of the
/// program's own. Journald gives all that a service prints the same priority.
#[inline]
fn shipped_message(parser: &Parser<'_, '_>, chosen: &Chosen) -> Option<usize> {
    let name = |index: usize| {
        parser
            .parts
            .text(parser.line, parser.parts.fields[index].name)
    };
    let is_shipped = match chosen.fields[Slot::Level as usize] {
        Some(index) => chosen.level.is_some() && name(index) == "PRIORITY",
        None => chosen.level.is_none(),
    };
    // A program's output may be captured at one level, whatever it says.
    let hides_alarm = |&index: &usize| {
        let message = parser.parts.value(parser.line, index);
        (message.starts_with("{\"") && level::is_named_in(message)
            || text_line::opens_like_a_line(message))
            && level::first_in(message) >= Some(Severity::Warn)
    };
    chosen.fields[Slot::Message as usize].filter(|index| is_shipped || hides_alarm(index))
}

/// The line without a container runtime's wrapper and colour codes.
#[inline]
pub(crate) fn unwrap<'a>(line: &'a str, buffer: &'a mut String) -> (&'a str, bool) {
    buffer.clear();
    let payload = container::unwrap(line).map(|wrapped| wrapped.line);
    if let Some(payload) = payload.filter(|payload| payload.has_escapes) {
        ansi::strip_into(payload.decode().trim_end_matches(['\r', '\n']), buffer);
        return (buffer, true);
    }
    let body = payload.map_or(line, |payload| payload.raw);
    if let Some(joined) = container::without_repeated_times(body) {
        ansi::strip_into(&joined, buffer);
        return (buffer, payload.is_some());
    }
    if ansi::is_in(body) {
        ansi::strip_into(body, buffer);
        return (buffer, payload.is_some());
    }
    (body, payload.is_some())
}

/// The level of a line that states none.
fn implied_level<'a>(record: &Record<'a>) -> &'a str {
    let by_status = || {
        record
            .status()
            .map(|status| level::of_status(status).name())
    };
    let level = match record.syntax {
        Syntax::Access => record
            .field("status")
            .map(|status| level::of_status(status).name()),
        Syntax::Json => record.path().and_then(|_| by_status()),
        Syntax::Logfmt => {
            level::stated_in(record.body).or_else(|| record.path().and_then(|_| by_status()))
        }
        _ => level::stated_in(record.body).or_else(by_status),
    };
    let by_trace = || match stack_trace::exception_type(record.message) {
        Some("panic" | "fatal error") => "FATAL",
        _ if !record.stack.is_empty() => "ERROR",
        _ if record.message.starts_with("http: panic serving ") => "ERROR",
        _ if record.message.starts_with("thread '") && record.message.contains(" panicked at ") => {
            "FATAL"
        }
        _ if record.lacks_message() => "",
        _ => (marks::level_of(record.message).or_else(|| level::set_off_in(record.message)))
            .map_or("", Severity::name),
    };
    level.unwrap_or_else(by_trace)
}

/// `level` comes from a label, or else from the field called `field_name`.
#[inline]
fn level_name<'a>(level: &'a str, field_name: Option<&str>) -> &'a str {
    let may_be_number = !level.starts_with(|it: char| it.is_ascii_alphabetic());
    // A data frame writes whole numbers as `50.0`.
    let number = may_be_number.then(|| level.strip_suffix(".0").unwrap_or(level).parse());
    let Some(Ok(number)) = number else {
        return match level {
            "I" | "Information" | "information" => "INFO",
            "V" => "TRACE",
            "D" => "DEBUG",
            "W" => "WARN",
            "E" => "ERROR",
            "F" => "FATAL",
            // Go's slog writes the levels between its own as `WARN+2`.
            _ if matches!(level.as_bytes(), [_, .., b'+' | b'-', b'0'..=b'9']) => {
                &level[..level.len() - 2]
            }
            _ => level,
        };
    };
    let scale = match field_name {
        Some("severity_number" | "severityNumber" | "SeverityNumber") => Scale::OpenTelemetry,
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
fn find_stack<'a>(record: &mut Record<'a>, labelled: Option<&'a str>) {
    if !record.stack.is_empty() {
        return;
    }
    if let Some(stack) = labelled {
        record.stack = stack;
    } else if record.parts.decoded && matches!(record.syntax, Syntax::Json | Syntax::Logfmt) {
        if let Some(parted) = stack_trace::split(record.message) {
            (record.message, record.stack) = parted;
        } else if let Some(field) = record
            .fields()
            .find(|f| stack_trace::split(f.value).is_some())
        {
            record.stack = field.value;
        }
    }
}
