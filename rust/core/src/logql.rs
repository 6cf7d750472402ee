//! The logql module.
