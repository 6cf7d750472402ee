//! The bytes of a file, packed or not.

pub(super) mod archives;
pub(super) mod piped;
pub(super) mod raw;
mod xz;
