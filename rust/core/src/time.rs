//! The time of a log line: where it stands, how it is spelled, and which instant it means.

mod clock;
mod cursor;
mod format;
mod locate;
mod spellings;
mod words;

pub(crate) use clock::{Clock, Orders};
pub(crate) use format::TimeFormat;
pub(crate) use locate::{Forms, Locator};
pub(crate) use spellings::time_length;
pub(crate) use spellings::whole_value;

pub(crate) const SECOND: i64 = 1_000_000_000;

/// A time as it was written, before anything that it leaves out is filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    Epoch(i64),
    Civil {
        date: Date,
        /// Nanoseconds since midnight.
        clock: i64,
        /// Seconds east of UTC.
        offset: Option<i32>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Date {
    Full(Day),
    NoYear {
        month: u32,
        day: u32,
    },
    /// Numbers whose order the spelling does not tell: `01/02/2026`, `17/06/09` or `03-17`.
    Unordered(u32, u32, Option<u32>),
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Day {
    year: u32,
    month: u32,
    day: u32,
}

impl Day {
    /// Only days of the calendar that a window of all time holds.
    #[inline]
    fn new(year: u32, month: u32, day: u32) -> Option<Self> {
        let leap = || year.is_multiple_of(4) && (!year.is_multiple_of(100) || year == 2000);
        let last = match month {
            2 => 28 + u32::from(leap()),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => return None,
        };
        ((1900..=2115).contains(&year) && (1..=last).contains(&day)).then_some(Self {
            year,
            month,
            day,
        })
    }

    #[inline]
    fn since_epoch(self) -> i64 {
        // Years that start in March have their leap day last.
        let year = self.year - u32::from(self.month < 3);
        let day_of_year = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        i64::from(year * 365 + year / 4 - year / 100 + year / 400 + day_of_year) - 719_468
    }
}

impl Date {
    #[inline]
    fn new(year: Option<u32>, month: u32, day: u32) -> Option<Self> {
        match year {
            Some(year) => Day::new(year, month, day).map(Self::Full),
            None => Day::new(2000, month, day).map(|_| Self::NoYear { month, day }),
        }
    }
}

/// Two digits mean 1969 to 2068, as in POSIX.
fn full_year(year: u32) -> u32 {
    match year {
        0..69 => year + 2000,
        69..100 => year + 1900,
        _ => year,
    }
}
