//! The one error type of the crate.

use std::io;
use std::path::{Path, PathBuf};

/// Shorthand for results that fail with [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, in words that can be shown to the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A query, pattern, template or other argument that the caller must correct.
    #[error("{0}")]
    Argument(String),
    /// A reply that is not what Loki sends. The text never quotes the reply.
    #[error("{problem} at byte {offset}")]
    Reply {
        problem: &'static str,
        offset: usize,
    },
    /// A local log file whose content cannot be read as configured.
    #[error("{0}")]
    Content(String),
    /// The operating system refused.
    #[error("cannot {action} {}: {source}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        source: io::Error,
    },
    /// The caller asked for the work to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// For `map_err`: names the action and the path of a failed file operation.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: path.to_owned(),
            source,
        }
    }
}
