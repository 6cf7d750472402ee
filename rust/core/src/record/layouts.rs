//! The headers that common loggers put before a message, and web servers' access lines.

use super::parts::{FieldUse, Parts, Piece};
use crate::level::Severity;
use crate::time::time_length;

/// What stands before the message. Every part is a slice of the line.
#[derive(Clone, Copy, Default)]
pub(super) struct Header<'a> {
    time: &'a str,
    level: &'a str,
    pid: &'a str,
    application: &'a str,
    thread: &'a str,
    trace_id: &'a str,
    logger: &'a str,
    caller: &'a str,
    /// The rest of the line.
    pub message: &'a str,
}

impl Header<'_> {
    pub fn store(&self, line: &str, parts: &mut Parts) {
        let fields = [
            ("time", self.time),
            ("level", self.level),
            ("pid", self.pid),
            ("application", self.application),
            ("thread", self.thread),
            ("traceId", self.trace_id),
            ("logger", self.logger),
            ("caller", self.caller),
        ];
        for (name, value) in fields {
            if !value.is_empty() {
                parts.push_named(name, Piece::of(line, value));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    #[inline]
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    /// `wanted` must treat all bytes outside ASCII alike.
    #[inline]
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let length = self.0.bytes().position(|byte| !wanted(byte));
        self.take(length.unwrap_or(self.0.len()))
    }

    #[inline]
    fn eat(&mut self, text: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(text)?;
        Some(())
    }

    /// Steps over `shape`, in which `0` stands for any digit.
    #[inline]
    fn eat_shape<const N: usize>(&mut self, shape: &[u8; N]) -> Option<()> {
        let fits = |(&byte, &wanted): (&u8, &u8)| match wanted {
            b'0' => byte.is_ascii_digit(),
            _ => byte == wanted,
        };
        let head = self.0.as_bytes().first_chunk::<N>()?;
        head.iter().zip(shape).all(fits).then(|| _ = self.take(N))
    }

    /// Runs `read`, and steps back if it fails.
    #[inline]
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    #[inline]
    fn blanks(&mut self) -> &mut Self {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        self
    }

    #[inline]
    fn word(&mut self) -> &'a str {
        self.take_while(|byte| byte > b' ')
    }

    #[inline]
    fn digits(&mut self) -> Option<&'a str> {
        Some(self.take_while(|byte| byte.is_ascii_digit())).filter(|digits| !digits.is_empty())
    }

    /// A name such as a logger has.
    #[inline]
    fn name(&mut self) -> Option<&'a str> {
        let is_name = |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'.' | b'_' | b'$' | b'-');
        Some(self.take_while(is_name))
            .filter(|name| name.starts_with(char::is_alphabetic) || name.starts_with('_'))
    }

    #[inline]
    fn between(&mut self, open: &str, close: u8) -> Option<&'a str> {
        self.attempt(|cursor| {
            cursor.eat(open)?;
            let rest = cursor.0.as_bytes();
            let end = memchr::memchr2(close, b'\n', rest).filter(|&end| rest[end] == close)?;
            Some(&cursor.take(end + 1)[..end])
        })
    }

    /// A time of day, with or without a date before it.
    fn time(&mut self) -> Option<&'a str> {
        Some(self.take(time_length(self.0)?))
    }

    /// `WARN`, or in any case `[warn]` and Apache's `[module:warn]`.
    fn level(&mut self) -> Option<&'a str> {
        let bracketed = self.attempt(|cursor| {
            let level = cursor.between("[", b']')?.trim_ascii();
            let level = level.split_once(':').map_or(level, |(_, level)| level);
            Severity::spelled(level.as_bytes()).map(|_| level)
        });
        bracketed.or_else(|| {
            self.attempt(|cursor| {
                let level = cursor.take_while(|byte| byte.is_ascii_uppercase());
                let ends = matches!(cursor.0.bytes().next(), None | Some(..=b' ' | b':' | b']'));
                Severity::of(level).filter(|_| ends).map(|_| level)
            })
        })
    }

    /// ` - `, ` -- `, ` | ` or `: `, as between a logger and its message.
    fn separator(&mut self) -> Option<()> {
        self.attempt(|cursor| {
            let mark = cursor
                .blanks()
                .take_while(|b| matches!(b, b'-' | b':' | b'|'));
            let ends = cursor.0.bytes().next().is_none_or(|byte| byte <= b' ');
            (matches!(mark, "-" | "--" | ":" | "|") && ends).then(|| _ = cursor.eat(" "))
        })
    }
}

pub(super) fn header(line: &str) -> Option<Header<'_>> {
    let mut cursor = Cursor(line);
    let bracketed = cursor.eat("[").is_some();
    let Some(time) = cursor.time() else {
        return python_default(Cursor(line)).or_else(|| klog(Cursor(line)));
    };
    let mut header = Header {
        time,
        ..Header::default()
    };
    if bracketed {
        // Serilog and Celery put the level inside the brackets.
        header.level = cursor.attempt(|c| c.blanks().level()).unwrap_or_default();
        cursor.eat("]")?;
    }
    if cursor.0.bytes().next().is_some_and(|byte| byte > b' ') {
        return None;
    }
    if header.level.is_empty() {
        header = (cursor.attempt(|c| after_time(c, header)))
            .or_else(|| cursor.attempt(|c| logcat(c, header)))
            .unwrap_or(header);
    }
    header.message = cursor.blanks().0;
    Some(header)
}

fn after_time<'a>(cursor: &mut Cursor<'a>, mut header: Header<'a>) -> Option<Header<'a>> {
    cursor.separator();
    if let Some(level) = cursor.blanks().level() {
        header.level = level;
    } else if let Some(thread) = cursor.between("[", b']') {
        header.thread = thread;
        header.level = cursor.blanks().level()?;
    } else {
        // Python's `time - name - LEVEL - message`.
        header.logger = cursor.name()?;
        cursor.separator();
        header.level = cursor.blanks().level()?;
        cursor.separator();
        return Some(header);
    }
    cursor.separator();
    let detailed = cursor
        .attempt(|c| spring(c, header))
        .or_else(|| cursor.attempt(|c| nginx_error(c, header)))
        .or_else(|| cursor.attempt(|c| named_logger(c, header)));
    Some(detailed.unwrap_or(header))
}

/// `[app,trace,span] 1 --- [app] [thread] [trace-span] logger : `
fn spring<'a>(cursor: &mut Cursor<'a>, mut header: Header<'a>) -> Option<Header<'a>> {
    if let Some(context) = cursor.blanks().between("[", b']') {
        let mut context = context.split(',');
        header.application = context.next().unwrap_or_default();
        header.trace_id = context.next().unwrap_or_default();
    }
    header.pid = cursor.blanks().digits().unwrap_or_default();
    cursor.blanks().eat("--- ")?;
    while let Some(inside) = cursor.blanks().between("[", b']') {
        let inside = inside.trim_ascii();
        let is_id = |id: &str| id.len() >= 16 && id.bytes().all(|b| b.is_ascii_hexdigit());
        match inside.split_once('-') {
            Some((trace, span)) if is_id(trace) && is_id(span) => header.trace_id = trace,
            _ if inside.is_empty() => {}
            _ if header.thread.is_empty() => header.thread = inside,
            _ if header.application.is_empty() => {
                (header.application, header.thread) = (header.thread, inside);
            }
            _ if header.application == header.thread => header.thread = inside,
            _ => return None,
        }
    }
    header.logger = cursor.word();
    cursor.blanks().eat(":")?;
    Some(header)
}

/// `1702  1820 D `
fn logcat<'a>(cursor: &mut Cursor<'a>, mut header: Header<'a>) -> Option<Header<'a>> {
    header.pid = cursor.blanks().digits()?;
    header.thread = cursor.blanks().digits()?;
    header.level = cursor.blanks().word();
    matches!(header.level, "V" | "D" | "I" | "W" | "E" | "F").then_some(header)
}

/// `7#7: *12 `
fn nginx_error<'a>(cursor: &mut Cursor<'a>, mut header: Header<'a>) -> Option<Header<'a>> {
    header.pid = cursor.blanks().digits()?;
    cursor.eat("#")?;
    header.thread = cursor.digits()?;
    cursor.eat(": ")?;
    Some(header)
}

/// Logback's `[thread] logger - `, and Python's `package.module `.
fn named_logger<'a>(cursor: &mut Cursor<'a>, mut header: Header<'a>) -> Option<Header<'a>> {
    let thread = cursor.blanks().between("[", b']');
    if let Some(thread) = thread {
        header.thread.is_empty().then(|| header.thread = thread)?;
    }
    header.logger = cursor.blanks().name()?;
    let is_dotted = header.logger.trim_end_matches('.').contains('.');
    let has_dash = cursor.0.trim_ascii_start().starts_with('-');
    let is_logger = match cursor.separator() {
        Some(()) if has_dash => is_dotted || !header.thread.is_empty(),
        // `java.io.IOException: closed` is a message.
        Some(()) => is_dotted && super::trace::exception_type(header.logger).is_none(),
        None => is_dotted && cursor.0.starts_with(' ') && header.time.contains(','),
    };
    is_logger.then_some(header)
}

/// `WARNING:root:message`, and Uvicorn's `INFO:     message`.
fn python_default(mut cursor: Cursor<'_>) -> Option<Header<'_>> {
    let level = cursor.level()?;
    cursor.eat(":")?;
    let logger = cursor.attempt(|c| c.name().filter(|_| c.eat(":").is_some()));
    Some(Header {
        level,
        logger: logger.unwrap_or_default(),
        message: cursor.blanks().0,
        ..Header::default()
    })
}

/// Kubernetes' `E1201 10:00:00.000000       1 file.go:12] `
fn klog(mut cursor: Cursor<'_>) -> Option<Header<'_>> {
    cursor.0.starts_with(['I', 'W', 'E', 'F']).then_some(())?;
    let level = cursor.take(1);
    cursor.eat_shape(b"0000 ")?;
    Some(Header {
        level,
        time: cursor.time()?,
        pid: cursor.blanks().digits()?,
        caller: cursor.between(" ", b']')?,
        message: cursor.blanks().0,
        ..Header::default()
    })
}

/// Stores the fields of a line in the common or combined log format, and returns its message.
pub(super) fn access(line: &str, parts: &mut Parts) -> Option<Piece> {
    let mut cursor = Cursor(line.trim_ascii_end());
    let client = cursor.word();
    cursor.eat(" - ")?;
    let user = cursor.word();
    let time = cursor.between(" [", b']')?;
    let request = cursor.between(" \"", b'"')?;
    let status = cursor.blanks().digits().filter(|code| code.len() == 3)?;
    let bytes = cursor.blanks().word();
    let referer = cursor.between(" \"", b'"').unwrap_or_default();
    let agent = cursor.between(" \"", b'"').unwrap_or_default();
    let rest = cursor.blanks().0;

    parts.push_named("status", Piece::of(line, status));
    parts.fields.last_mut()?.usage = FieldUse::Taken;
    let fields = [
        ("time", time),
        ("client", client),
        ("user", user),
        ("bytes", bytes),
        ("referer", referer),
        ("agent", agent),
        ("rest", rest),
    ];
    for (name, value) in fields {
        if !matches!(value, "" | "-" | "\"-\"") {
            parts.push_named(name, Piece::of(line, value));
        }
    }
    let request = request.strip_suffix(" HTTP/1.1").unwrap_or(request);
    Some(parts.build(|text| text.extend([request, " ", status])))
}
