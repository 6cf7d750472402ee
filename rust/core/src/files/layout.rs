//! How one file is written, learned from its first lines.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::blocks::{Blocks, Buffer};
use super::foreign;
use super::lines::{decode, filled_lines, line_start, trim};
use super::records::Record;
use super::shape::Shape;
use super::text::{Snapshot, Text};
use crate::caveat::Kind;
use crate::logql::Call;
use crate::time::{Clock, Date, Forms, Locator, Orders, SECOND, Stamp, TimeFormat};
use crate::{Error, Result};

/// The sample grows through these sizes until it shows a time. The last holds the longest line.
const SAMPLE_BYTES: [usize; 3] = [64 << 10, 1 << 20, 17 << 20];
const LONGEST_BANNER: usize = 40;

/// The connection's settings for times.
#[derive(Debug)]
pub(super) struct Timing {
    pub(super) zone: TimeZone,
    pub(super) format: Option<Arc<TimeFormat>>,
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) shape: Shape,
    pub(super) clock: Clock,
    /// Where the entries start: after any zeros.
    pub(super) start: u64,
    /// The time of the first entry. Entries above it, with no time of their own, share it.
    pub(super) first_time: i64,
    pub(super) can_seek: bool,
    /// Dates so far read the same in any order, but later ones may not.
    pub(super) order_is_open: bool,
    pub(super) remarks: Vec<Kind>,
}

impl Layout {
    pub(super) fn learn(file: &Snapshot, timing: &Timing, call: &Call) -> Result<Self> {
        let mut text = file.text()?;
        let (start, mut bytes) = skip_zeros(&mut text, call)?;
        let mut layout = Self {
            shape: Shape::Untimed,
            clock: Clock::new(&timing.zone, file.version.modified, Orders::ALL),
            start,
            first_time: file.version.modified / SECOND * SECOND,
            can_seek: text.can_seek(),
            order_is_open: false,
            remarks: Vec::new(),
        };
        if !bytes.contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r') {
            layout.remarks.push(Kind::LoneReturns);
        }
        for size in SAMPLE_BYTES {
            bytes.extend(text.take(size - bytes.len())?);
            let ended = bytes.len() < size;
            let whole_lines = if ended {
                bytes.len()
            } else {
                line_start(&bytes, size)
            };
            if let Some(reason) = foreign::reason(&bytes) {
                layout.shape = Shape::Binary;
                layout.remarks = vec![reason];
                return Ok(layout);
            }
            let sample = decode(&bytes[..whole_lines]);
            let lines: Vec<_> = filled_lines(&sample)
                .map(|(_, line)| line)
                .take(20_000)
                .collect();
            if let Some(shape) = shape_of(&lines, timing) {
                layout.shape = shape;
                layout.settle_times(file, timing, &lines, call)?;
                layout.find_first_time(&lines);
                return Ok(layout);
            }
            if ended || size > SAMPLE_BYTES[0] && lines.len() > LONGEST_BANNER {
                break;
            }
        }
        if !bytes.trim_ascii().is_empty() {
            layout.remarks.push(Kind::NoTimes);
        }
        Ok(layout)
    }

    fn stamp(&self, line: &str) -> Option<Stamp> {
        match &self.shape {
            Shape::Timed(locator) => locator.find(line),
            Shape::Wrapped(_) => Record::parse(line).map(|record| record.stamp),
            Shape::Untimed | Shape::Binary => None,
        }
    }

    fn date(&self, line: &str) -> Option<Date> {
        match self.stamp(line)? {
            Stamp::Civil { date, .. } => Some(date),
            Stamp::Epoch(_) => None,
        }
    }

    fn settle_times(
        &mut self,
        file: &Snapshot,
        timing: &Timing,
        lines: &[&str],
        call: &Call,
    ) -> Result<()> {
        let dates: Vec<_> = lines.iter().filter_map(|line| self.date(line)).collect();
        if dates
            .iter()
            .any(|date| matches!(date, Date::NoYear { .. } | Date::Unordered(_, _, None)))
        {
            self.remarks.push(Kind::NoYear);
        }
        if dates.contains(&Date::Missing) {
            self.remarks.push(Kind::NoDate);
        }
        let Shape::Timed(locator) = &self.shape else {
            return Ok(());
        };
        if timing.format.is_some() && locator.format.is_none() {
            self.remarks.push(Kind::FormatUnused);
        }
        if locator.forms.unordered {
            let orders = self.date_orders(file, call)?;
            self.clock = Clock::new(&timing.zone, file.version.modified, orders);
            self.order_is_open = orders.count() > 1;
        }
        Ok(())
    }

    /// Reads on until a date such as 25/12 shows the order of day and month.
    fn date_orders(&self, file: &Snapshot, call: &Call) -> Result<Orders> {
        let (mut orders, mut doubtful) = (Orders::ALL, None);
        let mut blocks = Blocks::new(file, &Shape::Untimed, None, self.start..u64::MAX);
        let (mut buffer, mut number) = (Buffer::default(), 0);
        while orders.count() > 1 && blocks.next(&mut buffer, call)?.is_some() {
            for line in decode(buffer.bytes()).lines() {
                number += 1;
                let Some(date) = self.date(trim(line)) else {
                    continue;
                };
                orders = orders.fitting(date);
                if orders.count() == 0 {
                    return Err(doubt(
                        file,
                        number,
                        date,
                        "does not have the order of the dates above it",
                    ));
                }
                if doubtful.is_none() && !orders.agree_on(date) {
                    doubtful = Some((number, date));
                }
            }
        }
        match doubtful {
            Some((number, date)) if orders.count() > 1 => Err(doubt(
                file,
                number,
                date,
                "does not show which number is the day and which the month",
            )),
            _ => Ok(orders),
        }
    }

    fn find_first_time(&mut self, lines: &[&str]) {
        let mut clock = self.clock.clone();
        let first = lines
            .iter()
            .find_map(|line| clock.instant(self.stamp(line)?));
        self.first_time = first.unwrap_or(self.first_time);
    }
}

fn doubt(file: &Snapshot, line: u64, date: Date, problem: &str) -> Error {
    let (written, examples) = match date {
        Date::Unordered(a, b, Some(c @ 100..)) => (
            format!("{a:02}/{b:02}/{c}"),
            r#""dd/MM/yyyy" or "MM/dd/yyyy""#,
        ),
        Date::Unordered(a, b, Some(c)) => (
            format!("{a:02}/{b:02}/{c:02}"),
            r#""dd/MM/yy", "MM/dd/yy" or "yy/MM/dd""#,
        ),
        Date::Unordered(a, b, None) => (format!("{a:02}/{b:02}"), r#""dd/MM" or "MM/dd""#),
        _ => Default::default(),
    };
    file.error(format_args!(
        "line {line}: the date {written} {problem}. Set timeFormat on the connection \
         (--time-format on the command line) to a Java pattern such as {examples}, with the \
         file's own separators, or to a strftime pattern."
    ))
}

/// The first bytes that are not zero, and where they start. Truncating a file under a writer that
/// does not append leaves as many zeros as the file had bytes.
fn skip_zeros(text: &mut Text<'_>, call: &Call) -> Result<(u64, Vec<u8>)> {
    loop {
        call.check()?;
        let mut bytes = text.take(SAMPLE_BYTES[0])?;
        if let Some(zeros) = bytes.iter().position(|byte| *byte != 0) {
            bytes.drain(..zeros);
        } else if !bytes.is_empty() {
            continue;
        }
        return Ok((text.at - bytes.len() as u64, bytes));
    }
}

fn shape_of(lines: &[&str], timing: &Timing) -> Option<Shape> {
    let records = || lines.iter().filter_map(|line| Record::parse(line));
    let banner = lines
        .iter()
        .take(LONGEST_BANNER)
        .take_while(|line| Record::parse(line).is_none());
    if let Some(first) = records().next()
        && records().count() * 2 >= lines.len() - banner.count()
    {
        return Some(Shape::Wrapped(first.wrapper));
    }
    if let Some(format) = &timing.format {
        let locator = Locator {
            forms: Forms::default(),
            format: Some(format.clone()),
        };
        if format.is_none() {
            return None;
        } else if lines.iter().any(|line| locator.find(line).is_some()) {
            return Some(Shape::Timed(locator));
        }
    }
    forms_of(lines).map(|forms| {
        Shape::Timed(Locator {
            forms,
            format: None,
        })
    })
}

/// Admits each doubtful form that gives a good share of the lines a time.
fn forms_of(lines: &[&str]) -> Option<Forms> {
    let timed_with = |forms| {
        let locator = Locator {
            forms,
            format: None,
        };
        lines
            .iter()
            .filter(|line| locator.find(line).is_some())
            .count()
    };
    let unindented = lines
        .iter()
        .filter(|line| !line.starts_with([' ', '\t']))
        .count();
    type Widen = fn(&mut Forms);
    let additions: [(Widen, usize); 6] = [
        (|forms| forms.unordered = true, 1),
        (|forms| forms.after_words = true, unindented / 10),
        (
            |forms| (forms.unordered, forms.after_words) = (true, true),
            unindented / 10,
        ),
        (|forms| forms.epoch = true, unindented / 10),
        (
            |forms| (forms.epoch, forms.after_words) = (true, true),
            unindented / 2,
        ),
        (|forms| forms.clock_alone = true, unindented / 10),
    ];
    let mut forms = Forms::default();
    let mut timed = timed_with(forms);
    for (add, least) in additions {
        if timed == lines.len() {
            break;
        }
        let mut wider = forms;
        add(&mut wider);
        let gain = timed_with(wider).saturating_sub(timed);
        if gain >= least.max(1 + usize::from(timed > 0)) && gain * 4 > timed {
            (forms, timed) = (wider, timed + gain);
        }
    }
    (timed > 0).then_some(forms)
}
