//! The spellings of a time that are read without being told.

use super::cursor::{Cursor, time_of_day};
use super::{Date, Orders, SECOND, Stamp};

/// The time at the start of `text`.
#[inline]
pub(super) fn read(text: &mut Cursor<'_>) -> Option<Stamp> {
    if !text.at_digit() {
        return text.attempt(glog).or_else(|| named(text));
    }
    // The commonest spelling does not wait for its digits to be counted.
    if matches!(text.0.get(4), Some(b'-' | b'/' | b'.'))
        && let Some(stamp) = text.attempt(year_first)
    {
        return Some(stamp);
    }
    match text.digits_ahead() {
        1 | 2 => text
            .attempt(day_first)
            .or_else(|| text.attempt(unordered))
            .or_else(|| (text.0.get(5) == Some(&b':')).then(|| with_clock(Date::Missing, text))?),
        8 | 14 => compact(text),
        _ => text.epoch().map(Stamp::Epoch),
    }
}

/// The time in a field that holds nothing else.
#[inline]
pub(in crate::files) fn whole_value(value: &[u8]) -> Option<Stamp> {
    let mut text = Cursor(value);
    let stamp = read(&mut text);
    if value.get(1) == Some(&b'.') && stamp.is_none() {
        // Go prints large floats with an exponent.
        let seconds: f64 = str::from_utf8(value).ok()?.parse().ok()?;
        let micros = (seconds * 1e6).round() as i64;
        return (1e9..3e9)
            .contains(&seconds)
            .then(|| Stamp::Epoch(micros * (SECOND / 1_000_000)));
    }
    stamp
}

/// `2026-12-01T10:00:00.123Z`, with any of the usual separators.
#[inline]
fn year_first(text: &mut Cursor<'_>) -> Option<Stamp> {
    let year = text.number(4, 4)?;
    let separator = text.one_of(b"-/.")?;
    let month = text.number(1, 2).or_else(|| text.month())?;
    text.one_of(&[separator])?;
    let day = text.number(1, 2)?;
    date_end(text)?;
    with_clock(Date::new(Some(year), month, day)?, text)
}

/// `20261201T100000Z` and `20261201-10:00:00`.
fn compact(text: &mut Cursor<'_>) -> Option<Stamp> {
    let year = text.number(4, 4)?;
    let date = Date::new(Some(year), text.number(2, 2)?, text.number(2, 2)?)?;
    text.one_of(b"T -_");
    if text.digits_ahead() != 6 {
        return with_clock(date, text);
    }
    let (hour, minute, second) = (text.number(2, 2)?, text.number(2, 2)?, text.number(2, 2)?);
    let clock = time_of_day(hour, minute, second, text.marked_fraction())?;
    let offset = text.attempt(Cursor::zone);
    Some(Stamp::Civil {
        date,
        clock,
        offset,
    })
}

/// `I1201 10:00:00.123456`, with or without a year.
fn glog(text: &mut Cursor<'_>) -> Option<Stamp> {
    text.one_of(b"IWEFD")?;
    let year = if text.digits_ahead() == 8 {
        text.number(4, 4)
    } else {
        None
    };
    let date = Date::new(year, text.number(2, 2)?, text.number(2, 2)?)?;
    text.spaces()?;
    with_clock(date, text)
}

/// `Dec  1 10:00:00`, `Tue Dec 01 10:00:00 2026`, `Dec 1, 2026 10:00:00 AM`, `Tue, 1 Dec 2026 …`.
fn named(text: &mut Cursor<'_>) -> Option<Stamp> {
    if text.attempt(Cursor::weekday).is_some() {
        text.eat(b',');
        text.spaces()?;
        if text.at_digit() {
            return text.attempt(day_first).or_else(|| year_first(text));
        }
    }
    let month = text.month()?;
    text.spaces().or_else(|| text.one_of(b"-/").map(drop))?;
    let day = text.number(1, 2)?;
    text.eat(b',');
    let early_year = text.attempt(year_after_gap);
    date_end(text)?;
    let (clock, offset) = clock_and_zone(text)?;
    let year = early_year.or_else(|| {
        text.attempt(|text| {
            // Syslog has a host here, and `date` a zone's name before the year.
            text.attempt(|text| {
                text.spaces()?;
                let name = text.0.iter().take_while(|b| b.is_ascii_uppercase()).count();
                matches!(name, 3 | 4).then(|| text.0 = &text.0[name..])
            });
            year_after_gap(text).filter(|_| {
                matches!(
                    text.0.first(),
                    None | Some(b' ' | b']' | b':' | b',' | b'"' | b'\t')
                )
            })
        })
    });
    let date = Date::new(year, month, day)?;
    Some(Stamp::Civil {
        date,
        clock,
        offset,
    })
}

fn year_after_gap(text: &mut Cursor<'_>) -> Option<u32> {
    text.one_of(b" -/")?;
    text.number(4, 4).filter(|year| (1970..2100).contains(year))
}

/// `01/Dec/2026:10:00:00 +0000`, `01-Dec-2026 10:00:00` and `1 Dec 10:00:00`.
fn day_first(text: &mut Cursor<'_>) -> Option<Stamp> {
    let day = text.number(1, 2)?;
    text.one_of(b"/- ")?;
    let month = text.month()?;
    let year = text.attempt(year_after_gap);
    date_end(text)?;
    with_clock(Date::new(year, month, day)?, text)
}

fn unordered(text: &mut Cursor<'_>) -> Option<Stamp> {
    let first = text.number(1, 2)?;
    let separator = text.one_of(b"/-.")?;
    let second = text.number(1, 2)?;
    let third = if text.eat(separator) {
        Some(text.number(2, 4)?)
    } else {
        None
    };
    date_end(text)?;
    let date = Date::Unordered(first, second, third);
    Orders::ALL.fitting(date).first()?;
    with_clock(date, text)
}

/// What stands between a date and its clock.
#[inline]
pub(super) fn date_end(text: &mut Cursor<'_>) -> Option<()> {
    if text.one_of(b"T \t_-:,|t@;")? != b'T' {
        while text.one_of(b" -").is_some() {}
    }
    Some(())
}

#[inline]
fn with_clock(date: Date, text: &mut Cursor<'_>) -> Option<Stamp> {
    let (clock, offset) = clock_and_zone(text)?;
    Some(Stamp::Civil {
        date,
        clock,
        offset,
    })
}

#[inline]
pub(super) fn clock_and_zone(text: &mut Cursor<'_>) -> Option<(i64, Option<i32>)> {
    let mut hour = text.number(1, 2)?;
    let separator = text.one_of(b":.-")?;
    let minute = text.number(1, 2)?;
    let (second, fraction) = if text.eat(separator) && text.at_digit() {
        (text.number(1, 2)?, text.marked_fraction())
    } else if separator == b':' {
        (0, 0)
    } else {
        return None;
    };
    if text.at_digit() {
        return None;
    }
    if text.eat(b'Z') {
        return Some((time_of_day(hour, minute, second, fraction)?, Some(0)));
    }
    let half_day = text.attempt(|text| {
        // Java 20 and later put a narrow no-break space here.
        text.0 = text.0.strip_prefix("\u{202f}".as_bytes()).unwrap_or(text.0);
        text.eat(b' ');
        text.half_day().filter(|_| (1..=12).contains(&hour))
    });
    if let Some(hours) = half_day {
        hour = hour % 12 + hours;
    }
    let clock = time_of_day(hour, minute, second, fraction)?;
    Some((clock, text.attempt(Cursor::zone)))
}
