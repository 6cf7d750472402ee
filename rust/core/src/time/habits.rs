//! Learns from a file's first lines where its entries have their times.
//!
//! Messages hold times too: in SQL, headers, tables and payloads. So a doubtful kind of time
//! counts only if the lines that have it behave like the starts of entries.

use super::locate::{Forms, Locator, Suspects};
use super::{Clock, SECOND};
use crate::level;

/// How far two threads' lines may be out of order.
const JITTER: i64 = 2 * SECOND;

/// For each line, the time that a locator finds in it.
type Times = Vec<Option<i64>>;

/// `None` if no line has a time.
pub(crate) fn learn(lines: &[&str], clock: &Clock) -> Option<Locator> {
    let sample = Sample { lines, clock };
    let (forms, times) = sample.forms();
    (count(&times) > 0).then(|| Locator {
        suspects: sample.suspects(forms, &times),
        ..Locator::of(forms)
    })
}

fn count(times: &Times) -> usize {
    times.iter().flatten().count()
}

struct Sample<'a> {
    lines: &'a [&'a str],
    clock: &'a Clock,
}

impl Sample<'_> {
    fn times(&self, forms: Forms, suspects: Suspects) -> Times {
        let locator = Locator {
            suspects,
            ..Locator::of(forms)
        };
        let mut clock = self.clock.clone();
        // The order of day and month is not settled yet, so a date may have no instant.
        let time = |line: &&str| Some(clock.instant(locator.find(line)?).unwrap_or(0));
        self.lines.iter().map(time).collect()
    }

    /// Admits each doubtful form that gives a good share of the lines a time.
    fn forms(&self) -> (Forms, Times) {
        let is_unindented = |line: &&&str| !line.starts_with([' ', '\t']);
        let unindented = self.lines.iter().filter(is_unindented).count();
        type Widen = fn(&mut Forms);
        let additions: [(Widen, usize); 6] = [
            (|it| it.unordered = true, 1),
            (|it| it.epoch = true, unindented / 10),
            (|it| it.after_words = true, unindented / 10),
            (
                |it| (it.unordered, it.after_words) = (true, true),
                unindented / 10,
            ),
            (
                |it| (it.epoch, it.after_words) = (true, true),
                unindented / 2,
            ),
            (|it| it.clock_alone = true, unindented / 10),
        ];
        let mut forms = Forms::default();
        let mut times = self.times(forms, Suspects::default());
        for (add, least) in additions {
            let timed = count(&times);
            if timed == self.lines.len() {
                break;
            }
            let mut wider = forms;
            add(&mut wider);
            let more = self.times(wider, Suspects::default());
            let gain = count(&more).saturating_sub(timed);
            if gain >= least.max(1 + usize::from(timed > 0))
                && gain * 4 > timed
                && (self.lead(&times, &more) || keep_step(&times, &more))
            {
                (forms, times) = (wider, more);
            }
        }
        (forms, times)
    }

    /// Suspects each kind of place, unless the file's own entries have their times in one.
    fn suspects(&self, forms: Forms, times: &Times) -> Suspects {
        type Flag = fn(&mut Suspects) -> &mut bool;
        let flags: [(Flag, bool); 5] = [
            (|it| &mut it.json, true),
            (|it| &mut it.cells, true),
            (|it| &mut it.inset, true),
            // Rows and headers often tell the time of the entry that they are in.
            (|it| &mut it.bordered, false),
            (|it| &mut it.ending, false),
        ];
        let mut suspects = Suspects::ALL;
        if self.times(forms, suspects) != *times {
            for (flag, step_counts) in flags {
                let mut one = Suspects::default();
                *flag(&mut one) = true;
                let fewer = self.times(forms, one);
                let are_own =
                    || self.lead(&fewer, times) || step_counts && keep_step(&fewer, times);
                *flag(&mut suspects) = fewer == *times || !are_own();
            }
        }
        suspects.spares_levels = true;
        suspects
    }

    /// Whether the lines that only `more` gives a time come first in the file, or have levels.
    fn lead(&self, fewer: &Times, more: &Times) -> bool {
        let first = |times: &Times| times.iter().position(Option::is_some);
        let has_level = |at: usize| level::first_in(self.lines[at]).is_some();
        first(fewer) != first(more) || mostly(gained(fewer, more).map(has_level))
    }
}

fn gained<'a>(fewer: &'a Times, more: &'a Times) -> impl Iterator<Item = usize> + 'a {
    (0..more.len()).filter(|at| fewer[*at].is_none() && more[*at].is_some())
}

fn mostly(answers: impl Iterator<Item = bool>) -> bool {
    answers.map(|yes| if yes { 1 } else { -3 }).sum::<i64>() > 0
}

/// Whether the times that only `more` has lie between those of the lines around them.
fn keep_step(fewer: &Times, more: &Times) -> bool {
    fn carried<'a>(times: impl Iterator<Item = &'a Option<i64>>) -> Times {
        let carry = |last: &mut Option<i64>, time: &Option<i64>| {
            *last = time.or(*last);
            Some(*last)
        };
        times.scan(None, carry).collect()
    }
    let (above, below) = (carried(fewer.iter()), carried(fewer.iter().rev()));
    mostly(gained(fewer, more).map(|at| {
        let earliest = above[at].map_or(i64::MIN, |time| time - JITTER);
        let latest = below[more.len() - 1 - at].map_or(i64::MAX, |time| time + JITTER);
        more[at].is_some_and(|time| (earliest..=latest).contains(&time))
    }))
}
