//! The `timeFormat` setting: a strftime or Java pattern.

use super::clock::{Order, Orders};
use super::cursor::{Cursor, time_of_day};
use super::{Date, Stamp, full_year, spellings};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    Year,
    ShortYear,
    Month,
    MonthName,
    Day,
    Weekday,
    Hour,
    HalfDay,
    Minute,
    Second,
    Fraction,
    Zone,
    Epoch,
    Literal(u8),
}

use Item::*;

/// A compiled pattern. `none` is the pattern that no line matches.
#[derive(Clone, Debug)]
pub(crate) struct TimeFormat(Vec<Item>);

impl TimeFormat {
    pub(crate) fn new(pattern: &str) -> Result<Self> {
        let pattern = pattern.trim();
        if pattern.eq_ignore_ascii_case("none") {
            return Ok(Self(Vec::new()));
        }
        let items = if pattern.contains('%') {
            strftime(pattern)
        } else {
            java(pattern)
        };
        items.and_then(complete).map(Self).map_err(|problem| {
            Error::Argument(format!(
                "timeFormat {pattern:?} {problem}. Write a strftime pattern such as \
                 \"%d/%m/%Y %H:%M:%S\", a Java pattern such as \"dd/MM/yyyy HH:mm:ss\", or \"none\"."
            ))
        })
    }

    pub(crate) fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// The order in which the pattern has day, month and year.
    pub(crate) fn orders(&self) -> Orders {
        let order = |item: &Item| match item {
            Day => Some(Order::DayMonth),
            Month => Some(Order::MonthDay),
            Year | ShortYear => Some(Order::YearMonthDay),
            _ => None,
        };
        (self.0.iter().find_map(order)).map_or(Orders::ALL, Orders::only)
    }

    /// The time at the start of `text`. A clock, fraction or zone after the pattern is read too.
    pub(super) fn read(&self, text: &mut Cursor<'_>) -> Option<Stamp> {
        let (mut year, mut month, mut day, mut half_day, mut zone) = (None, None, 0, None, None);
        let (mut hour, mut minute, mut second, mut fraction) = (None, 0, 0, 0);
        let mut epoch = None;
        for (index, item) in self.0.iter().enumerate() {
            match item {
                Year => year = Some(text.number(4, 4)?),
                ShortYear => year = Some(full_year(text.number(2, 2)?)),
                Month => month = Some(text.number(1, 2)?),
                MonthName => month = Some(text.month()?),
                Day => day = text.number(1, 2)?,
                Weekday => drop(text.weekday()?),
                Hour => hour = Some(text.number(1, 2)?),
                HalfDay => half_day = Some(text.half_day()?),
                Minute => minute = text.number(1, 2)?,
                Second => {
                    second = text.number(1, 2)?;
                    if !self.0[index..].contains(&Fraction)
                        && self
                            .0
                            .get(index + 1)
                            .is_none_or(|next| !matches!(next, Literal(b'.' | b',' | b':')))
                    {
                        fraction = text.marked_fraction();
                    }
                }
                Fraction
                    if index > 0
                        && self.0[index - 1] == Literal(b':')
                        && text.digits_ahead() < 3 =>
                {
                    fraction = i64::from(text.number(1, 3)?) * 1_000_000;
                }
                Fraction => fraction = text.fraction()?,
                Zone => zone = text.attempt(Cursor::zone).or_else(|| skip_zone_name(text)),
                Epoch => epoch = Some(text.epoch()?),
                Literal(b' ') => text.spaces()?,
                Literal(byte) => drop(text.one_of(&[*byte])?),
            }
        }
        if text.at_digit() {
            return None;
        }
        if let Some(instant) = epoch {
            return Some(Stamp::Epoch(instant));
        }
        let date = match month {
            Some(month) => Date::new(year, month, day)?,
            None => hour.map(|_| Date::Missing)?,
        };
        let (clock, zone) = match hour {
            Some(hour) => {
                let hour = half_day.map_or(hour, |hours| hour % 12 + hours);
                let zone = zone.or_else(|| text.attempt(Cursor::zone));
                (time_of_day(hour, minute, second, fraction)?, zone)
            }
            None => spellings::date_end(text)
                .and_then(|()| spellings::clock_and_zone(text))
                .unwrap_or((0, zone)),
        };
        Some(Stamp::Civil { date, clock, zone })
    }
}

/// A name that tells no offset for certain leaves the connection's zone in force.
fn skip_zone_name(text: &mut Cursor<'_>) -> Option<super::Zone> {
    let length = text.0.iter().take_while(|b| b.is_ascii_uppercase()).count();
    text.0 = &text.0[length..];
    None
}

type Compiled = std::result::Result<Vec<Item>, String>;

fn complete(items: Vec<Item>) -> Compiled {
    let count = |wanted: &[Item]| items.iter().filter(|item| wanted.contains(item)).count();
    let (months, days) = (count(&[Month, MonthName]), count(&[Day]));
    if count(&[Minute]) > count(&[Hour]) || months > 1 {
        return Err("mixes up months (%m or MM) and minutes (%M or mm)".into());
    }
    if months != days || days + count(&[Hour, Epoch]) == 0 {
        return Err("does not name both a month and a day".into());
    }
    Ok(items)
}

fn strftime(pattern: &str) -> Compiled {
    let mut items = Vec::new();
    let mut bytes = pattern.bytes();
    while let Some(byte) = bytes.next() {
        if byte != b'%' {
            push_literal(&mut items, byte);
            continue;
        }
        let directive = loop {
            match bytes.next() {
                Some(b'.') => items.push(Literal(b'.')),
                Some(b'-' | b'_' | b':' | b'0'..=b'9') => {}
                other => break other.unwrap_or(b' '),
            }
        };
        items.extend_from_slice(match directive {
            b'Y' => &[Year],
            b'y' => &[ShortYear],
            b'm' => &[Month],
            b'b' | b'B' | b'h' => &[MonthName],
            b'd' | b'e' => &[Day],
            b'a' | b'A' => &[Weekday],
            b'H' | b'I' | b'k' | b'l' => &[Hour],
            b'p' | b'P' => &[HalfDay],
            b'M' => &[Minute],
            b'S' => &[Second],
            b'f' | b'L' | b'N' => &[Fraction],
            b'z' | b'Z' => &[Zone],
            b's' => &[Epoch],
            b'F' => &[Year, Literal(b'-'), Month, Literal(b'-'), Day],
            b'D' => &[Month, Literal(b'/'), Day, Literal(b'/'), ShortYear],
            b'T' => &[Hour, Literal(b':'), Minute, Literal(b':'), Second],
            b'R' => &[Hour, Literal(b':'), Minute],
            b'%' => &[Literal(b'%')],
            other => {
                return Err(format!(
                    "has the unsupported directive %{}",
                    other.escape_ascii()
                ));
            }
        });
    }
    Ok(items)
}

fn java(pattern: &str) -> Compiled {
    let mut items = Vec::new();
    let mut quoted = false;
    for run in pattern
        .as_bytes()
        .chunk_by(|a, b| a == b && a.is_ascii_alphabetic())
    {
        if run == b"'" {
            quoted = !quoted;
        } else if quoted || !run[0].is_ascii_alphabetic() || run == b"T" {
            run.iter().for_each(|byte| push_literal(&mut items, *byte));
        } else {
            items.push(match (run[0], run.len()) {
                (b'y' | b'Y' | b'u', 2) => ShortYear,
                (b'y' | b'Y' | b'u', _) => Year,
                (b'M' | b'L', 1 | 2) => Month,
                (b'M' | b'L', _) => MonthName,
                (b'd' | b'D', 1 | 2) => Day,
                (b'E' | b'd', _) => Weekday,
                (b'H' | b'h', _) => Hour,
                (b'a' | b'A' | b't', _) => HalfDay,
                (b'm', _) => Minute,
                (b's', _) => Second,
                (b'S' | b'f', _) => Fraction,
                (b'X' | b'x' | b'Z' | b'z' | b'V' | b'O', _) => Zone,
                (other, _) => {
                    return Err(format!("has the unsupported letter {}", char::from(other)));
                }
            });
        }
    }
    Ok(items)
}

fn push_literal(items: &mut Vec<Item>, byte: u8) {
    // One space in the pattern reads any number of them.
    if byte != b' ' || items.last() != Some(&Literal(b' ')) {
        items.push(Literal(byte));
    }
}
