//! Splits a message into words and values. Punctuation only separates them.

use std::ops::Range;

use super::words::{self, Key};

/// Only this much of a message decides its pattern.
const MAX_BYTES: usize = 2048;
/// A longer value is data, whatever words it holds.
const MAX_TELLING_BYTES: usize = 48;
const MAX_LIST_BYTES: usize = 512;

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
            // Longer characters are read one by one, but for Georgian and Vietnamese.
            b'g'..=b'z' | 0x80..=0xDF | 0xE1 => LOWER | NOT_HEX,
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    Value,
    Word,
    /// A word that is quoted, or follows a key.
    Assigned,
    /// A word or a code after a key such as `result`.
    Telling,
}

/// The stretches of `text` between its values. Values of up to `short` bytes do not divide it.
pub fn constant_runs(text: &str, short: usize) -> Vec<&str> {
    let mut runs = Vec::new();
    let (mut start, mut end) = (0, 0);
    for (range, look) in Pieces::new(text.as_bytes()) {
        let is_clock =
            range.start > 0 && range.start == start + 1 && text[start..].starts_with(':');
        if look == Look::Value && (range.len() > short || is_clock) {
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

/// Yields each token's place and look. Tokens hold whole characters.
pub(super) struct Pieces<'a> {
    text: &'a [u8],
    at: usize,
    previous: Range<usize>,
    follows_value: bool,
    /// The end of a token that is being read part by part, as `job_42_failed` is.
    parts_end: usize,
}

impl<'a> Pieces<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            previous: 0..0,
            follows_value: false,
            parts_end: 0,
        }
    }

    /// Steps over one token, and returns the classes of its bytes.
    #[inline(always)]
    fn scan(&mut self) -> u8 {
        let (mut seen, mut at) = (0, self.at);
        let is_part = at < self.parts_end;
        let goes_on = !(DOT | if is_part { JOINER } else { 0 });
        while let Some(&byte) = self.text.get(at) {
            let class = CLASSES[usize::from(byte)];
            // A dot that ends a sentence or leads to a value is no part of the word.
            if class & goes_on == 0 && (class != DOT || is_part || !self.is_token_byte(at + 1)) {
                break;
            }
            seen |= class;
            at += 1;
        }
        self.at = at;
        seen
    }

    #[inline]
    fn is_token_byte(&self, at: usize) -> bool {
        let class = |&byte: &u8| CLASSES[usize::from(byte)];
        self.text.get(at).map_or(0, class) & !DOT != 0
    }

    fn skip_rest_of_path(&mut self) {
        while let Some(&byte) = self.text.get(self.at) {
            // Chinese goes on after a path without a space.
            let ends = match byte {
                0xE2.. => self.text[self.at - 1].is_ascii_alphanumeric(),
                _ => byte <= b' ' || b"\"'(),;<>[]{}|".contains(&byte),
            };
            if ends {
                break;
            }
            self.at += 1;
        }
    }

    /// What the last word says of the value at `start`, if `=` or JSON's `":` joins them.
    #[inline]
    fn key_before(&self, start: usize) -> Option<Key> {
        let gap = &self.text[self.previous.end..start];
        let gap = gap
            .strip_suffix(b"\"")
            .or(gap.strip_suffix(b"'"))
            .unwrap_or(gap);
        let is_assigned = matches!(
            gap,
            b"=" | b" = " | [b'"' | b'\'', b':'] | [b'"' | b'\'', b':', b' ']
        );
        (is_assigned && !self.follows_value).then(|| Key::of(&self.text[self.previous.clone()]))
    }

    /// Steps over the quoted text after a key, unless its words may say what happened.
    fn skip_quoted_value(&mut self) -> Option<()> {
        let key = self.key_before(self.at)?;
        let rest = &self.text[self.at + 1..];
        let inside = &rest[..memchr::memchr(self.text[self.at], rest)?];
        let is_one_word = || inside.iter().all(|byte| CLASSES[usize::from(*byte)] != 0);
        let is_read = match key {
            Key::Message | Key::Outcome | Key::Code => true,
            _ if inside.is_empty() || inside.len() > MAX_TELLING_BYTES => false,
            Key::Name => false,
            Key::Other => is_one_word() || words::is_alarming(inside),
        };
        (!is_read).then(|| self.at += inside.len() + 1)
    }

    /// Steps over the list after a key, unless its words may say what happened.
    fn skip_list(&mut self) -> Option<()> {
        let key = self.key_before(self.at)?;
        let rest = &self.text[self.at + 1..];
        let end = memchr::memchr2(b'[', b']', &rest[..rest.len().min(MAX_LIST_BYTES)])?;
        let is_data = matches!(key, Key::Name | Key::Other) && rest[end] == b']';
        (is_data && !words::is_alarming(&rest[..end])).then(|| self.at += end + 1)
    }

    /// Marks that stand alone, such as `-->`, `<<<` or `***`, are a word.
    fn skip_marks(&mut self) -> Option<()> {
        let rest = &self.text[self.at..];
        let is_mark = |byte: &&u8| matches!(byte, b'*' | b'<' | b'>' | b'!' | b'-' | b'=');
        (self.at == 0 || self.text[self.at - 1] == b' ').then_some(())?;
        let (marks, after) = rest.split_at(rest.iter().take_while(is_mark).count());
        let is_rule = marks.iter().all(|byte| matches!(byte, b'-' | b'='));
        (marks.len() > 1 && !is_rule && matches!(after, [] | [b' ', ..]))
            .then(|| self.at += marks.len())
    }

    /// Steps over a sign of a script that needs no spaces. Tells whether it is a word.
    fn skip_sign(&mut self) -> bool {
        let rest = &self.text[self.at..];
        self.at += match rest[0] {
            // Thai and the scripts of India spell a word with many signs.
            0xE0 => 3 * rest.chunks(3).take_while(|sign| sign[0] == 0xE0).count(),
            0xF0.. => 4,
            _ => 3,
        };
        // Punctuation, the blocks of progress bars, and variation selectors.
        !matches!(
            rest,
            [0xE2, 0x80 | 0x81 | 0x94..=0x96, ..] | [0xE3, 0x80, ..] | [0xEF, 0xB8 | 0xBC, ..]
        )
    }

    /// Nothing, if the token is to be read again part by part.
    #[inline(always)]
    fn look(&mut self, start: usize, seen: u8) -> Option<Look> {
        let token = &self.text[start..self.at];
        let follows_space = start == self.previous.end + 1 && self.text[start - 1] == b' ';
        let is_in_sentence = follows_space && self.text.get(self.at).is_none_or(|it| *it == b' ');
        if is_in_sentence && seen == LOWER | NOT_HEX && !self.follows_value && token != b"localhost"
        {
            return Some(Look::Word);
        }
        self.closer_look(start, seen, follows_space)
    }

    #[inline]
    fn closer_look(&mut self, start: usize, seen: u8, follows_space: bool) -> Option<Look> {
        let token = &self.text[start..self.at];
        if self.is_value(start, seen) {
            if seen & DIGIT != 0 && self.at == start + token.len() {
                if self.is_code(start) {
                    return Some(Look::Telling);
                }
                if holds_an_outcome(token, seen) {
                    (self.parts_end, self.at) = (self.at, start);
                    return None;
                }
            }
            return Some(Look::Value);
        }
        if follows_space {
            return Some(Look::Word);
        }
        let is_quoted = || {
            let quote = self
                .text
                .get(self.at)
                .filter(|it| matches!(it, b'"' | b'\''));
            let opening = matches!(self.text[..start], [.., b' ' | b'(', b'"' | b'\'']);
            quote.is_some() && opening && self.text.get(self.at + 1) != Some(&b':')
        };
        Some(match self.key_before(start) {
            Some(Key::Message) => Look::Word,
            Some(Key::Outcome | Key::Code) => Look::Telling,
            Some(_) => Look::Assigned,
            None if is_quoted() => Look::Assigned,
            None => Look::Word,
        })
    }

    /// As in `exit code 137`, `errno=111` and `error_code=E4012`, but not `postal code 10115`.
    /// Of HTTP's statuses only a server's errors count, since programs word the others alike.
    #[inline]
    fn is_code(&self, start: usize) -> bool {
        let (key, code) = (
            &self.text[self.previous.clone()],
            &self.text[start..self.at],
        );
        if self.follows_value || start > self.previous.end + 4 {
            return false;
        }
        let before = &self.text[self.previous.end.saturating_sub(12)..self.previous.end];
        match key {
            b"status" if before.ends_with(b"exit status") => true,
            b"status" | b"Status" | b"HTTP" | b"returned" | b"responded" | b"answered" => {
                matches!(code, [b'5', b'0', b'0'..=b'9'])
            }
            _ => {
                words::may_name_an_outcome(key)
                    && Key::of(key) == Key::Code
                    && words::is_error_code(before, code)
            }
        }
    }

    #[inline]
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
            return !(is_name_with_digit(token, seen) || words::is_spelled_with_digit(token));
        }
        if seen & DOT != 0 {
            let has_port = matches!(rest, [b':', b'0'..=b'9', ..]) && seen & UPPER == 0;
            return has_port
                || seen & AT != 0
                || words::is_address(token) && !is_code_name(token, seen);
        }
        let is_hex = seen & (NOT_HEX | JOINER) == 0
            && (token.len() >= 7 || token.len() % 2 == 0 && self.is_between_colons(start));
        is_hex
            || self.follows_value && words::is_unit(token)
            || seen & UPPER != 0 && self.is_date(token, rest)
            || token == b"localhost"
    }

    /// Part of a MAC or IPv6 address.
    fn is_between_colons(&self, start: usize) -> bool {
        let next = &self.text[self.at..];
        self.follows_value && self.text[..start].ends_with(b":")
            || matches!(next, [b':', a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit())
    }

    fn is_date(&self, token: &[u8], rest: &[u8]) -> bool {
        match token {
            b"May" => self.follows_value || matches!(rest, [b' ', b' ' | b'0'..=b'9', ..]),
            b"AM" | b"PM" | b"UTC" | b"GMT" => self.follows_value,
            [b'A'..=b'Z', b'S' | b'D' | b'E', b'T'] | [b'A'..=b'Z', b'E', b'S', b'T'] => {
                self.follows_value && matches!(rest, [b' ', b'0'..=b'9', ..] | [])
            }
            _ => words::is_day_or_month(token),
        }
    }
}

impl Iterator for Pieces<'_> {
    type Item = (Range<usize>, Look);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let head = &self.text[..self.text.len().min(MAX_BYTES)];
        let (start, look) = loop {
            let start = self.at + usize::from(*head.get(self.at)? == b' ');
            self.at = start;
            match *head.get(start)? {
                first if CLASSES[usize::from(first)] & (DIGIT | LOWER | UPPER) != 0 => {
                    let seen = self.scan();
                    if let Some(look) = self.look(start, seen) {
                        break (start, look);
                    }
                }
                b'"' | b'\'' if self.skip_quoted_value().is_some() => {
                    break (start + 1, Look::Value);
                }
                b'[' if self.skip_list().is_some() => break (start + 1, Look::Value),
                b'*' | b'<' | b'>' | b'!' | b'-' | b'=' if self.skip_marks().is_some() => {
                    break (start, Look::Word);
                }
                _ if self.is_token_byte(start) => {
                    let seen = self.scan();
                    if seen & (DIGIT | LOWER | UPPER) == 0 {
                        self.at = self.at.max(start + 1);
                    } else if let Some(look) = self.look(start, seen) {
                        break (start, look);
                    }
                }
                0xE0.. if self.skip_sign() => break (start, Look::Word),
                0xE0.. => {}
                _ => self.at += 1,
            }
        };
        self.previous = start..self.at;
        self.follows_value = look == Look::Value;
        Some((start..self.at, look))
    }
}

/// `job_42_failed` and `order.created.v2` say what happened. `Spelling-Pack-7` only names a thing.
#[inline]
fn holds_an_outcome(token: &[u8], seen: u8) -> bool {
    seen & (NOT_HEX | SLASH | AT) == NOT_HEX
        && seen & (JOINER | DOT) != 0
        && seen & (LOWER | UPPER) != LOWER | UPPER
        && (8..=MAX_TELLING_BYTES).contains(&token.len())
        && {
            let mut parts = token.rsplit(|byte| !byte.is_ascii_alphanumeric());
            let last = parts.find(|part| !matches!(part, [b'v', b'0'..=b'9']));
            let is_word = |part: &&[u8]| part.iter().all(u8::is_ascii_alphabetic);
            last.filter(is_word).is_some_and(words::is_outcome)
                || (last.into_iter().chain(parts).filter(is_word))
                    .any(|part| part.len() > 3 && words::is_alarming(part))
        }
}

/// `com.shop.Cart` and `Cart.add` name code, where `Report.pdf` names a file.
fn is_code_name(dotted: &[u8], seen: u8) -> bool {
    let last = dotted.rsplit(|byte| *byte == b'.').next();
    seen & UPPER != 0 && last.is_some_and(|last| last.iter().any(u8::is_ascii_uppercase))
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
