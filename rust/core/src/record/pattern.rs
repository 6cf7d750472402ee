//! A user's pattern, run so that no pattern and no line can hold the program up.

use std::time::{Duration, Instant};

use super::java_regex::{self, Extent};
use crate::{Error, Result};

pub(super) const MAX_LINE_CHARS: usize = 262_144;
const MAX_BACKTRACKS: usize = 500_000;
/// Look-around can take quadratic time without one backtrack, so the text is bounded too.
const MAX_BACKTRACKING_BYTES: usize = 32 * 1024;
const TIME_ALLOWED: Duration = Duration::from_secs(1);
const TIME_ALLOWED_PER_LINE: Duration = Duration::from_micros(200);

/// A compiled pattern in Java's dialect.
#[derive(Clone, Debug)]
pub struct Pattern {
    engine: Engine,
    /// Names and numbers of the named groups.
    groups: Vec<(String, usize)>,
}

#[derive(Clone, Debug)]
enum Engine {
    Linear(regex::Regex),
    Backtracking(fancy_regex::Regex),
}

/// What one reader has spent on one pattern.
#[derive(Clone, Debug, Default)]
pub(super) struct Effort {
    /// Lines on which the pattern was given up.
    pub failures: usize,
    lines: u32,
    spent: Duration,
    locations: Option<regex::CaptureLocations>,
}

impl Effort {
    fn bounded<T>(
        &mut self,
        text: &str,
        run: impl FnOnce() -> fancy_regex::Result<T>,
    ) -> Option<T> {
        self.lines = self.lines.saturating_add(1);
        let mut outcome = None;
        // Lines that were skipped earn no time, so a pattern that ran out stays stopped.
        let allowed = TIME_ALLOWED + TIME_ALLOWED_PER_LINE * self.lines;
        if self.spent > allowed {
            self.lines -= 1;
        } else if text.len() <= MAX_BACKTRACKING_BYTES {
            let start = Instant::now();
            outcome = run().ok();
            self.spent += start.elapsed();
        }
        self.failures += usize::from(outcome.is_none());
        outcome
    }
}

impl Pattern {
    /// A pattern to search for in a line. It must have a group named `message`.
    pub fn line(java: &str) -> Result<Self> {
        let pattern = Self::compile(java, Extent::Anywhere)?;
        if !pattern.groups.iter().any(|(name, _)| name == "message") {
            let fix = "add a group named message, such as (?<message>.*)";
            return Err(Error::Argument(fix.into()));
        }
        Ok(pattern)
    }

    /// A pattern that must match a whole entry.
    pub fn frame(java: &str) -> Result<Self> {
        Self::compile(java, Extent::Whole)
    }

    fn compile(java: &str, extent: Extent) -> Result<Self> {
        let translation = java_regex::translate(java, extent)?;
        let too_large = || Error::Argument("it is too large; use smaller repeat counts".into());
        let engine = if translation.backtracks {
            let regex = fancy_regex::RegexBuilder::new(&translation.pattern)
                .backtrack_limit(MAX_BACKTRACKS)
                .build();
            Engine::Backtracking(regex.map_err(|error| {
                Error::Argument(format!("it cannot be compiled ({error}); simplify it"))
            })?)
        } else {
            Engine::Linear(regex::Regex::new(&translation.pattern).map_err(|_| too_large())?)
        };
        Ok(Self {
            engine,
            groups: translation.groups,
        })
    }

    pub(super) fn backtracks(&self) -> bool {
        matches!(self.engine, Engine::Backtracking(_))
    }

    pub(super) fn is_match(&self, text: &str, effort: &mut Effort) -> bool {
        match &self.engine {
            Engine::Linear(regex) => regex.is_match(text),
            Engine::Backtracking(regex) => {
                effort.bounded(text, || regex.is_match(text)) == Some(true)
            }
        }
    }

    /// On a match, gives `found` the name and text of each named group that took part.
    pub(super) fn search<'t>(
        &self,
        text: &'t str,
        effort: &mut Effort,
        mut found: impl FnMut(&str, &'t str),
    ) -> Option<()> {
        let mut report = |group: &dyn Fn(usize) -> Option<&'t str>| {
            for (name, number) in &self.groups {
                group(*number).inspect(|value| found(name, value));
            }
        };
        match &self.engine {
            Engine::Linear(regex) => {
                let locations = effort
                    .locations
                    .get_or_insert_with(|| regex.capture_locations());
                regex.captures_read(locations, text)?;
                report(&|number| locations.get(number).map(|(start, end)| &text[start..end]));
            }
            Engine::Backtracking(regex) => {
                let captures = effort.bounded(text, || regex.captures(text))??;
                report(&|number| text.get(captures.get(number)?.range()));
            }
        }
        Some(())
    }
}
