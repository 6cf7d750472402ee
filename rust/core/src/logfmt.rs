//! A walker over `key=value` pairs, shared by everything that reads them.

use crate::json::{Encoded, Scanner};

/// One blank-separated stretch of a line.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub key: &'a str,
    /// `None` for a word with no `=`, and for a quote that is never closed.
    pub value: Option<Encoded<'a>>,
    /// Whether Loki's parser accepts it. Programs also write `url=/a?b=c` and `path="C:\dir"`.
    pub is_strict: bool,
}

impl<'a> Pair<'a> {
    /// The value, if the key is one that a logger would write.
    #[inline]
    pub fn field(&self) -> Option<Encoded<'a>> {
        self.value
            .filter(|_| !self.key.is_empty() && self.key.bytes().all(is_key_byte))
    }
}

#[inline]
pub(crate) fn is_key_byte(byte: u8) -> bool {
    static IN_KEY: [bool; 256] = crate::text::alphanumeric_or(b"_.-@/");
    IN_KEY[usize::from(byte)]
}

pub(crate) struct Pairs<'a> {
    line: &'a str,
    at: usize,
}

impl<'a> Pairs<'a> {
    #[inline]
    pub fn new(line: &'a str) -> Self {
        Self { line, at: 0 }
    }

    /// The text after the last pair that was read.
    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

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
    fn pair(&mut self) -> Pair<'a> {
        let start = self.at;
        self.at = end_of_word(self.line.as_bytes(), start);
        let key = &self.line[start..self.at];
        let mut value_start = None;
        if !key.is_empty() && self.peek() == Some(b'=') {
            self.at += 1;
            if self.peek() == Some(b'"') {
                return self.quoted(key);
            }
            value_start = Some(self.at);
            self.at = end_of_word(self.line.as_bytes(), self.at);
        }
        let is_strict = self.peek().is_none_or(|byte| byte <= b' ');
        self.step_over(|byte| byte > b' ');
        Pair {
            key,
            value: value_start.map(|start| Encoded::plain(&self.line[start..self.at])),
            is_strict,
        }
    }

    #[inline]
    fn quoted(&mut self, key: &'a str) -> Pair<'a> {
        let text = self.rest();
        let mut scanner = Scanner::new(text);
        let strict = scanner.string().ok();
        // Escapes that JSON lacks, such as Go's \x1b or a Windows path, stay as written.
        let value = strict.or_else(|| {
            let end = closing(b'"', &text[1..])?;
            Some(Encoded::plain(&text[1..=end]))
        });
        self.at += value.map_or(text.len(), |value| value.raw.len() + 2);
        Pair {
            key,
            value,
            is_strict: strict.is_some(),
        }
    }
}

impl<'a> Iterator for Pairs<'a> {
    type Item = Pair<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.step_over(|byte| byte <= b' ');
        self.peek()?;
        Some(self.pair())
    }
}

/// Where the first `quote` is that no backslash escapes.
#[inline]
pub(crate) fn closing(quote: u8, text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    loop {
        at += memchr::memchr2(quote, b'\\', bytes.get(at..)?)?;
        if bytes[at] == quote {
            return Some(at);
        }
        at += 2;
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
