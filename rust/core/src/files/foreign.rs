//! Files that a pattern may match, and that hold no log text.

use crate::caveat::Kind;

/// Why a file that starts with `sample` is not read, if it is not.
pub(super) fn reason(sample: &[u8]) -> Option<Kind> {
    let head = &sample[..sample.len().min(1024)];
    let starts_zeros = |pair: &&[u8]| pair[0] != 0 && pair[1] == 0;
    match head {
        [b'P', b'A', b'R', b'1', 0..0x20, ..] => Some(Kind::Parquet),
        [b'P', b'K', 3, 4, ..]
        | [0x1f, 0x9d, ..]
        | [0x5d, 0, 0, ..]
        | [b'7', b'z', 0xbc, 0xaf, ..]
        | [4, 0x22, 0x4d, 0x18, ..] => Some(Kind::Packed),
        _ if head.get(257..262) == Some(b"ustar") => Some(Kind::Packed),
        // A crash leaves a run of zeros in a text file, but not many.
        _ => (head.windows(2).filter(starts_zeros).count() >= 8).then_some(Kind::NotText),
    }
}
