//! Turns entries into events. A line is held back until it is known whether a trace follows.

use foldhash::HashMap;

use super::digest::{Digest, Share};
use super::event::Event;
use super::table::Table;
use crate::record::stack_trace::{self, Follower, TracePart};
use crate::text::start_of;

/// These three bound what is held back.
const MAX_STREAMS: usize = 1024;
const MAX_HELD_LINE: usize = 8 * 1024;
const MAX_HELD_TRACE: usize = 16 * 1024;
/// Past the limit on streams, those quiet for this long go first.
const QUIET_NS: i64 = 1_000_000_000;

#[derive(Default)]
struct Stream {
    follower: Follower,
    /// Set while an event is held: whether it is of the baseline.
    held: Option<bool>,
    /// These six are of the entry that began the last event.
    ts: i64,
    tag: u64,
    /// Its place in the share that is being read. Otherwise the next three are its copy.
    place: Option<usize>,
    digest: Digest,
    texts: String,
    line: String,
    trace: String,
    later_lines: String,
}

impl Stream {
    #[inline]
    fn commit(&mut self, share: Option<&Share<'_>>, table: &mut Table) {
        let Some(is_baseline) = self.held.take() else {
            return;
        };
        let (digest, texts, line) = match self.place.take().zip(share) {
            Some((at, share)) => (&share.digests[at], share.texts(at), share.line(at)),
            None => (&self.digest, &*self.texts, &*self.line),
        };
        let head = digest.head(texts, self.ts, self.tag);
        let has_trace = !self.trace.is_empty();
        table.count(&Event {
            head,
            key: (!has_trace).then_some(digest.key),
            line,
            failure: has_trace
                .then(|| stack_trace::failure(start_of(head.message, 1024), &self.trace)),
            later_lines: &self.later_lines,
            is_baseline,
        });
    }

    fn extend_trace(&mut self, line: &str, body: &str) {
        // The root cause of a long trace comes last, so headings get room that frames do not.
        let is_heading = || {
            let text = body.trim_start_matches([' ', '\t', '|']);
            text.len() == body.len()
                || text.starts_with("+--")
                || stack_trace::exception_type(text).is_some()
        };
        let held = self.later_lines.len();
        if held < MAX_HELD_TRACE / 2 || held < MAX_HELD_TRACE && is_heading() {
            self.trace.extend([start_of(body, 1024), "\n"]);
            self.later_lines.extend([start_of(line, 1024), "\n"]);
        }
    }
}

#[derive(Default)]
pub(super) struct Events {
    streams: HashMap<u64, Stream>,
}

impl Events {
    /// `begin` is called if the entry begins an event, and gives it its tag.
    #[inline]
    pub(super) fn add(
        &mut self,
        share: &Share<'_>,
        at: usize,
        is_baseline: bool,
        table: &mut Table,
        begin: impl FnOnce() -> u64,
    ) {
        let (digest, texts) = (&share.digests[at], share.texts(at));
        let (ts, line) = (share.ts(at), share.line(at));
        if self.streams.len() >= MAX_STREAMS {
            self.flush_until(ts.saturating_sub(QUIET_NS), Some(share), table);
            if self.streams.len() > MAX_STREAMS / 2 {
                self.flush_until(i64::MAX, Some(share), table);
            }
        }
        let stream = self.streams.entry(digest.stream).or_default();
        let candidate = digest.may_be_trace.then(|| digest.body(texts));
        let step = stream.follower.step_over(ts, candidate, digest.leads);
        let belongs = matches!(
            step,
            TracePart::Continues | TracePart::Opens { attached: true }
        );
        if stream.held.is_some() && (belongs || digest.is_frame) {
            return stream.extend_trace(line, digest.body(texts));
        }
        stream.commit(Some(share), table);
        (stream.ts, stream.tag) = (ts, begin());
        if digest.has_failure || line.len() > MAX_HELD_LINE {
            return table.count(&Event {
                head: digest.head(texts, ts, stream.tag),
                key: Some(digest.key),
                line,
                failure: digest.failure(texts),
                later_lines: "",
                is_baseline,
            });
        }
        (stream.held, stream.place) = (Some(is_baseline), Some(at));
        stream.trace.clear();
        stream.later_lines.clear();
    }

    /// Copies what is held of a share, after its last entry.
    pub(super) fn leave(&mut self, share: &Share<'_>) {
        for stream in self.streams.values_mut() {
            if let Some(at) = stream.place.take() {
                stream.digest = share.digests[at];
                share.texts(at).clone_into(&mut stream.texts);
                share.line(at).clone_into(&mut stream.line);
            }
        }
    }

    pub(super) fn flush(&mut self, table: &mut Table) {
        self.flush_until(i64::MAX, None, table);
    }

    /// Counts the held events that are no later than `until`, and forgets their streams.
    fn flush_until(&mut self, until: i64, share: Option<&Share<'_>>, table: &mut Table) {
        let quiet = self.streams.extract_if(|_, stream| stream.ts <= until);
        let mut quiet: Vec<_> = quiet.collect();
        // The first event of a pattern is its example, which must not depend on hash order.
        quiet.sort_unstable_by_key(|(key, stream)| (stream.ts, *key));
        quiet
            .iter_mut()
            .for_each(|(_, held)| held.commit(share, table));
    }
}
