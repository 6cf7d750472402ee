//! Lines made wholly of `key=value` pairs.

use super::parts::{Kind, Parts, Piece};
use crate::json::Scanner;

pub(super) fn read(line: &str, parts: &mut Parts) -> bool {
    let mut rest = line.trim_ascii_end();
    while !rest.is_empty() {
        let Some(after) = pair(line, rest, parts) else {
            return false;
        };
        rest = after.trim_start_matches([' ', '\t']);
    }
    parts.fields.len() >= 2
}

#[inline]
fn pair<'a>(line: &str, text: &'a str, parts: &mut Parts) -> Option<&'a str> {
    let is_key = |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'-' | b'@' | b'/');
    let (name, rest) = text.split_at(text.bytes().position(|b| !is_key(b))?);
    let rest = rest.strip_prefix('=').filter(|_| !name.is_empty())?;
    let (value, length) = if rest.starts_with('"') {
        quoted(line, rest, parts)?
    } else {
        let length = rest.bytes().position(|b| b <= b' ').unwrap_or(rest.len());
        (Piece::of(line, &rest[..length]), length)
    };
    parts.push(Piece::of(line, name), value, Kind::Text);
    let rest = &rest[length..];
    matches!(rest.as_bytes().first(), None | Some(b' ' | b'\t')).then_some(rest)
}

/// The value in quotes that opens `text`, and its length there.
fn quoted(line: &str, text: &str, parts: &mut Parts) -> Option<(Piece, usize)> {
    let mut scanner = Scanner::new(text);
    if let Ok(string) = scanner.string() {
        return Some((parts.decode(line, string, false), scanner.offset()));
    }
    // Escapes that JSON lacks, such as Go's \x1b or a Windows path, stay as written.
    let mut escaped = false;
    let end = text[1..].bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })?;
    Some((Piece::of(line, &text[1..=end]), end + 2))
}
