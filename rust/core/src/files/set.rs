//! The files that a search reads, and what is remembered of them between searches.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use super::blocks::{BLOCK_BYTES, Blocks};
use super::index::Index;
use super::layout::{Layout, Shape, Timing};
use super::notes::Notes;
use super::text::{Identity, Snapshot, Version, epoch_nanos};
use super::time::SECOND;
use super::{listing, lock};
use crate::logql::Call;
use crate::{Error, Result};

/// The newest files, which rotation is likeliest to rename, stay open during a search.
const HELD_OPEN: usize = 32;
/// A file this fresh could change again without a new modification time.
const SETTLING: i64 = 2 * SECOND;
/// Searches this close together may be pages or slices of one result.
const SAME_READING: Duration = Duration::from_secs(120);
/// A smaller file that has changed is learned anew: its first lines may not have shown its layout.
const WORTH_EXTENDING: u64 = 8 * BLOCK_BYTES as u64;

const LOST: &str = "Truncated, rewritten or removed since it was last read, so a result that spans \
                    both readings may lack lines";

/// What is true for as long as the file has this version.
#[derive(Debug)]
pub(super) struct Known {
    version: Version,
    fingerprint: u64,
    settled: bool,
    pub(super) layout: Layout,
    pub(super) index: Mutex<Arc<Index>>,
    /// Bytes that were read in vain, which a sorted copy would have spared.
    pub(super) waste: Arc<AtomicU64>,
}

#[derive(Debug)]
pub(super) struct LogFile {
    pub(super) snapshot: Snapshot,
    pub(super) known: Arc<Known>,
    /// An earlier search read it, so more are likely to follow.
    pub(super) seen_before: bool,
}

impl LogFile {
    pub(super) fn layout(&self) -> &Layout {
        &self.known.layout
    }

    pub(super) fn index(&self) -> Arc<Index> {
        lock(&self.known.index).clone()
    }

    pub(super) fn keep(&self, index: Index) -> Arc<Index> {
        let index = Arc::new(index);
        if !self.snapshot.shrank() {
            *lock(&self.known.index) = index.clone();
        }
        index
    }

    pub(super) fn blocks(&self, range: Range<u64>) -> Blocks<'_> {
        let layout = self.layout();
        Blocks::new(
            &self.snapshot,
            &layout.shape,
            Some(layout.clock.clone()),
            range,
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
}

#[derive(Debug)]
pub(super) struct FileSet {
    patterns: Vec<PathBuf>,
    timing: Timing,
    memories: Mutex<HashMap<Identity, Memory>>,
}

impl FileSet {
    pub(super) fn new(patterns: Vec<PathBuf>, timing: Timing) -> Self {
        Self {
            patterns,
            timing,
            memories: Mutex::default(),
        }
    }

    /// The files as they are now, oldest first: an order that renaming them does not change.
    pub(super) fn open(&self, notes: &mut Notes, call: &Call) -> Result<Vec<LogFile>> {
        let mut files = Vec::new();
        for snapshot in self.snapshots(notes)? {
            call.check()?;
            let file = self.recognise(snapshot, notes, call)?;
            if matches!(file.layout().shape, Shape::Binary) {
                notes.add_all(&file.layout().remarks, &file.snapshot.path);
            } else {
                files.push(file);
            }
        }
        if files.is_empty() {
            return Err(Error::Content(
                notes.sentences().collect::<Vec<_>>().join(" "),
            ));
        }
        files.sort_by_cached_key(|file| (file.layout().first_time, file.snapshot.path.clone()));
        Ok(files)
    }

    fn snapshots(&self, notes: &mut Notes) -> Result<Vec<Snapshot>> {
        let (mut identities, mut snapshots) = (HashSet::new(), Vec::new());
        for (path, metadata) in listing::expand(&self.patterns, notes)? {
            let version = Version::new(&path, &metadata);
            if identities.insert(version.identity.to_owned()) {
                snapshots.push(Snapshot::new(path, version));
            }
        }
        snapshots.sort_by_key(|snapshot| -snapshot.version.modified);
        snapshots
            .iter_mut()
            .take(HELD_OPEN)
            .try_for_each(Snapshot::hold_open)?;
        let mut memories = lock(&self.memories);
        let gone = memories.extract_if(|identity, _| !identities.contains(identity));
        for (_, memory) in gone.filter(|(_, memory)| memory.is_recent()) {
            notes.add(LOST, &memory.path);
        }
        Ok(snapshots)
    }

    fn recognise(&self, snapshot: Snapshot, notes: &mut Notes, call: &Call) -> Result<LogFile> {
        let identity = &snapshot.version.identity;
        let memory = lock(&self.memories).get(identity).cloned();
        let known = match &memory {
            Some(Memory { known, .. }) if known.settled && known.version == snapshot.version => {
                known.clone()
            }
            Some(memory) => self.follow(memory, &snapshot, notes, call)?,
            None => self.learn(&snapshot, call)?.into(),
        };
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
        let index = Index::starting_at(layout.start);
        Known::new(snapshot, layout, index)
    }

    /// Keeps what it can of a file that may have changed.
    fn follow(
        &self,
        memory: &Memory,
        snapshot: &Snapshot,
        notes: &mut Notes,
        call: &Call,
    ) -> Result<Arc<Known>> {
        let (old, version) = (&memory.known, &snapshot.version);
        if version.size < old.version.size
            || snapshot.fingerprint(old.version.size)? != old.fingerprint
        {
            if memory.is_recent() {
                notes.add(LOST, &snapshot.path);
            }
            return self.learn(snapshot, call).map(Arc::new);
        }
        let large = lock(&old.index).size() >= WORTH_EXTENDING;
        if large && *version == old.version {
            return Ok(old.clone());
        }
        let grew = version.size > old.version.size;
        // The times that were made up for a file with none must not move under a reader.
        let keeps_times = !matches!(old.layout.shape, Shape::Untimed) || memory.is_recent();
        if large && grew && keeps_times && old.layout.can_seek && !old.layout.order_is_open {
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
        if let (Shape::Untimed, Shape::Untimed) = (&old.layout.shape, &known.layout.shape)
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
        })
    }
}
