//! Java's character classes and escapes, as sets of characters.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::Translator;
use crate::Result;

pub(super) fn of(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(a, b)| ClassUnicodeRange::new(a, b)))
}

/// The set that a class in Rust's own syntax stands for.
fn parsed(class: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(literal) => {
            let only = str::from_utf8(&literal.0).ok()?.chars().next()?;
            Some(of(&[(only, only)]))
        }
        _ => None,
    }
}

/// A POSIX class over all of Unicode.
fn unicode_posix(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_lowercase().as_str() {
        "alnum" => r"[\p{Alphabetic}\d]",
        "alpha" => r"\p{Alphabetic}",
        "ascii" => "[[:ascii:]]",
        "blank" => r"[\t\p{Zs}]",
        "cntrl" | "control" => r"\p{Cc}",
        "digit" => r"\d",
        "graph" => r"[^\s\p{Cc}\p{Cn}]",
        "lower" => r"\p{Lowercase}",
        "print" => r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]",
        "punct" => r"\p{P}",
        "space" => r"\s",
        "upper" => r"\p{Uppercase}",
        "word" => r"\w",
        "xdigit" => r"[\d\p{Hex_Digit}]",
        _ => return None,
    })
}

fn property(name: &str, unicode_classes: bool) -> Option<ClassUnicode> {
    let bare = name.strip_prefix("Is").unwrap_or(name);
    if let Some(unicode) = unicode_posix(bare) {
        return match unicode_classes || bare != name {
            true => parsed(unicode),
            false => parsed(&format!("[[:{}:]]", name.to_ascii_lowercase())),
        };
    }
    match bare {
        "all" => parsed("(?s:.)"),
        "L1" => parsed(r"[\x00-\xff]"),
        "LD" | "javaLetterOrDigit" => parsed(r"[\pL\d]"),
        "javaDigit" => parsed(r"\d"),
        "javaLowerCase" | "javaUpperCase" | "javaLetter" | "javaAlphabetic" => {
            parsed(&format!(r"\p{{{}}}", &bare[4..]))
        }
        "javaWhitespace" => parsed(r"[\t-\r\x1c-\x1f[\pZ--[\xa0\x{2007}\x{202f}]]]"),
        "javaJavaIdentifierStart" => parsed(r"[\pL\p{Nl}\p{Sc}\p{Pc}]"),
        "javaJavaIdentifierPart" => parsed(r"[\pL\p{Nl}\p{Sc}\p{Pc}\d\p{Mc}\p{Mn}\p{Cf}]"),
        _ => parsed(&format!(r"\p{{{bare}}}")),
    }
}

/// Adds the other case of each letter: of all letters with `unicode`, else of ASCII's.
fn with_both_cases(mut class: ClassUnicode, unicode: bool) -> ClassUnicode {
    let scope = of(&[('\0', if unicode { char::MAX } else { '\x7f' })]);
    let mut others = class.clone();
    others.intersect(&scope);
    others.case_fold_simple();
    others.intersect(&scope);
    class.union(&others);
    class
}

impl Translator<'_> {
    pub(super) fn folded(&self, class: ClassUnicode) -> ClassUnicode {
        match self.flags.ignore_case {
            true => with_both_cases(class, self.flags.unicode_case),
            false => class,
        }
    }

    /// A property folds within its own alphabet, whatever `(?u)` says.
    fn folded_property(&self, class: ClassUnicode) -> ClassUnicode {
        let unicode = !class.is_ascii();
        match self.flags.ignore_case {
            true => with_both_cases(class, unicode),
            false => class,
        }
    }

    /// Reads a class whose `[` has been read.
    pub(super) fn class(&mut self) -> Result<ClassUnicode> {
        self.deeper()?;
        let is_negated = self.eat("^");
        let mut operands = Vec::new();
        let mut union: Option<ClassUnicode> = None;
        // A `]` that comes first is a literal.
        while union.is_none() && operands.is_empty() || !self.eat_syntax("]") {
            if self.eat_syntax("&&") {
                operands.extend(union.take());
            } else {
                let member = self.member()?;
                union.get_or_insert_with(ClassUnicode::empty).union(&member);
            }
        }
        let mut class = of(&[('\0', char::MAX)]);
        operands
            .iter()
            .chain(&union)
            .for_each(|operand| class.intersect(operand));
        if is_negated {
            class.negate();
        }
        self.depth -= 1;
        Ok(class)
    }

    fn member(&mut self) -> Result<ClassUnicode> {
        if self.eat_syntax("[") {
            return self.class();
        }
        let before = self.rest;
        if self.eat_syntax("\\")
            && let Some(class) = self.escaped_class()?
        {
            return Ok(class);
        }
        self.rest = before;
        let start = self.class_char()?;
        self.skip_ignored();
        let is_range = !(self.rest.starts_with("-]") || self.rest.starts_with("-["));
        let end = match is_range && self.eat_syntax("-") {
            true => self.class_char()?,
            false => start,
        };
        if end < start {
            return Err(self.error(r"this range runs backwards; write \- for a literal dash"));
        }
        Ok(self.folded(of(&[(start, end)])))
    }

    fn class_char(&mut self) -> Result<char> {
        if self.eat_syntax("\\") {
            return self.escaped_char();
        }
        let unclosed = r"a class is not closed; add ], or write \[ for a literal bracket";
        self.next().ok_or_else(|| self.error(unclosed))
    }

    /// After a backslash, reads a class such as `d` or `p{Alpha}` if one follows.
    pub(super) fn escaped_class(&mut self) -> Result<Option<ClassUnicode>> {
        let letter = self.take_while(1, |b| b"dswhvp".contains(&b.to_ascii_lowercase()));
        let unicode = self.flags.unicode_classes;
        let class = match letter {
            "" => return Ok(None),
            "d" | "D" => property("Digit", unicode),
            "s" | "S" => property("Space", unicode),
            "w" | "W" => property("Word", unicode),
            "h" | "H" => parsed(r"[\t\p{Zs}\x{180e}]"),
            "v" | "V" => parsed(r"[\n-\r\x{85}\x{2028}\x{2029}]"),
            _ => {
                let name = match self.eat("{") {
                    true => {
                        Some(self.take_while(usize::MAX, |b| b != b'}')).filter(|_| self.eat("}"))
                    }
                    false => Some(self.take_while(1, |b| b.is_ascii_alphabetic())),
                };
                name.and_then(|name| property(name, unicode))
                    .map(|class| self.folded_property(class))
            }
        };
        let unknown = r"unknown property; use a category, script or POSIX class, or a range";
        let mut class = class.ok_or_else(|| self.error(unknown))?;
        if letter.starts_with(char::is_uppercase) {
            class.negate();
        }
        Ok(Some(class))
    }

    /// After a backslash, reads an escape that stands for one character.
    pub(super) fn escaped_char(&mut self) -> Result<char> {
        let code = match self.next() {
            Some('t') => Some(0x09),
            Some('n') => Some(0x0a),
            Some('f') => Some(0x0c),
            Some('r') => Some(0x0d),
            Some('a') => Some(0x07),
            Some('e') => Some(0x1b),
            Some('c') => self.next().map(|control| u32::from(control) ^ 0x40),
            Some('0') => {
                let most = if self.rest.starts_with(['0', '1', '2', '3']) {
                    3
                } else {
                    2
                };
                let digits = self.take_while(most, |b| matches!(b, b'0'..=b'7'));
                u32::from_str_radix(digits, 8).ok()
            }
            Some('x') if self.eat("{") => {
                let digits = self.take_while(8, |b| b.is_ascii_hexdigit());
                u32::from_str_radix(digits, 16)
                    .ok()
                    .filter(|_| self.eat("}"))
            }
            Some('x') => self.hexadecimal(2),
            Some('u') => self.utf16(),
            other => other.filter(|c| !c.is_ascii_alphanumeric()).map(u32::from),
        };
        let unknown = r"this escape is not supported; write \\ for a literal backslash";
        code.and_then(char::from_u32)
            .ok_or_else(|| self.error(unknown))
    }

    fn hexadecimal(&mut self, length: usize) -> Option<u32> {
        let digits = self.take_while(length, |b| b.is_ascii_hexdigit());
        u32::from_str_radix(digits, 16)
            .ok()
            .filter(|_| digits.len() == length)
    }

    fn utf16(&mut self) -> Option<u32> {
        let unit = self.hexadecimal(4)?;
        if (0xD800..0xDC00).contains(&unit) && self.eat(r"\u") {
            let low = self
                .hexadecimal(4)
                .filter(|low| (0xDC00..0xE000).contains(low))?;
            return Some(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
        }
        Some(unit)
    }
}
