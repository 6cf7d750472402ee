//! Files that a pattern may match, and that hold no log text.

pub(super) const PARQUET: &str = "Parquet is not read (query it with DuckDB, or export as jsonl)";
pub(super) const PACKED: &str = "Packed with neither gzip nor zstd, so not read (unpack it first)";
pub(super) const NOT_TEXT: &str = "Not UTF-8 text, nor UTF-16 with a byte order mark, so not read";

/// Why a file that starts with `sample` is not read, if it is not.
pub(super) fn reason(sample: &[u8]) -> Option<&'static str> {
    let head = &sample[..sample.len().min(1024)];
    let starts_zeros = |pair: &&[u8]| pair[0] != 0 && pair[1] == 0;
    match head {
        [b'P', b'A', b'R', b'1', 0..0x20, ..] => Some(PARQUET),
        [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]
        | [b'P', b'K', 3, 4, ..]
        | [b'7', b'z', 0xbc, 0xaf, ..]
        | [4, 0x22, 0x4d, 0x18, ..] => Some(PACKED),
        // A crash leaves a run of zeros in a text file, but not many.
        _ => (head.windows(2).filter(starts_zeros).count() >= 8).then_some(NOT_TEXT),
    }
}
