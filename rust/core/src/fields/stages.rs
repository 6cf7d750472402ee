//! The LogQL stage that turns a line's field into a label.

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
const BARE_VALUE: &str = r#"[^\s,;&)"]+"#;

static ACCESS: LazyLock<Regex> = LazyLock::new(|| {
    let look = r#"^(?<client>\S+) - (?<user>\S+) \[[^]]*\] "(?<method>\S+) (?<path>\S+) [^"]*" (?<status>\S+) (?<bytes>\S+)"#;
    Regex::new(look).expect("the pattern is valid")
});

static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    let look = format!(r#"(?:^|[\s,(\[{{])([A-Za-z][A-Za-z0-9_.]*)=(?:"([^"]*)"|({BARE_VALUE}))"#);
    Regex::new(&look).expect("the pattern is valid")
});

/// One value of a line, and the way to it.
pub(super) struct Route<'a> {
    pub stage: String,
    pub label: String,
    /// The field's own name, which may mark it as a secret.
    pub name: &'a str,
    pub value: &'a str,
}

pub(super) fn routes<'a>(entry: Entry<'a>, record: &Record<'a>) -> Vec<Route<'a>> {
    let mut routes = match record.syntax {
        Syntax::Json => record
            .fields()
            .map(|field| json(field, record.body))
            .collect(),
        Syntax::Logfmt => {
            let pair = |field: Field<'a>| route("| logfmt".into(), field.name, field.value);
            record.fields().map(pair).collect()
        }
        Syntax::Access => access(record.body),
        Syntax::Pattern | Syntax::Layout | Syntax::Plain => {
            let header = record
                .fields()
                .filter_map(|field| by_position(field, record.body));
            header.chain(pairs(record.message)).collect()
        }
    };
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

/// `key=value` inside a sentence. `| logfmt` fails on such lines in older versions of Loki.
fn pairs(message: &str) -> impl Iterator<Item = Route<'_>> {
    PAIR.captures_iter(message).take(100).filter_map(|found| {
        let name = found.get(1)?.as_str();
        let (key, label) = (regex::escape(name), label_name(name));
        let pattern = match found.get(2) {
            Some(_) => format!(r#"\b{key}="(?P<{label}>[^"]*)"#),
            None => format!(r"\b{key}=(?P<{label}>{BARE_VALUE})"),
        };
        Some(route(
            regexp(&pattern),
            name,
            found.get(2).or(found.get(3))?.as_str(),
        ))
    })
}

/// A field of a text header, found by counting the words and bracketed groups before it.
fn by_position<'a>(field: Field<'a>, body: &str) -> Option<Route<'a>> {
    let start = field
        .value
        .as_ptr()
        .addr()
        .checked_sub(body.as_ptr().addr())?;
    let (before, after) = (body.get(..start)?, body.get(start + field.value.len()..)?);
    if field.name == "time" {
        return None;
    }
    let label = label_name(field.name);
    let class = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    let value = match after.chars().next().filter(char::is_ascii_punctuation) {
        Some(end) if field.value.contains(end) => r"\S*\w".to_owned(),
        Some(end) if field.value.contains(' ') || end == ']' => format!("[^{}]+", class(end)),
        Some(end) => format!(r"[^\s{}]+", class(end)),
        None if field.value.contains(' ') => return None,
        None => r"\S+".to_owned(),
    };
    let lead = match before.trim_end().chars().next_back() {
        None => String::new(),
        Some(mark) if mark.is_ascii_punctuation() => {
            let (count, mark) = (before.matches(mark).count(), class(mark));
            format!(r"(?:[^{mark}]*{mark}){{{count}}}\s*")
        }
        Some(_) if before.ends_with([' ', '\t']) => {
            format!(r"(?:\S+\s+){{{}}}", before.split_whitespace().count())
        }
        Some(_) => return None,
    };
    let stage = regexp(&format!("^{lead}(?P<{label}>{value})"));
    Some(route(stage, field.name, field.value))
}
