//! Flattens a JSON line into fields.

use std::hash::BuildHasher;

use super::parts::{Kind, Parts, Piece};
use super::pattern::MAX_LINE_CHARS;
use crate::json::{Encoded, Invalid, MAX_DEPTH, Scanner};
use crate::text::first_chars;

const MAX_LEVELS: usize = 20;
const TEMPLATE_MEMBERS: usize = 100;
const VIEW_FIELDS: usize = 1000;
/// Each nested name repeats its parent's, so a long parent would multiply.
const VIEW_PARENT_BYTES: usize = 256;

type Scan = Result<(), Invalid>;

fn whole(mut scanner: Scanner<'_>, read: impl FnOnce(&mut Scanner<'_>) -> Scan) -> bool {
    read(&mut scanner).is_ok() && scanner.peek().is_none()
}

fn path(parts: &mut Parts, line: &str, parent: Option<Piece>, name: Encoded<'_>) -> Piece {
    match parent {
        Some(parent) => parts.join(line, parent, name),
        None => parts.decode(line, name, true),
    }
}

fn push_literal(parts: &mut Parts, line: &str, name: Piece, literal: &str) {
    let kind = match literal.as_bytes()[0] {
        b'n' => return,
        b't' | b'f' => Kind::Boolean,
        _ => Kind::Number,
    };
    parts.push(name, Piece::of(line, literal), kind);
}

/// Reads `json`, a slice of `line`, as loggers write it: with repeated keys, arrays, `NaN` and
/// raw control characters.
pub(super) fn read(line: &str, json: &str, parts: &mut Parts) -> bool {
    whole(Scanner::allowing_nan(json), |scanner| {
        Lenient { line, parts }.object(scanner, None, 1)
    })
}

struct Lenient<'a> {
    line: &'a str,
    parts: &'a mut Parts,
}

impl Lenient<'_> {
    fn object(&mut self, scanner: &mut Scanner<'_>, parent: Option<Piece>, level: usize) -> Scan {
        scanner.object(|scanner, name| self.member(scanner, parent, name, level))
    }

    #[inline]
    fn member(
        &mut self,
        scanner: &mut Scanner<'_>,
        parent: Option<Piece>,
        name: Encoded<'_>,
        level: usize,
    ) -> Scan {
        if self.parts.fields.len() >= VIEW_FIELDS {
            self.parts.unread += 1;
            return scanner.skip().map(drop);
        }
        let path = path(self.parts, self.line, parent, name);
        let may_nest = level < MAX_LEVELS && path.len() <= VIEW_PARENT_BYTES;
        match scanner.peek() {
            Some(b'"') => {
                let value = self.parts.decode(self.line, scanner.string()?, false);
                self.parts.push(path, value, Kind::Text);
            }
            Some(b'{') if may_nest => self.object(scanner, Some(path), level + 1)?,
            Some(b'[')
                if may_nest && name.raw == "attributes" && self.attributes(scanner, path) => {}
            Some(b'{' | b'[') => {
                let value = Piece::of(self.line, scanner.skip()?);
                self.parts.push(path, value, Kind::Nested);
            }
            _ => push_literal(self.parts, self.line, path, scanner.literal()?),
        }
        Ok(())
    }

    /// OTLP's `[{"key": name, "value": {type: value}}]`. Any other array is left unread.
    fn attributes(&mut self, scanner: &mut Scanner<'_>, parent: Piece) -> bool {
        let (mut ahead, before) = (scanner.clone(), self.parts.fields.len());
        let read = ahead.array(|scanner| {
            let mut key = None;
            scanner.object(|scanner, name| match (name.raw, key) {
                ("key", None) => scanner.string().map(|name| key = Some(name)),
                ("value", Some(key)) => {
                    scanner.object(|scanner, _| self.member(scanner, Some(parent), key, MAX_LEVELS))
                }
                _ => Err(Invalid),
            })
        });
        match read {
            Ok(()) => *scanner = ahead,
            Err(Invalid) => self.parts.fields.truncate(before),
        }
        read.is_ok()
    }
}

/// Reads as export templates promise: strict JSON without repeated keys, and 100 members of it.
pub(super) fn read_strictly(line: &str, parts: &mut Parts, keys: &mut Vec<u64>) -> bool {
    keys.clear();
    let mut strict = Strict {
        line,
        parts,
        keys,
        members: 0,
    };
    first_chars(line, MAX_LINE_CHARS).len() == line.len()
        && whole(Scanner::new(line), |scanner| {
            strict.object(scanner, Some(None), 1)
        })
}

struct Strict<'a> {
    line: &'a str,
    parts: &'a mut Parts,
    /// Hashes of the keys of the open objects.
    keys: &'a mut Vec<u64>,
    members: usize,
}

impl Strict<'_> {
    /// `keep` holds the parent's name. Without it, the object is only checked.
    fn object(
        &mut self,
        scanner: &mut Scanner<'_>,
        keep: Option<Option<Piece>>,
        level: usize,
    ) -> Scan {
        let first = self.keys.len();
        scanner.object(|scanner, name| {
            let key = without_controls(name)?.decode();
            let hasher = foldhash::quality::FixedState::default();
            self.keys.push(hasher.hash_one(&*key));
            let keep = keep.filter(|_| self.members < TEMPLATE_MEMBERS && level <= MAX_LEVELS);
            self.members += usize::from(keep.is_some());
            let path = keep.map(|parent| path(self.parts, self.line, parent, name));
            self.value(scanner, path, level)
        })?;
        self.keys[first..].sort_unstable();
        let repeats = self.keys[first..].windows(2).any(|pair| pair[0] == pair[1]);
        self.keys.truncate(first);
        if repeats { Err(Invalid) } else { Ok(()) }
    }

    fn value(&mut self, scanner: &mut Scanner<'_>, path: Option<Piece>, level: usize) -> Scan {
        match scanner.peek() {
            Some(b'{' | b'[') if level >= MAX_DEPTH => return Err(Invalid),
            Some(b'{') => self.object(scanner, path.map(Some), level + 1)?,
            Some(b'[') => scanner.array(|scanner| self.value(scanner, None, level + 1))?,
            Some(b'"') => {
                let string = without_controls(scanner.string()?)?;
                if let Some(path) = path {
                    let value = self.parts.decode(self.line, string, true);
                    self.parts.push(path, value, Kind::Text);
                }
            }
            _ => {
                let literal = scanner.literal()?;
                if let Some(path) = path {
                    push_literal(self.parts, self.line, path, literal);
                }
            }
        }
        Ok(())
    }
}

fn without_controls(string: Encoded<'_>) -> Result<Encoded<'_>, Invalid> {
    match string.raw.bytes().min() {
        Some(..b' ') => Err(Invalid),
        _ => Ok(string),
    }
}
