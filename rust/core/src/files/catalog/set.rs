//! The files that a search reads, and what is remembered of them between searches.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use super::index::Index;
use super::timeline::Timeline;
use super::{listing, rotation};
use crate::caveat::{Caveat, Kind};
use crate::files::content::snapshot::{Identity, Snapshot, Version, epoch_nanos};
use crate::files::content::spool::Spool;
use crate::files::framing::region::{Above, Place};
use crate::files::framing::shape::Shape;
use crate::files::lock;
use crate::files::parsing::blocks::{BLOCK_BYTES, Blocks};
use crate::files::parsing::dating::Timing;
use crate::files::parsing::layout::Layout;
use crate::logql::Call;
use crate::time::SECOND;
use crate::{Error, Result};

/// The newest files, which rotation is likeliest to rename, stay open during a search.
const HELD_OPEN: usize = 32;
/// A folder whose names never stop changing is taken as it is.
const MOST_LISTINGS: usize = 5;
/// A file this fresh could change again without a new modification time.
const SETTLING: i64 = 2 * SECOND;
/// How far the clock of a log's writer may be ahead of the file system's.
const CLOCK_SKEW: i64 = 300 * SECOND;
/// Searches this close together may be pages or slices of one result.
const SAME_READING: Duration = Duration::from_secs(120);
/// A smaller file that has changed is learned anew: its first lines may not have shown its layout.
const WORTH_EXTENDING: u64 = 8 * BLOCK_BYTES as u64;

/// What is true for as long as the file has this version.
#[derive(Debug)]
pub(crate) struct Known {
    version: Version,
    fingerprint: u64,
    settled: bool,
    pub(crate) layout: Layout,
    pub(crate) index: Mutex<Arc<Index>>,
    /// Bytes that were read in vain, which a sorted copy would have spared.
    pub(crate) waste: Arc<AtomicU64>,
    /// Later searches pass over most of the file, and so would not meet it again.
    damage: OnceLock<String>,
}

#[derive(Debug)]
pub(crate) struct LogFile {
    pub(crate) snapshot: Snapshot,
    pub(crate) known: Arc<Known>,
    /// An earlier search read it, so more are likely to follow.
    pub(crate) seen_before: bool,
}

impl LogFile {
    pub(crate) fn layout(&self) -> &Layout {
        &self.known.layout
    }

    /// Tells what was assumed or not read. With `is_whole`, `regions` describe all of its entries.
    pub(crate) fn report(&self, regions: &Timeline, is_whole: bool, call: &Call) {
        let (path, assumed) = (&self.snapshot.path, &self.layout().assumed);
        let detailed = |kind: Kind, detail: &str| Caveat {
            detail: detail.to_owned(),
            ..kind.about(path)
        };
        for (kind, detail) in assumed {
            call.report(detailed(*kind, detail));
        }
        if let Some(damage) = self.snapshot.damage.get() {
            self.known.damage.get_or_init(|| damage.clone());
        }
        if let Some(damage) = self.known.damage.get() {
            call.report(detailed(Kind::Damaged, damage));
        }
        if let lines @ 1.. = regions.stray_lines {
            call.report(Caveat {
                lines: is_whole.then_some(lines),
                ..Kind::StrayLines.about(path)
            });
        }
        let is_ahead = |(_, last)| last > self.snapshot.version.modified + CLOCK_SKEW;
        if assumed.iter().any(|(kind, _)| *kind == Kind::NoYear)
            && regions.times.is_some_and(is_ahead)
        {
            call.report(Kind::AheadOfFile.about(path));
        }
    }

    pub(crate) fn index(&self) -> Arc<Index> {
        lock(&self.known.index).clone()
    }

    pub(crate) fn keep(&self, index: Index) -> Arc<Index> {
        let index = Arc::new(index);
        if !self.snapshot.shrank() {
            *lock(&self.known.index) = index.clone();
        }
        index
    }

    /// Whether the text changed under a search, even if the file has since grown back to its size.
    pub(crate) fn was_truncated(&self) -> bool {
        let (file, known) = (&self.snapshot, &self.known);
        let differs = || {
            file.fingerprint(file.version.size)
                .is_ok_and(|hash| hash != known.fingerprint)
        };
        file.shrank() || file.is_held_open() && differs()
    }

    pub(crate) fn blocks(&self, range: Range<u64>, above: Above) -> Blocks<'_> {
        let layout = self.layout();
        Blocks::new(
            &self.snapshot,
            &layout.shape,
            Some(layout.clock.clone()),
            range,
            above,
        )
    }
}

#[derive(Clone, Debug)]
struct Memory {
    known: Arc<Known>,
    path: PathBuf,
    read_at: Instant,
}

impl Memory {
    fn is_recent(&self) -> bool {
        self.read_at.elapsed() < SAME_READING
    }

    /// What went with the file's text. One that was in use may have had later lines, unread.
    fn loss(&self, is_removed: bool) -> Loss {
        let age = (epoch_nanos(SystemTime::now()) - self.known.version.modified).max(0);
        let was_idle = is_removed && age > 2 * SAME_READING.as_nanos() as i64;
        let unread = if was_idle { 1 } else { age + SETTLING };
        let times = lock(&self.known.index).times();
        Loss {
            caveat: Caveat {
                window: times.map(|(first, last)| (first, last.saturating_add(unread))),
                ..Kind::Changed.about(&self.path)
            },
            layout: self.known.layout.clone(),
            noticed: Instant::now(),
        }
    }
}

/// Text that one search read, and that was gone at the next.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub(crate) caveat: Caveat,
    pub(crate) layout: Layout,
    noticed: Instant,
}

#[derive(Debug)]
pub(crate) struct FileSet {
    patterns: Vec<PathBuf>,
    pub(crate) spools: Vec<Spool>,
    timing: Timing,
    memories: Mutex<HashMap<Identity, Memory>>,
    losses: Mutex<Vec<Loss>>,
}

impl FileSet {
    pub(crate) fn new(patterns: Vec<PathBuf>, timing: Timing) -> Self {
        Self {
            patterns,
            spools: Vec::new(),
            timing,
            memories: Mutex::default(),
            losses: Mutex::default(),
        }
    }

    /// The files as they are now, oldest first: an order that renaming them does not change.
    /// `amend` sees them first.
    pub(crate) fn open(
        &self,
        call: &Call,
        amend: impl FnOnce(&mut Vec<Snapshot>) -> Result<()>,
    ) -> Result<Vec<LogFile>> {
        let (mut snapshots, caveats) = self.steady_listing()?;
        caveats.into_iter().for_each(|caveat| call.report(caveat));
        amend(&mut snapshots)?;
        let snapshots: Vec<_> = snapshots
            .into_iter()
            .flat_map(Snapshot::unbundled)
            .collect();
        self.forget_all_but(&snapshots);
        let mut files = Vec::new();
        for snapshot in snapshots {
            call.check()?;
            match self.recognise(snapshot, call) {
                Ok(file) if matches!(file.layout().shape, Shape::Binary) => {
                    file.report(&Timeline::default(), true, call);
                }
                Ok(file) => files.push(file),
                Err(Error::Io { path, source, .. })
                    if source.kind() == ErrorKind::PermissionDenied =>
                {
                    call.report(Kind::Forbidden.about(&path));
                }
                Err(error) => return Err(error),
            }
        }
        if files.is_empty() {
            return Err(Error::Content("No log file could be read.".into()));
        }
        files.sort_by_cached_key(|file| {
            let path = &file.snapshot.path;
            (
                file.layout().first_time,
                rotation::order(path),
                path.clone(),
            )
        });
        Ok(files)
    }

    /// Any number of results may have been under way, so each search of `window` is told.
    pub(crate) fn recent_losses(&self, window: &Range<i64>) -> Vec<Loss> {
        let mut losses = lock(&self.losses);
        losses.retain(|loss| loss.noticed.elapsed() < SAME_READING);
        let concerned = losses.iter().filter(|loss| loss.caveat.concerns(window));
        concerned.cloned().collect()
    }

    /// A listing made during a rotation can miss a file under both of its names, so it is
    /// repeated until two agree.
    fn steady_listing(&self) -> Result<(Vec<Snapshot>, Vec<Caveat>)> {
        let (mut earlier, _) = self.listing()?;
        let mut repeats = 2..MOST_LISTINGS;
        loop {
            let (mut snapshots, caveats) = self.listing()?;
            let same = |(a, b): (&Snapshot, &Snapshot)| {
                a.path == b.path && a.version.identity == b.version.identity
            };
            let is_steady =
                earlier.len() == snapshots.len() && earlier.iter().zip(&snapshots).all(same);
            if is_steady || repeats.next().is_none() {
                snapshots.sort_by_key(|snapshot| -snapshot.version.modified);
                snapshots
                    .iter_mut()
                    .take(HELD_OPEN)
                    .for_each(Snapshot::hold_open);
                return Ok((snapshots, caveats));
            }
            earlier = snapshots;
        }
    }

    /// Each file once, under the first of its names.
    fn listing(&self) -> Result<(Vec<Snapshot>, Vec<Caveat>)> {
        let (mut identities, mut snapshots, mut caveats) = (HashSet::new(), Vec::new(), Vec::new());
        for (path, metadata) in listing::expand(&self.patterns, &mut caveats)? {
            let version = Version::new(&path, &metadata);
            if identities.insert(version.identity.to_owned()) {
                snapshots.push(Snapshot::new(path, version));
            }
        }
        for spool in &self.spools {
            snapshots.push(spool.snapshot()?);
        }
        Ok((snapshots, caveats))
    }

    fn forget_all_but(&self, snapshots: &[Snapshot]) {
        let present: HashSet<_> = snapshots
            .iter()
            .map(|file| &file.version.identity)
            .collect();
        let mut memories = lock(&self.memories);
        let gone = memories.extract_if(|identity, _| !present.contains(identity));
        for (_, memory) in gone.filter(|(_, memory)| memory.is_recent()) {
            lock(&self.losses).push(memory.loss(true));
        }
    }

    fn recognise(&self, snapshot: Snapshot, call: &Call) -> Result<LogFile> {
        let identity = &snapshot.version.identity;
        let memory = lock(&self.memories).get(identity).cloned();
        let mut known = match &memory {
            Some(Memory { known, .. }) if known.settled && known.version == snapshot.version => {
                known.clone()
            }
            Some(memory) => self.follow(memory, &snapshot, call)?,
            None => self.learn(&snapshot, call)?.into(),
        };
        let earlier = snapshot.own_origin().and_then(|origin| origin.first_time);
        if let Some(first_time) = earlier.filter(|it| *it != known.layout.first_time) {
            if known.layout.shape.lacks_times() {
                let mut pinned = self.learn(&snapshot, call)?;
                pinned.layout.first_time = first_time;
                known = pinned.into();
            } else {
                // Its lines have other times now, so a place among them means nothing.
                call.report(Kind::Changed.about(snapshot.name()));
            }
        }
        let (path, read_at) = (snapshot.path.clone(), Instant::now());
        lock(&self.memories).insert(
            identity.to_owned(),
            Memory {
                known: known.clone(),
                path,
                read_at,
            },
        );
        Ok(LogFile {
            snapshot,
            known,
            seen_before: memory.is_some(),
        })
    }

    fn learn(&self, snapshot: &Snapshot, call: &Call) -> Result<Known> {
        let layout = Layout::learn(snapshot, &self.timing, call)?;
        let index = Index::starting_at(Place {
            offset: layout.start,
            above: Above::Nothing(layout.first_time),
        });
        Known::new(snapshot, layout, index)
    }

    /// Keeps what it can of a file that may have changed.
    fn follow(&self, memory: &Memory, snapshot: &Snapshot, call: &Call) -> Result<Arc<Known>> {
        let (old, version) = (&memory.known, &snapshot.version);
        if version.size < old.version.size
            || snapshot.fingerprint(old.version.size)? != old.fingerprint
        {
            if memory.is_recent() {
                lock(&self.losses).push(memory.loss(false));
            }
            return self.learn(snapshot, call).map(Arc::new);
        }
        let large = lock(&old.index).regions.bytes >= WORTH_EXTENDING;
        if large && *version == old.version {
            return Ok(old.clone());
        }
        let grew = version.size > old.version.size;
        // The times that were made up for a file with none must not move under a reader.
        let keeps_times = !old.layout.shape.lacks_times() || memory.is_recent();
        let is_dated = !old.layout.order_is_open && version.modified < old.layout.dated_until;
        if large && grew && keeps_times && old.layout.can_seek && is_dated {
            let layout = Layout {
                clock: old.layout.clock.advanced(version.modified),
                ..old.layout.clone()
            };
            let index = lock(&old.index).after_append(version.modified);
            return Ok(Arc::new(Known {
                waste: old.waste.clone(),
                ..Known::new(snapshot, layout, index)?
            }));
        }
        let mut known = self.learn(snapshot, call)?;
        if old.layout.shape.lacks_times()
            && known.layout.shape.lacks_times()
            && (grew && keeps_times || *version == old.version)
        {
            known.layout.first_time = old.layout.first_time;
        }
        Ok(Arc::new(known))
    }
}

impl Known {
    fn new(snapshot: &Snapshot, layout: Layout, index: Index) -> Result<Self> {
        let version = snapshot.version.clone();
        Ok(Self {
            fingerprint: snapshot.fingerprint(version.size)?,
            settled: (epoch_nanos(SystemTime::now()) - version.modified).abs() > SETTLING,
            version,
            layout,
            index: Mutex::new(Arc::new(index)),
            waste: Arc::default(),
            damage: OnceLock::new(),
        })
    }
}
