//! What a reply must say about the files: assumptions, and whatever was not read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::foreign::{NOT_TEXT, PACKED};
use crate::logql::Call;

const NAMES_SHOWN: usize = 3;
pub(super) const FORBIDDEN: &str = "No permission to read";
pub(super) const SHRANK: &str =
    "Truncated while it was being read, so lines may be missing (repeat the call)";
pub(super) const LOST: &str = "Truncated, rewritten or removed since it was last read, so a result that spans \
                    both readings may lack lines";
/// The remarks which mean that lines may be missing.
const GAPS: [&str; 5] = [FORBIDDEN, SHRANK, LOST, NOT_TEXT, PACKED];

/// Each remark once, with the files that it is about.
#[derive(Debug, Default)]
pub(super) struct Notes(BTreeMap<&'static str, BTreeSet<PathBuf>>);

impl Notes {
    pub(super) fn add(&mut self, remark: &'static str, path: &Path) {
        self.0.entry(remark).or_default().insert(path.to_owned());
    }

    pub(super) fn add_all(&mut self, remarks: &[&'static str], path: &Path) {
        remarks.iter().for_each(|remark| self.add(remark, path));
    }

    pub(super) fn count(&self) -> usize {
        self.0.values().map(BTreeSet::len).sum()
    }

    pub(super) fn tell(&self, call: &Call) {
        for (remark, sentence) in self.0.keys().zip(self.sentences()) {
            if GAPS.contains(remark) {
                call.note_gap(sentence);
            } else {
                call.note(sentence);
            }
        }
    }

    pub(super) fn sentences(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(remark, paths)| {
            let names: Vec<_> = paths
                .iter()
                .take(NAMES_SHOWN)
                .map(|path| shown(path))
                .collect();
            match paths.len() - names.len() {
                0 => format!("{remark}: {}.", names.join(", ")),
                more => format!("{remark}: {} and {more} more.", names.join(", ")),
            }
        })
    }
}

/// A file's name cannot start a line of the reply.
pub(super) fn shown(path: &Path) -> String {
    path.to_string_lossy().replace(char::is_control, "\u{fffd}")
}
