//! What only more of a file than its first lines can tell of its times: their zone, the order of
//! a date such as `051226`, the day of a clock alone, and the hour that a clock change repeats.

use std::ops::Range;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::blocks::{BLOCK_BYTES, Blocks, Buffer};
use crate::caveat::Kind;
use crate::files::content::snapshot::Snapshot;
use crate::files::framing::lines::{decode, trim};
use crate::files::framing::region::Above;
use crate::files::framing::shape::Shape;
use crate::logql::Call;
use crate::time::{self, Clock, Course, DAY, Date, HOUR, Mark, Stamp, TimeFormat, ZoneGuess};
use crate::{Result, zone};

/// A larger file is taken to be roughly in order, and searched for a clock change by halving.
const READ_WHOLE: u64 = 256 * BLOCK_BYTES as u64;
const TAIL_BYTES: u64 = BLOCK_BYTES as u64 / 16;

/// The connection's settings for times.
#[derive(Debug)]
pub(crate) struct Timing {
    pub(crate) zone: TimeZone,
    /// No zone is configured, so `zone` is the machine's, and a file may be in UTC instead.
    pub(crate) is_guess: bool,
    pub(crate) format: Option<Arc<TimeFormat>>,
}

impl Timing {
    pub(crate) fn new(zone: Option<&str>, format: Option<&str>) -> Result<Self> {
        let configured = zone.map(zone::parse).transpose()?;
        let guessed = configured.is_none().then(zone::of_machine).flatten();
        Ok(Self {
            is_guess: guessed.is_some(),
            zone: configured.or(guessed).unwrap_or(TimeZone::UTC),
            format: format.map(TimeFormat::new).transpose()?.map(Arc::new),
        })
    }
}

/// Whether a clock change could repeat it.
fn may_repeat(stamp: &Stamp) -> bool {
    stamp.is_local() || stamp.names_region()
}

/// What is known of a file, and the parts of its layout that are to be completed.
pub(crate) struct Dating<'a> {
    pub(crate) file: &'a Snapshot,
    pub(crate) call: &'a Call,
    pub(crate) shape: &'a Shape,
    pub(crate) start: u64,
    pub(crate) can_seek: bool,
    pub(crate) is_newest_first: bool,
    pub(crate) tells_days: bool,
    pub(crate) clock: &'a mut Clock,
    pub(crate) holds_until: &'a mut i64,
    pub(crate) assumed: &'a mut Vec<(Kind, String)>,
}

impl Dating<'_> {
    /// `stamps` are those of the first lines.
    pub(crate) fn settle(&mut self, timing: &Timing, stamps: &[Stamp]) -> Result<()> {
        let is_usual = |is: fn(Date) -> bool| {
            let dates = stamps.iter().filter_map(|it| it.date());
            dates.filter(|it| is(*it)).count() * 2 > stamps.len()
        };
        if is_usual(|it| matches!(it, Date::Compact(..))) {
            self.settle_compact_order(stamps)?;
        }
        if timing.is_guess && stamps.iter().any(|it| it.is_local()) {
            self.settle_zone(stamps)?;
        }
        let (first, modified) = (
            stamps.iter().copied().find(may_repeat),
            self.file.version.modified,
        );
        if let Some(stamp) = first {
            let coming = (self.clock).setbacks(stamp, modified - 3 * HOUR..modified + 400 * DAY);
            *self.holds_until = coming.first().map_or(i64::MAX, |it| it - 3 * HOUR);
        }
        if self.tells_days && stamps.iter().any(|it| it.date() == Some(Date::Missing)) {
            return self.settle_days();
        }
        let first = first.filter(|_| !is_usual(|it| it == Date::Missing));
        first.map_or(Ok(()), |first| self.settle_setbacks(first))
    }

    fn settle_compact_order(&mut self, stamps: &[Stamp]) -> Result<()> {
        let is_compact = |it: &Stamp| matches!(it.date(), Some(Date::Compact(..)));
        let last = self.last(is_compact)?.map(|it| it.0);
        let stamps: Vec<_> = stamps
            .iter()
            .copied()
            .filter(is_compact)
            .chain(last)
            .collect();
        let Some(order) = time::compact_order(self.clock, &stamps) else {
            let written = match stamps[0].date() {
                Some(Date::Compact(a, b, c)) => format!("{a:02}{b:02}{c:02}"),
                _ => String::new(),
            };
            return Err(self.file.error(format_args!(
                "has the date {written}, which does not show which number is the year. Set \
                 timeFormat on the connection (--time-format on the command line) to a pattern \
                 such as \"yyMMdd HHmmss\" or \"ddMMyy HH:mm:ss\"."
            )));
        };
        *self.clock = self.clock.with_compact_order(order);
        Ok(())
    }

    fn settle_zone(&mut self, stamps: &[Stamp]) -> Result<()> {
        let newest = match self.is_newest_first {
            true => stamps.iter().find(|it| it.is_local()).map(|it| (*it, None)),
            false => self.last(|it| it.is_local())?,
        };
        let Some((stamp, below)) = newest else {
            return Ok(());
        };
        let clock = &mut *self.clock;
        let below = below.and_then(|it| clock.instant(it));
        let written = below.unwrap_or(self.file.version.modified);
        let guess = ZoneGuess::new(clock, stamp, written);
        *clock = clock.in_zone(&guess.zone);
        let remark = guess.remark(written).map(|name| (Kind::AssumedZone, name));
        self.assumed.extend(remark);
        Ok(())
    }

    fn settle_days(&mut self) -> Result<()> {
        let anchors = self.anchors(self.start..u64::MAX)?;
        // A later line would be nearer to the last anchor if it were a day earlier.
        let last = anchors.iter().map(|it| it.1).max();
        let until = last.map_or(i64::MAX, |last| last + 11 * HOUR);
        *self.holds_until = until.min(*self.holds_until);
        *self.clock = self.clock.anchored(anchors);
        Ok(())
    }

    fn settle_setbacks(&mut self, stamp: Stamp) -> Result<()> {
        let (mut clock, modified) = (self.clock.clone(), self.file.version.modified);
        let Some(first) = clock
            .instant(stamp)
            .filter(|_| *clock.zone() != TimeZone::UTC || stamp.names_region())
        else {
            return Ok(());
        };
        // The end of a compressed file is dear to find, and is hardly after its modification.
        let last = match self.can_seek || self.is_newest_first || modified < first {
            true => self.last(may_repeat)?.and_then(|it| clock.instant(it.0)),
            false => None,
        };
        let last = last.unwrap_or(modified);
        let setbacks = clock.setbacks(stamp, first.min(last) - DAY..first.max(last) + DAY);
        let (Some(earliest), Some(latest)) = (setbacks.first(), setbacks.last()) else {
            return Ok(());
        };
        let is_large = self.can_seek && self.file.version.size > READ_WHOLE;
        let part = match is_large && first < last {
            true => self.around(earliest - 3 * HOUR)?.start..self.around(latest + 3 * HOUR)?.end,
            false => self.start..u64::MAX,
        };
        *self.clock = clock.anchored(self.anchors(part)?);
        Ok(())
    }

    fn anchors(&self, part: Range<u64>) -> Result<Vec<(u64, i64)>> {
        let mut course = Course::new(self.clock);
        self.for_marks(part, |mark| course.see(mark))?;
        Ok(course.anchors(self.is_newest_first))
    }

    /// A short part of the file in which its times pass `instant`, if they are in order.
    fn around(&self, instant: i64) -> Result<Range<u64>> {
        let mut part = self.start..self.file.version.size;
        let mut clock = self.clock.clone();
        while part.end - part.start > BLOCK_BYTES as u64 {
            let (middle, mut found) = (part.start.midpoint(part.end), None);
            self.for_marks(middle..middle + BLOCK_BYTES as u64 / 2, |mark| {
                found = found.or_else(|| clock.instant(mark.stamp));
            })?;
            match found {
                Some(time) if time < instant => part.start = middle,
                Some(_) => part.end = middle,
                None => break,
            }
        }
        Ok(part)
    }

    /// The file's last time that `fits`, and the time below it if there is one.
    fn last(&self, fits: impl Fn(&Stamp) -> bool) -> Result<Option<(Stamp, Option<Stamp>)>> {
        let (mut length, mut found) = (TAIL_BYTES, None);
        loop {
            let tail = self.file.version.size.saturating_sub(length);
            let start = (tail * u64::from(self.can_seek)).max(self.start);
            self.for_marks(start..u64::MAX, |Mark { stamp, .. }| match &mut found {
                _ if fits(&stamp) => found = Some((stamp, None)),
                Some((_, below @ None)) => *below = Some(stamp),
                _ => {}
            })?;
            if found.is_some() || start == self.start {
                return Ok(found);
            }
            length *= 16;
        }
    }

    /// Gives `each` the times of the lines in `part`, but for one that it may begin inside.
    fn for_marks(&self, part: Range<u64>, mut each: impl FnMut(Mark)) -> Result<()> {
        let mut is_whole = part.start == self.start;
        let mut blocks = Blocks::new(self.file, &Shape::Untimed, None, part, Above::Nothing(0));
        let mut buffer = Buffer::default();
        while let Some(place) = blocks.next(&mut buffer, self.call)? {
            let mut offset = place.offset;
            for line in buffer.bytes().split_inclusive(|byte| *byte == b'\n') {
                if let Some(stamp) = self.shape.stamp(trim(&decode(line))).filter(|_| is_whole) {
                    each(Mark { offset, stamp });
                }
                (offset, is_whole) = (offset + line.len() as u64, true);
            }
        }
        Ok(())
    }
}
