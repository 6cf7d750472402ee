//! The LogQL stage that turns a line's field into a label.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::Entry;
use crate::logql::{label_name, quote};
use crate::record::{Field, Kind, Record, Syntax, ansi};

const ACCESS_STAGE: &str =
    r#"| pattern `<client> - <user> [<_>] "<method> <path> <_>" <status> <bytes> <_>`"#;
/// The common log format ends at the size, where the combined one goes on.
const SHORT_ACCESS_STAGE: &str =
    r#"| pattern `<client> - <user> [<_>] "<method> <path> <_>" <status> <bytes>`"#;
const BARE_VALUE: &str = r#"[^\s,;&)"\]}]+"#;

static ACCESS: LazyLock<Regex> = LazyLock::new(|| {
    let look = r#"^(?<client>\S+) - (?<user>\S+) \[[^]]*\] "(?<method>\S+) (?<path>\S+) [^"]*" (?<status>\S+) (?<bytes>\S+)"#;
    Regex::new(look).expect("the pattern is valid")
});

/// One value of a line, and the way to it.
pub(crate) struct Route<'a> {
    pub stage: String,
    pub label: String,
    /// The field's own name, which may mark it as a secret.
    pub name: &'a str,
    pub value: &'a str,
}

impl Route<'_> {
    fn after(mut self, stages: &str) -> Self {
        self.stage.insert_str(0, stages);
        self
    }
}

pub(crate) fn routes<'a>(entry: Entry<'a>, record: &Record<'a>) -> Vec<Route<'a>> {
    let syntax = record.nested_in.map_or(record.syntax, |(_, syntax)| syntax);
    let outer = record.fields().take(record.prefix_fields);
    let own = record.fields().skip(record.prefix_fields);
    let (mut routes, opening): (Vec<_>, _) = match record.nested_in {
        Some((index, _)) => {
            let name = record.fields().nth(index).map_or("", |field| field.name);
            let label = label_name(name);
            let lead = past_prefix(record);
            let routes = outer.map(|field| json(field, record.body).after(&lead));
            (
                routes.collect(),
                format!(r#"{lead}| json | line_format "{{{{.{label}}}}}" "#),
            )
        }
        None => {
            let routes = outer.filter_map(|field| in_text(field, record));
            (routes.collect(), past_prefix(record))
        }
    };
    match syntax {
        Syntax::Json => routes.extend(own.map(|field| json(field, record.body).after(&opening))),
        Syntax::Logfmt => {
            let pair = |field: Field<'a>| route("| logfmt".into(), field.name, field.value);
            routes.extend(own.map(|field| pair(field).after(&opening)));
        }
        _ => {
            let common = access(record.line);
            let others = own.filter(|field| common.iter().all(|it| it.name != field.name));
            let others: Vec<_> = others.filter_map(|field| in_text(field, record)).collect();
            routes.extend(common.into_iter().chain(others));
        }
    }
    let unwrapping = unwrapping(entry.line, record);
    for route in &mut routes {
        route.stage.insert_str(0, &unwrapping);
        if entry.labels.get(&route.label).is_some() {
            route.label.push_str("_extracted");
        }
    }
    routes
}

fn route<'a>(stage: String, name: &'a str, value: &'a str) -> Route<'a> {
    Route {
        stage,
        label: label_name(name),
        name,
        value,
    }
}

/// The stages that leave only the JSON or logfmt behind a prefix. Files do without them.
fn past_prefix(record: &Record<'_>) -> String {
    let start = match record.syntax {
        _ if record.prefix.is_empty() => return String::new(),
        Syntax::Json => r#"\{\s*""#.to_owned(),
        _ => format!(
            r"\b{}=",
            regex::escape(record.body.split('=').next().unwrap_or_default())
        ),
    };
    regexp(&format!("(?P<log>{start}.*)")) + r#" | line_format "{{.log}}" "#
}

/// The stages that take off a container runtime's wrapper and colour codes.
fn unwrapping(line: &str, record: &Record<'_>) -> String {
    let (wrapper, is_coloured) = match (record.wrapped, line.starts_with('{')) {
        (false, _) => ("", ansi::is_in(line)),
        (true, true) => (
            r#"| json log="log" | line_format "{{.log}}" "#,
            line.contains("\\u001b"),
        ),
        (true, false) => (
            r#"| pattern "<_> <_> <_> <log>" | line_format "{{.log}}" "#,
            ansi::is_in(line),
        ),
    };
    [wrapper, if is_coloured { "| decolorize " } else { "" }].concat()
}

fn json<'a>(field: Field<'a>, body: &str) -> Route<'a> {
    let label = label_name(field.name);
    let otlp_key = field.name.split_once("attributes.").map(|(_, key)| key);
    let stage = match otlp_key.filter(|key| body.contains(&format!(r#""key":"{key}""#))) {
        Some(key) => {
            let key = regex::escape(key);
            regexp(&format!(
                r#""key":"{key}","value":\{{"\w+":"?(?P<{label}>[^"}}]*)"#
            ))
        }
        // Plain `| json` passes over arrays.
        None if field.kind == Kind::Nested => {
            let is_one_key = body.contains(&format!("\"{}\"", field.name));
            let keys = field.name.split(|c| c == '.' && !is_one_key);
            let path: String = keys.map(|key| format!("[\"{key}\"]")).collect();
            format!("| json {label}={}", quote(&path))
        }
        None => "| json".to_owned(),
    };
    route(stage, field.name, field.value)
}

fn regexp(pattern: &str) -> String {
    format!("| regexp {}", quote(pattern))
}

fn access(body: &str) -> Vec<Route<'_>> {
    let Some(found) = ACCESS.captures(body) else {
        return Vec::new();
    };
    let is_short = found[0].len() == body.len();
    let stage = if is_short {
        SHORT_ACCESS_STAGE
    } else {
        ACCESS_STAGE
    };
    let names = ACCESS.capture_names().flatten();
    names
        .filter_map(|name| Some(route(stage.to_owned(), name, found.name(name)?.as_str())))
        .collect()
}

fn in_text<'a>(field: Field<'a>, record: &Record<'a>) -> Option<Route<'a>> {
    let line = record.line;
    let written = record.written_duration();
    if field.name == "duration" && place_in(line, field.value).is_none() && !written.is_empty() {
        let mut stage = by_position(field.name, written, line)?;
        if let Some(unit) = field
            .value
            .strip_prefix(written)
            .filter(|it| !it.is_empty())
        {
            stage += &format!(r#" | label_format duration="{{{{.duration}}}}{unit}""#);
        }
        return Some(route(stage, field.name, field.value));
    }
    let stage = match place_in(line, field.name) {
        Some(key) => by_key(
            field.name,
            line.get(key.end..place_in(line, field.value)?.start)?,
        ),
        None if field.name == "time" || field.name.contains('.') => return None,
        None => by_position(field.name, field.value, line)?,
    };
    Some(route(stage, field.name, field.value))
}

/// Where `part` is, if it is a slice of `line`.
fn place_in(line: &str, part: &str) -> Option<Range<usize>> {
    let start = part.as_ptr().addr().checked_sub(line.as_ptr().addr())?;
    Some(start..start + part.len()).filter(|place| place.end <= line.len())
}

/// `key=value` inside a sentence. `| logfmt` fails on such lines in older versions of Loki.
fn by_key(key: &str, between: &str) -> String {
    let value = match between.bytes().next_back() {
        Some(b'"') => r#"[^"]*"#,
        Some(b'\'') => "[^']*",
        _ => BARE_VALUE,
    };
    let (label, key) = (label_name(key), regex::escape(&[key, between].concat()));
    regexp(&format!(r"\b{key}(?P<{label}>{value})"))
}

/// A value with no key, found by counting the quotes, marks and words before it.
fn by_position(name: &str, text: &str, line: &str) -> Option<String> {
    let place = place_in(line, text)?;
    let (before, after) = (&line[..place.start], &line[place.end..]);
    let label = label_name(name);
    let class = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    let value = match after.chars().next().filter(char::is_ascii_punctuation) {
        Some(end) if text.contains(end) => r"\S*\w".to_owned(),
        Some(end) if text.contains(' ') || end == ']' => format!("[^{}]+", class(end)),
        Some(end) => format!(r"[^\s{}]+", class(end)),
        None if text.contains(' ') => return None,
        None => r"\S+".to_owned(),
    };
    let count = |mark: char, within: &str| match (within.matches(mark).count(), class(mark)) {
        (0, _) => String::new(),
        (count, mark) => format!(r"(?:[^{mark}]*{mark}){{{count}}}\s*"),
    };
    // What stands in quotes, such as a user agent, holds any number of words and marks.
    let (quoted, near) = before.split_at(before.rfind('"').map_or(0, |at| at + 1));
    let lead = match near.trim_end().chars().next_back() {
        None => String::new(),
        Some(mark)
            if mark.is_ascii_punctuation() && (quoted.is_empty() || !near.ends_with(' ')) =>
        {
            count(mark, near)
        }
        Some(_) if near.ends_with([' ', '\t']) => {
            format!(r"(?:\S+\s+){{{}}}", near.split_whitespace().count())
        }
        Some(_) => return None,
    };
    let quotes = count('"', quoted);
    Some(regexp(&format!("^{quotes}{lead}(?P<{label}>{value})")))
}
