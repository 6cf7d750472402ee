//! Fills in what a written time leaves out: the zone, the year, the order of day and month.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::{DAY, Date, Day, HOUR, MINUTE, SECOND, Stamp, Zone, full_year};
use crate::zone;

/// Every zone changes its offset on a multiple of this.
const QUARTER_HOUR: i64 = 900 * SECOND;
/// File systems round modification times, FAT to two seconds.
const MODIFICATION_SLACK: i64 = 2 * SECOND;
/// A time that is read in the wrong zone can seem this much later than it was.
const ZONE_SLACK: i64 = 26 * HOUR;
/// Less than any clock change, so only one reading of a repeated time can be this recent.
const JUST_WRITTEN: i64 = 25 * MINUTE;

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
        self.iter().next()
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Order> {
        self.0.into_iter().flatten()
    }

    pub(crate) fn count(self) -> usize {
        self.0.iter().flatten().count()
    }

    /// Those in which `date` is a day of the calendar.
    pub(crate) fn fitting(self, date: Date) -> Self {
        let Some((first, second, third)) = date.numbers() else {
            return self;
        };
        Self(
            self.0
                .map(|order| order.filter(|o| o.apply(first, second, third).is_some())),
        )
    }

    /// Whether they all read `date` as the same day.
    pub(crate) fn agree_on(self, date: Date) -> bool {
        let Some((first, second, third)) = date.numbers() else {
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
    compact_order: Order,
    /// Offsets in the file, each with an instant that the times from there on are near. They tell
    /// on which day a clock alone is, and which of two that a clock change repeats is meant.
    anchors: Arc<[(u64, i64)]>,
    /// The instant of the anchor in force, and the zone's offset at it.
    near: Option<(i64, i32)>,
    /// No time without a date is put after this.
    latest: i64,
    latest_year: u32,
    /// The quarter of an hour and the zone that were last looked up, and their offsets.
    recent: ((i64, Option<Zone>), [i32; 2]),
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
            compact_order: Order::YearMonthDay,
            anchors: Arc::default(),
            near: None,
            latest,
            latest_year: Offset::UTC.to_datetime(ahead).year() as u32,
            recent: ((i64::MIN, None), [0; 2]),
            last_day: (None, 0),
            holds_until: i64::MAX,
        }
    }

    /// The same clock for the file after it has grown.
    pub(crate) fn advanced(&self, modified: i64) -> Self {
        Self {
            order: self.order,
            compact_order: self.compact_order,
            anchors: self.anchors.clone(),
            near: self.near,
            ..Self::new(&self.zone, modified, Orders::ALL)
        }
    }

    pub(crate) fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub(crate) fn in_zone(&self, zone: &TimeZone) -> Self {
        Self {
            zone: zone.clone(),
            recent: ((i64::MIN, None), [0; 2]),
            ..self.clone()
        }
    }

    pub(crate) fn with_compact_order(&self, compact_order: Order) -> Self {
        Self {
            compact_order,
            ..self.clone()
        }
    }

    /// `anchors` are in the order of the file. The clock stands at its start.
    pub(crate) fn anchored(&self, anchors: Vec<(u64, i64)>) -> Self {
        let mut clock = Self {
            anchors: anchors.into(),
            near: None,
            ..self.clone()
        };
        clock.move_to(0);
        clock
    }

    /// The clock for a part of the file, in which `moved` gives each offset of the file's anew.
    pub(crate) fn for_part(&self, part: Range<u64>, moved: impl Fn(u64) -> u64) -> Self {
        if self.anchors.is_empty() {
            return self.clone();
        }
        let anchors = self.anchors[self.anchor_at(part.start)..]
            .iter()
            .enumerate();
        let inside = anchors.take_while(|(number, it)| *number == 0 || it.0 < part.end);
        let moved = |&(at, near): &(u64, i64)| (moved(at.clamp(part.start, part.end)), near);
        self.anchored(inside.map(|(_, it)| moved(it)).collect())
    }

    fn anchor_at(&self, offset: u64) -> usize {
        (self.anchors.partition_point(|it| it.0 <= offset)).saturating_sub(1)
    }

    /// Makes ready for the line at `offset`.
    #[inline]
    pub(crate) fn move_to(&mut self, offset: u64) {
        if self.anchors.is_empty() {
            return;
        }
        let near = self.anchors[self.anchor_at(offset)].1;
        if self.near.is_none_or(|it| it.0 != near) {
            self.near = Some((near, self.zone.to_offset(zone::instant(near)).seconds()));
        }
    }

    /// The first and the second time that a clock showed `stamp`. Mostly they are the same.
    pub(crate) fn readings(&mut self, stamp: Stamp) -> Option<[i64; 2]> {
        let instant = self.instant(stamp)?;
        let Stamp::Civil { zone, .. } = stamp else {
            return Some([instant; 2]);
        };
        if matches!(zone, Some(Zone::Offset(_))) {
            return Some([instant; 2]);
        }
        let offset = self.rules(zone).to_offset(zone::instant(instant)).seconds();
        Some(self.both(instant + i64::from(offset) * SECOND, zone))
    }

    /// The last instant up to `limit` at which a clock showed this time of day.
    pub(super) fn last_showing(&mut self, clock: i64, zone: Option<Zone>, limit: i64) -> i64 {
        let today = limit.div_euclid(DAY);
        let readings = (today - 3..=today + 1).rev().flat_map(|day| {
            let [first, second] = self.both(day * DAY + clock, zone);
            [second, first]
        });
        { readings }.find(|it| *it <= limit).unwrap_or(limit)
    }

    pub(super) fn latest(&self) -> i64 {
        self.latest
    }

    /// The instants in `span` at which the zone of `stamp` sets its clocks back.
    pub(crate) fn setbacks(&self, stamp: Stamp, span: Range<i64>) -> Vec<i64> {
        let rules = match stamp {
            Stamp::Epoch(_)
            | Stamp::Civil {
                zone: Some(Zone::Offset(_)),
                ..
            } => return Vec::new(),
            Stamp::Civil { zone, .. } => self.rules(zone),
        };
        let changes = rules.following(zone::instant(span.start));
        let seconds = changes.map(|it| it.timestamp().as_second());
        let offset = |second: i64| rules.to_offset(zone::instant(second * SECOND));
        let inside = seconds.take_while(|second| *second < span.end / SECOND);
        let back = inside.filter(|second| offset(*second) < offset(second - 1));
        back.map(|second| second * SECOND).collect()
    }

    /// Nanoseconds since the epoch, or `None` for a date that the file's order makes impossible.
    #[inline(always)]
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
            Date::Compact(first, second, third) => {
                let date = self.compact_order.apply(first, second, Some(third))?;
                self.completed(date, clock, zone)
            }
            Date::NoYear { month, day } => (self.latest_year - 9..=self.latest_year)
                .rev()
                .filter_map(|year| Day::new(year, month, day))
                .map(Day::since_epoch)
                .filter(|day| *day <= (latest + ZONE_SLACK) / DAY + 1)
                .map(|day| self.on_day(day, clock, zone))
                .find(|instant| *instant <= latest + ZONE_SLACK)
                .inspect(|instant| self.holds_until = self.holds_until.min(instant + 363 * DAY)),
            Date::Missing if self.near.is_some() => self.near.map(|(near, offset)| {
                let days = |nanos: i64| (nanos + DAY / 2).div_euclid(DAY);
                let day = days(near + i64::from(offset) * SECOND - clock);
                // The line may name another zone than the file's.
                let instant = self.on_day(day, clock, zone);
                match days(near - instant) {
                    0 => instant,
                    off => self.on_day(day + off, clock, zone),
                }
            }),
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
        let [first, second] = self.both(day * DAY + clock, zone);
        let is_second = first != second
            && match self.near {
                Some((near, _)) => second.abs_diff(near) < first.abs_diff(near),
                None => (self.latest - JUST_WRITTEN..=self.latest).contains(&second),
            };
        if is_second { second } else { first }
    }

    #[inline]
    fn both(&mut self, local: i64, zone: Option<Zone>) -> [i64; 2] {
        let offsets = match zone {
            Some(Zone::Offset(seconds)) => [seconds; 2],
            _ => self.offsets_at(local, zone),
        };
        offsets.map(|offset| local - i64::from(offset) * SECOND)
    }

    fn rules(&self, zone: Option<Zone>) -> &TimeZone {
        zone.and_then(Zone::rules).unwrap_or(&self.zone)
    }

    /// Before and after a clock change that repeats this time.
    fn offsets_at(&mut self, local: i64, zone: Option<Zone>) -> [i32; 2] {
        let quarter = local.div_euclid(QUARTER_HOUR);
        if (quarter, zone) != self.recent.0 {
            let seconds = quarter * (QUARTER_HOUR / SECOND);
            let civil =
                Offset::UTC.to_datetime(Timestamp::from_second(seconds).unwrap_or_default());
            let offsets = match self.rules(zone).to_ambiguous_timestamp(civil).offset() {
                AmbiguousOffset::Fold { before, after } => [before, after],
                AmbiguousOffset::Gap { before: offset, .. }
                | AmbiguousOffset::Unambiguous { offset } => [offset; 2],
            };
            self.recent = ((quarter, zone), offsets.map(Offset::seconds));
        }
        self.recent.1
    }
}
