//! Rewrites a Java regular expression for Rust's engines, with Java's meaning.
//!
//! Flags are applied here and every class is spelled out as ranges, so the result does not depend
//! on the defaults of the engine that runs it.

mod classes;

use std::fmt::Write;

use regex_syntax::hir::ClassUnicode;

use crate::{Error, Result};

const MAX_NESTING: usize = 60;
const TERMINATOR: &str = r"[\n\r\x{85}\x{2028}\x{2029}]";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Anywhere,
    Whole,
}

pub(super) struct Translation {
    pub pattern: String,
    /// Whether the pattern needs more than a finite automaton.
    pub backtracks: bool,
    /// Names and numbers of the named groups. The pattern itself has numbers only.
    pub groups: Vec<(String, usize)>,
}

pub(super) fn translate(java: &str, extent: Extent) -> Result<Translation> {
    let linear = Translator::run(java, extent, false)?;
    match linear.backtracks {
        // The two engines spell a word boundary differently.
        true => Translator::run(java, extent, true),
        false => Ok(linear),
    }
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

struct Translator<'a> {
    java: &'a str,
    rest: &'a str,
    /// Between `\Q` and `\E`.
    quoting: bool,
    extent: Extent,
    flags: Flags,
    depth: usize,
    captures: usize,
    out: Translation,
}

impl<'a> Translator<'a> {
    fn run(java: &'a str, extent: Extent, backtracks: bool) -> Result<Translation> {
        let mut translator = Self {
            java,
            rest: java,
            quoting: false,
            extent,
            flags: Flags::default(),
            depth: 0,
            captures: 0,
            out: Translation {
                pattern: String::new(),
                backtracks,
                groups: Vec::new(),
            },
        };
        translator.alternatives()?;
        if !translator.rest.is_empty() {
            return Err(translator.error(r"this ) closes no group; write \) for a literal one"));
        }
        let mut out = translator.out;
        if extent == Extent::Whole {
            out.pattern = format!(r"\A(?:{})\z", out.pattern);
        }
        Ok(out)
    }

    fn error(&self, problem: &str) -> Error {
        let read = &self.java[..self.java.len() - self.rest.len()];
        let position = read.chars().count().max(1);
        Error::Argument(format!("near character {position}, {problem}"))
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, text: &str) -> bool {
        let rest = self.rest.strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_while(&mut self, most: usize, wanted: impl Fn(u8) -> bool) -> &'a str {
        let bytes = self.rest.bytes().take(most);
        let length = bytes.take_while(|&b| b.is_ascii() && wanted(b)).count();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Steps over what stands for nothing: `\Q`, `\E`, and blanks and comments under `(?x)`.
    fn skip_ignored(&mut self) {
        loop {
            let before = self.rest.len();
            if self.quoting {
                self.quoting = !self.eat(r"\E");
            } else if self.eat(r"\Q") {
                self.quoting = true;
            } else if self.flags.comments {
                self.rest = self.rest.trim_ascii_start();
                if self.eat("#") {
                    self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                }
            }
            if self.rest.len() == before {
                return;
            }
        }
    }

    fn eat_syntax(&mut self, text: &str) -> bool {
        self.skip_ignored();
        !self.quoting && self.eat(text)
    }

    fn emit(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn emit_backtracking(&mut self, text: &str) {
        self.out.backtracks = true;
        self.emit(text);
    }

    fn emit_class(&mut self, class: &ClassUnicode) {
        let out = &mut self.out.pattern;
        if class.ranges().is_empty() {
            return out.push_str(r"[^\x{0}-\x{10ffff}]");
        }
        out.push('[');
        for range in class.ranges() {
            let (start, end) = (u32::from(range.start()), u32::from(range.end()));
            _ = write!(out, r"\x{{{start:x}}}-\x{{{end:x}}}");
        }
        out.push(']');
    }

    fn emit_literal(&mut self, literal: char) {
        let class = self.folded(classes::of(&[(literal, literal)]));
        self.emit_class(&class);
    }

    fn deeper(&mut self) -> Result<()> {
        self.depth += 1;
        match self.depth > MAX_NESTING {
            true => Err(self.error("brackets are nested too deeply; simplify the pattern")),
            false => Ok(()),
        }
    }

    /// Reads up to a closing bracket or the end.
    fn alternatives(&mut self) -> Result<()> {
        loop {
            if self.eat_syntax("|") {
                self.emit("|");
                continue;
            }
            if !self.quoting && self.rest.starts_with(')') {
                return Ok(());
            }
            let start = self.out.pattern.len();
            match self.next() {
                None => return Ok(()),
                Some(literal) if self.quoting => self.emit_literal(literal),
                Some(first) => self.atom(first)?,
            }
            self.repeat(start)?;
        }
    }

    fn atom(&mut self, first: char) -> Result<()> {
        match first {
            '(' => self.group()?,
            '[' => {
                let class = self.class()?;
                self.emit_class(&class);
            }
            '\\' => self.escape()?,
            '.' if self.flags.dot_all => self.emit("(?s:.)"),
            '.' => self.emit(&self.terminator().replace('[', "[^")),
            '^' if self.flags.multiline => {
                let terminator = self.terminator();
                self.emit_backtracking(&format!(r"(?:\A|(?<={terminator}))(?!\z)"));
            }
            '^' => self.emit(r"\A"),
            '$' if self.flags.multiline => {
                self.emit_backtracking(&format!(r"(?={}|\z)", self.terminator()));
            }
            '$' => self.end_of_line(),
            // Java lets a count repeat nothing.
            '{' => _ = self.counted()?,
            '*' | '+' | '?' => {
                let problem = format!(r"{first} repeats nothing; write \{first} for a literal one");
                return Err(self.error(&problem));
            }
            literal => self.emit_literal(literal),
        }
        Ok(())
    }

    fn terminator(&self) -> &'static str {
        if self.flags.unix_lines {
            r"[\n]"
        } else {
            TERMINATOR
        }
    }

    /// The end of the text, or before a final terminator. The text never holds a line feed.
    fn end_of_line(&mut self) {
        let end = format!(r"{}?\z", self.terminator());
        let is_last = self.depth == 0 && (self.rest.is_empty() || self.rest.starts_with('|'));
        match (is_last, self.extent) {
            (true, Extent::Whole) => self.emit(r"\z"),
            // No group can see that the terminator is consumed, which saves a look-ahead.
            (true, Extent::Anywhere) => self.emit(&end),
            (false, _) => self.emit_backtracking(&format!("(?={end})")),
        }
    }

    /// Applies a quantifier, if one follows, to the output from `start` on.
    fn repeat(&mut self, start: usize) -> Result<()> {
        let count = match ["*", "+", "?", "{"]
            .into_iter()
            .find(|q| self.eat_syntax(q))
        {
            None => return Ok(()),
            Some("{") => self.counted()?,
            Some(simple) => simple.to_owned(),
        };
        let atom = self.out.pattern.split_off(start);
        if self.eat_syntax("+") {
            self.emit_backtracking(&format!("(?>(?:{atom}){count})"));
        } else {
            let lazy = if self.eat_syntax("?") { "?" } else { "" };
            self.emit(&format!("(?:{atom}){count}{lazy}"));
        }
        Ok(())
    }

    fn counted(&mut self) -> Result<String> {
        let inside = self.take_while(usize::MAX, |b| b.is_ascii_digit() || b == b',');
        let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
        let in_order = |least: u32| most.is_empty() || most.parse().is_ok_and(|n: u32| n >= least);
        if !(least.parse().is_ok_and(in_order) && self.eat("}")) {
            return Err(self.error(r"write a count as {2}, {2,} or {2,5}, or \{ for a brace"));
        }
        Ok(format!("{{{inside}}}"))
    }

    fn group(&mut self) -> Result<()> {
        let outer = self.flags;
        let special = ["?=", "?!", "?<=", "?<!", "?>"];
        if let Some(opening) = special.into_iter().find(|opening| self.eat(opening)) {
            self.emit_backtracking(&format!("({opening}"));
        } else if self.eat("?<") {
            let name = self.group_name()?;
            if self.out.groups.iter().any(|(taken, _)| taken == name) {
                return Err(self.error(&format!("two groups are named {name}; rename one")));
            }
            self.captures += 1;
            self.out.groups.push((name.to_owned(), self.captures));
            self.emit("(");
        } else if self.eat("?") {
            if !self.inline_flags()? {
                return Ok(());
            }
            self.emit("(?:");
        } else {
            self.captures += 1;
            self.emit("(");
        }
        self.deeper()?;
        self.alternatives()?;
        if !self.eat(")") {
            return Err(self.error(r"a group is not closed; add ), or write \( for a literal one"));
        }
        self.emit(")");
        self.depth -= 1;
        self.flags = outer;
        Ok(())
    }

    fn group_name(&mut self) -> Result<&'a str> {
        let name = self.take_while(usize::MAX, |b| b.is_ascii_alphanumeric());
        match name.starts_with(char::is_alphabetic) && self.eat(">") {
            true => Ok(name),
            false => Err(self.error("name a group with ASCII letters and digits, a letter first")),
        }
    }

    /// Reads `i-s:` or `i-s)`, and returns whether a group follows.
    fn inline_flags(&mut self) -> Result<bool> {
        let mut on = true;
        loop {
            match self.next() {
                Some(':') => return Ok(true),
                Some(')') => return Ok(false),
                Some('-') if on => on = false,
                Some('i') => self.flags.ignore_case = on,
                Some('u') => self.flags.unicode_case = on,
                Some('U') => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_all = on,
                Some('d') => self.flags.unix_lines = on,
                Some('x') => self.flags.comments = on,
                Some('P') => return Err(self.error("write a named group as (?<name>…)")),
                _ => return Err(self.error("unknown flag; use i, d, m, s, u, x or U")),
            }
        }
    }

    fn escape(&mut self) -> Result<()> {
        let before = self.rest;
        match self.next() {
            Some('A' | 'G') => self.emit(r"\A"),
            Some('z') => self.emit(r"\z"),
            Some('Z') => self.end_of_line(),
            Some('R') => self.emit(r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])"),
            Some(kind @ ('b' | 'B')) => self.word_boundary(kind),
            Some('k') if self.eat("<") => {
                let name = self.group_name()?;
                let group = self.out.groups.iter().find(|(known, _)| known == name);
                let unknown = || self.error(&format!("no earlier group is named {name}"));
                self.back_reference(group.ok_or_else(unknown)?.1);
            }
            Some(digit @ '1'..='9') => {
                let mut number = digit as usize - '0' as usize;
                // A further digit belongs to the number only if such a group has been opened.
                while let Some(next) = self.rest.chars().next().and_then(|c| c.to_digit(10))
                    && number * 10 + next as usize <= self.captures
                {
                    number = number * 10 + next as usize;
                    self.next();
                }
                self.back_reference(number);
            }
            _ => {
                self.rest = before;
                match self.escaped_class()? {
                    Some(class) => self.emit_class(&class),
                    None => self.escaped_char().map(|c| self.emit_literal(c))?,
                }
            }
        }
        Ok(())
    }

    fn back_reference(&mut self, number: usize) {
        let flags = if self.flags.ignore_case { "i" } else { "" };
        self.emit_backtracking(&format!(r"(?{flags}:\{number})"));
    }

    fn word_boundary(&mut self, kind: char) {
        let w = "[0-9A-Z_a-z]";
        self.emit(&match kind {
            _ if self.flags.unicode_classes => format!(r"\{kind}"),
            _ if !self.out.backtracks => format!(r"(?-u:\{kind})"),
            'b' => format!("(?:(?<={w})(?!{w})|(?<!{w})(?={w}))"),
            _ => format!("(?:(?<={w})(?={w})|(?<!{w})(?!{w}))"),
        });
    }
}
