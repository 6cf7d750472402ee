//! The summary module.
