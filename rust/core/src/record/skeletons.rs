//! Remembers the text between the values of JSON lines, which one logger repeats on each of them.
//!
//! A line that fits is read by comparing that text, and what its names mean is worked out once.
//! The fields are exactly those that `json_line` gives.

use std::ops::Range;
use std::sync::OnceLock;

use super::parts::{Chosen, FieldSet, FieldUse, Fit, Kind, Parts, Piece, is_blank};
use crate::json::{Scanner, next_quote_or_backslash};
use crate::text::opens_with;

/// One bit of a [`FieldSet`] for each.
const MOST_FIELDS: usize = 64;
/// These three bound the memory, and the search, when names are data.
const MOST_STEPS: usize = 1024;
const MOST_BRANCHES: usize = 24;
const MOST_BETWEEN_BYTES: usize = 256;
const MOST_TESTS: usize = 6;

pub(super) type NameTest = fn(&str) -> bool;

/// A tree, since a logger's lines open alike and then part ways. The root is step 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Skeletons {
    steps: Vec<Segment>,
}

#[derive(Clone, Debug, Default)]
struct Segment {
    /// From the end of the last value up to this one, or to the end of the line.
    between: Box<[u8]>,
    /// Its name and kind, or `None` at the end of the line.
    field: Option<(Piece, Kind)>,
    next: Vec<usize>,
    /// These two are for a line that ends here.
    choice: Option<Box<Choice>>,
    answers: Vec<OnceLock<(NameTest, FieldSet)>>,
}

/// The roles of the fields, which hold for as long as the same values are blank.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    blanks: FieldSet,
    pub chosen: Chosen,
    pub usages: Vec<FieldUse>,
}

impl Skeletons {
    /// After `None`, `parts` may hold some fields. It is the one that the skeletons learned from.
    #[inline(never)]
    pub fn read(&self, line: &str, parts: &mut Parts) -> Option<Fit> {
        let (bytes, mut step) = (line.as_bytes(), self.steps.first()?);
        let (mut at, mut blanks) = (0, 0);
        'line: loop {
            let rest = bytes.get(at..)?;
            for &number in &step.next {
                let next = &self.steps[number];
                if !opens_with(rest, &next.between) {
                    continue;
                }
                let start = at + next.between.len();
                let (name, kind) = match (&next.field, bytes.get(start)) {
                    (None, None) => {
                        return Some(Fit {
                            end: number,
                            blanks,
                        });
                    }
                    (Some((name, kind)), Some(&first)) if opens(*kind, first) => (name, *kind),
                    _ => continue,
                };
                step = next;
                if let Some((value, end)) = plain_value(bytes, start, kind) {
                    parts.push(*name, Piece::Line(value.start, value.end), kind);
                    at = end;
                } else {
                    let value;
                    (value, at) = any_value(line, start, kind, parts)?;
                    let is_blank = is_blank(parts.text(line, value));
                    blanks |= FieldSet::from(is_blank) << parts.fields.len();
                    parts.push(*name, value, kind);
                }
                continue 'line;
            }
            return None;
        }
    }

    /// `parts` has the fields of `line`, all of which is JSON.
    #[cold]
    pub fn learn(&mut self, line: &str, parts: &mut Parts) -> Option<()> {
        // A decoded value no longer says where it stood.
        (!parts.decoded && parts.fields.len() <= MOST_FIELDS).then_some(())?;
        if self.steps.is_empty() {
            self.steps.push(Segment::default());
        }
        let (mut step, mut at) = (0, 0);
        for index in 0..parts.fields.len() {
            let field = parts.fields[index];
            let Piece::Line(start, end) = field.value else {
                return None;
            };
            let quote = usize::from(field.kind == Kind::Text);
            let name = parts.text(line, field.name);
            // Such an array gives fields or not, by what it holds.
            (field.kind != Kind::Nested || !name.ends_with("attributes")).then_some(())?;
            let between = &line.as_bytes()[at..start - quote];
            let name = || parts.keep(line, field.name);
            step = self.step_after(step, between, Some(field.kind), name)?;
            at = end + quote;
        }
        let ending = &line.as_bytes()[at..];
        self.step_after(step, ending, None, Piece::default)
            .map(drop)
    }

    fn step_after(
        &mut self,
        last: usize,
        between: &[u8],
        kind: Option<Kind>,
        name: impl FnOnce() -> Piece,
    ) -> Option<usize> {
        let (known, number) = (&self.steps[last].next, self.steps.len());
        let is_same =
            |it: &Segment| *it.between == *between && it.field.as_ref().map(|it| it.1) == kind;
        if let Some(&same) = known.iter().find(|&&it| is_same(&self.steps[it])) {
            return Some(same);
        }
        let has_room = number < MOST_STEPS && known.len() < MOST_BRANCHES;
        (has_room && between.len() <= MOST_BETWEEN_BYTES).then(|| {
            self.steps.push(Segment {
                between: between.into(),
                field: kind.map(|kind| (name(), kind)),
                answers: vec![OnceLock::new(); if kind.is_none() { MOST_TESTS } else { 0 }],
                ..Segment::default()
            });
            self.steps[last].next.push(number);
            number
        })
    }

    #[inline]
    pub fn choice(&self, fit: Fit) -> Option<&Choice> {
        let choice = self.steps[fit.end].choice.as_deref();
        choice.filter(|it| it.blanks == fit.blanks)
    }

    /// The first stays: lines whose blanks vary would only replace it again and again.
    pub fn keep_choice(&mut self, fit: Fit, chosen: Chosen, parts: &Parts) {
        self.steps[fit.end].choice.get_or_insert_with(|| {
            Box::new(Choice {
                blanks: fit.blanks,
                chosen,
                usages: parts.fields.iter().map(|it| it.usage).collect(),
            })
        });
    }

    /// The fields whose names pass `test`. `ask` is called once for each skeleton.
    #[inline]
    pub fn named(&self, fit: Fit, test: NameTest, ask: impl Fn() -> FieldSet) -> FieldSet {
        let mut answers = self.steps[fit.end].answers.iter();
        let known = answers.find_map(|it| {
            let (asked, answer) = it.get_or_init(|| (test, ask()));
            std::ptr::fn_addr_eq(*asked, test).then_some(*answer)
        });
        known.unwrap_or_else(ask)
    }
}

/// Whether a value of this kind may open so. An object has fields of its own, and `null` is none.
#[inline(always)]
fn opens(kind: Kind, first: u8) -> bool {
    first == b'"' && kind == Kind::Text
        || matches!(
            (kind, first),
            (Kind::Number, b'0'..=b'9' | b'-')
                | (Kind::Boolean, b't' | b'f')
                | (Kind::Nested, b'[')
        )
}

/// A whole number, or a text that is not blank and needs no decoding, and where it ends.
#[inline(always)]
fn plain_value(bytes: &[u8], start: usize, kind: Kind) -> Option<(Range<usize>, usize)> {
    if kind == Kind::Text {
        let end = next_quote_or_backslash(bytes, start + 1)?;
        let is_plain = bytes[end] == b'"' && end > start + 1 && bytes[start + 1].is_ascii_graphic();
        return is_plain.then_some((start + 1..end, end + 1));
    }
    let end = start + bytes[start..].iter().position(|it| !it.is_ascii_digit())?;
    matches!(bytes[end], b',' | b'}').then_some((start..end, end))
}

#[inline(never)]
fn any_value(line: &str, start: usize, kind: Kind, parts: &mut Parts) -> Option<(Piece, usize)> {
    let mut scanner = Scanner::allowing_nan(line).at(start);
    let value = match kind {
        Kind::Text => parts.decode(line, scanner.string().ok()?, false),
        Kind::Nested => Piece::of(line, scanner.skip().ok()?),
        Kind::Number | Kind::Boolean => Piece::of(line, scanner.literal().ok()?),
    };
    Some((value, scanner.offset()))
}

#[cfg(test)]
mod tests {
    use crate::record::{Formats, Reader};
    use crate::{Entry, Labels};

    const NAMES: [&str; 9] = [
        "level",
        "msg",
        "message",
        "status",
        "a",
        "attributes",
        "err",
        "result",
        "é\\n",
    ];
    const VALUES: [&str; 20] = [
        r#""info""#,
        r#""ERROR""#,
        r#""""#,
        r#"" ""#,
        r#""\n""#,
        r#""a\"b""#,
        r#""\u001b[1m""#,
        r#""level=warn msg=x""#,
        "50",
        "503",
        "-Infinity",
        "NaN",
        "true",
        "null",
        "1x",
        "[1]",
        r#"[{"key":"level","value":{"stringValue":"warn"}}]"#,
        r#"[{"key":"attributes","value":{"arrayValue":[1]}}]"#,
        "{}",
        r#""cut"#,
    ];

    fn object(random: &mut fastrand::Rng, depth: usize) -> String {
        let member = |_| {
            let name = NAMES[random.usize(..NAMES.len())];
            match random.usize(..VALUES.len() + 3 * depth) {
                at if at < VALUES.len() => format!("\"{name}\":{}", VALUES[at]),
                _ => format!("\"{name}\": {}", object(random, depth - 1)),
            }
        };
        let members: Vec<_> = (0..1 + depth).map(member).collect();
        format!("{{{}}}", members.join(","))
    }

    fn describe(reader: &mut Reader, line: &str) -> (String, bool) {
        let (labels, metadata) = (Labels::default(), Labels::default());
        let record = reader.read(Entry {
            ts: 0,
            labels,
            line,
            metadata,
        });
        let texts = [record.level, record.message, record.stack];
        let found = (record.syntax, record.status(), record.has_decoded_text());
        let told = format!("{:?}", (texts, found, Vec::from_iter(record.fields())));
        (told, record.parts.fit.is_some())
    }

    #[test]
    fn a_line_reads_the_same_whatever_came_before() {
        let (formats, mut fitted) = (Formats::default(), 0);
        for seed in 0..8 {
            let (mut random, mut reader) = (fastrand::Rng::with_seed(seed), Reader::new(&formats));
            for _ in 0..4000 {
                let line = object(&mut random, 1);
                let (told, has_fit) = describe(&mut reader, &line);
                assert_eq!(
                    told,
                    describe(&mut Reader::new(&formats), &line).0,
                    "{line}"
                );
                fitted += usize::from(has_fit);
            }
        }
        assert!(fitted > 3000, "only {fitted} lines met a skeleton");
    }
}
