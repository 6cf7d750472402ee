//! Private keys: whole, cut off, or arriving one line to an entry.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::value::{after_break, after_escape, is_base64, looks_random, run, run_back};
use super::{MASK, Secrets};

const PEM_WIDTH: usize = 64;
const OPENSSH_WIDTH: usize = 70;

fn is_mixed_case(text: &[u8]) -> bool {
    let count = |wanted: fn(&u8) -> bool| text.iter().filter(|byte| wanted(byte)).count();
    count(u8::is_ascii_uppercase) * 6 > text.len()
        && count(u8::is_ascii_lowercase) * 8 >= text.len()
}

pub(super) fn find_lines_of_key(text: &[u8], secrets: &mut Secrets) {
    full_lines(text).for_each(|line| secrets.add(line));
}

/// A key printed to a console arrives as one entry for each line, of PEM's or OpenSSH's width.
/// A logger may put a header before each, or JSON around it.
fn full_lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_digit = |byte| is_base64(byte) && byte != b'=';
    // Probing at this step hits every full line of a key, even one that ends in `==`.
    let mut probe = PEM_WIDTH - 3;
    let runs = std::iter::from_fn(move || {
        text.get(probe)?;
        let digits = run_back(text, probe, is_digit)..run(text, probe, is_digit);
        let line = digits.start..run(text, digits.end, |byte| byte == b'=');
        probe = line.end + PEM_WIDTH - 3;
        Some(line)
    });
    runs.filter(|line| {
        matches!(line.len(), PEM_WIDTH | OPENSSH_WIDTH)
            && matches!(
                text[..line.start].last(),
                None | Some(..=b' ' | b'"' | b'=')
            )
            && ends_line(text, line.end)
            && is_mixed_case(&text[line.clone()])
    })
}

fn ends_line(text: &[u8], at: usize) -> bool {
    matches!(text.get(at), None | Some(..=b' ' | b'"' | b'\\'))
}

fn may_end_key(line: &[u8]) -> bool {
    matches!(line.len(), 2..OPENSSH_WIDTH)
        && line.len().is_multiple_of(2)
        && line.iter().all(|&byte| is_base64(byte))
        && !line[..line.len() - 2].contains(&b'=')
}

/// A key's last line has any width, and ids look the same. Without its neighbours it is known as
/// a whole message, or by its padding where it follows a header.
pub(super) fn find_end_of_key(text: &str, secrets: &mut Secrets) {
    const MESSAGE_OPENINGS: [&str; 4] = [r#"log":""#, r#"msg":""#, r#"message":""#, "msg=\""];
    let text = text.trim_ascii_end().as_bytes();
    let is_padded = |line: &[u8]| {
        let has = |wanted: fn(&u8) -> bool| line.iter().any(wanted);
        line.ends_with(b"==") && line.len() >= 4
            || line.ends_with(b"=") && has(u8::is_ascii_uppercase) && looks_random(line)
    };
    let is_like_key = |line: &[u8]| {
        line.len() >= 16 && !line.iter().all(u8::is_ascii_alphabetic) && is_mixed_case(line)
    };
    let start = run_back(text, text.len(), is_base64);
    let line = &text[start..];
    if may_end_key(line) {
        // A header ends in punctuation, a number or a level, and a sentence in a word.
        let follows_header =
            matches!(text[..start], [.., end, b' ' | b'\t'] if !end.is_ascii_lowercase());
        if start == 0 && is_like_key(line) || (start == 0 || follows_header) && is_padded(line) {
            secrets.add(start..text.len());
        }
    }
    for padding in memchr::memchr_iter(b'=', text) {
        let end = padding + 1;
        let closing = after_break(text, end).unwrap_or(end);
        if text.get(closing) == Some(&b'"') {
            let start = run_back(text, end, is_base64);
            let opens = |opening: &&str| text[..start].ends_with(opening.as_bytes());
            let line = &text[start..end];
            if MESSAGE_OPENINGS.iter().any(opens) && may_end_key(line) && is_padded(line) {
                secrets.add(start..end);
            }
        }
    }
}

/// What a logger wrote just before a line of a key, and so also before the key's last line.
pub(super) struct LeadIn {
    /// Empty at the start of the entry. Its digits may differ from line to line.
    text: Vec<u8>,
    /// The byte after the line. `None` at the end of the entry.
    closing: Option<u8>,
    pub is_of_end_marker: bool,
}

impl LeadIn {
    const LENGTH: usize = 6;

    /// `None` unless the entry holds a full line of a key, or only the end marker.
    pub fn of(entry: &str) -> Option<Self> {
        static END_MARKER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("-----END[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----").expect("it is valid")
        });
        let text = entry.trim_ascii_end().as_bytes();
        let marker = END_MARKER.find(text).map(|found| found.range());
        let (line, is_of_end_marker) = match full_lines(text).next() {
            Some(line) => marker.is_none().then_some((line, false))?,
            None => (marker?, true),
        };
        Some(Self {
            text: text[line.start.saturating_sub(Self::LENGTH)..line.start].to_vec(),
            closing: text.get(line.end).copied(),
            is_of_end_marker,
        })
    }

    /// Where the key's last line stands in a neighbouring entry, if that holds it.
    pub fn end_of_key(&self, entry: &str) -> Option<Range<usize>> {
        let text = entry.trim_ascii_end().as_bytes();
        let is_alike = |(a, b): (&u8, &u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
        let last_start = if self.text.is_empty() { 0 } else { text.len() };
        (self.text.len()..=last_start)
            .filter(|&at| {
                text[at - self.text.len()..at]
                    .iter()
                    .zip(&self.text)
                    .all(is_alike)
            })
            .map(|at| at..run(text, at, is_base64))
            .find(|line| {
                text.get(line.end).copied() == self.closing && may_end_key(&text[line.clone()])
            })
    }
}

/// The body of a private key: up to its end marker or, if it was cut off, as far as it goes.
pub(super) fn key_after(text: &[u8], start: usize) -> Range<usize> {
    let mut at = start;
    let mut end = start;
    while at < text.len() && !text[at..].starts_with(b"-----") {
        if let Some(next) = ["n", "r"].iter().find_map(|e| after_escape(text, at, e)) {
            at = next;
        } else if text[at].is_ascii_whitespace() {
            at += 1;
        } else if is_base64(text[at]) || b":,-.".contains(&text[at]) {
            at += 1;
            end = at;
        } else if let Some(next) = after_escape(text, at, "/").or(after_escape(text, at, "u00")) {
            at = next;
        } else {
            break;
        }
    }
    // Lines that were quoted or prefixed one by one end the run early.
    let rest = &text[at..text.len().min(at + 16_384)];
    let marker = memchr::memmem::find(rest, b"-----").filter(|&offset| {
        rest[offset..].starts_with(b"-----END") && !rest[..offset].starts_with(MASK.as_bytes())
    });
    match marker {
        Some(offset) if end > start || offset > 0 => start..at + offset,
        _ => start..end,
    }
}

/// Where the tail of a key starts, in text that ends at the key's end marker.
pub(super) fn key_before(text: &[u8]) -> usize {
    let start = run_back(text, text.len(), |b| is_base64(b) || b"\\\r\n".contains(&b));
    run(text, start, |byte| byte.is_ascii_whitespace())
}
