//! The `logfmt` stage.

use super::labels::{LabelSet, Wanted, push_name_part};
use crate::json::{Encoded, Scanner};

#[derive(Clone, Default)]
pub struct Logfmt {
    /// Stop with an error at the first malformed pair, instead of stepping over it.
    pub strict: bool,
    pub keep_empty: bool,
    /// Labels with the keys that they come from. With none, every key becomes a label.
    pub fields: Vec<(String, String)>,
}

impl Logfmt {
    /// `name` is scratch space.
    pub fn extract(
        &self,
        line: &str,
        wanted: &Wanted,
        name: &mut String,
        labels: &mut LabelSet<'_>,
    ) {
        for (label, _) in &self.fields {
            labels.extract(label, |_| ());
        }
        for pair in (Pairs { line, at: 0 }) {
            let Some((key, value)) = pair else {
                if self.strict {
                    return labels.fail("LogfmtParserErr", "the line is not logfmt");
                }
                continue;
            };
            for (label, _) in self.fields.iter().filter(|field| field.1 == key) {
                labels.extract(label, |text| value.decode_into(text));
            }
            let counts = self.keep_empty || !value.raw.is_empty();
            if counts && self.fields.is_empty() && wanted.may_start_with(key) {
                name.clear();
                push_name_part(key, name);
                if !name.is_empty() && wanted.has(name) {
                    labels.extract(name, |text| value.decode_into(text));
                }
            }
        }
    }
}

/// Yields each key and value, or `None` for a malformed stretch.
struct Pairs<'a> {
    line: &'a str,
    at: usize,
}

impl<'a> Pairs<'a> {
    #[inline]
    fn peek(&self) -> Option<u8> {
        self.line.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn step_over(&mut self, belongs: impl Fn(u8) -> bool) {
        while self.peek().is_some_and(&belongs) {
            self.at += 1;
        }
    }

    #[inline(always)]
    fn word(&mut self) -> &'a str {
        let start = self.at;
        self.at = end_of_word(self.line.as_bytes(), start);
        &self.line[start..self.at]
    }

    #[inline]
    fn pair(&mut self) -> Option<(&'a str, Encoded<'a>)> {
        let key = self.word();
        let mut raw = "";
        if !key.is_empty() && self.peek() == Some(b'=') {
            self.at += 1;
            if self.peek() == Some(b'"') {
                return Some((key, self.quoted()?));
            }
            raw = self.word();
        }
        if self.peek().is_some_and(|byte| byte > b' ') {
            self.step_over(|byte| byte > b' ');
            return None;
        }
        let has_escapes = false;
        Some((key, Encoded { raw, has_escapes }))
    }

    fn quoted(&mut self) -> Option<Encoded<'a>> {
        let mut scanner = Scanner::new(&self.line[self.at..]);
        if let Ok(value) = scanner.string() {
            self.at += scanner.offset();
            return Some(value);
        }
        let mut escaped = true;
        while let Some(byte) = self.peek() {
            self.at += 1;
            if byte == b'"' && !escaped {
                break;
            }
            escaped = byte == b'\\' && !escaped;
        }
        None
    }
}

impl<'a> Iterator for Pairs<'a> {
    type Item = Option<(&'a str, Encoded<'a>)>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.step_over(|byte| byte <= b' ');
        self.peek().map(|_| self.pair())
    }
}

/// The first space, control character, `=` or `"` from `at` on. Tests eight bytes at a time.
#[inline(always)]
fn end_of_word(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([0x01; 8]);
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    while let Some(chunk) = bytes[at..].first_chunk::<8>() {
        let word = u64::from_le_bytes(*chunk);
        let found = (below(word, b'!') | equal(word, b'=') | equal(word, b'"')) & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    let ends = |byte: &u8| matches!(byte, 0..=b' ' | b'=' | b'"');
    bytes[at..]
        .iter()
        .position(ends)
        .map_or(bytes.len(), |length| at + length)
}
