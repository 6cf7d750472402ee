//! Splits a message into words and values. Punctuation only separates them.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

/// Only this much of a message decides its pattern.
const MAX_BYTES: usize = 2048;
const MAX_TOKENS: usize = 96;

const DIGIT: u8 = 1;
const LOWER: u8 = 2;
const UPPER: u8 = 4;
const NOT_HEX: u8 = 8;
const DOT: u8 = 16;
const SLASH: u8 = 32;
const AT: u8 = 64;
const JOINER: u8 = 128;

/// What each byte can be in a token. Zero separates tokens.
const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT,
            b'a'..=b'f' => LOWER,
            b'A'..=b'F' => UPPER,
            b'g'..=b'z' | 0x80.. => LOWER | NOT_HEX,
            b'G'..=b'Z' => UPPER | NOT_HEX,
            b'.' => DOT,
            b'/' | b'\\' => SLASH,
            b'@' => AT,
            b'_' | b'-' | b'$' | b'~' | b'+' | b'%' => JOINER,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// What a word's look and surroundings say about its being a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hint {
    /// It follows a noun that introduces a name, as in "user alice".
    Name,
    /// It is quoted, or follows `=`.
    Assigned,
    Plain,
    /// It has a capital, as states, methods and class names do.
    Capital,
    /// It says what happened, as "started" and "error" do.
    Outcome,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    /// The word's hash, or that of [`Token::VALUE`].
    pub(super) id: u64,
    pub(super) hint: Hint,
}

impl Token {
    pub(super) const VALUE: Self = Self {
        id: 0,
        hint: Hint::Plain,
    };

    pub(super) fn is_value(self) -> bool {
        self.id == Self::VALUE.id
    }
}

/// A message's words, with one gap for each run of values.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub(super) kind: u64,
    pub(super) tokens: Vec<Token>,
    /// Whether merging found a word in this shape to be a value.
    pub(super) is_merged: bool,
}

impl Shape {
    /// Becomes the shape of `message`, reusing its memory.
    pub fn read(&mut self, message: &str) {
        self.tokens.clear();
        self.extend(message);
    }

    /// Shapes of different kinds never merge.
    pub fn set_kind(&mut self, kind: u64) {
        self.kind = kind;
    }

    /// Goes on as if `message` followed.
    pub fn extend(&mut self, message: &str) {
        let text = message.as_bytes();
        let mut previous = 0..0;
        for (range, is_value) in Pieces::new(text) {
            if !is_value {
                self.tokens.push(Token {
                    id: FixedState::default().hash_one(&text[range.clone()]) | 1,
                    hint: hint(text, previous, range.clone()),
                });
            } else if !self.tokens.last().is_some_and(|last| last.is_value()) {
                self.tokens.push(Token::VALUE);
            }
            if self.tokens.len() >= MAX_TOKENS {
                break;
            }
            previous = range;
        }
    }

    /// Takes on what is known of an equal shape.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.is_merged |= other.is_merged;
        for (token, other) in self.tokens.iter_mut().zip(&other.tokens) {
            token.hint = token.hint.min(other.hint);
        }
    }

    /// Equal for shapes of any kind whose first words are equal.
    pub(crate) fn opening_key(&self) -> u64 {
        self.tokens.iter().take(12).fold(0, |key, t| mix(key, t.id))
    }

    /// Equal for equal shapes.
    pub fn key(&self) -> u64 {
        self.tokens.iter().fold(self.kind, |key, t| mix(key, t.id))
    }
}

pub(super) fn mix(left: u64, right: u64) -> u64 {
    FixedState::default().hash_one((left, right))
}

/// The stretches of `text` between its values. Values of up to `short` bytes do not divide it.
pub fn constant_runs(text: &str, short: usize) -> Vec<&str> {
    let mut runs = Vec::new();
    let (mut start, mut end) = (0, 0);
    for (range, is_value) in Pieces::new(text.as_bytes()) {
        let is_clock =
            range.start > 0 && range.start == start + 1 && text[start..].starts_with(':');
        if is_value && (range.len() > short || is_clock) {
            runs.push(&text[start..range.start]);
            start = range.end;
        }
        end = range.end;
    }
    runs.push(
        &text[start..if text.len() > MAX_BYTES {
            end
        } else {
            text.len()
        }],
    );
    runs
}

fn is_outcome(word: &[u8]) -> bool {
    matches!(
        word,
        [_, _, _, _, .., b'e', b'd']
            | [_, _, _, _, .., b'i', b'n', b'g']
            | b"ok"
            | b"up"
            | b"down"
            | b"true"
            | b"false"
            | b"done"
            | b"error"
            | b"failure"
            | b"success"
            | b"timeout"
            | b"is"
            | b"was"
            | b"has"
            | b"not"
    )
}

fn hint(text: &[u8], previous: Range<usize>, word: Range<usize>) -> Hint {
    let start = word.start;
    match (&text[previous.clone()], &text[previous.end..start]) {
        _ if is_outcome(&text[word]) => Hint::Outcome,
        (b"user" | b"User" | b"username" | b"account" | b"host" | b"tenant", b" ") => Hint::Name,
        (_, [.., b'='] | [.., b'=', b' '] | [.., b' ' | b'=', b'\'']) => Hint::Assigned,
        _ if text[start].is_ascii_uppercase() => Hint::Capital,
        (_, [.., b' ' | b'=', b'"']) => Hint::Assigned,
        _ => Hint::Plain,
    }
}

/// Yields each token's place, and whether it is a value. Tokens end next to ASCII bytes.
struct Pieces<'a> {
    text: &'a [u8],
    at: usize,
    follows_value: bool,
}

impl<'a> Pieces<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            follows_value: false,
        }
    }

    /// Steps over one token, and returns the classes of its bytes.
    #[inline]
    fn scan(&mut self) -> u8 {
        let mut seen = 0;
        while let Some(&byte) = self.text.get(self.at) {
            let class = CLASSES[usize::from(byte)];
            // A dot that ends a sentence or leads to a value is no part of the word.
            if class == 0 || class == DOT && !self.is_token_byte(self.at + 1) {
                break;
            }
            seen |= class;
            self.at += 1;
        }
        seen
    }

    #[inline]
    fn is_token_byte(&self, at: usize) -> bool {
        let class = |&byte: &u8| CLASSES[usize::from(byte)];
        self.text.get(at).map_or(0, class) & !DOT != 0
    }

    fn skip_rest_of_path(&mut self) {
        let ends_path = |byte: &u8| *byte <= b' ' || b"\"'(),;<>[]{}|".contains(byte);
        let rest = &self.text[self.at..];
        self.at += rest.iter().position(ends_path).unwrap_or(rest.len());
    }

    /// Steps over the `="…"` after a key, unless it holds the message itself.
    fn skip_quoted_value(&mut self) -> Option<Range<usize>> {
        let inside = self.text[self.at..].strip_prefix(b"=\"")?;
        let keys: [&[u8]; 7] = [
            b"msg", b"message", b"err", b"error", b"reason", b"event", b"log",
        ];
        if keys.iter().any(|key| self.text[..self.at].ends_with(key)) {
            return None;
        }
        let start = self.at + 2;
        self.at = start + memchr::memchr(b'"', inside)?;
        Some(start..self.at)
    }

    fn is_value(&mut self, start: usize, seen: u8) -> bool {
        let (token, rest) = (&self.text[start..self.at], &self.text[self.at..]);
        let is_path = seen & SLASH != 0
            && (matches!(token[0], b'/' | b'\\')
                || seen & DOT != 0
                || token.iter().filter(|b| matches!(b, b'/' | b'\\')).count() > 1);
        if is_path || rest.starts_with(b"://") || token.len() == 1 && rest.starts_with(b":\\") {
            self.skip_rest_of_path();
            return true;
        }
        if seen & DIGIT != 0 {
            return !is_name_with_digit(token, seen);
        }
        let is_address = seen & DOT != 0 && (seen & UPPER == 0 || seen & AT != 0);
        let is_hex = seen & (NOT_HEX | JOINER | DOT) == 0
            && (token.len() >= 8 || token.len() % 2 == 0 && self.is_between_colons(start));
        is_address || is_hex || self.follows_value && is_unit(token) || self.is_date(token, rest)
    }

    /// Part of a MAC or IPv6 address.
    fn is_between_colons(&self, start: usize) -> bool {
        let next = &self.text[self.at..];
        self.follows_value && self.text[..start].ends_with(b":")
            || matches!(next, [b':', a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit())
    }

    fn is_date(&self, token: &[u8], rest: &[u8]) -> bool {
        match token {
            b"Mon" | b"Tue" | b"Wed" | b"Thu" | b"Fri" | b"Sat" | b"Sun" => true,
            b"Jan" | b"Feb" | b"Mar" | b"Apr" | b"Jun" | b"Jul" | b"Aug" | b"Sep" | b"Oct"
            | b"Nov" | b"Dec" => true,
            b"May" => self.follows_value || matches!(rest, [b' ', b' ' | b'0'..=b'9', ..]),
            b"AM" | b"PM" | b"UTC" | b"GMT" => self.follows_value,
            [b'A'..=b'Z', b'S' | b'D' | b'E', b'T'] | [b'A'..=b'Z', b'E', b'S', b'T'] => {
                self.follows_value && matches!(rest, [b' ', b'0'..=b'9', ..] | [])
            }
            _ => false,
        }
    }
}

impl Iterator for Pieces<'_> {
    type Item = (Range<usize>, bool);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let limit = self.text.len().min(MAX_BYTES);
        if let Some(value) = self.skip_quoted_value() {
            self.follows_value = true;
            return Some((value, true));
        }
        loop {
            while self.at < limit && !self.is_token_byte(self.at) {
                self.at += 1;
            }
            if self.at >= limit {
                return None;
            }
            let start = self.at;
            let seen = self.scan();
            if seen & (DIGIT | LOWER | UPPER) != 0 {
                self.follows_value = self.is_value(start, seen);
                return Some((start..self.at, self.follows_value));
            }
        }
    }
}

/// An identifier such as `Http2Exception`, as opposed to a numbered thing such as `worker-2`.
fn is_name_with_digit(token: &[u8], seen: u8) -> bool {
    if token.len() < 10 || seen & (UPPER | NOT_HEX | SLASH | AT) != UPPER | NOT_HEX {
        return false;
    }
    let mut digits = token.iter().enumerate().filter(|(_, b)| b.is_ascii_digit());
    match (digits.next(), digits.next()) {
        (Some((at @ 1.., _)), None) => {
            matches!(
                token[at + 1..],
                [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', b'a'..=b'z', ..]
            )
        }
        _ => false,
    }
}

/// Programs choose the unit by the size of the number, so it is part of the value.
fn is_unit(token: &[u8]) -> bool {
    matches!(
        token,
        [b'k' | b'K' | b'M' | b'G' | b'T', b'B' | b'b']
            | [b'K' | b'M' | b'G' | b'T', b'i', b'B']
            | b"B"
            | b"byte"
            | b"bytes"
            | b"ns"
            | b"us"
            | b"\xc2\xb5s"
            | b"ms"
            | b"s"
            | b"sec"
            | b"secs"
            | b"second"
            | b"seconds"
            | b"min"
            | b"mins"
            | b"minute"
            | b"minutes"
            | b"hour"
            | b"hours"
            | b"day"
            | b"days"
    )
}
