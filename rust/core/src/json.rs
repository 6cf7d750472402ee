//! A borrowing JSON scanner, shared by everything that reads JSON once for each line.
//!
//! It finds the extent of values and leaves decoding to the caller, so that a field nobody asks
//! for costs only the time to step over it. Unlike jiter and serde_json, it reads the raw control
//! characters and lone surrogates that loggers write.

use std::borrow::Cow;

use wide::u8x16;

use crate::text::{alphanumeric_or, run_length};

/// Containers nested deeper than this are refused.
pub const MAX_DEPTH: usize = 128;
const IN_LITERAL: [bool; 256] = alphanumeric_or(b"+-.");

/// The text is not JSON. [`Scanner::offset`] tells where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid;

type Scan<T> = Result<T, Invalid>;

/// The inside of a JSON string whose escapes are checked but not yet decoded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoded<'a> {
    pub raw: &'a str,
    pub has_escapes: bool,
}

impl<'a> Encoded<'a> {
    /// Text that stands for itself, backslashes included.
    #[inline]
    pub fn plain(raw: &'a str) -> Self {
        let has_escapes = false;
        Self { raw, has_escapes }
    }

    #[inline]
    pub fn decode(self) -> Cow<'a, str> {
        if !self.has_escapes {
            return Cow::Borrowed(self.raw);
        }
        let mut text = String::with_capacity(self.raw.len());
        self.decode_into(&mut text);
        Cow::Owned(text)
    }

    #[inline]
    pub fn decode_into(self, out: &mut String) {
        if self.has_escapes {
            // The scanner has checked every escape.
            let _ = unescape(self.raw, 0, out);
        } else {
            out.push_str(self.raw);
        }
    }
}

/// A cursor in JSON text. Every method skips the white space before what it reads.
#[derive(Clone, Debug)]
pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    allows_nan: bool,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        let allows_nan = false;
        Self {
            text,
            at: 0,
            allows_nan,
        }
    }

    /// Also reads `NaN` and `Infinity` as numbers, which Python and Jackson write.
    #[inline]
    pub fn allowing_nan(text: &'a str) -> Self {
        let allows_nan = true;
        Self {
            text,
            at: 0,
            allows_nan,
        }
    }

    /// Goes on from `at`, which is between two tokens.
    #[inline]
    pub fn at(self, at: usize) -> Self {
        Self { at, ..self }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.at
    }

    /// The first byte of the next token, or `None` at the end of the text.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                next => return next.copied(),
            }
        }
    }

    /// Steps over the ASCII character `token` if it comes next.
    #[inline]
    pub fn eat(&mut self, token: u8) -> bool {
        let found = self.peek() == Some(token);
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub fn expect(&mut self, token: u8) -> Scan<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(Invalid)
        }
    }

    /// Reads a string. Raw control characters pass, because loggers write them.
    #[inline(always)]
    pub fn string(&mut self) -> Scan<Encoded<'a>> {
        if self.text.as_bytes().get(self.at) != Some(&b'"') && self.peek() != Some(b'"') {
            return Err(Invalid);
        }
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let mut end = next_quote_or_backslash(bytes, start).ok_or(Invalid)?;
        let has_escapes = bytes[end] != b'"';
        if has_escapes {
            end = closing_quote(bytes, end)?;
        }
        self.at = end + 1;
        let raw = &self.text[start..end];
        Ok(Encoded { raw, has_escapes })
    }

    /// Like [`Scanner::string`], but decodes in the same pass.
    #[inline]
    pub fn string_into(&mut self, out: &mut String) -> Scan<()> {
        self.expect(b'"')?;
        self.at = unescape(self.text, self.at, out)?.ok_or(Invalid)? + 1;
        Ok(())
    }

    /// Reads a number, `true`, `false` or `null`, and returns it as written.
    #[inline(always)]
    pub fn literal(&mut self) -> Scan<&'a str> {
        self.peek();
        let rest = &self.text[self.at..];
        let digits = run_length(rest, |byte| byte.is_ascii_digit());
        let length = digits + run_length(&rest[digits..], |byte| IN_LITERAL[usize::from(byte)]);
        let literal = &rest[..length];
        let is_nan = || self.allows_nan && matches!(literal, "NaN" | "Infinity" | "-Infinity");
        let is_whole = digits > 0 && digits == length;
        if !(is_whole
            || is_number(literal)
            || matches!(literal, "true" | "false" | "null")
            || is_nan())
        {
            return Err(Invalid);
        }
        self.at += length;
        Ok(literal)
    }

    /// Reads an object. `member` gets each name and must read that member's value.
    #[inline]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Encoded<'a>) -> Scan<()>,
    ) -> Scan<()> {
        self.list(b'{', b'}', |scanner| {
            let name = scanner.string()?;
            scanner.expect(b':')?;
            member(scanner, name)
        })
    }

    /// Reads an array. `element` must read one value each time.
    #[inline]
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        self.list(b'[', b']', element)
    }

    #[inline]
    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Scan<()>,
    ) -> Scan<()> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    /// Steps over any value, and returns it as written.
    #[inline]
    pub fn skip(&mut self) -> Scan<&'a str> {
        self.peek();
        let start = self.at;
        self.skip_nested(0)?;
        Ok(&self.text[start..self.at])
    }

    fn skip_nested(&mut self, depth: usize) -> Scan<()> {
        match self.peek() {
            Some(b'"') => self.string().map(drop),
            Some(b'{' | b'[') if depth >= MAX_DEPTH => Err(Invalid),
            Some(b'{') => self.object(|scanner, _| scanner.skip_nested(depth + 1)),
            Some(b'[') => self.array(|scanner| scanner.skip_nested(depth + 1)),
            _ => self.literal().map(drop),
        }
    }
}

/// Appends `text` as a JSON string, quotes included.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("writing to memory does not fail");
}

/// Strings in logs are too short for `memchr` to repay its set-up.
#[inline(always)]
pub(crate) fn next_quote_or_backslash(bytes: &[u8], mut at: usize) -> Option<usize> {
    while let Some(chunk) = bytes.get(at..)?.first_chunk() {
        let chunk = u8x16::from(*chunk);
        let marks = chunk.simd_eq(u8x16::splat(b'"')) | chunk.simd_eq(u8x16::splat(b'\\'));
        match marks.to_bitmask() {
            0 => at += 16,
            marks => return Some(at + marks.trailing_zeros() as usize),
        }
    }
    let tail = bytes[at..].iter().position(|b| matches!(b, b'"' | b'\\'));
    tail.map(|index| at + index)
}

/// Checks the escapes of a string from its first backslash on.
fn closing_quote(bytes: &[u8], mut at: usize) -> Scan<usize> {
    while bytes[at] != b'"' {
        at += match bytes.get(at + 1) {
            Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => 2,
            Some(b'u') if code_unit(bytes, at).is_some() => 6,
            _ => return Err(Invalid),
        };
        at = next_quote_or_backslash(bytes, at).ok_or(Invalid)?;
    }
    Ok(at)
}

fn is_number(text: &str) -> bool {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if digits(unsigned) {
        return true;
    }
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    digits(whole)
        && digits(fraction)
        && digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}

/// The value of the `\uXXXX` escape that starts at `at`.
fn code_unit(bytes: &[u8], at: usize) -> Option<u32> {
    let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |value, &digit| {
        Some(value * 16 + char::from(digit).to_digit(16)?)
    })
}

/// Decodes from `at` up to a closing quote, whose position it returns, or else to the end.
/// A lone surrogate becomes U+FFFD.
fn unescape(text: &str, mut at: usize, out: &mut String) -> Scan<Option<usize>> {
    let bytes = text.as_bytes();
    let mut copied = at;
    while let Some(stop) = next_quote_or_backslash(bytes, at) {
        // A copy of fixed size needs no call, and escapes mostly lie close together.
        match text.get(copied..copied + 32) {
            Some(ample) if stop - copied <= 32 => {
                let end = out.len() + stop - copied;
                out.push_str(ample);
                out.truncate(end);
            }
            _ => out.push_str(&text[copied..stop]),
        }
        if bytes[stop] == b'"' {
            return Ok(Some(stop));
        }
        at = stop + 2;
        let decoded = match bytes.get(stop + 1).ok_or(Invalid)? {
            // These stand for themselves, so they are copied with the text after them.
            b'"' | b'\\' | b'/' => {
                copied = stop + 1;
                continue;
            }
            b'n' => '\n',
            b't' => '\t',
            b'r' => '\r',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'u' => {
                at += 4;
                let mut code = code_unit(bytes, stop).ok_or(Invalid)?;
                if let (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) = (code, code_unit(bytes, at)) {
                    at += 6;
                    code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
                }
                char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            _ => return Err(Invalid),
        };
        out.push(decoded);
        copied = at;
    }
    out.push_str(&text[copied..]);
    Ok(None)
}
