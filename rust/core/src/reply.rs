//! The reply module.
