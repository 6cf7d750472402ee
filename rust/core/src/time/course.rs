//! What the order of a file's lines tells of their times: the day of a clock alone, and which
//! passage is meant of an hour that a clock change repeats.

use super::{Clock, DAY, Date, HOUR, MINUTE, Stamp};

/// A line whose time is this close to the last mark's goes with that mark.
const SAME_MARK: i64 = MINUTE;
/// An anchor serves the times this close to it: under half of the smallest clock change.
const REACH: i64 = 10 * MINUTE;
/// A clock that steps back by less has not gone round. Its writers are out of step.
const OUT_OF_STEP: i64 = 10 * MINUTE;
/// A file with more marks or more days than this is in no order.
const MOST_MARKS: usize = 1 << 20;
const MOST_DAYS: i64 = 366;

/// The time of the line at an offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub(crate) offset: u64,
    pub(crate) stamp: Stamp,
}

/// Follows a file's times from its top, and keeps those that its order must settle.
pub(crate) struct Course {
    clock: Clock,
    /// Each with its readings, which mean nothing for a clock alone.
    marks: Vec<(Mark, [i64; 2])>,
    /// The last line, if its time was certain and it is no mark.
    certain: Option<(Mark, [i64; 2])>,
}

impl Course {
    pub(crate) fn new(clock: &Clock) -> Self {
        Self {
            clock: clock.anchored(Vec::new()),
            marks: Vec::new(),
            certain: None,
        }
    }

    pub(crate) fn see(&mut self, mark: Mark) {
        let readings = match mark.stamp {
            Stamp::Civil {
                date: Date::Missing,
                clock,
                ..
            } => Some([clock, i64::MAX]),
            stamp => self.clock.readings(stamp),
        };
        let Some(readings) = readings.filter(|_| self.marks.len() <= MOST_MARKS) else {
            return;
        };
        let last = self.marks.last().map(|it| it.1).filter(|it| is_open(*it));
        if !is_open(readings) && last.is_none() {
            self.certain = Some((mark, readings));
        } else if !is_open(readings) || !self.repeats_a_mark(readings) {
            self.marks.extend(self.certain.take());
            self.marks.push((mark, readings));
        }
    }

    /// Where clocks alone and full times take turns, not each turn is worth two marks.
    fn repeats_a_mark(&self, readings: [i64; 2]) -> bool {
        let is_near = |a: [i64; 2], b: [i64; 2]| a[0].abs_diff(b[0]) <= SAME_MARK as u64;
        match self.marks[..] {
            [.., (_, last)] if is_open(last) => is_near(last, readings),
            [.., (_, open), (_, last)] => {
                is_open(open)
                    && is_near(open, readings)
                    && self.certain.is_none_or(|it| is_near(it.1, last))
            }
            _ => false,
        }
    }

    /// The anchors for [`Clock::anchored`].
    pub(crate) fn anchors(mut self, is_newest_first: bool) -> Vec<(u64, i64)> {
        if self.marks.len() > MOST_MARKS {
            return Vec::new();
        }
        if is_newest_first {
            self.marks.reverse();
        }
        let lacks_date = |it: &(Mark, _)| it.0.stamp.date() == Some(Date::Missing);
        let mut anchors = match self.marks.iter().any(lacks_date) {
            true => self.by_days(),
            false => self.by_passages(),
        };
        anchors.sort_unstable();
        anchors.dedup_by(|next, kept| next.1.abs_diff(kept.1) < REACH as u64);
        anchors
    }

    /// From the end, each time is the latest that is not after the one below it.
    fn by_days(&mut self) -> Vec<(u64, i64)> {
        let (mut anchors, mut limit) = (Vec::new(), self.end());
        let mut below = limit;
        for (mark, readings) in self.marks.iter().rev() {
            let instant = match mark.stamp {
                Stamp::Civil {
                    date: Date::Missing,
                    clock,
                    zone,
                } => self.clock.last_showing(clock, zone, limit),
                _ => readings[0],
            };
            if !is_open(*readings) {
                below = instant;
            } else if instant < below.saturating_sub(MOST_DAYS * DAY) {
                return Vec::new();
            } else {
                anchors.push((mark.offset, instant));
            }
            limit = instant.clamp(0, 100_000 * DAY) + OUT_OF_STEP;
        }
        anchors
    }

    /// The modification time, unless a copy has changed it and a line with a date knows better.
    fn end(&mut self) -> i64 {
        let latest = self.clock.latest();
        let (mut above, mut idle) = (None::<i64>, 0);
        for (mark, readings) in &self.marks {
            (above, idle) = match mark.stamp {
                Stamp::Civil {
                    date: Date::Missing,
                    clock,
                    zone,
                } => {
                    let mut showing = |limit: i64| self.clock.last_showing(clock, zone, limit);
                    let next = above.map(|it| showing(it.min(latest) + DAY - OUT_OF_STEP));
                    (next, latest - showing(latest))
                }
                _ => (Some(readings[0].clamp(0, latest)), 0),
            };
        }
        let by_lines = above.filter(|_| idle > OUT_OF_STEP);
        by_lines.map_or(latest, |it| latest.min(it + OUT_OF_STEP))
    }

    fn by_passages(&self) -> Vec<(u64, i64)> {
        let (mut anchors, mut start) = (Vec::new(), 0);
        for run in self
            .marks
            .chunk_by(|a, b| is_open(a.1) && is_open(b.1) && a.1[0].abs_diff(b.1[0]) < DAY as u64)
        {
            let end = start + run.len();
            if is_open(run[0].1) {
                let before = start.checked_sub(1).map(|at| self.marks[at].1[0]);
                let after = self
                    .marks
                    .get(end)
                    .map_or(self.clock.latest(), |it| it.1[0]);
                let readings: Vec<_> = run.iter().map(|it| it.1).collect();
                let offsets = run.iter().map(|it| it.0.offset);
                anchors.extend(offsets.zip(passages(&readings, before, after)));
            }
            start = end;
        }
        anchors
    }
}

fn is_open(readings: [i64; 2]) -> bool {
    readings[0] != readings[1]
}

/// The instants of a run of repeated times, which lies between two that are certain. The clock
/// was set back where they step back. If they do not, they go with the nearer of the two.
fn passages(run: &[[i64; 2]], before: Option<i64>, after: i64) -> Vec<i64> {
    let (first, last) = (run[0], run[run.len() - 1]);
    let steps_back = run.windows(2).map(|pair| pair[0][0] - pair[1][0]);
    let slack = (steps_back.max().unwrap_or(0) / 2).max(2 * SAME_MARK);
    // A later time above them is from another log that was joined to this one.
    let before = before.filter(|before| *before <= first[1] + slack);
    let mut above = before.unwrap_or(i64::MIN);
    let mut choose = |&[early, late]: &[i64; 2]| {
        above = if early + slack >= above { early } else { late };
        above
    };
    let instants: Vec<_> = run.iter().map(&mut choose).collect();
    let gap_before = before.map_or(HOUR, |before| first[0].saturating_sub(before).min(HOUR));
    let is_turned = instants.iter().zip(run).any(|(it, both)| *it == both[1]);
    match !is_turned && (0..gap_before).contains(&after.saturating_sub(last[1])) {
        true => run.iter().map(|both| both[1]).collect(),
        false => instants,
    }
}
