//! Local times of rows, and the lines that separate dates.

use std::fmt::Write;

use jiff::civil::Date;
use jiff::tz::Offset;

use super::Options;
use crate::zone;

/// A stretch in which a time of day names one instant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Day {
    date: Date,
    offset: Offset,
}

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub day: Day,
    time: [u8; 18],
    width: u8,
}

impl Moment {
    #[inline]
    pub fn new(ts: i64, options: &Options<'_>) -> Self {
        let instant = zone::instant(ts);
        let offset = options.zone.to_offset(instant);
        let local = offset.to_datetime(instant);
        let mut time = *b"00:00:00.000000000";
        let millis = local.millisecond();
        let pairs = [
            local.hour(),
            local.minute(),
            local.second(),
            (millis / 10) as i8,
        ];
        for (index, pair) in pairs.into_iter().enumerate() {
            time[index * 3] += pair as u8 / 10;
            time[index * 3 + 1] += pair as u8 % 10;
        }
        time[11] += (millis % 10) as u8;
        if options.fine_times {
            time[9..].copy_from_slice(format!("{:09}", local.subsec_nanosecond()).as_bytes());
        }
        let date = local.date();
        Self {
            day: Day { date, offset },
            time,
            width: if options.fine_times { 18 } else { 12 },
        }
    }

    #[inline]
    pub fn time(&self) -> &str {
        str::from_utf8(&self.time[..self.width.into()]).expect("digits are ASCII")
    }

    /// Starts a row, after a date line if its day is not `current`.
    #[inline]
    pub fn open_row(&self, current: &mut Option<Day>, is_marked: bool, out: &mut String) {
        let Day { date, offset } = self.day;
        _ = match current.replace(self.day) {
            Some(before) if before == self.day => Ok(()),
            Some(before) if before.offset != offset => writeln!(out, "--- {date} UTC{offset} ---"),
            _ => writeln!(out, "--- {date} ---"),
        };
        if is_marked {
            out.push_str(super::POINTER);
        }
        out.push_str(self.time());
    }
}
