//! What loggers put around a message: ids, threads and `key=value` pairs.

use super::names;
use super::parts::{FieldUse, Kind, Parts, Piece};
use crate::json::Encoded;
use crate::logfmt::{Pairs, is_key_byte};

/// The pairs of a message are looked for this far into it.
const MAX_PAIR_BYTES: usize = 4096;
const MAX_PAIRS: usize = 100;

/// Where the bracket closes that was opened just before `text`. Thread names hold brackets.
#[inline]
pub(super) fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 0;
    for at in memchr::memchr3_iter(b'[', b']', b'\n', text.as_bytes()) {
        match text.as_bytes()[at] {
            b']' if depth == 0 => return Some(at),
            b']' => depth -= 1,
            b'[' => depth += 1,
            _ => break,
        }
    }
    None
}

/// Whether a name is a thread's wherever it stands. `[worker-2]` is, and `[order-17]` is not.
pub(super) fn is_thread(name: &str) -> bool {
    const PARTS: [&str; 11] = [
        "exec",
        "hread",
        "pool",
        "Pool",
        "orker",
        "nio",
        "task",
        "cheduling",
        "ontainer",
        "Exec",
        "qtp",
    ];
    matches!(
        name,
        "main" | "MainThread" | "restartedMain" | "MainProcess"
    ) || name.ends_with(|c: char| c.is_ascii_digit())
        && PARTS.iter().any(|part| name.contains(part))
}

fn is_hex_id(word: &str) -> bool {
    matches!(word.len(), 16 | 32) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A UUID, or a name such as `req-5f1c`.
#[inline]
pub(super) fn is_request_id(word: &str) -> bool {
    let is_uuid = word.len() == 36
        && (word.bytes().enumerate()).all(|(at, byte)| match at {
            8 | 13 | 18 | 23 => byte == b'-',
            _ => byte.is_ascii_hexdigit(),
        });
    is_uuid
        || matches!(word.as_bytes(), [b'r', b'e', b'q', b'-' | b'_', _, ..])
            && word.bytes().any(|byte| byte.is_ascii_digit())
            && word.bytes().all(is_key_byte)
}

/// Ids that stand in brackets with no name. A missing one is empty.
#[derive(Default)]
struct Ids<'a> {
    application: &'a str,
    trace: &'a str,
    request: &'a str,
    other: &'a str,
}

/// `trace`, `trace-span`, Sleuth's `application,trace,span`, and OpenStack's `req-… user project`.
fn unnamed_ids(text: &str) -> Option<Ids<'_>> {
    let mut ids = Ids::default();
    if text.bytes().all(|byte| matches!(byte, b' ' | b',' | b'-')) {
        return Some(ids);
    }
    if let Some((first, second)) = text.split_once(',')
        && let Some((trace, _)) = second.split_once(',')
        && !is_hex_id(first)
        && (is_hex_id(trace) || second.starts_with(',') && first.bytes().all(is_key_byte))
    {
        (ids.application, ids.trace) = (first, trace);
        return Some(ids);
    }
    let (first, other) = text.split_once([' ', ',']).unwrap_or((text, ""));
    if is_request_id(first) {
        (ids.request, ids.other) = (first, other.trim_matches([' ', '-']));
        return Some(ids);
    }
    // W3C's `traceparent` opens with its version and ends with flags.
    let mut parts = text
        .strip_prefix("00-")
        .unwrap_or(text)
        .split([',', '-', '/', ' ', ':']);
    ids.trace = parts.next().filter(|trace| is_hex_id(trace))?;
    (parts.all(|part| part.len() <= 2 || is_hex_id(part))).then_some(ids)
}

/// Whether the inside of a bracket gives a trace's or a request's id, or is the empty place of one.
pub(super) fn holds_ids(text: &str) -> bool {
    let text = text.trim_ascii();
    unnamed_ids(text).is_some() || pairs(text).any(|(key, _)| names::names_an_id(key))
}

/// Stores the inside of a bracket as ids, as pairs, or else whole.
pub(super) fn store(line: &str, text: &str, parts: &mut Parts) {
    let text = text.trim_ascii();
    if let Some(ids) = unnamed_ids(text) {
        parts.push_slice(line, "application", ids.application);
        parts.push_slice(line, "traceId", ids.trace);
        parts.push_slice(line, "request_id", ids.request);
        return parts.push_slice(line, "context", ids.other);
    }
    let rest = store_pairs(line, text, FieldUse::Extra, parts);
    parts.push_slice(line, "context", rest);
}

/// Stores the pairs among `text`. Returns the stretch that holds all its other words.
pub(super) fn store_pairs<'a>(
    line: &str,
    text: &'a str,
    usage: FieldUse,
    parts: &mut Parts,
) -> &'a str {
    let (mut other, mut read) = (None::<(usize, usize)>, 0);
    let mut pass = |from: usize, to: usize| {
        if usage == FieldUse::Extra && text[from..to].contains(char::is_alphanumeric) {
            other = Some((other.map_or(from, |(start, _)| start), to));
        }
    };
    for (key, value) in pairs(text) {
        let start = crate::text::offset_in(text, key);
        pass(read, start);
        read = crate::text::offset_in(text, value.raw) + value.raw.len();
        read += usize::from(text[read..].starts_with(['"', '\'']));
        if !value.raw.is_empty() {
            let value = parts.decode(line, value, false);
            parts.push_used(Piece::of(line, key), value, Kind::Text, usage);
        }
    }
    pass(read, text.len());
    let (start, end) = other.unwrap_or_default();
    text[start..end].trim_ascii()
}

/// The `key=value` pairs inside a sentence's first line, and ids written as `TraceID: value`.
pub(super) fn pairs(text: &str) -> impl Iterator<Item = (&str, Encoded<'_>)> {
    let mut from = 0;
    let next = move || {
        loop {
            let ahead = text.as_bytes().get(from..text.len().min(MAX_PAIR_BYTES))?;
            let at = from + memchr::memchr3(b'=', b':', b'\n', ahead)?;
            if text.as_bytes()[at] == b'\n' {
                return None;
            }
            if let Some((key, value)) = pair_around(text, from, at) {
                from = crate::text::offset_in(text, value.raw) + value.raw.len();
                return Some((key, value));
            }
            from = at + 1;
        }
    };
    std::iter::from_fn(next).take(MAX_PAIRS)
}

/// The pair whose `=` or `:` is at `mark`, and whose key starts no earlier than `from`.
#[inline]
fn pair_around(text: &str, from: usize, mark: usize) -> Option<(&str, Encoded<'_>)> {
    let bytes = text.as_bytes();
    let is_colon = bytes[mark] == b':';
    if is_colon && !matches!(bytes[..mark], [.., b'i' | b'I', b'd' | b'D']) {
        return None;
    }
    let is_key = |byte: &&u8| is_key_byte(**byte) && **byte != b'/';
    let start = mark - bytes[from..mark].iter().rev().take_while(is_key).count();
    let follows_gap = start == 0 || b" \t,;([{|".contains(&bytes[start - 1]);
    if !follows_gap || !bytes[start].is_ascii_alphabetic() {
        return None;
    }
    let (key, mut value) = (&text[start..mark], &text[mark + 1..]);
    if is_colon {
        names::names_an_id(key).then_some(())?;
        value = value.strip_prefix(' ').unwrap_or(value);
    } else if value.starts_with('"') {
        return Some((key, Pairs::new(&text[start..]).next()?.value?));
    }
    if let Some(quoted) = value.strip_prefix('\'')
        && let Some(end) = memchr::memchr2(b'\'', b'\n', quoted.as_bytes())
    {
        return Some((key, Encoded::plain(&quoted[..end])));
    }
    let ends = |b: u8| b <= b' ' || matches!(b, b',' | b';' | b'&' | b')' | b'"' | b']' | b'}');
    let value = &value[..value.bytes().position(ends).unwrap_or(value.len())];
    // In "request id: unknown", the word is no id.
    let is_value = !is_colon || value.is_empty() || value.bytes().any(|b| b.is_ascii_digit());
    is_value.then_some((key, Encoded::plain(value)))
}
