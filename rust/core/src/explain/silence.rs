//! Judges the longest gap between the lines of a series against its other gaps.

use std::ops::Range;

/// A silence must be this many times as long as any other in its series.
const LEAST_RATIO: f64 = 2.0;

/// The gaps of one series. They are measured in time, or in lines of other series.
#[derive(Clone, Default)]
pub(super) struct Gaps {
    pub lines: u32,
    /// The measure and the place of the latest line.
    last: (f64, i64),
    first: (f64, i64),
    sum: f64,
    squares: f64,
    longest: f64,
    next_longest: f64,
    /// Where the longest gap lies, and how many lines came before it.
    longest_places: Range<i64>,
    lines_before_longest: u32,
}

#[derive(Clone)]
pub(super) struct Silence {
    pub places: Range<i64>,
    pub evidence: f64,
    /// The lines that it would have had at the usual rate.
    pub expected: f64,
}

impl Gaps {
    /// A series that is watched from the axis's place `start`, where the measure is zero.
    pub fn from(start: i64) -> Self {
        Self {
            last: (0.0, start),
            ..Self::default()
        }
    }

    #[inline]
    pub fn line(&mut self, measure: f64, place: i64) {
        self.reach(measure, place);
        if self.lines == 0 {
            self.first = self.last;
        }
        self.lines += 1;
    }

    #[inline]
    fn reach(&mut self, measure: f64, place: i64) {
        let gap = measure - self.last.0;
        self.sum += gap;
        self.squares += gap * gap;
        self.next_longest = self.next_longest.max(gap.min(self.longest));
        if gap > self.longest {
            (self.longest, self.lines_before_longest) = (gap, self.lines);
            self.longest_places = self.last.1..place;
        }
        self.last = (measure, place);
    }

    /// Ends the series where the logs end.
    pub fn close(&mut self, measure: f64, place: i64) {
        self.reach(measure, place);
    }

    /// How many independent arrivals the other gaps amount to. Lines in a clump count as one.
    pub fn arrivals(&self) -> f64 {
        let (sum, squares) = self.others();
        if squares > 0.0 {
            2.0 * sum * sum / squares
        } else {
            0.0
        }
    }

    fn others(&self) -> (f64, f64) {
        (
            self.sum - self.longest,
            self.squares - self.longest * self.longest,
        )
    }

    /// Where the series begins, if it was absent at first for longer than chance explains.
    pub fn late_beginning(&self) -> Option<i64> {
        let is_late =
            self.lines_before_longest == 0 && self.longest > LEAST_RATIO * self.next_longest;
        is_late.then_some(self.longest_places.end)
    }

    /// As [`Self::late_beginning`], but beside the usual gap and not the longest.
    pub fn arrival(&self) -> Option<i64> {
        let usual = (self.sum - self.first.0) / f64::from(self.lines.max(1));
        (self.first.0 > 8.0 * usual.max(1.0)).then_some(self.first.1)
    }

    pub fn silence(&self) -> Option<Silence> {
        let (sum, squares) = self.others();
        if self.lines_before_longest < 3
            || sum <= 0.0
            || self.longest < LEAST_RATIO * self.next_longest
        {
            return None;
        }
        let lines = f64::from(self.lines);
        let mut evidence = self.arrivals() * (self.longest / sum).ln_1p();
        // A timer is so regular that a few missed beats say more than chance arrivals could.
        let beat = squares / sum;
        let is_every_line_a_beat = sum / beat >= 0.7 * f64::from(self.lines);
        let beats = sum / beat;
        // A few gaps can be alike by chance.
        let jitter = if beats < 10.0 { 1.15 } else { 1.3 };
        if beats >= 4.0
            && self.next_longest < jitter * beat
            && (is_every_line_a_beat || beats >= 8.0)
        {
            evidence = evidence.max((8.0 * (self.longest / beat - 1.5)).min(2.5 * beats));
        }
        // A gap that ended could have been any of them.
        if self.lines_before_longest < self.lines {
            evidence -= self.arrivals().max(1.0).ln();
        }
        Some(Silence {
            places: self.longest_places.clone(),
            evidence,
            expected: lines * self.longest / sum,
        })
    }
}
