//! A connection's own patterns, run so that no pattern and no text can hold a reply up.
//!
//! Whatever a pattern had no time to look at is hidden.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use fancy_regex::Regex;

use crate::{Error, Result};

/// The time for one text. Unused time is saved up, and overruns are owed, up to this much too.
const TIME_ALLOWED: Duration = Duration::from_secs(1);
/// Seconds that each text earns, for each pattern. A sound pattern takes a small part of that.
const EARNED_PER_TEXT: f64 = 50e-6;
const EARNED_PER_BYTE: f64 = 0.5e-6;
/// The allowance also grows as time passes, so that a server recovers from an overrun.
const EARNED_PER_SECOND: f64 = 0.1;
/// A search cannot be interrupted. The engine's limit on backtracking keeps it short on a text
/// of this size; a longer one is searched on a thread that the caller can leave behind.
const LONGEST_DIRECT_TEXT: usize = 1024;

/// The secrets in a text unless the search gave up, and how long it ran.
type Outcome = (Option<Vec<Range<usize>>>, Duration);

#[derive(Debug)]
pub(super) struct Patterns {
    regexes: Vec<Regex>,
    account: Mutex<Account>,
    ran_out: AtomicBool,
}

#[derive(Debug)]
struct Account {
    seconds: f64,
    updated: Instant,
    left_behind: Option<JoinHandle<()>>,
}

impl Account {
    /// Adds `seconds` and what passing time has earned, and gives the balance.
    fn add(&mut self, seconds: f64) -> f64 {
        let (now, most) = (Instant::now(), TIME_ALLOWED.as_secs_f64());
        let passed = now - std::mem::replace(&mut self.updated, now);
        let earned = passed.as_secs_f64() * EARNED_PER_SECOND;
        self.seconds = (self.seconds + earned + seconds).clamp(-most, most);
        self.seconds
    }
}

impl Patterns {
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Self> {
        let compile = |(index, pattern): (usize, &S)| {
            // The pattern may spell out a secret, so the message gives only its position.
            Regex::new(pattern.as_ref()).map_err(|_| {
                let position = index + 1;
                Error::Argument(format!(
                    "masking pattern {position} is not a valid regular expression"
                ))
            })
        };
        let regexes = patterns.iter().enumerate().map(compile);
        Ok(Self {
            regexes: regexes.collect::<Result<_>>()?,
            account: Mutex::new(Account {
                seconds: TIME_ALLOWED.as_secs_f64(),
                updated: Instant::now(),
                left_behind: None,
            }),
            ran_out: AtomicBool::new(false),
        })
    }

    pub fn ran_out_of_time(&self) -> bool {
        self.ran_out.load(Relaxed)
    }

    /// The ranges to hide: all of the text, if the patterns gave up on it.
    pub fn find(self: &Arc<Self>, text: &str) -> Vec<Range<usize>> {
        self.find_in_time(text).unwrap_or_else(|| {
            self.ran_out.store(true, Relaxed);
            std::iter::once(0..text.len()).collect()
        })
    }

    fn find_in_time(self: &Arc<Self>, text: &str) -> Option<Vec<Range<usize>>> {
        if self.account().add(0.0) <= 0.0 {
            return None;
        }
        let (found, spent) = match text.len() <= LONGEST_DIRECT_TEXT {
            true => self.search(text),
            false => self.search_on_thread(text)?,
        };
        let earned = EARNED_PER_TEXT + EARNED_PER_BYTE * text.len() as f64;
        let earned = found.as_ref().map_or(0.0, |_| earned) * self.regexes.len() as f64;
        self.account().add(earned - spent.as_secs_f64());
        found
    }

    fn search(&self, text: &str) -> Outcome {
        let start = Instant::now();
        let is_in_time = || start.elapsed() < TIME_ALLOWED;
        let regexes = self.regexes.iter().take_while(|_| is_in_time());
        let matches = regexes.flat_map(|regex| regex.captures_iter(text));
        let secrets = matches.take_while(|_| is_in_time()).map(|groups| {
            let groups = groups.ok()?;
            let secret = groups.iter().skip(1).flatten().next().or(groups.get(0))?;
            Some(secret.range())
        });
        let found: Option<Vec<_>> = secrets.collect();
        (found.filter(|_| is_in_time()), start.elapsed())
    }

    /// Starts no thread while one that was left behind is still running.
    fn search_on_thread(self: &Arc<Self>, text: &str) -> Option<Outcome> {
        if (self.account().left_behind.as_ref()).is_some_and(|thread| !thread.is_finished()) {
            return None;
        }
        let (sender, receiver) = mpsc::channel();
        let (patterns, text) = (Arc::clone(self), text.to_owned());
        let search = move || drop(sender.send(patterns.search(&text)));
        let thread = thread::Builder::new().spawn(search).ok()?;
        Some(receiver.recv_timeout(TIME_ALLOWED).unwrap_or_else(|_| {
            self.account().left_behind = Some(thread);
            (None, TIME_ALLOWED)
        }))
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
