//! The mask module.
