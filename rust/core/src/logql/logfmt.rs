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
    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        while self.peek().is_some_and(&belongs) {
            self.at += 1;
        }
        &self.line[start..self.at]
    }

    #[inline]
    fn word(&mut self) -> &'a str {
        self.take_while(|byte| byte > b' ' && byte != b'=' && byte != b'"')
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
        if !self.take_while(|byte| byte > b' ').is_empty() {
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
        self.take_while(|byte| byte <= b' ');
        self.peek().map(|_| self.pair())
    }
}
