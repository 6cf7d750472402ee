//! Fills in what a written time leaves out: the zone, the year, the order of day and month.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::{Date, Day, SECOND, Stamp, Zone, full_year};

const DAY: i64 = 86_400 * SECOND;
/// Every zone changes its offset on a multiple of this.
const QUARTER_HOUR: i64 = 900 * SECOND;
/// File systems round modification times, FAT to two seconds.
const MODIFICATION_SLACK: i64 = 2 * SECOND;
/// A time that is read in the wrong zone can seem this much later than it was.
const ZONE_SLACK: i64 = 26 * 3600 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    DayMonth,
    MonthDay,
    YearMonthDay,
}

impl Order {
    fn apply(self, first: u32, second: u32, third: Option<u32>) -> Option<Date> {
        match self {
            Self::DayMonth => Date::new(third.map(full_year), second, first),
            Self::MonthDay => Date::new(third.map(full_year), first, second),
            Self::YearMonthDay => Date::new(Some(full_year(first)), second, third?),
        }
    }
}

/// The orders of day, month and year that a file's dates have not ruled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Orders([Option<Order>; 3]);

impl Orders {
    pub(crate) const ALL: Self = Self([
        Some(Order::DayMonth),
        Some(Order::MonthDay),
        Some(Order::YearMonthDay),
    ]);

    pub(super) fn only(order: Order) -> Self {
        Self([Some(order), None, None])
    }

    pub(super) fn first(self) -> Option<Order> {
        self.0.into_iter().flatten().next()
    }

    pub(crate) fn count(self) -> usize {
        self.0.iter().flatten().count()
    }

    /// Those in which `date` is a day of the calendar.
    pub(crate) fn fitting(self, date: Date) -> Self {
        let Date::Unordered(first, second, third) = date else {
            return self;
        };
        Self(
            self.0
                .map(|order| order.filter(|o| o.apply(first, second, third).is_some())),
        )
    }

    /// Whether they all read `date` as the same day.
    pub(crate) fn agree_on(self, date: Date) -> bool {
        let Date::Unordered(first, second, third) = date else {
            return true;
        };
        let mut days = self
            .0
            .iter()
            .flatten()
            .map(|o| o.apply(first, second, third));
        days.next().is_none_or(|day| days.all(|other| other == day))
    }
}

/// Turns the stamps of one file into instants.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    zone: TimeZone,
    order: Order,
    /// No time without a date is put after this.
    latest: i64,
    latest_year: u32,
    /// The quarter of an hour and the zone that were last looked up, and their offset.
    recent: ((i64, Option<Zone>), i32),
    /// The day that was last read, and its number since the epoch.
    last_day: (Option<Day>, i64),
    /// A later modification time than this could change an instant that was given out.
    pub(crate) holds_until: i64,
}

impl Clock {
    pub(crate) fn new(zone: &TimeZone, modified: i64, orders: Orders) -> Self {
        let latest = modified.clamp(0, 100_000 * DAY) + MODIFICATION_SLACK;
        // A day ahead, because a line's own offset may put it in the next year.
        let ahead =
            Timestamp::from_second((latest + ZONE_SLACK + DAY) / SECOND).unwrap_or_default();
        Self {
            zone: zone.clone(),
            order: orders.first().unwrap_or(Order::DayMonth),
            latest,
            latest_year: Offset::UTC.to_datetime(ahead).year() as u32,
            recent: ((i64::MIN, None), 0),
            last_day: (None, 0),
            holds_until: i64::MAX,
        }
    }

    /// The same clock for the file after it has grown.
    pub(crate) fn advanced(&self, modified: i64) -> Self {
        Self {
            order: self.order,
            ..Self::new(&self.zone, modified, Orders::ALL)
        }
    }

    /// Nanoseconds since the epoch, or `None` for a date that the file's order makes impossible.
    #[inline]
    pub(crate) fn instant(&mut self, stamp: Stamp) -> Option<i64> {
        match stamp {
            Stamp::Epoch(instant) => Some(instant),
            Stamp::Civil {
                date: Date::Full(day),
                clock,
                zone,
            } => {
                if self.last_day.0 != Some(day) {
                    self.last_day = (Some(day), day.since_epoch());
                }
                Some(self.on_day(self.last_day.1, clock, zone))
            }
            Stamp::Civil { date, clock, zone } => self.completed(date, clock, zone),
        }
    }

    fn completed(&mut self, date: Date, clock: i64, zone: Option<Zone>) -> Option<i64> {
        let latest = self.latest;
        match date {
            Date::Full(day) => Some(self.on_day(day.since_epoch(), clock, zone)),
            Date::Unordered(first, second, third) => {
                self.completed(self.order.apply(first, second, third)?, clock, zone)
            }
            Date::NoYear { month, day } => (self.latest_year - 9..=self.latest_year)
                .rev()
                .filter_map(|year| Day::new(year, month, day))
                .map(Day::since_epoch)
                .filter(|day| *day <= (latest + ZONE_SLACK) / DAY + 1)
                .map(|day| self.on_day(day, clock, zone))
                .find(|instant| *instant <= latest + ZONE_SLACK)
                .inspect(|instant| self.holds_until = self.holds_until.min(instant + 363 * DAY)),
            Date::Missing => (latest / DAY - 2..=latest / DAY + 1)
                .rev()
                .map(|day| self.on_day(day, clock, zone))
                .find(|instant| *instant <= latest)
                .inspect(|instant| {
                    self.holds_until = self.holds_until.min(instant + DAY * 11 / 12)
                }),
        }
    }

    #[inline]
    fn on_day(&mut self, day: i64, clock: i64, zone: Option<Zone>) -> i64 {
        let local = day * DAY + clock;
        let offset = match zone {
            Some(Zone::Offset(seconds)) => seconds,
            _ => self.offset_at(local, zone),
        };
        local - i64::from(offset) * SECOND
    }

    /// A time that a clock change repeats is taken as the earlier one.
    fn offset_at(&mut self, local: i64, zone: Option<Zone>) -> i32 {
        let quarter = local.div_euclid(QUARTER_HOUR);
        if (quarter, zone) != self.recent.0 {
            let seconds = quarter * (QUARTER_HOUR / SECOND);
            let civil =
                Offset::UTC.to_datetime(Timestamp::from_second(seconds).unwrap_or_default());
            let instant = zone
                .and_then(Zone::rules)
                .unwrap_or(&self.zone)
                .to_timestamp(civil);
            self.recent = (
                (quarter, zone),
                instant.map_or(0, |at| seconds - at.as_second()) as i32,
            );
        }
        self.recent.1
    }
}
