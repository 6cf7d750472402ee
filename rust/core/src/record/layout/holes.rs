//! The places of a layout that hold a value, and what each kind of them accepts.

use std::collections::BTreeMap;

use crate::level::Severity;
use crate::logfmt::closing;
use crate::record::definitions::TextFormat;
use crate::record::{context, instance, request};
use crate::time::time_length;

/// `rust/core/formats/README.md` says what each one matches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::record) enum Kind {
    Word,
    Text,
    Number,
    Cell,
    OneOf(&'static str),
    Time,
    SyslogTime,
    UtcTime,
    Level,
    OwnLevel(&'static BTreeMap<String, String>),
    Priority,
    Context,
    Ids,
    Labels,
    Host,
    Name,
    Application,
    Pod,
    Stream,
    Request,
    Method,
    Status,
    /// A number in the given unit or, if that is empty, with a unit of its own.
    Duration(&'static str),
}

impl Kind {
    pub(super) fn named(kind: &'static str, format: &'static TextFormat) -> Option<Self> {
        Some(match kind {
            "word" => Self::Word,
            "text" => Self::Text,
            "number" => Self::Number,
            "cell" => Self::Cell,
            "time" => Self::Time,
            "syslog" => Self::SyslogTime,
            "utc" => Self::UtcTime,
            "level" if format.levels.is_empty() => Self::Level,
            "level" => Self::OwnLevel(&format.levels),
            "priority" => Self::Priority,
            "context" => Self::Context,
            "ids" => Self::Ids,
            "labels" => Self::Labels,
            "host" => Self::Host,
            "name" => Self::Name,
            "application" => Self::Application,
            "pod" => Self::Pod,
            "stream" => Self::Stream,
            "request" => Self::Request,
            "method" => Self::Method,
            "status" => Self::Status,
            "duration" => Self::Duration(""),
            "s" | "ms" | "us" => Self::Duration(kind),
            _ => return None,
        })
    }

    /// A hole that is named after a kind has that kind.
    pub(super) fn implied_by(name: &'static str, format: &'static TextFormat) -> Option<Self> {
        let kind = if name == "pid" { "number" } else { name };
        Self::named(kind, format).or(Some(Self::Word))
    }

    #[inline]
    pub(super) fn is_time(self) -> bool {
        matches!(self, Self::Time | Self::SyslogTime | Self::UtcTime)
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Context | Self::Ids | Self::Request)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::record) struct Hole {
    /// `_` for a value that is not kept.
    pub name: &'static str,
    pub kind: Kind,
    /// The byte that the layout has next, at which a word or a text ends.
    until: u8,
}

impl Hole {
    pub(super) fn new(name: &'static str, kind: Kind) -> Self {
        let until = b'\n';
        Self { name, kind, until }
    }

    /// Kinds that find their own end stay equal, so that layouts can share them.
    pub(super) fn end_at(&mut self, byte: u8) {
        let ends_itself = matches!(self.kind, Kind::Level | Kind::Number | Kind::Status);
        if !(ends_itself || self.kind.is_time()) {
            self.until = byte;
        }
    }

    pub(super) fn may_start_with(&self, byte: u8) -> bool {
        let starts = |word: &str| word.as_bytes().first() == Some(&byte);
        match self.kind {
            Kind::Cell => true,
            kind if kind.is_text() => true,
            Kind::OneOf(words) => words.split(',').any(starts),
            Kind::OwnLevel(levels) => levels.keys().any(|word| starts(word)),
            Kind::Number | Kind::Priority | Kind::UtcTime => byte.is_ascii_digit(),
            Kind::Status | Kind::Duration(_) => byte.is_ascii_digit() || byte == b'-',
            Kind::SyslogTime | Kind::Method => byte.is_ascii_uppercase(),
            Kind::Level | Kind::Application => byte.is_ascii_alphabetic(),
            Kind::Time | Kind::Host | Kind::Stream => byte.is_ascii_alphanumeric(),
            Kind::Name | Kind::Pod => byte.is_ascii_lowercase(),
            Kind::Labels => byte == b'{',
            _ => byte > b' ' && byte != self.until,
        }
    }

    /// How much of `text` the value takes.
    #[inline]
    pub(super) fn length(&self, text: &str) -> Option<usize> {
        match self.kind {
            Kind::Time | Kind::SyslogTime | Kind::UtcTime => time_length(text),
            Kind::Number | Kind::Priority => run(text, |byte| byte.is_ascii_digit()),
            Kind::Status => run(text, |byte| byte.is_ascii_digit() || byte == b'-'),
            Kind::Level => run(text, |byte| byte.is_ascii_alphabetic()),
            Kind::OwnLevel(levels) => {
                let fitting = levels.keys().filter(|word| text.starts_with(*word));
                fitting.map(String::len).max()
            }
            Kind::Text | Kind::Context | Kind::Ids | Kind::Request => match self.until {
                b']' => context::closing_bracket(text),
                b'"' => closing(b'"', text).filter(|&end| !text[..end].contains('\n')),
                until => memchr::memchr2(until, b'\n', text.as_bytes()),
            },
            Kind::Cell => cell_length(text),
            Kind::Labels => labels_length(text),
            _ => run(text, |byte| byte > b' ' && byte != self.until),
        }
    }

    #[inline]
    pub(super) fn admits(&self, value: &str) -> bool {
        let is_level = || Severity::spelled(value.as_bytes()).is_some();
        let is_name = |is_first: fn(&u8) -> bool| {
            let is_part = |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'.' | b'_' | b'-');
            is_first(&value.as_bytes()[0]) && value.bytes().all(is_part) && !is_level()
        };
        match self.kind {
            Kind::OneOf(words) => words.split(',').any(|word| word == value),
            Kind::SyslogTime => matches!(
                value.as_bytes(),
                [b'A'..=b'Z', _, _, b' ', _, _, b' ', _, _, b':', ..]
            ),
            Kind::UtcTime => value.ends_with("+00:00"),
            Kind::Level => is_level(),
            Kind::Priority => value.parse::<u8>().is_ok_and(|priority| priority < 192),
            Kind::Ids => context::holds_ids(value),
            Kind::Host => is_name(u8::is_ascii_alphanumeric),
            Kind::Name => is_name(u8::is_ascii_lowercase),
            Kind::Application => is_name(u8::is_ascii_alphabetic) && !context::is_thread(value),
            Kind::Pod => instance::is_pod(value) && is_name(u8::is_ascii_lowercase),
            Kind::Stream => instance::is_cloudwatch_stream(value),
            Kind::Method => request::is_method(value),
            // Proxies write the others for a request that got no answer.
            Kind::Status => value.len() == 3 || matches!(value, "0" | "-" | "-1"),
            Kind::Duration(_) if matches!(value, "-" | "-1") => true,
            Kind::Duration("") => request::has_time_unit(value),
            Kind::Duration(unit) => {
                let is_number = value.bytes().all(|b| b.is_ascii_digit() || b == b'.');
                is_number && (unit != "s" || value.contains('.'))
            }
            _ => true,
        }
    }
}

/// The length of the run that opens `text`, unless there is none.
#[inline]
fn run(text: &str, belongs: impl Fn(u8) -> bool) -> Option<usize> {
    let length = text.bytes().position(|byte| !belongs(byte));
    Some(length.unwrap_or(text.len())).filter(|length| *length > 0)
}

#[inline]
pub(super) fn after_blanks(text: &str) -> &str {
    &text[run(text, |byte| byte == b' ' || byte == b'\t').unwrap_or(0)..]
}

fn cell_length(text: &str) -> Option<usize> {
    let mut is_quoted = false;
    let end = text.bytes().position(|byte| {
        is_quoted ^= byte == b'"';
        !is_quoted && matches!(byte, b',' | b'\n')
    });
    end.or((!is_quoted).then_some(text.len()))
}

/// `{a="b", c="d"}` with all but one of the blanks that pad it.
fn labels_length(text: &str) -> Option<usize> {
    let mut rest = text.strip_prefix('{')?;
    while !rest.starts_with('}') {
        let name = run(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_')?;
        let value = rest[name..].strip_prefix("=\"")?;
        rest = value[closing(b'"', value)? + 1..].trim_start_matches([',', ' ']);
    }
    let padding = run(&rest[1..], |byte| byte == b' ').unwrap_or(1);
    Some(text.len() - rest.len() + padding)
}
