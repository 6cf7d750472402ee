//! One search of the files: which blocks to read, in which order, and what to learn on the way.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use itertools::Itertools;

use super::copying;
use super::pass::{Block, Feed, Job, Pass};
use crate::caveat::{Caveat, Kind};
use crate::files::catalog::index::Index;
use crate::files::catalog::set::LogFile;
use crate::files::catalog::timeline::Direction;
use crate::files::framing::records::Wrapper;
use crate::files::framing::region::Region;
use crate::files::framing::shape::Shape;
use crate::files::lock;
use crate::files::parsing::blocks::BLOCK_BYTES;
use crate::files::parsing::entries::{self, Raw};
use crate::files::parsing::layout::Layout;
use crate::files::parsing::streams::{self, Streams};
use crate::logql::{Call, Needle, Search, Sink};
use crate::{Error, Labels, Result};

/// A thread hands in what it has found after this much, so that a page or slice is seen to be full.
const BYTES_PER_SINK: usize = 2 * BLOCK_BYTES;
/// What any search may read in vain at the edges of its window.
const EDGE_BYTES: u64 = 8 * BLOCK_BYTES as u64;
/// Leaves 50 bits of a position to the file.
const FILE_SHIFT: u32 = 50;

/// One file's part in a search.
struct Target<'a> {
    file: &'a LogFile,
    labels: Labels<'a>,
    index: Arc<Index>,
    selected: bool,
    needle: Option<&'a Needle>,
    found: Mutex<Findings>,
    offered: AtomicBool,
    passed_over: AtomicBool,
}

#[derive(Default)]
struct Findings {
    new_regions: Vec<Region>,
    read_again: Vec<Region>,
}

/// Returns how much it read of regions that go on past the window, as that is in the end.
pub(crate) fn run<'a>(
    files: &'a [LogFile],
    labels: impl Fn(usize) -> Labels<'a>,
    search: &'a Search<'a>,
) -> Result<usize> {
    let target = |(number, file)| Target::new(file, labels(number), search);
    let targets = files
        .iter()
        .enumerate()
        .map(target)
        .collect::<Result<Vec<_>>>()?;
    Pass::new(files, plan(&targets, search)?, search.call()).run(usize::MAX, |feed| {
        let mut more = true;
        while more {
            search.with_sink(|sink| fill(sink, feed, &targets, search).map(|full| more = full))?;
        }
        Ok(())
    })?;
    let any_offered = targets.iter().any(|target| target.offered.load(Relaxed));
    let mut overlap = 0;
    for target in targets.into_iter().filter(|target| target.selected) {
        if !any_offered
            && target.passed_over.load(Relaxed)
            && search.selects(target.labels)
            && target.is_export()
        {
            (search.call()).report(Kind::OwnLabels.about(&target.file.snapshot.path));
        }
        overlap += target.overlap(search.window().end);
        target.finish(search);
    }
    Ok(overlap as usize)
}

/// Whether the selector could match an entry of a file that has this layout and these labels.
pub(crate) fn may_select(search: &Search<'_>, layout: &Layout, labels: Labels<'_>) -> bool {
    match layout.names_services {
        true => search.selects_but_for(labels, &streams::OF_A_PREFIX),
        false => layout.shape.has_own_labels() || search.selects(labels),
    }
}

/// First what must be read in any case, then regions from the end that the search wants.
fn plan<'a>(
    targets: &'a [Target<'a>],
    search: &'a Search<'a>,
) -> Result<impl Iterator<Item = (usize, Job<'a>)> + Send> {
    let selected = targets.iter().enumerate().filter(|it| it.1.selected);
    let mut unread = Vec::new();
    for (number, Target { file, index, .. }) in selected.clone() {
        if let Some(start) = index.unread {
            unread.extend(Job::unread(file, start)?.into_iter().map(|it| (number, it)));
        }
    }
    let direction = match search.newest_first() {
        true => Direction::NewestFirst,
        false => Direction::OldestFirst,
    };
    if search.newest_first() {
        unread.reverse();
    }
    let indexed = selected
        .map(|(number, target)| {
            let jobs = target.indexed(&search.window(), direction);
            jobs.map(move |(place, job)| (place, number, job))
        })
        .kmerge_by(|a, b| a.0 < b.0)
        .take_while(move |it| it.0 <= direction.places_of(&search.window()).1);
    Ok(unread.into_iter().chain(indexed.map(|it| (it.1, it.2))))
}

/// Offers blocks to `sink`. Returns whether it stopped because the sink has had its share.
fn fill<'a>(
    sink: &mut Sink<'_>,
    feed: &mut Feed<'_, '_>,
    targets: &'a [Target<'a>],
    search: &'a Search<'a>,
) -> Result<bool> {
    let window = |number: usize| (!targets[number].is_answered(search)).then(|| search.window());
    let (mut offered, mut current) = (0, None::<(usize, Streams<'_>)>);
    while offered < BYTES_PER_SINK {
        let Some((number, block)) = feed.next(window)? else {
            return Ok(false);
        };
        let target = &targets[number];
        let layout = target.file.layout();
        current.take_if(|(file, _)| *file != number);
        let (_, streams) =
            current.get_or_insert_with(|| (number, Streams::new(search, target.labels, layout)));
        // In a file that runs backward, the lines on one timestamp do so too.
        let flip = u64::from(layout.is_newest_first) * ((1 << FILE_SHIFT) - 1);
        let (before, mut passed_over) = (offered, false);
        target.read(block, feed.buffer.bytes(), search, |raw| {
            let stream = streams.of(&raw);
            if !stream.selected {
                passed_over = true;
                return Ok(());
            }
            offered += raw.line.len() + 1;
            let position = (number as u64) << FILE_SHIFT | (raw.position ^ flip);
            sink.push(streams.entry(&raw, stream), position)
        })?;
        target.offered.fetch_or(offered > before, Relaxed);
        target.passed_over.fetch_or(passed_over, Relaxed);
    }
    Ok(true)
}

impl<'a> Target<'a> {
    fn new(file: &'a LogFile, labels: Labels<'a>, search: &'a Search<'a>) -> Result<Self> {
        let selected = may_select(search, file.layout(), labels);
        Ok(Self {
            file,
            labels,
            index: if selected {
                index_with_copy(file, search.call())?
            } else {
                file.index()
            },
            selected,
            needle: search
                .needle()
                .filter(|needle| entries::shows(file.layout(), needle)),
            found: Mutex::default(),
            offered: AtomicBool::new(false),
            passed_over: AtomicBool::new(false),
        })
    }

    /// Jobs for the indexed text that meets `window`, each with the place at which it is entered.
    fn indexed(
        &'a self,
        window: &Range<i64>,
        direction: Direction,
    ) -> impl Iterator<Item = (i64, Job<'a>)> + Send + use<'a> {
        let (regions, copy) = (&self.index.regions, self.index.copy.as_deref());
        let (copied, can_seek) = (
            copy.map_or(0, |it| it.replaces),
            self.file.layout().can_seek,
        );
        let own = (regions.meeting(window, direction))
            .filter(move |it| it.1 >= copied)
            .take(if can_seek { usize::MAX } else { 1 })
            .map(move |(place, _, region)| match can_seek {
                true => (place, Job::Regions(std::slice::from_ref(region), None)),
                false => (place, Job::Regions(&regions[copied..], None)),
            });
        let chunks = copy.map(|copy| {
            let chunks = copy.chunks.meeting(window, direction);
            chunks.map(move |(place, _, chunk)| (place, Job::Copied(copy, Some(chunk))))
        });
        own.merge_by(chunks.into_iter().flatten(), |a, b| a.0 <= b.0)
    }

    fn overlap(&self, end: i64) -> u64 {
        let found = lock(&self.found);
        let going_on = found.read_again.iter().filter(|it| it.last >= end);
        going_on.map(Region::size).sum()
    }

    fn is_export(&self) -> bool {
        matches!(self.file.layout().shape, Shape::Wrapped(Wrapper::Export))
    }

    /// One entry tells the labels of a file that is one stream.
    fn is_answered(&self, search: &Search<'_>) -> bool {
        !search.reads_lines()
            && !self.file.layout().shape.has_own_labels()
            && !self.file.layout().names_services
            && self.offered.load(Relaxed)
    }

    /// Indexing takes a look at every entry, which a search with a needle does not need.
    fn is_indexing(&self) -> bool {
        self.needle.is_none() || self.file.seen_before
    }

    #[inline]
    fn read(
        &self,
        block: Block<'_>,
        bytes: &[u8],
        search: &Search<'_>,
        each: impl FnMut(Raw<'_>) -> Result<()>,
    ) -> Result<()> {
        let (place, needle) = match block {
            Block::Copied(copy, chunk) => return copy.read(chunk, search.window(), each),
            Block::Indexed(region) => (region.place(), self.needle),
            Block::Unread(place) => (place, self.needle.filter(|_| !self.is_indexing())),
        };
        let seen = entries::read(
            self.file.layout(),
            (place, bytes),
            search.window(),
            needle,
            each,
        )?;
        let mut found = lock(&self.found);
        match block {
            Block::Indexed(region) => found.read_again.push(region.clone()),
            _ => found.new_regions.push(seen),
        }
        Ok(())
    }

    fn finish(self, search: &Search<'_>) {
        let (file, found) = (self.file, std::mem::take(&mut *lock(&self.found)));
        let (was_unread, index) = (
            self.index.unread.is_some(),
            self.index.completed(found.new_regions),
        );
        let is_whole = !was_unread || self.is_indexing() && !self.is_answered(search);
        file.report(&index.regions, is_whole, search.call());
        let is_touched = |it: &Region| it.replaced_lines > 0 && it.meets(&search.window());
        if let lines @ 1.. = index.regions.replaced_lines
            && index.regions.iter().any(is_touched)
        {
            search.call().report(Caveat {
                lines: is_whole.then_some(lines),
                ..Kind::ReplacedBytes.about(&file.snapshot.path)
            });
        }
        if file.was_truncated() {
            (search.call()).report(Kind::Truncated.about(&file.snapshot.path));
        }
        let waste = wasted(file, &found.read_again, &search.window());
        file.known
            .waste
            .fetch_add(waste.saturating_sub(EDGE_BYTES), Relaxed);
        if was_unread && is_whole {
            file.keep(index);
        }
    }
}

/// How much of what was read a sorted copy would have spared, given the window at the end.
fn wasted(file: &LogFile, read: &[Region], window: &Range<i64>) -> u64 {
    if file.layout().can_seek {
        let astride = read
            .iter()
            .filter(|region| region.meets(window) && !region.lies_in(window));
        return astride.map(Region::size).sum();
    }
    let decoded = read
        .iter()
        .map(|region| region.bytes.end)
        .max()
        .unwrap_or(0);
    let used = read.iter().filter(|region| region.lies_in(window));
    let spared = file.snapshot.resumed_at.load(Relaxed);
    decoded.saturating_sub(spared + used.map(Region::size).sum::<u64>())
}

/// The file's index, with a sorted copy if the lack of one has cost as much as making it will.
fn index_with_copy(file: &LogFile, call: &Call) -> Result<Arc<Index>> {
    let index = file.index();
    let due = |waste| (waste > 2 * index.regions.bytes).then_some(0);
    if file
        .known
        .waste
        .fetch_update(Relaxed, Relaxed, due)
        .is_err()
    {
        return Ok(index);
    }
    match copying::sorted_copy(file, &index, call) {
        Ok(copy) => Ok(file.keep(Index {
            copy: Some(Arc::new(copy)),
            ..(*index).clone()
        })),
        // With no room for the copy, the search is only slower.
        Err(Error::Io { .. }) => Ok(index),
        Err(error) => Err(error),
    }
}
