//! Finds the field that holds the time of a line of JSON.

use smallvec::SmallVec;

use super::Locator;
use crate::json::{Invalid, Scanner};
use crate::level;
use crate::text::opens_with;
use crate::time::cursor::Cursor;
use crate::time::words::{Rank, holds_a_record, time_field};
use crate::time::{Stamp, spellings};

const MOST_OPENINGS: usize = 6;

/// What some lines of JSON have before their time.
#[derive(Default)]
pub(crate) struct Openings<'a>(SmallVec<[&'a str; MOST_OPENINGS]>);

impl Openings<'_> {
    #[inline(always)]
    fn length_in(&self, line: &str) -> Option<usize> {
        let mut known = self.0.iter();
        Some(
            known
                .find(|it| opens_with(line.as_bytes(), it.as_bytes()))?
                .len(),
        )
    }
}

impl Locator {
    /// The commonest time, in a line that opens as an earlier one did. It is apart from
    /// [`Locator::find_among`] so that the stamp can stay in registers.
    #[inline(always)]
    pub(crate) fn usual_among(line: &str, openings: &Openings<'_>) -> Option<Stamp> {
        spellings::quoted(&line.as_bytes()[openings.length_in(line)?..])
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
        if let Some(length) = openings.length_in(line)
            && let Ok(found @ Some(_)) = self.sure_value(line, &mut Scanner::new(line).at(length))
        {
            return found;
        }
        self.in_json_noting(line, |end| {
            if openings.0.len() < MOST_OPENINGS {
                openings.0.push(&line[..end]);
            }
        })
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

    pub(super) fn in_json(&self, line: &str) -> Option<Stamp> {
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
                None if holds_a_record(name.raw) => {
                    let value = json.skip()?;
                    inner = inner
                        .filter(|it: &&str| it.starts_with('{'))
                        .or(Some(value));
                }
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
        match value.as_bytes() {
            [b'{', ..] => self.in_json(value),
            // A viewer such as stern wraps the program's own line.
            [b'"', b'{' | b'[' | b'0'..=b'9', ..] => {
                let line = Scanner::new(value).string().ok()?.decode();
                let is_record = line.starts_with('{') || level::first_in(&line).is_some();
                is_record.then(|| self.find(&line))?
            }
            _ => None,
        }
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
}
