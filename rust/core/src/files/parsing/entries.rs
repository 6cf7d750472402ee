//! The entries of one block.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use super::layout::Layout;
use crate::Result;
use crate::files::framing::journal;
use crate::files::framing::lines::{
    decode, filled_lines, for_groups, is_blank, line_start, next_line, trim,
};
use crate::files::framing::records::{Record, Wrapper};
use crate::files::framing::region::{Place, Region};
use crate::files::framing::shape::Shape;
use crate::files::framing::starts::{self, Top};
use crate::logql::Needle;
use crate::record::continued_lines;
use crate::text::offset_in;
use crate::time::{Clock, Locator, Openings};

/// An entry before any query has seen it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Raw<'a> {
    pub(crate) ts: i64,
    /// Grows along the file, wherever its blocks are cut.
    pub(crate) position: u64,
    pub(crate) line: &'a str,
    /// JSON objects, or empty.
    pub(crate) labels: &'a str,
    pub(crate) metadata: &'a str,
    /// False for an exported entry, which has only its own labels.
    pub(crate) has_file_labels: bool,
}

impl<'a> Raw<'a> {
    #[inline]
    fn plain(ts: i64, position: u64, line: &'a str) -> Self {
        Self {
            ts,
            position,
            line,
            labels: "",
            metadata: "",
            has_file_labels: true,
        }
    }

    #[inline]
    fn wrapped(ts: i64, position: u64, line: &'a str, record: &Record<'a>) -> Self {
        let has_file_labels = record.wrapper != Wrapper::Export;
        Self {
            ts,
            position,
            line,
            labels: record.labels,
            metadata: record.metadata,
            has_file_labels,
        }
    }
}

/// Gives `each` the entries of a block that are in `window` and may hold `needle`. Without a
/// needle, the returned region describes all of the block's entries, in the window or not.
#[inline]
pub(crate) fn read(
    layout: &Layout,
    (Place { offset, above }, bytes): (Place, &[u8]),
    window: Range<i64>,
    needle: Option<&Needle>,
    each: impl FnMut(Raw<'_>) -> Result<()>,
) -> Result<Region> {
    let region = Region {
        above,
        ..Region::empty(offset..offset + bytes.len() as u64)
    };
    // Replacing invalid UTF-8 can make the text three times as long.
    let base = offset * 4;
    let mut reader = Reader {
        layout,
        window,
        needle,
        each,
        scratch: String::new(),
        base,
        region,
    };
    if needle.is_some_and(|needle| needle.find(bytes).is_none()) {
        return Ok(reader.region);
    }
    let text = decode(bytes);
    if layout.is_download || matches!(text, Cow::Owned(_)) {
        reader.region.replaced_lines = replaced_lines(layout, bytes);
    }
    let clock = (layout.clock).for_part(reader.region.bytes.clone(), |at| match text {
        Cow::Borrowed(_) => at - offset,
        Cow::Owned(_) => decode(&bytes[..(at - offset) as usize]).len() as u64,
    });
    match &layout.shape {
        Shape::Timed(locator) => reader.timed(locator, clock, &text)?,
        Shape::Wrapped(_) => reader.wrapped(clock, &text)?,
        Shape::Untimed => reader.untimed(offset, bytes)?,
        Shape::Headed => reader.headed(offset, bytes, &text)?,
        Shape::Binary => {}
    }
    Ok(reader.region)
}

struct Reader<'a, F> {
    layout: &'a Layout,
    window: Range<i64>,
    needle: Option<&'a Needle>,
    each: F,
    scratch: String,
    /// The position of the block's first byte.
    base: u64,
    region: Region,
}

impl<F: FnMut(Raw<'_>) -> Result<()>> Reader<'_, F> {
    #[inline]
    fn wants(&mut self, ts: i64) -> bool {
        self.region.include(ts);
        self.window.contains(&ts)
    }

    fn timed(&mut self, locator: &Locator, mut clock: Clock, text: &str) -> Result<()> {
        let (mut other_clock, others) = (clock.clone(), locator.widened());
        let mut openings = Openings::default();
        let continued = match self.layout.is_json {
            true => Vec::new(),
            false => continued_lines(text),
        };
        let is_continued = |line: &str| {
            let start = || offset_in(text, line);
            !continued.is_empty()
                && (continued.binary_search_by_key(&start(), |it| it.start)).is_ok()
        };
        let time = |line| match is_continued(line) {
            true => None,
            false => {
                clock.move_to(offset_in(text, line) as u64);
                let ts = match Locator::usual_among(line, &openings) {
                    Some(stamp) => clock.instant(stamp),
                    None => clock.instant(locator.find_among(line, &mut openings)?),
                };
                ts.filter(|ts| !starts::quotes_its_time(locator, line, *ts))
            }
        };
        for_groups(text, self.needle, time, |group| {
            let top = match group.head {
                Some(ts) if group.rest.is_empty() => {
                    return self.entry(ts, group.offset, group.first);
                }
                Some(ts) => match starts::as_logged_trace(group.first, group.text) {
                    Some(entry) => return self.entry(ts, group.offset, entry),
                    None => Top::Timed(ts),
                },
                None => Top::Untimed(self.region.above),
            };
            other_clock.move_to(group.offset as u64);
            let each = |ts, at, lines| self.joined(ts, group.offset + at, lines);
            starts::split(group.text, top, others.as_ref(), &mut other_clock, each)
        })?;
        self.region.holds_until = clock.holds_until.min(other_clock.holds_until);
        Ok(())
    }

    fn joined(&mut self, ts: i64, offset: usize, lines: &str) -> Result<()> {
        let mut scratch = std::mem::take(&mut self.scratch);
        let outcome = self.entry(ts, offset, join(lines, &mut scratch));
        self.scratch = scratch;
        outcome
    }

    #[inline(always)]
    fn entry(&mut self, ts: i64, offset: usize, line: &str) -> Result<()> {
        let position = self.base + offset as u64;
        if !self.wants(ts) {
            Ok(())
        } else if self.layout.is_journal
            && let Some(line) = journal::with_text_message(line)
        {
            (self.each)(Raw::plain(ts, position, &line))
        } else {
            (self.each)(Raw::plain(ts, position, line))
        }
    }

    /// A nanosecond for each byte keeps the lines in order, wherever reading starts.
    fn made_up_time(&self, offset: u64) -> i64 {
        self.layout.first_time + (offset - self.layout.start) as i64
    }

    fn headed(&mut self, offset: u64, bytes: &[u8], text: &str) -> Result<()> {
        // Decoding may have moved the lines. These are the starts of one line, after and before it.
        let (mut decoded, mut written) = (0, 0);
        let head = |line| starts::is_timeless_head(line).then_some(());
        for_groups(text, self.needle, head, |group| {
            let mut each = |at: usize, lines| {
                while decoded < group.offset + at {
                    decoded = next_line(text.as_bytes(), decoded);
                    written = next_line(bytes, written);
                }
                // An entry behind a progress bar starts inside its line.
                let start = written.saturating_sub(decoded - (group.offset + at));
                self.joined(self.made_up_time(offset + start as u64), start, lines)
            };
            match group.rest {
                "" if group.head.is_some() => each(0, group.text),
                _ => starts::split_timeless(group.text, each),
            }
        })
    }

    fn untimed(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut at = 0;
        while at < bytes.len() {
            if let Some(needle) = self.needle {
                let Some(hit) = needle.find(&bytes[at..]) else {
                    break;
                };
                at += line_start(&bytes[at..], hit);
            }
            let end = next_line(bytes, at);
            let text = decode(&bytes[at..end]);
            let (ts, line) = (self.made_up_time(offset + at as u64), trim(&text));
            if !is_blank(line) && self.wants(ts) {
                (self.each)(Raw::plain(ts, self.base + at as u64, line))?;
            }
            at = end;
        }
        Ok(())
    }

    fn wrapped(&mut self, mut clock: Clock, text: &str) -> Result<()> {
        let record = |line| {
            let record = Record::parse(line)?;
            clock.move_to(offset_in(text, line) as u64);
            Some((clock.instant(record.stamp)?, record))
        };
        let mut pieces = [None, None];
        for_groups(text, self.needle, record, |group| {
            let ts = group.head.map_or(self.layout.first_time, |head| head.0);
            match &group.head {
                Some((_, record)) => self.record(ts, group.offset, record, &mut pieces)?,
                None => self.stray(ts, group.offset, group.first)?,
            }
            filled_lines(group.rest)
                .try_for_each(|(at, line)| self.stray(ts, group.offset + 1 + at, line))
        })?;
        pieces
            .into_iter()
            .flatten()
            .try_for_each(|piece| self.finish(piece))
    }

    #[inline]
    fn record<'t>(
        &mut self,
        ts: i64,
        offset: usize,
        record: &Record<'t>,
        pieces: &mut [Option<Pieces<'t>>; 2],
    ) -> Result<()> {
        let mut in_container = false;
        if let Wrapper::Container { stderr, complete } = record.wrapper {
            in_container = true;
            let waiting = &mut pieces[usize::from(stderr)];
            if !complete || waiting.is_some() {
                let first = || Pieces {
                    ts,
                    offset,
                    record: *record,
                    line: String::new(),
                };
                record
                    .line
                    .decode_into(&mut waiting.get_or_insert_with(first).line);
                return waiting
                    .take_if(|_| complete)
                    .map_or(Ok(()), |all| self.finish(all));
            }
        }
        if !self.wants(ts) {
            return Ok(());
        }
        let mut line = record.line.raw;
        if record.line.has_escapes {
            self.scratch.clear();
            record.line.decode_into(&mut self.scratch);
            line = if in_container {
                trim(&self.scratch)
            } else {
                &self.scratch
            };
        }
        if in_container && is_blank(line) {
            return Ok(());
        }
        (self.each)(Raw::wrapped(ts, self.base + offset as u64, line, record))
    }

    fn finish(&mut self, pieces: Pieces<'_>) -> Result<()> {
        let line = trim(&pieces.line);
        if is_blank(line) || !self.wants(pieces.ts) {
            return Ok(());
        }
        (self.each)(Raw::wrapped(
            pieces.ts,
            self.base + pieces.offset as u64,
            line,
            &pieces.record,
        ))
    }

    /// Joining it to the record above would change that record's line.
    fn stray(&mut self, ts: i64, offset: usize, line: &str) -> Result<()> {
        if is_blank(line) {
            return Ok(());
        }
        self.region.stray_lines += 1;
        if self.wants(ts) {
            (self.each)(Raw::plain(ts, self.base + offset as u64, line))
        } else {
            Ok(())
        }
    }
}

/// A container's line, of which the last piece is still to come.
struct Pieces<'a> {
    ts: i64,
    offset: usize,
    record: Record<'a>,
    line: String,
}

/// With line feeds between the lines. Blank ones at the end are no part of an entry.
fn join<'a>(lines: &str, entry: &'a mut String) -> &'a str {
    entry.clear();
    let mut filled = 0;
    for line in lines.split('\n').map(trim) {
        entry.push_str(line);
        if !is_blank(line) {
            filled = entry.len();
        }
        entry.push('\n');
    }
    &entry[..filled]
}

/// How many lines hold bytes that are not UTF-8. A download has lost them to U+FFFD already.
fn replaced_lines(layout: &Layout, bytes: &[u8]) -> u64 {
    let is_spoilt = |text: &&[u8]| {
        simdutf8::basic::from_utf8(text).is_err()
            || layout.is_download && memmem::find(text, "\u{fffd}".as_bytes()).is_some()
    };
    match is_spoilt(&bytes) {
        true => bytes.split(|it| *it == b'\n').filter(is_spoilt).count() as u64,
        false => 0,
    }
}

/// Whether every entry that holds `needle` also holds it as the file spells that entry.
pub(crate) fn shows(layout: &Layout, needle: &Needle) -> bool {
    let never_escaped = |byte: u8| byte.is_ascii_alphanumeric() || b" -_.:,".contains(&byte);
    match layout.shape {
        _ if layout.is_journal => false,
        Shape::Timed(_) | Shape::Untimed | Shape::Headed | Shape::Binary => true,
        // The text may be cut into pieces anywhere.
        Shape::Wrapped(Wrapper::Container { .. }) => false,
        Shape::Wrapped(_) => needle
            .literals()
            .iter()
            .all(|text| text.bytes().all(never_escaped)),
    }
}
