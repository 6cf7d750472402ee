//! Which files there are, and what is remembered of them between searches.

pub(super) mod index;
pub(super) mod listing;
pub(super) mod rotation;
pub(super) mod set;
pub(super) mod sorted;
pub(super) mod timeline;
pub(super) mod written;
