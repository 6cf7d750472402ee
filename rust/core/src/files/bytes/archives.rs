//! Compressed files and zip archives, which are recognised by their content.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder};
use zip::ZipArchive;

use super::piped::{Stream, piped};
use super::raw::Raw;
use super::xz::XzDecoder;

/// A file may expand to this size or to [`MAX_RATIO`] times its own, whichever is more.
const ALWAYS_EXPANDS_TO: u64 = 256 << 20;
pub(crate) const MAX_RATIO: u64 = 500;
/// A rotated log may be compressed once more when it is collected.
const MOST_LAYERS: usize = 3;
const BUFFER_BYTES: usize = 32 << 10;

pub(crate) fn expansion_limit(size: u64) -> u64 {
    ALWAYS_EXPANDS_TO.max(size.saturating_mul(MAX_RATIO))
}

/// `stream`, failing with [`ErrorKind::FileTooLarge`] after `limit` bytes.
pub(crate) fn bounded(stream: Stream, limit: u64) -> Stream {
    struct Bounded(Stream, u64);

    impl Read for Bounded {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let length = self.0.read(buffer)?;
            self.1 = (self.1.checked_sub(length as u64)).ok_or(ErrorKind::FileTooLarge)?;
            Ok(length)
        }
    }

    Box::new(Bounded(stream, limit))
}

type Decoder = fn(BufReader<Stream>) -> io::Result<Stream>;

fn decoder_for(head: &[u8]) -> Option<Decoder> {
    Some(match head {
        [0x1f, 0x8b, ..] => |packed| Ok(Box::new(MultiGzDecoder::new(packed))),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            |packed| Ok(Box::new(zstd::Decoder::with_buffer(packed)?))
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => |packed| Ok(Box::new(XzDecoder::new(packed))),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
        | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, b'r', b'E', ..] => {
            |packed| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(packed)))
        }
        _ => return None,
    })
}

pub(crate) fn is_compressed(head: &[u8]) -> bool {
    decoder_for(head).is_some()
}

pub(crate) fn is_zip(head: &[u8]) -> bool {
    matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

/// What is left of `stream` once no compression is. No layer may expand beyond `limit`.
pub(crate) fn decompressed(mut stream: Stream, limit: u64) -> io::Result<Stream> {
    for _ in 0..MOST_LAYERS {
        let mut packed = BufReader::with_capacity(BUFFER_BYTES, bounded(stream, limit));
        let Some(decoder) = decoder_for(packed.fill_buf()?) else {
            return Ok(Box::new(packed));
        };
        stream = decoder(packed)?;
    }
    Ok(bounded(stream, limit))
}

/// One file of a zip archive.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    archive: ZipArchive<Raw>,
    pub(crate) number: usize,
    pub(crate) name: String,
    /// Its share of what the archive may expand to.
    pub(crate) limit: u64,
}

impl Member {
    /// Leaves out hidden files, such as those that macOS adds.
    pub(crate) fn all_in(raw: Raw) -> io::Result<Vec<Self>> {
        let limit = expansion_limit(raw.end);
        let archive = ZipArchive::new(raw)?;
        let mut found = Vec::new();
        for number in 0..archive.len() {
            let entry = archive.by_index_data(number)?;
            let name = entry.name()?.replace('\\', "/");
            let is_hidden = name
                .rsplit('/')
                .next()
                .is_some_and(|it| it.starts_with('.'));
            if entry.is_file() && !is_hidden {
                found.push((number, name, u128::from(entry.compressed_size()) + 1));
            }
        }
        let total: u128 = found.iter().map(|(_, _, size)| size).sum();
        let member = |(number, name, size)| Self {
            archive: archive.clone(),
            number,
            name,
            limit: (u128::from(limit).saturating_mul(size) / total) as u64,
        };
        Ok(found.into_iter().map(member).collect())
    }

    pub(crate) fn open(mut self) -> io::Result<Stream> {
        piped(move |out| io::copy(&mut self.archive.by_index(self.number)?, out).map(drop))
    }
}

/// The content of a zip archive of one file. One of several files is left as it is.
pub(crate) fn only_member(raw: Raw) -> io::Result<Stream> {
    match Member::all_in(raw.clone()) {
        Ok(members) if members.len() > 1 => Ok(Box::new(raw)),
        Ok(mut members) => (members.pop()).map_or(Ok(Box::new(io::empty())), Member::open),
        Err(error) => first_of_unlisted(raw, error),
    }
}

/// An archive lists its files at its end. If that is cut off, the first file is still at its start.
fn first_of_unlisted(mut raw: Raw, error: io::Error) -> io::Result<Stream> {
    const HEADER_BYTES: usize = 30;
    const DEFLATE: u64 = 8;
    let header = raw.bytes_at(0, HEADER_BYTES)?;
    let field = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
    if header.len() < HEADER_BYTES || field(8) != DEFLATE {
        return Err(error);
    }
    raw.at = HEADER_BYTES as u64 + field(26) + field(28);
    piped(move |out| io::copy(&mut DeflateDecoder::new(BufReader::new(raw)), out).and(Err(error)))
}
