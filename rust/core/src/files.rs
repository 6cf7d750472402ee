//! Local log files, as a backend of the LogQL engine.
//!
//! A search lists the files anew, cuts their text into blocks of whole entries, and reads the
//! blocks on all cores. Files are read through buffers and never mapped, because truncating a
//! mapped file kills its reader.

mod bytes;
mod catalog;
mod content;
mod downloads;
mod following;
mod framing;
mod parsing;
mod searching;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::catalog::listing::{is_pattern, list};
pub use self::catalog::rotation::original;
use self::catalog::set::{FileSet, LogFile};
pub use self::content::paused::drop_paused;
pub use self::content::spool::Spool;
pub use self::following::feed::{Feed, Held, Unread};
pub use self::following::trail::{Print, Trail};
pub use self::following::unpacking::{Packing, Unpacked};
use self::parsing::dating::Timing;
use self::parsing::{blocks, entries};
use self::searching::pass::{Block, Job, Pass};
use self::searching::search;
use crate::logql::{Backend, Call, OwnedLabels, Search, Selects, Written};
use crate::record::{FOLDER, telling_folders};
use crate::{Batch, Result};

/// The files that some patterns name.
#[derive(Debug)]
pub struct Files {
    set: FileSet,
    labels: OwnedLabels,
    /// How much the last search read of regions that go on past its window.
    overlap: AtomicUsize,
}

impl Files {
    /// Touches no file. `patterns` are absolute; `time_format` is a strftime or Java pattern.
    /// Without `zone`, each file is in the machine's or in UTC.
    /// A `filename` among the labels takes the place of the path.
    pub fn new(
        patterns: Vec<PathBuf>,
        mut labels: OwnedLabels,
        zone: Option<&str>,
        time_format: Option<&str>,
    ) -> Result<Self> {
        let timing = Timing::new(zone, time_format)?;
        labels.retain(|(_, value)| !value.is_empty());
        Ok(Self {
            set: FileSet::new(patterns, timing),
            labels,
            overlap: AtomicUsize::new(0),
        })
    }

    /// Reads these too.
    pub fn with_spools(mut self, spools: Vec<Spool>) -> Self {
        self.set.spools = spools;
        self
    }

    fn search_along(&self, search: &Search<'_>, trail: Option<&Trail>) -> Result<()> {
        let call = search.call();
        let files = self.set.open(call, |listed| {
            trail.map_or(Ok(()), |it| it.follow(listed, &search.window(), call))
        })?;
        let mut labels = Batch::default();
        let mut add_labels = |path: &Path, folder: Option<&str>| {
            let name = path.to_string_lossy();
            let configured = self.labels.iter().map(|(name, value)| (&**name, &**value));
            let own = [Some(("filename", &*name)), folder.map(|it| (FOLDER, it))];
            let is_free = |own: &(&str, &str)| self.labels.iter().all(|it| it.0 != own.0);
            labels.add_labels(configured.chain(own.into_iter().flatten().filter(is_free)))
        };
        let losses = match trail {
            Some(_) => Vec::new(),
            None => self.set.recent_losses(&search.window()),
        };
        let lost: Vec<_> = (losses
            .iter()
            .map(|loss| add_labels(&loss.caveat.file, None)))
        .collect();
        let paths: Vec<&Path> = files.iter().map(|file| file.snapshot.name()).collect();
        let named = paths.iter().zip(telling_folders(&paths));
        let ids: Vec<_> = named.map(|(path, it)| add_labels(path, it)).collect();
        for (loss, id) in losses.into_iter().zip(lost) {
            if search::may_select(search, &loss.layout, labels.labels(id)) {
                call.report(loss.caveat);
            }
        }
        let overlap = search::run(&files, |number| labels.labels(ids[number]), search)?;
        self.overlap.store(overlap, Relaxed);
        if let Some(trail) = trail {
            for (file, id) in files.iter().zip(ids) {
                if search::may_select(search, file.layout(), labels.labels(id)) {
                    trail.note(file);
                }
            }
        }
        Ok(())
    }
}

impl Backend for Files {
    fn search(&self, search: &Search<'_>) -> Result<()> {
        self.search_along(search, None)
    }

    fn extent(&self, call: &Call) -> Result<Option<Range<i64>>> {
        let files = self.set.open(call, |_| Ok(()))?;
        let indexes: Vec<_> = files.iter().map(LogFile::index).collect();
        let mut jobs = Vec::new();
        for (number, file) in files.iter().enumerate() {
            if let Some(start) = indexes[number].unread {
                jobs.extend(
                    Job::unread(file, start)?
                        .into_iter()
                        .map(|job| (number, job)),
                );
            }
        }
        let found = Mutex::new(vec![Vec::new(); files.len()]);
        Pass::new(&files, jobs.into_iter(), call).run(usize::MAX, |feed| {
            while let Some((number, Block::Unread(place))) = feed.next(|_| Some(0..0))? {
                let block = (place, feed.buffer.bytes());
                let region = entries::read(files[number].layout(), block, 0..0, None, |_| Ok(()))?;
                lock(&found)[number].push(region);
            }
            Ok(())
        })?;
        let (mut first, mut last) = (i64::MAX, i64::MIN);
        for ((file, index), regions) in files.iter().zip(indexes).zip(lock(&found).drain(..)) {
            let index = index.completed(regions);
            file.report(&index.regions, true, call);
            if let Some(times) = file.keep(index).times() {
                (first, last) = (first.min(times.0), last.max(times.1));
            }
        }
        Ok((first <= last).then(|| first..last.saturating_add(1)))
    }

    fn written(&self, call: &Call, selects: Selects<'_>) -> Result<Vec<Box<dyn Written>>> {
        let mut labels = Batch::default();
        let mut texts: Vec<Box<dyn Written>> = Vec::new();
        for file in self.set.open(call, |_| Ok(()))? {
            let name = file.name();
            let configured = self.labels.iter().map(|(name, value)| (&**name, &**value));
            let is_named = configured.clone().any(|(name, _)| name == "filename");
            let id =
                labels.add_labels(configured.chain((!is_named).then_some(("filename", &*name))));
            if selects(labels.labels(id)) {
                texts.push(Box::new(file));
            }
        }
        Ok(texts)
    }

    /// Where many files, or parts of one, hold the same times, each slice reads a region of each
    /// that the next must read again. Larger slices do that less often.
    fn slice_bytes(&self) -> usize {
        (3 * self.overlap.load(Relaxed)).clamp(32 * blocks::BLOCK_BYTES, 56 * blocks::BLOCK_BYTES)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
