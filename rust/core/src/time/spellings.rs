//! The spellings of a time that are read without being told.

use super::cursor::{Cursor, time_of_day};
use super::{Date, Orders, SECOND, Stamp, Zone, full_year, months};

/// The time at the start of `text`.
#[inline(always)]
pub(super) fn read(text: &mut Cursor<'_>) -> Option<Stamp> {
    let mut ahead = *text;
    let Some(stamp) = fixed_width(&mut ahead) else {
        return any_spelling(text);
    };
    *text = ahead;
    Some(stamp)
}

/// The commonest time in JSON, read in place. `text` starts at the value's opening quote.
#[inline(always)]
pub(super) fn quoted(text: &[u8]) -> Option<Stamp> {
    let mut cursor = Cursor(text.strip_prefix(b"\"")?);
    fixed_width(&mut cursor).filter(|_| cursor.eat(b'"'))
}

/// The length of the written time that opens `text`. Not an epoch number, which may be an id, nor
/// glog's time, which opens with its level.
#[inline]
pub(crate) fn time_length(text: &str) -> Option<usize> {
    let mut cursor = Cursor(text.as_bytes());
    let is_glog = matches!(cursor.0, [b'A'..=b'Z', b'0'..=b'9', ..]);
    (!is_glog && matches!(read(&mut cursor)?, Stamp::Civil { .. }))
        .then(|| text.len() - cursor.0.len())
}

/// The length of the date and clock that open `text`.
pub(super) fn dated_length(text: &[u8]) -> Option<usize> {
    let mut cursor = Cursor(text);
    let is_dated = matches!(read(&mut cursor)?, Stamp::Civil { date, .. } if date != Date::Missing);
    is_dated.then(|| text.len() - cursor.0.len())
}

/// `2026-12-01T10:00:00`, or with a space: most lines have it, and it needs no searching.
#[inline(always)]
fn fixed_width(text: &mut Cursor<'_>) -> Option<Stamp> {
    let (head, rest) = text.0.split_first_chunk::<19>()?;
    if !matches!(
        (head[4], head[7], head[10], head[13], head[16]),
        (b'-', b'-', b'T' | b' ', b':', b':')
    ) {
        return None;
    }
    let mut all_digits = true;
    let mut pair = |at: usize| {
        let (tens, ones) = (head[at].wrapping_sub(b'0'), head[at + 1].wrapping_sub(b'0'));
        all_digits &= (tens < 10) & (ones < 10);
        u32::from(tens) * 10 + u32::from(ones)
    };
    let date = Date::new(Some(pair(0) * 100 + pair(2)), pair(5), pair(8))?;
    let (hour, minute, second) = (pair(11), pair(14), pair(17));
    text.0 = rest;
    let fraction = text.marked_fraction();
    let (clock, zone) = clock_end(text, hour, minute, second, fraction)?;
    all_digits.then_some(Stamp::Civil { date, clock, zone })
}

fn any_spelling(text: &mut Cursor<'_>) -> Option<Stamp> {
    if !text.at_digit() {
        let english = text.attempt(glog).or_else(|| text.attempt(named));
        return english.or_else(|| translated(text));
    }
    match text.digits_ahead() {
        1 | 2 => text
            .attempt(day_first)
            .or_else(|| text.attempt(translated))
            .or_else(|| text.attempt(unordered))
            .or_else(|| (text.0.get(5) == Some(&b':')).then(|| with_clock(Date::Missing, text))?),
        4 => year_first(text),
        6 => short_compact(text),
        8 | 14 => compact(text),
        _ => text.epoch().map(Stamp::Epoch),
    }
}

/// The time in a field that holds nothing else.
#[inline(always)]
pub(crate) fn whole_value(value: &[u8]) -> Option<Stamp> {
    let mut text = Cursor(value);
    let stamp = read(&mut text);
    if stamp.is_none()
        && let Some(millis) = value.strip_prefix(b"/Date(")
    {
        // As PowerShell and older .NET write a time in JSON.
        return Cursor(millis).epoch().map(Stamp::Epoch);
    }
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
    if text.0.first().is_some_and(|byte| !byte.is_ascii()) {
        return east_asian(year, text);
    }
    let separator = text.one_of(b"-/. ")?;
    let month = text.number(1, 2).or_else(|| text.month())?;
    text.one_of(&[separator])?;
    text.eat(b' ');
    let day = text.number(1, 2)?;
    date_end(text)?;
    with_clock(Date::new(Some(year), month, day)?, text)
}

/// `20261201T100000Z` and `20261201-10:00:00`.
fn compact(text: &mut Cursor<'_>) -> Option<Stamp> {
    let year = text.number(4, 4)?;
    let date = Date::new(Some(year), text.number(2, 2)?, text.number(2, 2)?)?;
    text.one_of(b"T -_");
    compact_clock(date, text)
}

/// `261201 10:00:00` and `261201 100000`, as MySQL and Hadoop write them.
fn short_compact(text: &mut Cursor<'_>) -> Option<Stamp> {
    let first = text.number(2, 2).filter(|first| *first < 50)?;
    let date = Date::Compact(first, text.number(2, 2)?, text.number(2, 2)?);
    Orders::ALL.fitting(date).first()?;
    text.spaces()?;
    let has_colon = text.0.get(text.digits_ahead()) == Some(&b':');
    (has_colon || text.digits_ahead() == 6).then(|| compact_clock(date, text))?
}

/// `2026年12月1日 10:00:00`, after its year.
#[cold]
fn east_asian(year: u32, text: &mut Cursor<'_>) -> Option<Stamp> {
    let unit = |text: &mut Cursor<'_>, signs: [&str; 2]| {
        signs.iter().find(|it| text.eat_text(it))?;
        text.eat(b' ');
        Some(())
    };
    unit(text, ["年", "년"])?;
    let month = text.number(1, 2)?;
    unit(text, ["月", "월"])?;
    let day = text.number(1, 2)?;
    unit(text, ["日", "일"])?;
    with_clock(Date::new(Some(year), month, day)?, text)
}

fn compact_clock(date: Date, text: &mut Cursor<'_>) -> Option<Stamp> {
    if text.digits_ahead() != 6 {
        return with_clock(date, text);
    }
    let (hour, minute, second) = (text.number(2, 2)?, text.number(2, 2)?, text.number(2, 2)?);
    let clock = time_of_day(hour, minute, second, text.marked_fraction())?;
    let zone = text.attempt(Cursor::zone);
    Some(Stamp::Civil { date, clock, zone })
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
    text.eat(b'.');
    text.spaces().or_else(|| text.one_of(b"-/").map(drop))?;
    let day = text.number(1, 2)?;
    _ = ["st", "nd", "rd", "th"].iter().any(|it| text.eat_text(it));
    text.eat(b',');
    let early_year = text
        .attempt(year_after_gap)
        .or_else(|| text.attempt(short_year));
    text.eat_text(" at");
    date_end(text)?;
    let (clock, mut zone) = clock_and_zone(text)?;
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
    if early_year.is_none() && year.is_some() {
        // Git puts the offset last.
        zone = zone.or_else(|| text.attempt(Cursor::zone));
    }
    let date = Date::new(year, month, day)?;
    Some(Stamp::Civil { date, clock, zone })
}

/// `Dez 01 10:00:00` and `12月 01 10:00:00`: journalctl names the month in its user's language.
#[inline]
fn translated(text: &mut Cursor<'_>) -> Option<Stamp> {
    let length = text.0.iter().take(12).position(|byte| *byte == b' ')?;
    let (name, rest) = text.0.split_at(length);
    matches!(rest, [_, _, b'0'..=b'9', b' ', _, _, b':', ..]).then_some(())?;
    let month = months::translated(str::from_utf8(name).ok()?)?;
    text.0 = rest;
    text.spaces()?;
    let day = text.number(1, 2)?;
    text.spaces()?;
    with_clock(Date::new(None, month, day)?, text)
}

fn year_after_gap(text: &mut Cursor<'_>) -> Option<u32> {
    text.one_of(b" -/.")?;
    text.number(4, 4).filter(|year| (1970..2100).contains(year))
}

/// Two digits that a whole clock follows, so that they are not its hour.
fn short_year(text: &mut Cursor<'_>) -> Option<u32> {
    text.one_of(b" -/")?;
    let year = text.number(2, 2)?;
    matches!(
        text.0,
        [
            b':',
            _,
            _,
            b':',
            _,
            _,
            b':',
            b'0'..=b'5',
            b'0'..=b'9',
            b' ' | b'.' | b',' | b']',
            ..
        ] | [b' ', b'0'..=b'9', b':', ..]
            | [b' ' | b'T', b'0'..=b'9', _, b':' | b'.', ..]
    )
    .then(|| full_year(year))
}

/// `01/Dec/2026:10:00:00 +0000`, `01-Dec-2026 10:00:00` and `1 Dec 10:00:00`.
fn day_first(text: &mut Cursor<'_>) -> Option<Stamp> {
    let day = text.number(1, 2)?;
    text.one_of(b"/- .")?;
    let month = text.month()?;
    let year = text
        .attempt(year_after_gap)
        .or_else(|| text.attempt(short_year));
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
    // Text that was copied from a web page has no-break spaces.
    // Erlang has two colons.
    if !(text.eat_text("\u{a0}") || text.eat_text("::")) && text.one_of(b"T \t_-:,|t@;")? != b'T' {
        while text.one_of(b" -").is_some() {}
        // Kibana writes `Dec 1, 2026 @ 10:00:00`.
        text.eat_text("@ ");
        // Firewalls write the date and the clock as two fields.
        text.eat_text("time=");
    }
    Some(())
}

#[inline]
fn with_clock(date: Date, text: &mut Cursor<'_>) -> Option<Stamp> {
    let (clock, zone) = clock_and_zone(text)?;
    Some(Stamp::Civil { date, clock, zone })
}

#[inline]
pub(super) fn clock_and_zone(text: &mut Cursor<'_>) -> Option<(i64, Option<Zone>)> {
    let hour = text.number(1, 2)?;
    let separator = text.one_of(b":.-")?;
    let minute = text.number(1, 2)?;
    let (second, fraction) = if text.eat(separator) && text.at_digit() {
        (text.number(1, 2)?, text.marked_fraction())
    } else if separator == b':' {
        (0, 0)
    } else {
        return None;
    };
    clock_end(text, hour, minute, second, fraction)
}

/// Reads what may follow a clock's numbers: AM or PM, and a zone.
#[inline(always)]
fn clock_end(
    text: &mut Cursor<'_>,
    mut hour: u32,
    minute: u32,
    second: u32,
    fraction: i64,
) -> Option<(i64, Option<Zone>)> {
    if text.at_digit() {
        return None;
    }
    if text.eat(b'Z') {
        return Some((
            time_of_day(hour, minute, second, fraction)?,
            Some(Zone::Offset(0)),
        ));
    }
    let half_day = text.attempt(|text| {
        // Java 20 and later put a narrow no-break space here.
        text.eat_text("\u{202f}");
        text.eat(b' ');
        text.half_day().filter(|_| (1..=12).contains(&hour))
    });
    if let Some(hours) = half_day {
        hour = hour % 12 + hours;
    }
    let clock = time_of_day(hour, minute, second, fraction)?;
    Some((clock, text.attempt(Cursor::zone)))
}
