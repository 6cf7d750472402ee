//! Shares the reading of files out among the cores.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::Result;
use crate::files::catalog::set::LogFile;
use crate::files::catalog::sorted::SortedCopy;
use crate::files::content::text::Text;
use crate::files::framing::region::{Place, Region};
use crate::files::lock;
use crate::files::parsing::blocks::{BLOCK_BYTES, Blocks, Buffer};
use crate::logql::Call;

/// A file that can seek is shared out in parts of about this size.
const PART_BYTES: usize = 32 * BLOCK_BYTES;
/// The index has the times of about this much, which is the least that a search reads of a file.
const REGION_BYTES: usize = BLOCK_BYTES / 4;
/// More threads would only wait for memory, and each has its buffers.
const MAX_THREADS: usize = 32;

/// Blocks of one file that must be read one after another.
pub(crate) enum Job<'a> {
    /// Text that no index covers.
    Unread(Blocks<'a>),
    /// Regions in the order of the file, and its text once that is open.
    Regions(&'a [Region], Option<Text<'a>>),
    Copied(&'a SortedCopy, Option<&'a Region>),
}

/// What a job gave. Text is in the thread's buffer.
pub(crate) enum Block<'a> {
    Unread(Place),
    Indexed(&'a Region),
    Copied(&'a SortedCopy, &'a Region),
}

impl<'a> Job<'a> {
    /// Jobs for the text of `file` from `start` on, in its order.
    pub(crate) fn unread(file: &'a LogFile, start: Place) -> Result<Vec<Self>> {
        let mut cuts = vec![start.offset];
        if file.layout().can_seek {
            let mut blocks = file.blocks(0..0, start.above);
            for offset in (start.offset..file.snapshot.version.size)
                .step_by(PART_BYTES)
                .skip(1)
            {
                cuts.extend(blocks.cut_near(offset)?);
            }
        }
        cuts.push(u64::MAX);
        Ok(cuts
            .windows(2)
            .map(|cut| file.blocks(cut[0]..cut[1], start.above))
            .map(|blocks| Self::Unread(blocks.in_steps_of(REGION_BYTES)))
            .collect())
    }

    fn is_stream(&self, file: &LogFile) -> bool {
        !file.layout().can_seek && !matches!(self, Self::Copied(..))
    }

    fn next(
        &mut self,
        file: &'a LogFile,
        window: Option<Range<i64>>,
        buffer: &mut Buffer,
        call: &Call,
    ) -> Result<Option<Block<'a>>> {
        let wanted = |region: &&Region| window.as_ref().is_some_and(|window| region.meets(window));
        match self {
            Self::Unread(blocks) if window.is_some() => {
                Ok(blocks.next(buffer, call)?.map(Block::Unread))
            }
            Self::Unread(_) => {
                *self = Self::Regions(&[], None);
                Ok(None)
            }
            Self::Regions(regions, open) => {
                let text = open.take();
                let Some(region) = std::iter::from_fn(|| regions.split_off_first()).find(wanted)
                else {
                    return Ok(None);
                };
                let mut text = match text {
                    Some(text) => text,
                    // Only a file that has been read in vain before is likely to be scanned.
                    None if file.known.waste.load(Relaxed) > 0 => {
                        Text::resume(&file.snapshot, region.bytes.start)?
                    }
                    None => Text::open(&file.snapshot)?,
                };
                buffer.load(&mut text, &region.bytes, call)?;
                *open = regions.iter().any(|it| wanted(&it)).then_some(text);
                Ok(Some(Block::Indexed(region)))
            }
            Self::Copied(copy, region) => {
                call.check()?;
                Ok(region
                    .take()
                    .filter(wanted)
                    .map(|region| Block::Copied(copy, region)))
            }
        }
    }
}

/// A job, with its file's number.
type Claim<'a> = (usize, Arc<Mutex<Job<'a>>>);

pub(crate) struct Pass<'a> {
    files: &'a [LogFile],
    /// In the order in which threads take them up. Most of a huge file's are never made.
    jobs: Mutex<Box<dyn Iterator<Item = (usize, Job<'a>)> + Send + 'a>>,
    useful_threads: usize,
    /// The jobs whose blocks are worth sharing, because one decoder gives them all.
    shared: Mutex<Vec<Claim<'a>>>,
    failed: AtomicBool,
    call: &'a Call,
}

impl<'a> Pass<'a> {
    /// Each job comes with its file's number.
    pub(crate) fn new(
        files: &'a [LogFile],
        mut jobs: impl Iterator<Item = (usize, Job<'a>)> + Send + 'a,
        call: &'a Call,
    ) -> Self {
        let first: Vec<_> = jobs.by_ref().take(MAX_THREADS).collect();
        let has_stream = first.iter().any(|(file, job)| job.is_stream(&files[*file]));
        Self {
            files,
            useful_threads: if has_stream { MAX_THREADS } else { first.len() },
            jobs: Mutex::new(Box::new(first.into_iter().chain(jobs.fuse()))),
            shared: Mutex::default(),
            failed: AtomicBool::new(false),
            call,
        }
    }

    /// Runs `work` on up to `most` threads, each with a feed of its own.
    pub(crate) fn run<T: Send>(
        &self,
        most: usize,
        work: impl Fn(&mut Feed<'_, 'a>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let work = || {
            let mut feed = Feed {
                pass: self,
                job: None,
                helped: 0,
                buffer: Buffer::default(),
            };
            work(&mut feed).inspect_err(|_| self.failed.store(true, Relaxed))
        };
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..cores.min(most).min(self.useful_threads))
                .filter_map(spawn)
                .collect();
            let own = work();
            let others = others.into_iter().map(|other| {
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            std::iter::once(own).chain(others).collect()
        })
    }
}

/// One thread's share of a pass.
pub(crate) struct Feed<'p, 'a> {
    pass: &'p Pass<'a>,
    job: Option<Claim<'a>>,
    helped: usize,
    pub(crate) buffer: Buffer,
}

impl<'a> Feed<'_, 'a> {
    /// The next block and its file's number. `window` tells which times of a file are still
    /// wanted, or `None` if nothing of it is.
    pub(crate) fn next(
        &mut self,
        window: impl Fn(usize) -> Option<Range<i64>>,
    ) -> Result<Option<(usize, Block<'a>)>> {
        let pass = self.pass;
        while !pass.failed.load(Relaxed)
            && let Some((file, job)) = self.job.take().or_else(|| self.claim())
        {
            let block =
                lock(&job).next(&pass.files[file], window(file), &mut self.buffer, pass.call)?;
            if let Some(block) = block {
                self.job = Some((file, job));
                return Ok(Some((file, block)));
            }
        }
        Ok(None)
    }

    /// With no job left to claim, a thread takes turns at the decoders of the others.
    fn claim(&mut self) -> Option<Claim<'a>> {
        let (mut jobs, mut shared) = (lock(&self.pass.jobs), lock(&self.pass.shared));
        let Some((file, job)) = jobs.next() else {
            self.helped += 1;
            return shared.get(self.helped - 1).cloned();
        };
        let is_stream = job.is_stream(&self.pass.files[file]);
        let claim = (file, Arc::new(Mutex::new(job)));
        shared.extend(is_stream.then(|| claim.clone()));
        Some(claim)
    }
}
