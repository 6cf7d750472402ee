//! A temporary copy of a file's entries, in small chunks that each span a short time.
//!
//! A file that is compressed, or far out of order, must be read nearly whole for each slice of a
//! scan. Once that has cost more than copying it, the copy is made and read instead.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Mutex;

use super::timeline::Timeline;
use crate::files::framing::region::Region;
use crate::files::lock;
use crate::files::parsing::blocks::BLOCK_BYTES;
use crate::files::parsing::entries::Raw;
use crate::{Error, Result};

/// A slice reads up to one chunk of each run in vain.
const CHUNK_BYTES: usize = BLOCK_BYTES / 8;
/// Time, position, three lengths and a flag.
const HEADER_WORDS: usize = 6;

#[derive(Debug)]
pub(crate) struct SortedCopy {
    /// It has no name, so nothing is left of it however the process ends.
    file: Mutex<File>,
    /// Their bytes are in `file`, compressed.
    pub(crate) chunks: Timeline,
    /// How many regions of the log file it holds, from the first on.
    pub(crate) replaces: usize,
}

impl SortedCopy {
    pub(crate) fn empty(replaces: usize) -> Result<Self> {
        Ok(Self {
            file: tempfile::tempfile().map_err(failed)?.into(),
            chunks: Timeline::default(),
            replaces,
        })
    }

    pub(crate) fn write(&self, run: &mut Run, chunks: &mut Vec<Region>) -> io::Result<()> {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        let (mut bytes, mut chunk) = (Vec::new(), Region::empty(0..0));
        run.entries
            .sort_unstable_by_key(|entry| (entry.0, entry.1.start));
        let mut entries = run.entries.drain(..).peekable();
        while let Some((ts, place)) = entries.next() {
            bytes.extend_from_slice(&run.bytes[place]);
            chunk.include(ts);
            if bytes.len() >= CHUNK_BYTES || entries.peek().is_none() {
                let packed = compressor.compress(&bytes)?;
                let mut file = lock(&self.file);
                let start = file.seek(SeekFrom::End(0))?;
                file.write_all(&packed)?;
                chunk.bytes = start..start + packed.len() as u64;
                chunks.push(std::mem::replace(&mut chunk, Region::empty(0..0)));
                bytes.clear();
            }
        }
        run.bytes.clear();
        Ok(())
    }

    /// Gives `each` the entries of `chunk` that are in `window`.
    pub(crate) fn read(
        &self,
        chunk: &Region,
        window: Range<i64>,
        mut each: impl FnMut(Raw<'_>) -> Result<()>,
    ) -> Result<()> {
        let bytes = self.unpack(chunk).map_err(failed)?;
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let entry =
                next_entry(&mut rest).ok_or_else(|| failed(io::ErrorKind::InvalidData.into()))?;
            if window.contains(&entry.ts) {
                each(entry)?;
            }
        }
        Ok(())
    }

    fn unpack(&self, chunk: &Region) -> io::Result<Vec<u8>> {
        let mut packed = vec![0; chunk.size() as usize];
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(chunk.bytes.start))?;
        file.read_exact(&mut packed)?;
        drop(file);
        let size = zstd::zstd_safe::get_frame_content_size(&packed)
            .ok()
            .flatten();
        zstd::bulk::decompress(&packed, size.unwrap_or(0) as usize)
    }
}

/// Entries in the copy's encoding, and where each one is.
#[derive(Default)]
pub(crate) struct Run {
    bytes: Vec<u8>,
    entries: Vec<(i64, Range<usize>)>,
}

impl Run {
    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn push(&mut self, entry: Raw<'_>) {
        let (start, texts) = (self.bytes.len(), [entry.line, entry.labels, entry.metadata]);
        let [line, labels, metadata] = texts.map(|text| text.len() as u64);
        let header: [u64; HEADER_WORDS] = [
            entry.ts as u64,
            entry.position,
            line,
            labels,
            metadata,
            entry.has_file_labels.into(),
        ];
        self.bytes
            .extend_from_slice(header.map(u64::to_le_bytes).as_flattened());
        texts
            .iter()
            .for_each(|text| self.bytes.extend_from_slice(text.as_bytes()));
        self.entries.push((entry.ts, start..self.bytes.len()));
    }
}

fn next_entry<'a>(rest: &mut &'a [u8]) -> Option<Raw<'a>> {
    let (words, _) = rest.split_off(..HEADER_WORDS * 8)?.as_chunks::<8>();
    let [ts, position, line, labels, metadata, flag] =
        std::array::from_fn(|at| u64::from_le_bytes(words[at]));
    let mut text =
        |length: u64| simdutf8::basic::from_utf8(rest.split_off(..length as usize)?).ok();
    let (line, labels, metadata) = (text(line)?, text(labels)?, text(metadata)?);
    Some(Raw {
        ts: ts as i64,
        position,
        line,
        labels,
        metadata,
        has_file_labels: flag != 0,
    })
}

pub(crate) fn failed(error: io::Error) -> Error {
    Error::io("use a temporary file in", &std::env::temp_dir())(error)
}
