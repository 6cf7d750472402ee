//! The fields module.
