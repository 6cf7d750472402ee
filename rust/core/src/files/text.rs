//! A file as it was when a call began, and its bytes as UTF-8.

use std::fs::{File, Metadata};
use std::hash::BuildHasher;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Result};

/// A compressed file may expand to this size or to [`MAX_RATIO`] times its own, whichever is more.
const ALWAYS_EXPANDS_TO: u64 = 256 << 20;
const MAX_RATIO: u64 = 500;

/// Equal for two names of one file.
#[cfg(unix)]
pub(super) type Identity = (u64, u64);
#[cfg(not(unix))]
pub(super) type Identity = (PathBuf, Option<SystemTime>);

/// What tells that a file has not changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) identity: Identity,
    pub(super) size: u64,
    pub(super) modified: i64,
    /// Unlike `modified`, a program cannot set this back.
    changed: (i64, i64),
}

impl Version {
    #[cfg(unix)]
    pub(super) fn new(_path: &std::path::Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        Self::with((metadata.dev(), metadata.ino()), changed, metadata)
    }

    #[cfg(not(unix))]
    pub(super) fn new(path: &std::path::Path, metadata: &Metadata) -> Self {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Self::with((real, metadata.created().ok()), (0, 0), metadata)
    }

    fn with(identity: Identity, changed: (i64, i64), metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(0, epoch_nanos);
        Self {
            identity,
            size: metadata.len(),
            modified,
            changed,
        }
    }
}

pub(super) fn epoch_nanos(time: SystemTime) -> i64 {
    let nanos = time
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos();
    nanos.min(1 << 62) as i64
}

/// Bytes written after the snapshot was taken are not read.
#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) path: PathBuf,
    pub(super) version: Version,
    /// Keeps the file readable if it is renamed or deleted.
    handle: Option<Arc<File>>,
    shrank: Arc<AtomicBool>,
}

impl Snapshot {
    pub(super) fn new(path: PathBuf, version: Version) -> Self {
        Self {
            path,
            version,
            handle: None,
            shrank: Arc::default(),
        }
    }

    /// A failure is left for the first read to report.
    pub(super) fn hold_open(&mut self) {
        self.handle = self.open().ok();
    }

    pub(super) fn is_held_open(&self) -> bool {
        self.handle.is_some()
    }

    /// Whether a read has met the end early.
    pub(super) fn shrank(&self) -> bool {
        self.shrank.load(Ordering::Relaxed)
    }

    fn open(&self) -> Result<Arc<File>> {
        if let Some(handle) = &self.handle {
            return Ok(handle.clone());
        }
        let file = File::open(&self.path).map_err(Error::io("open", &self.path))?;
        let metadata = file.metadata().map_err(Error::io("open", &self.path))?;
        if Version::new(&self.path, &metadata).identity != self.version.identity {
            return Err(self.error("was replaced while it was being read. Repeat the call."));
        }
        Ok(Arc::new(file))
    }

    /// A hash of places spread over the first `size` bytes: the same after an append.
    pub(super) fn fingerprint(&self, size: u64) -> Result<u64> {
        const PLACES: u64 = 8;
        const PLACE_BYTES: u64 = 2048;
        let (file, mut bytes) = (self.open()?, Vec::new());
        for place in 0..=PLACES {
            let at = size.saturating_sub(PLACE_BYTES) * place / PLACES;
            let end = size.min(at + PLACE_BYTES);
            let mut raw = Raw {
                file: file.clone(),
                at,
                end,
                shrank: self.shrank.clone(),
            };
            raw.read_to_end(&mut bytes)
                .map_err(Error::io("read", &self.path))?;
        }
        Ok(foldhash::quality::FixedState::default().hash_one(bytes))
    }

    pub(super) fn error(&self, problem: impl std::fmt::Display) -> Error {
        // A file's name must not start a line of the reply.
        let name = self.path.to_string_lossy();
        let name = name.replace(char::is_control, "\u{fffd}");
        Error::Content(format!("{name} {problem}"))
    }

    pub(super) fn text(&self) -> Result<Text<'_>> {
        let shrank = self.shrank.clone();
        let raw = Raw {
            file: self.open()?,
            at: 0,
            end: self.version.size,
            shrank,
        };
        let mut magic = Vec::new();
        raw.clone()
            .take(8)
            .read_to_end(&mut magic)
            .map_err(Error::io("read", &self.path))?;
        let unpacked: Box<dyn Read + Send> = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(raw)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::new(raw).map_err(Error::io("read", &self.path))?)
            }
            // The decoder takes a byte order mark with nothing after it for text.
            [0xff, 0xfe] | [0xfe, 0xff] => Box::new(io::empty()),
            _ if Encoding::for_bom(&magic).is_some_and(|bom| bom.0 != UTF_8) => Box::new(raw),
            _ => {
                return Ok(Text {
                    snapshot: self,
                    source: Source::Plain(raw),
                    at: 0,
                });
            }
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .build(unpacked);
        Ok(Text {
            snapshot: self,
            source: Source::Stream(Box::new(decoded)),
            at: 0,
        })
    }
}

/// Reads at its own position, so that threads can share the handle.
#[derive(Clone)]
struct Raw {
    file: Arc<File>,
    at: u64,
    end: u64,
    shrank: Arc<AtomicBool>,
}

impl Read for Raw {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.end.saturating_sub(self.at).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..wanted];
        #[cfg(unix)]
        let length = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.at)?;
        #[cfg(windows)]
        let length = std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.at)?;
        if length == 0 && wanted > 0 {
            self.shrank.store(true, Ordering::Relaxed);
        }
        self.at += length as u64;
        Ok(length)
    }
}

enum Source {
    Plain(Raw),
    Stream(Box<dyn Read + Send>),
}

pub(super) struct Text<'a> {
    snapshot: &'a Snapshot,
    source: Source,
    /// Bytes of text before the next read.
    pub(super) at: u64,
}

impl Text<'_> {
    pub(super) fn can_seek(&self) -> bool {
        matches!(self.source, Source::Plain(_))
    }

    /// Fills `buffer`, unless the text ends first.
    pub(super) fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let read = match &mut self.source {
                Source::Plain(raw) => raw.read(&mut buffer[filled..]),
                Source::Stream(stream) => stream.read(&mut buffer[filled..]),
            };
            match read {
                Ok(0) => break,
                Ok(length) => filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.raw_os_error().is_some() => {
                    return Err(Error::io("read", &self.snapshot.path)(error));
                }
                Err(error) => {
                    return Err(self.snapshot.error(format_args!(
                        "is damaged, cut off or still being written ({error}). Repair it, or \
                         leave it out of the pattern."
                    )));
                }
            }
        }
        self.at += filled as u64;
        if self.at > ALWAYS_EXPANDS_TO.max(self.snapshot.version.size.saturating_mul(MAX_RATIO)) {
            return Err(self.snapshot.error(format_args!(
                "expands to more than {MAX_RATIO} times its size. Unpack it if it is a log."
            )));
        }
        Ok(filled)
    }

    /// Moves toward `offset`, which is ahead: all the way, or a stream by one `scratch` of text.
    /// Returns whether there is further to go.
    pub(super) fn approach(&mut self, offset: u64, scratch: &mut [u8]) -> Result<bool> {
        if let Source::Plain(raw) = &mut self.source {
            (raw.at, self.at) = (offset, offset);
            return Ok(false);
        }
        let step = offset.saturating_sub(self.at).min(scratch.len() as u64) as usize;
        Ok(self.fill(&mut scratch[..step])? > 0 && self.at < offset)
    }

    /// Up to `length` bytes from here.
    pub(super) fn take(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let filled = self.fill(&mut bytes)?;
        bytes.truncate(filled);
        Ok(bytes)
    }
}
