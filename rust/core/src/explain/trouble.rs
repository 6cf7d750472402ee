//! Tells whether a line speaks of trouble, also where its level does not.

use std::sync::LazyLock;

use regex::Regex;

use super::names;
use crate::record::{Record, Severity};
use crate::summary::Pattern;
use crate::text::start_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trouble {
    None,
    Warning,
    Error,
    Crash,
}

fn words(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("the pattern is valid")
}

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    words(r"(?:\b(?:error|fail(?:ed|ure|ing)?|fatal|panic)|exception)(?:$|[ :;,.!)\]])")
});
static SETBACK: LazyLock<Regex> = LazyLock::new(|| {
    words(concat!(
        r"\b(?:timed out|timeout(?:$|[ ,.])|refused|denied|declined|rejected|retrying|unable to",
        r"|cannot|can't|could not|couldn't|unavailable|unreachable|exhausted|exceeded|throttled",
        r"|dropp(?:ed|ing)|aborted|deferred|bounced|deadlock|unauthori[sz]ed|forbidden|invalid|killed)",
    ))
});
static CRASH: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\bpanic(?::|ked)|out ?of ?memory|\boom[ _-]?kill|segfault|segmentation fault|core dumped",
    )
});
static NO_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    words(concat!(
        r"time[d ]*out|deadline|refused|unreachable|unavailable|no route|connection reset",
        r"|no such host|bad gateway|no healthy|circuit|\b50[234]\b",
        r"|connect(?:ion)? fail|(?:not|to) connect",
    ))
});
static PASSED_ON: LazyLock<Regex> =
    LazyLock::new(|| words(r"upstream|downstream|bad gateway|\b50[0234]\b"));
static START_OR_STOP: LazyLock<Regex> =
    LazyLock::new(|| words(r"start|stop|shut|sigterm|drain|listen|connected|ready|initiali[sz]"));
static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    words(concat!(
        r"deploy|releas|roll(?:out|ing|ed|back)|version|upgrad|migrat|config|setting|flag|reload",
        r"|restart|start(?:ed|ing)|stopp|shut|sigterm|kernel|kill|evict|scal(?:ed|ing)|failover",
        r"|rebalanc|leader|rotat|certificate|chang|updat|enabled|disabled|switch|\bset\b|appl(?:y|ied)",
        r"|flush|purg|revok|assign|expir|sync status|pulled",
    ))
});

/// The status or result of a line, if it is a bad one. Such lines get a pattern of their own.
#[inline]
pub(super) fn bad_outcome<'a>(record: &Record<'a>) -> Option<&'a str> {
    let is_bad = |value: &str| match value.as_bytes() {
        [b'4' | b'5', b'0'..=b'9', b'0'..=b'9'] => true,
        [b'0'..=b'9', ..] | b"ok" | b"OK" | b"success" => false,
        _ => value.len() < 40 && tells_of_a_setback(value),
    };
    let mut fields = record.fields_named(names::is_outcome, |_, _| true);
    if let Some(field) = fields.find(|it| is_bad(it.value)) {
        return Some(field.value);
    }
    record.status().filter(|status| is_bad(status))
}

impl Trouble {
    /// `record` is one of the pattern's lines.
    pub fn of(pattern: &Pattern, record: &Record<'_>) -> Self {
        let text = if record.lacks_message() {
            ""
        } else {
            record.message
        };
        let text = start_of(text, 200);
        let outcome = bad_outcome(record);
        let says_so = || FAILURE.is_match(text);
        match pattern.severity {
            Some(Severity::Fatal) => Self::Crash,
            None | Some(Severity::Error) if CRASH.is_match(text) => Self::Crash,
            Some(Severity::Error) => Self::Error,
            _ if outcome.is_some_and(|it| it.starts_with('5') || FAILURE.is_match(it)) => {
                Self::Error
            }
            _ if !pattern.example.root_cause.text.is_empty() => Self::Error,
            None if says_so() => Self::Error,
            Some(Severity::Warn) => Self::Warning,
            _ if outcome.is_some() || says_so() || SETBACK.is_match(text) => Self::Warning,
            _ => Self::None,
        }
    }
}

/// Whether an error says that another program was slow or could not be reached.
pub(super) fn got_no_answer(text: &str) -> bool {
    NO_ANSWER.is_match(text)
}

pub(super) fn tells_of_a_setback(text: &str) -> bool {
    FAILURE.is_match(text) || SETBACK.is_match(text)
}

/// Whether a line is one of the many that a program writes as it starts or stops.
pub(super) fn is_start_or_stop(text: &str) -> bool {
    START_OR_STOP.is_match(text)
}

/// Each two neighbouring words of an error that tell what went wrong, such as "connection refused".
pub(super) fn phrases(text: &str) -> Vec<String> {
    const COMMON: &str = "a an and at be by call can code could desc err error errored exception fail failed failure for from handler has in internal is no not of on process request response rpc server status the to unable unhandled was while with";
    let is_telling = |word: &&str| {
        word.bytes().all(|b| b.is_ascii_lowercase() || b == b'-')
            && word.len() > 1
            && !COMMON.split(' ').any(|it| it == *word)
    };
    let text = text.to_lowercase();
    let clauses = text.split([':', ',', ';', '\n', '"', '(', ')', '[', ']']);
    clauses
        .flat_map(|clause| {
            let words: Vec<&str> = clause.split_whitespace().collect();
            let pairs = words.windows(2).filter(|pair| pair.iter().all(is_telling));
            pairs.map(|pair| pair.join(" ")).collect::<Vec<_>>()
        })
        .collect()
}

/// Whether an error reads like the echo of another program's.
pub(super) fn is_passed_on(text: &str) -> bool {
    PASSED_ON.is_match(text)
}

/// Whether a line reads like a deploy, a new setting or another change to the system.
pub(super) fn tells_of_change(text: &str) -> bool {
    CHANGE.is_match(text)
}

/// Whether `name` stands in `text` with no letter or digit right beside it.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    let is_edge = |c: Option<char>| !c.is_some_and(char::is_alphanumeric);
    !name.is_empty()
        && text.match_indices(name).any(|(at, _)| {
            is_edge(text[..at].chars().next_back())
                && is_edge(text[at + name.len()..].chars().next())
        })
}
