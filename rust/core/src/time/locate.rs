//! Finds a line's own time, and passes over times that its text only mentions.

use std::sync::Arc;

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::words::{Rank, holds_a_record, is_preposition, time_field};
use super::{Date, Stamp, TimeFormat, spellings};
use crate::json::{Invalid, Scanner};
use crate::level::{self, Severity};
use crate::logfmt::Pairs;
use crate::text::{offset_in, opens_with};

/// A time must start within this many bytes, unless a field name marks it.
const LONGEST_PREFIX: usize = 128;
const MOST_OPENINGS: usize = 6;

/// What some lines of JSON have before their time.
#[derive(Default)]
pub(crate) struct Openings<'a>(SmallVec<[&'a str; MOST_OPENINGS]>);

/// Forms that also occur inside messages, and so count only in files that are written in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Forms {
    /// After words other than a level: `web-1 app: 2026-12-01 10:00:00`.
    pub(crate) after_words: bool,
    pub(crate) unordered: bool,
    pub(crate) epoch: bool,
    pub(crate) clock_alone: bool,
}

/// Places in which a time is taken for part of a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Suspects {
    /// A line of JSON, which may be a payload.
    pub(super) json: bool,
    /// Before a comma, a bar, a gap, a quote, a tag or the line's end, as in a row of a table.
    pub(super) cells: bool,
    /// In a line that is indented, or has a bullet.
    pub(super) inset: bool,
    /// In a line that opens with a bar, a parenthesis or a quote.
    pub(super) bordered: bool,
    /// At the end of a line and after words, as the value of a header is.
    pub(super) ending: bool,
    /// Whether a line with a level is above the first three suspicions.
    pub(super) spares_levels: bool,
}

impl Suspects {
    pub(super) const ALL: Self = Self {
        json: true,
        cells: true,
        inset: true,
        bordered: true,
        ending: true,
        spares_levels: false,
    };

    #[inline]
    fn spare(self, line: &str) -> bool {
        self.spares_levels && level::first_in(line).is_some()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Locator {
    pub(crate) forms: Forms,
    pub(crate) suspects: Suspects,
    /// Takes the place of the built-in spellings.
    pub(crate) format: Option<Arc<TimeFormat>>,
}

impl Locator {
    pub(super) fn of(forms: Forms) -> Self {
        Self {
            forms,
            ..Self::default()
        }
    }

    /// Finds any time that could be a line's own, for a caller that can tell whether it fits.
    /// `None` with a configured format, which leaves no doubt.
    pub(crate) fn widened(&self) -> Option<Self> {
        self.format.is_none().then(|| Self {
            forms: Forms {
                after_words: true,
                unordered: true,
                epoch: true,
                clock_alone: true,
            },
            suspects: Suspects {
                bordered: true,
                ending: true,
                ..Suspects::default()
            },
            format: None,
        })
    }

    /// The same as [`Locator::find`], and quicker for lines that open as earlier ones did.
    #[inline]
    pub(crate) fn find_among<'a>(
        &self,
        line: &'a str,
        openings: &mut Openings<'a>,
    ) -> Option<Stamp> {
        if !line.starts_with('{') || self.suspects.json || self.format.is_some() {
            return self.find(line);
        }
        if let Some(opening) = openings
            .0
            .iter()
            .find(|it| opens_with(line.as_bytes(), it.as_bytes()))
            && let Ok(found @ Some(_)) =
                self.sure_value(line, &mut Scanner::new(line).at(opening.len()))
        {
            return found;
        }
        self.in_json_noting(line, |end| {
            if openings.0.len() < MOST_OPENINGS {
                openings.0.push(&line[..end]);
            }
        })
    }

    #[inline]
    pub(crate) fn find(&self, text: &str) -> Option<Stamp> {
        let (line, suspects) = (text.as_bytes(), self.suspects);
        let is_record = || suspects.spares_levels && level::is_named_in(text);
        match line.first()? {
            b'0'..=b'9' => self.in_text(text, line).or_else(|| self.after_prefix(text)),
            b'{' if self.format.is_some() => self.in_json(text).or_else(|| self.after_prefix(text)),
            b'{' => self.in_json(text).filter(|_| !suspects.json || is_record()),
            b'\t' => None,
            b'|' | b'(' | b'\'' if suspects.bordered => None,
            b' ' | b'-' | b'*' | b'>' | b'+' if suspects.inset => {
                self.after_prefix(text).filter(|_| suspects.spare(text))
            }
            0x80.. => self.in_text(text, line).or_else(|| self.after_prefix(text)),
            _ => self.in_logfmt(text).or_else(|| self.after_prefix(text)),
        }
    }

    /// The time at the start of `text`, which is an end of `line`.
    #[inline]
    fn in_text(&self, line: &str, text: &[u8]) -> Option<Stamp> {
        if let Some(format) = &self.format {
            return format.read(&mut Cursor(text));
        }
        let mut cursor = Cursor(text);
        let stamp = spellings::read(&mut cursor)?;
        let glued = || cursor.0.first().is_some_and(u8::is_ascii_alphabetic);
        let epoch_fits = || !matches!(stamp, Stamp::Epoch(_)) || self.forms.epoch && !glued();
        let is_cell = match cursor.0 {
            [b' ', next, ..] => matches!(next, b' ' | b'|'),
            [] | [b',' | b'|' | b'\t' | b'\'' | b'"' | b')' | b'<', ..] => true,
            _ => false,
        };
        let place_fits = || !(is_cell && self.suspects.cells) || self.suspects.spare(line);
        (self.admits(stamp) && epoch_fits() && place_fits()).then_some(stamp)
    }

    #[inline]
    fn in_field(&self, value: &[u8]) -> Option<Stamp> {
        match &self.format {
            Some(format) => format.read(&mut Cursor(value)),
            None => spellings::whole_value(value).filter(|stamp| self.admits(*stamp)),
        }
    }

    #[inline]
    fn admits(&self, stamp: Stamp) -> bool {
        match stamp {
            Stamp::Civil {
                date: Date::Unordered(..),
                ..
            } => self.forms.unordered,
            Stamp::Civil {
                date: Date::Missing,
                ..
            } => self.forms.clock_alone,
            _ => true,
        }
    }

    #[inline(always)]
    fn sure_value(&self, line: &str, json: &mut Scanner<'_>) -> Result<Option<Stamp>, Invalid> {
        json.peek();
        let value = &line.as_bytes()[json.offset()..];
        match self.format.is_none().then(|| spellings::quoted(value)) {
            Some(found @ Some(_)) => Ok(found),
            _ => self.json_value(json),
        }
    }

    fn in_json(&self, line: &str) -> Option<Stamp> {
        self.in_json_noting(line, drop)
    }

    /// `note` is told where the name of the field that surely holds the time ends.
    fn in_json_noting(&self, line: &str, mut note: impl FnMut(usize)) -> Option<Stamp> {
        let (mut found, mut fallback, mut last_resort, mut inner) = (None, None, None, None);
        // The walk ends with an error as soon as it has its answer; a line cut short keeps its time.
        let mut json = Scanner::new(line);
        let walk = json.object(|json, name| {
            match time_field(name.raw.as_bytes()) {
                Some(Rank::Sure) => {
                    let opening = json.offset();
                    found = self.sure_value(line, json)?.inspect(|_| note(opening));
                }
                Some(Rank::Likely) => fallback = fallback.or(self.json_value(json)?),
                Some(Rank::Possible) => last_resort = last_resort.or(self.json_value(json)?),
                None if name.raw == "record" => {
                    // Loguru nests its fields.
                    let record = json.skip()?;
                    fallback = fallback.or_else(|| self.member(record, "time"));
                }
                None if holds_a_record(name.raw) => inner = inner.or(Some(json.skip()?)),
                None => drop(json.skip()?),
            }
            found.map_or(Ok(()), |_| Err(Invalid))
        });
        let rest = || walk.err().and_then(|_| line.get(json.offset()..));
        found.or_else(|| {
            let past = rest().and_then(|rest| self.past_invalid_json(rest));
            (past.or(fallback).or(last_resort)).or_else(|| self.in_inner_json(inner?))
        })
    }

    #[cold]
    fn in_inner_json(&self, value: &str) -> Option<Stamp> {
        value.starts_with('{').then(|| self.in_json(value))?
    }

    /// Python writes `NaN`, which is not JSON, and the line's time may come after it.
    #[cold]
    fn past_invalid_json(&self, rest: &str) -> Option<Stamp> {
        rest.match_indices("\":").find_map(|(end, _)| {
            let (_, name) = rest[..end].rsplit_once('"')?;
            time_field(name.as_bytes()).filter(|rank| *rank == Rank::Sure)?;
            let mut json = Scanner::new(&rest[end + 2..]);
            json.peek().filter(|first| *first != b'{')?;
            self.json_value(&mut json).ok()?
        })
    }

    fn member(&self, object: &str, wanted: &str) -> Option<Stamp> {
        let mut found = None;
        let _ = Scanner::new(object).object(|json, name| {
            if name.raw == wanted {
                found = self.json_value(json)?;
                return Err(Invalid);
            }
            json.skip().map(drop)
        });
        found
    }

    #[inline]
    fn json_value(&self, json: &mut Scanner<'_>) -> Result<Option<Stamp>, Invalid> {
        match json.peek() {
            Some(b'"') => Ok(self.in_field(json.string()?.decode().as_bytes())),
            Some(b'{') => self.json_parts(json),
            _ => Ok(self.in_field(json.skip()?.as_bytes())),
        }
    }

    /// MongoDB's `$date`, Log4j's `epochSecond` and `nanoOfSecond`, protobuf's `seconds` and `nanos`,
    /// and PHP's `date` and `timezone`.
    fn json_parts(&self, json: &mut Scanner<'_>) -> Result<Option<Stamp>, Invalid> {
        let (mut stamp, mut nanos, mut zone) = (None, 0, None);
        json.object(|json, name| {
            let value = json.skip()?.trim_matches('"');
            match name.raw {
                "$date" | "date" | "epochSecond" | "seconds" | "timestamp" => {
                    stamp = self.in_field(value.as_bytes());
                }
                "timezone" => zone = Cursor(value.replace("\\/", "/").as_bytes()).zone(),
                "nanoOfSecond" | "nanos" => nanos = value.parse::<u32>().unwrap_or(0),
                _ => {}
            }
            Ok(())
        })?;
        Ok(stamp.map(|stamp| match stamp {
            Stamp::Epoch(instant) => Stamp::Epoch(instant + i64::from(nanos)),
            Stamp::Civil {
                date,
                clock,
                zone: None,
            } => Stamp::Civil { date, clock, zone },
            civil => civil,
        }))
    }

    /// Walks the `key=value` pairs that start the line.
    fn in_logfmt(&self, line: &str) -> Option<Stamp> {
        line.bytes().next().filter(|first| *first > b' ')?;
        let mut pairs = Pairs::new(line);
        loop {
            let pair = pairs.next()?;
            let value = pair.field()?.raw;
            let is_split = || pair.key == "date" && pairs.rest().starts_with(" time=");
            // A time with a space in it may stand without quotes.
            let from_value = &line.as_bytes()[offset_in(line, value)..];
            let is_sure = time_field(pair.key.as_bytes()) == Some(Rank::Sure);
            if (is_sure || matches!(pair.key, "datetime" | "logtime") || is_split())
                && let Some(stamp) = self.in_field(from_value)
            {
                return Some(stamp);
            }
        }
    }

    fn after_prefix(&self, text: &str) -> Option<Stamp> {
        let line = text.as_bytes();
        let mut prefix = Prefix::default();
        let mut at = 0;
        while at < line.len().min(LONGEST_PREFIX) {
            let rest = &line[at..];
            at += match rest[0] {
                0x1b => rest.iter().take(24).position(u8::is_ascii_alphabetic)? + 1,
                // Some loggers pad the level; deeper indents belong to the entry above.
                b' ' if at == 0 && rest.starts_with(b"    ") => return None,
                b'{' if rest.starts_with(b"{\"") && at > 0 => {
                    return (self.forms.after_words && line[0] != b' ')
                        .then(|| self.in_json(&text[at..]))?;
                }
                byte if byte.is_ascii_alphanumeric() => {
                    if let Some(stamp) = self.at_word(text, at, &prefix) {
                        return Some(stamp);
                    }
                    let length = rest
                        .iter()
                        .take_while(|b| b.is_ascii_alphanumeric())
                        .count();
                    prefix.add_word(&rest[..length])?;
                    // MySQL's slow log.
                    if at == 2 && line.starts_with(b"# Time:") {
                        prefix.words = 0;
                    }
                    // The clock of a time that was passed over is no time either.
                    let may_be_date = byte.is_ascii_digit()
                        && length != 3
                        && !line[..at].ends_with(b".")
                        && self.format.is_none();
                    let dated = may_be_date.then(|| spellings::dated_length(rest));
                    dated.flatten().unwrap_or(length)
                }
                byte => {
                    // A pattern may start with a mark.
                    if self.format.is_some()
                        && let Some(stamp) = self.at_word(text, at, &prefix)
                    {
                        return Some(stamp);
                    }
                    prefix.add_mark(byte);
                    1
                }
            };
        }
        None
    }

    fn at_word(&self, whole: &str, at: usize, prefix: &Prefix<'_>) -> Option<Stamp> {
        let line = whole.as_bytes();
        let (before, text) = line.split_at(at);
        let stamp = match before {
            [.., b'='] | [.., b'=', b'"'] if time_field(prefix.last_word) == Some(Rank::Sure) => {
                self.in_field(text)?
            }
            [.., b'='] | [.., b'=', b'"'] | [.., b'\''] => return None,
            [_, .., b'"'] if line[0] != b'"' => return None,
            // After the number of a line or of a rotated file, as grep prints them.
            [.., b'0'..=b'9', b':' | b'-']
                if matches!(text, [b'2', b'0', _, _, b'-' | b'/', ..]) =>
            {
                self.in_text(whole, text)?
            }
            // The middle of a number, such as the clock of a date that could not be read.
            [.., b'0'..=b'9', b':' | b'.' | b'/' | b'-'] if !prefix.marked => return None,
            _ => self.in_text(whole, text)?,
        };
        let bracketed = before.ends_with(b"[");
        // The common log format: address, two names or dashes, and the time in brackets.
        let access_log =
            bracketed && (before.ends_with(b" - [") || before.windows(3).any(|w| w == b" - "));
        let spoken = prefix.words > 0 && !prefix.marked && !access_log;
        if prefix.words > 0 && line[0] == b' ' && !access_log {
            return None;
        }
        let trusted = match stamp {
            _ if !spoken => true,
            // Rails in development has no other time than that of each request.
            _ if line.starts_with(b"Started ") && before.ends_with(b" at ") => {
                self.forms.after_words
            }
            _ if self.format.is_some() => !is_preposition(prefix.last_word),
            _ if !self.forms.after_words => false,
            // A statement, such as `SET timestamp=1796120430;`.
            _ if line.ends_with(b";") && before.ends_with(b"=") => false,
            _ if self.suspects.ending && !before.ends_with(b"=") && ends_the_line(text) => false,
            Stamp::Epoch(_) => {
                !(before.ends_with(b" ")
                    && before.trim_ascii_end().ends_with(prefix.last_word)
                    && prefix.last_word.iter().all(u8::is_ascii_alphabetic))
            }
            Stamp::Civil {
                date: Date::Missing,
                ..
            } => false,
            Stamp::Civil { .. } => !is_preposition(prefix.last_word),
        };
        trusted.then_some(stamp)
    }
}

/// Whether no word follows the time that opens `text`.
fn ends_the_line(text: &[u8]) -> bool {
    let mut cursor = Cursor(text);
    // Go names the zone after its offset.
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte > 127;
    spellings::read(&mut cursor).is_some() && {
        cursor.attempt(Cursor::zone);
        !cursor.0.iter().any(is_in_word)
    }
}

/// What stands before a possible time.
#[derive(Default)]
struct Prefix<'a> {
    /// Words outside brackets that are neither a level nor a number.
    words: usize,
    last_word: &'a [u8],
    depth: usize,
    /// A bar came last, as after the service name that `docker compose logs` prints.
    marked: bool,
}

impl<'a> Prefix<'a> {
    /// `None` when the word shows that the line is part of a trace.
    fn add_word(&mut self, word: &'a [u8]) -> Option<()> {
        if word.len() > 5 && (word.ends_with(b"Exception") || word.ends_with(b"Error"))
            || word == b"Caused"
        {
            return None;
        }
        self.last_word = word;
        self.marked = false;
        if self.depth == 0
            && word.len() > 1
            && !word[0].is_ascii_digit()
            && Severity::spelled(word).is_none()
        {
            self.words += 1;
        }
        Some(())
    }

    fn add_mark(&mut self, byte: u8) {
        match byte {
            b'[' | b'<' => self.depth += 1,
            b']' | b'>' => self.depth = self.depth.saturating_sub(1),
            b'|' => self.marked = true,
            _ => {}
        }
    }
}
