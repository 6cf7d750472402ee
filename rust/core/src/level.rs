//! Levels as loggers spell and number them.

/// A level, whatever its spelling. The order is from least to most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
    Fatal,
}

impl Severity {
    /// Reads an upper-case level.
    #[inline]
    pub fn of(level: &str) -> Option<Self> {
        Some(match level.as_bytes() {
            b"TRACE" | b"TRC" | b"VERBOSE" | b"VRB" | b"FINER" | b"FINEST" => Self::Trace,
            b"DEBUG" | b"DBG" | b"DBUG" | b"FINE" => Self::Debug,
            b"INFO" | b"INF" | b"INFORMATION" | b"NOTICE" => Self::Info,
            b"WARN" | b"WARNING" | b"WRN" => Self::Warn,
            b"ERROR" | b"ERR" | b"EROR" | b"SEVERE" => Self::Error,
            b"FATAL" | b"FTL" | b"CRITICAL" | b"CRIT" | b"PANIC" | b"DPANIC" | b"ALERT"
            | b"EMERG" | b"EMERGENCY" => Self::Fatal,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"][self as usize]
    }
}

const ASCENDING: [Severity; 6] = [
    Severity::Trace,
    Severity::Debug,
    Severity::Info,
    Severity::Warn,
    Severity::Error,
    Severity::Fatal,
];

/// The numbering of a numeric level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scale {
    Pino,
    Syslog,
    OpenTelemetry,
}

pub(crate) fn of_number(number: usize, scale: Scale) -> Option<Severity> {
    Some(match (scale, number) {
        (Scale::Pino, 10..70) => ASCENDING[number / 10 - 1],
        (Scale::OpenTelemetry, 1..=24) => ASCENDING[(number - 1) / 4],
        (Scale::Syslog, 0..=2) => Severity::Fatal,
        (Scale::Syslog, 3..=7) => ASCENDING[[4, 3, 2, 2, 1][number - 3]],
        _ => return None,
    })
}

pub(crate) fn of_status(status: &str) -> Severity {
    match status.as_bytes().first() {
        Some(b'5') => Severity::Error,
        Some(b'4') => Severity::Warn,
        _ => Severity::Info,
    }
}

/// The first whole upper-case level word in the first 120 characters.
pub(crate) fn word_in(line: &str) -> Option<&str> {
    let head = crate::text::first_chars(line, 120);
    head.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_'))
        .find(|word| {
            matches!(
                word.as_bytes(),
                b"TRACE" | b"DEBUG" | b"INFO" | b"WARN" | b"WARNING" | b"ERROR" | b"FATAL"
            )
        })
}
