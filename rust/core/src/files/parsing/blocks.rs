//! Cuts a file's text into blocks of whole entries, which threads can read apart.

use std::ops::Range;

use crate::files::content::snapshot::Snapshot;
use crate::files::content::text::Text;
use crate::files::framing::lines::{MAX_ENTRY_BYTES, decode, line_start, next_line, trim};
use crate::files::framing::records::{Record, Wrapper};
use crate::files::framing::region::{Above, Place};
use crate::files::framing::shape::Shape;
use crate::files::framing::starts::{self, Top};
use crate::logql::Call;
use crate::record::{LINES_THAT_TELL, continued_lines};
use crate::time::Clock;
use crate::{Error, Result};

/// Small enough to stay in a core's cache between the read and the search.
pub(crate) const BLOCK_BYTES: usize = if cfg!(any(test, fuzzing)) {
    512
} else {
    256 << 10
};
/// How far the other stream's lines may come between the pieces of a container's line.
const PIECE_DISTANCE: usize = 16;

/// Memory that is zeroed once, and then reused for every block.
#[derive(Default)]
pub(crate) struct Buffer {
    space: Vec<u8>,
    length: usize,
}

impl Buffer {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.space[..self.length]
    }

    fn spare(&mut self, length: usize) -> &mut [u8] {
        let end = self.length + length;
        if self.space.len() < end {
            self.space.resize(end, 0);
        }
        &mut self.space[self.length..end]
    }

    /// Holds just the bytes of `range`, which is not behind where `text` is.
    pub(crate) fn load(
        &mut self,
        text: &mut Text<'_>,
        range: &Range<u64>,
        call: &Call,
    ) -> Result<()> {
        self.start_at(text, range.start, call)?;
        self.append(text, range.end, usize::MAX).map(drop)
    }

    /// Empties the buffer, and moves `text` on to `offset` unless it is past it.
    fn start_at(&mut self, text: &mut Text<'_>, offset: u64, call: &Call) -> Result<()> {
        self.length = 0;
        if self.space.len() > 8 * BLOCK_BYTES {
            self.space = Vec::new();
        }
        while text.at < offset && text.approach(offset, self.spare(BLOCK_BYTES))? {
            call.check()?;
        }
        call.check()
    }

    fn append(&mut self, text: &mut Text<'_>, end: u64, most: usize) -> Result<usize> {
        let wanted = end.saturating_sub(text.at).min(most as u64) as usize;
        let filled = text.fill(self.spare(wanted))?;
        self.length += filled;
        Ok(filled)
    }
}

pub(crate) struct Blocks<'a> {
    file: &'a Snapshot,
    shape: &'a Shape,
    clock: Option<Clock>,
    /// What is still to be read. It starts and ends between entries.
    rest: Range<u64>,
    above: Above,
    /// About how long a block is.
    step: usize,
    /// Opened at the first read and closed after the last.
    text: Option<Text<'a>>,
    /// Read already, and the start of the next block.
    carry: Vec<u8>,
}

impl<'a> Blocks<'a> {
    pub(crate) fn new(
        file: &'a Snapshot,
        shape: &'a Shape,
        clock: Option<Clock>,
        rest: Range<u64>,
        above: Above,
    ) -> Self {
        Self {
            file,
            shape,
            clock,
            rest,
            above,
            step: BLOCK_BYTES,
            text: None,
            carry: Vec::new(),
        }
    }

    pub(crate) fn in_steps_of(self, step: usize) -> Self {
        Self { step, ..self }
    }

    /// Puts the next block in `buffer`, and returns its place in the text.
    pub(crate) fn next(&mut self, buffer: &mut Buffer, call: &Call) -> Result<Option<Place>> {
        let Range { start, end } = std::mem::take(&mut self.rest);
        if start >= end {
            return Ok(None);
        }
        let mut text = self.text.take().map_or_else(|| Text::open(self.file), Ok)?;
        if let Some(clock) = &mut self.clock {
            clock.move_to(start);
        }
        let place = Place {
            offset: start,
            above: self.above,
        };
        let mut carry = std::mem::take(&mut self.carry);
        buffer.start_at(&mut text, start, call)?;
        buffer.spare(carry.len()).copy_from_slice(&carry);
        buffer.length = carry.len();
        loop {
            let step = buffer.length.clamp(self.step, MAX_ENTRY_BYTES / 4);
            let filled = buffer.append(&mut text, end, step)?;
            if buffer.length > MAX_ENTRY_BYTES {
                self.check_lengths(buffer.bytes(), start)?;
            }
            if filled < step {
                return Ok(Some(place));
            }
            let mut cut = self.last_cut(buffer.bytes());
            if cut.is_none() && buffer.length >= 4 * BLOCK_BYTES {
                cut = self.untimed_cut(buffer.bytes())?;
            }
            if let Some(cut) = cut {
                buffer.bytes()[cut..].clone_into(&mut carry);
                buffer.length = cut;
                (self.rest, self.text, self.carry) = (start + cut as u64..end, Some(text), carry);
                return Ok(Some(place));
            }
        }
    }

    /// A place between entries shortly after `offset`, in a file that can seek.
    pub(crate) fn cut_near(&mut self, offset: u64) -> Result<Option<u64>> {
        let mut text = Text::open(self.file)?;
        text.approach(offset, &mut [])?;
        let bytes = text.take((BLOCK_BYTES / 4).max(4096))?;
        let first = next_line(&bytes, 0);
        let cut = self.last_cut(&bytes[first..]).map(|cut| first + cut);
        // A piece of a container's line could be waiting just above what was read.
        let has_pieces = matches!(self.shape, Shape::Wrapped(Wrapper::Container { .. }));
        let lines_above = |cut: usize| memchr::memchr_iter(b'\n', &bytes[first..cut]).count();
        let safe = cut.filter(|&cut| match self.shape {
            Shape::Timed(_) if bytes[cut] != b'{' => lines_above(cut) >= LINES_THAT_TELL,
            _ => !has_pieces || lines_above(cut) >= PIECE_DISTANCE,
        });
        Ok(safe.map(|cut| offset + cut as u64))
    }

    /// The start of the last whole line that starts an entry, unless it is the first line.
    fn last_cut(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut end = line_start(bytes, bytes.len());
        while end > 0 {
            let start = line_start(bytes, end - 1);
            if start > 0 && self.starts_entry(bytes, start..end) {
                return Some(start);
            }
            end = start;
        }
        None
    }

    /// The start of a late entry that has no time, for a long stretch in which none has.
    fn untimed_cut(&mut self, bytes: &[u8]) -> Result<Option<usize>> {
        let text = decode(&bytes[..line_start(bytes, bytes.len())]);
        let mut last = [None; 3];
        let mut note = |ts, offset| {
            last = [last[1], last[2], Some((ts, offset))];
            Ok(())
        };
        match (self.shape, &mut self.clock) {
            (Shape::Timed(locator), Some(clock)) => {
                let first = trim(&text[..next_line(text.as_bytes(), 0)]);
                let time = locator.find(first).and_then(|stamp| clock.instant(stamp));
                let top = time.map_or(Top::Untimed(self.above), Top::Timed);
                let others = locator.widened();
                starts::split(&text, top, others.as_ref(), clock, |ts, at, _| note(ts, at))?;
            }
            (Shape::Headed, _) => starts::split_timeless(&text, |at, _| note(0, at))?,
            _ => {}
        }
        // Whether the very last line starts an entry can depend on the line after it.
        let [Some((ts, _)), Some((_, offset)), _] = last else {
            return Ok(None);
        };
        self.above = Above::Entry(ts);
        // Decoding may have changed the offsets, but not the number of lines.
        let lines = memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count();
        Ok(memchr::memchr_iter(b'\n', bytes)
            .nth(lines - 1)
            .map(|end| end + 1))
    }

    fn starts_entry(&mut self, bytes: &[u8], line: Range<usize>) -> bool {
        let above = &bytes[..line.start];
        let text = decode(&bytes[line.clone()]);
        match (self.shape, &mut self.clock) {
            (Shape::Timed(locator), Some(clock)) => locator
                .find(trim(&text))
                .and_then(|stamp| clock.instant(stamp))
                .filter(|ts| !starts::quotes_its_time(locator, trim(&text), *ts))
                .is_some_and(|_| text.starts_with('{') || !ends_continued(&bytes[..line.end])),
            (Shape::Wrapped(_), _) => Record::parse(trim(&text)).is_some_and(|record| {
                !matches!(record.wrapper, Wrapper::Container { .. }) || !ends_in_a_piece(above)
            }),
            (Shape::Headed, _) => starts::is_timeless_head(trim(&text)),
            _ => true,
        }
    }

    fn check_lengths(&mut self, bytes: &[u8], offset: u64) -> Result<()> {
        let (mut entry, mut start) = (0, 0);
        while start < bytes.len() {
            let end = next_line(bytes, start);
            let text_end = start
                + bytes[start..end]
                    .trim_ascii_end()
                    .len()
                    .max((end - start).saturating_sub(2));
            if text_end - start > MAX_ENTRY_BYTES {
                return Err(self.too_long(
                    offset + start as u64,
                    "the line is longer than 16 MiB, which is the limit.",
                ));
            }
            // A line that is still being read may yet turn out to start an entry.
            if bytes[end - 1] != b'\n' || self.starts_entry(bytes, start..end) {
                entry = start;
            } else if text_end - entry > MAX_ENTRY_BYTES {
                let problem = "the entry is longer than 16 MiB, which is the limit. Lines with no \
                               time join the entry above: set timeFormat to their pattern, or to \
                               \"none\" to read each line alone.";
                return Err(self.too_long(offset + entry as u64, problem));
            }
            start = end;
        }
        Ok(())
    }

    /// Lines are counted only now that a number is needed.
    fn too_long(&self, offset: u64, problem: &str) -> Error {
        let count = || -> Result<usize> {
            let (mut text, mut line) = (Text::open(self.file)?, 1);
            loop {
                let bytes = text.take((offset - text.at).min(1 << 20) as usize)?;
                if bytes.is_empty() {
                    return Ok(line);
                }
                line += memchr::memchr_iter(b'\n', &bytes).count();
            }
        };
        count().map_or_else(
            |error| error,
            |line| self.file.error(format_args!("line {line}: {problem}")),
        )
    }
}

/// Whether the last line repeats a header, and goes on with the entry above it.
fn ends_continued(bytes: &[u8]) -> bool {
    let above = memchr::memrchr_iter(b'\n', bytes).nth(LINES_THAT_TELL);
    let text = decode(&bytes[above.map_or(0, |end| end + 1)..]);
    let last = line_start(text.as_bytes(), text.len().saturating_sub(1));
    continued_lines(&text)
        .last()
        .is_some_and(|it| it.start == last)
}

/// Whether the last line of either stream of a container waits for its next piece.
fn ends_in_a_piece(bytes: &[u8]) -> bool {
    let (mut end, mut seen) = (bytes.len(), [false; 2]);
    for _ in 0..PIECE_DISTANCE {
        if end == 0 || seen == [true; 2] {
            break;
        }
        let start = line_start(bytes, end - 1);
        let wrapper = Record::parse(trim(&decode(&bytes[start..end]))).map(|record| record.wrapper);
        if let Some(Wrapper::Container { stderr, complete }) = wrapper
            && !std::mem::replace(&mut seen[usize::from(stderr)], true)
            && !complete
        {
            return true;
        }
        end = start;
    }
    false
}
