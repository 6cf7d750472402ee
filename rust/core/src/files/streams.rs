//! The labels of entries, worked out once for each stream.

use std::borrow::Cow;

use foldhash::HashMap;

use super::entries::Raw;
use super::layout::Layout;
use super::records::members;
use crate::logql::Search;
use crate::record::{Prefix, ansi};
use crate::{Batch, Entry, Labels, LabelsId};

/// An export whose every entry has labels of its own must not fill memory.
const MOST_BYTES: usize = 1 << 20;

/// The label for the service that a prefix names. It is the one that Loki 3 uses.
pub(super) const SERVICE: &str = "service_name";

/// Whether a file's entries get the label [`SERVICE`]. A configured name goes before a prefix's.
pub(super) fn have_services(layout: &Layout, file_labels: Labels<'_>) -> bool {
    let names_one = |(name, _)| matches!(name, SERVICE | "service" | "app");
    layout.names_services && !file_labels.iter().any(names_one)
}

#[derive(Clone, Copy)]
pub(super) struct Stream {
    labels: LabelsId,
    pub(super) selected: bool,
}

/// One thread's streams of one file.
pub(super) struct Streams<'a> {
    search: &'a Search<'a>,
    file_labels: Labels<'a>,
    /// Of the entries that have no labels of their own.
    plain: Stream,
    /// By the labels as they were written: without the file's labels, and with them.
    own: [HashMap<String, Stream>; 2],
    /// By the writer that a prefix names, in a file that has such prefixes.
    writers: Option<HashMap<String, Stream>>,
    layout: &'a Layout,
    labels: Batch,
    metadata: Batch,
}

impl<'a> Streams<'a> {
    pub(super) fn new(search: &'a Search<'a>, file_labels: Labels<'a>, layout: &'a Layout) -> Self {
        let mut labels = Batch::default();
        let plain = Stream {
            labels: labels.add_labels(file_labels.iter()),
            selected: search.selects(file_labels),
        };
        Self {
            search,
            file_labels,
            plain,
            own: Default::default(),
            writers: have_services(layout, file_labels).then(HashMap::default),
            layout,
            labels,
            metadata: Batch::default(),
        }
    }

    #[inline]
    pub(super) fn of(&mut self, raw: &Raw<'_>) -> Stream {
        if raw.labels.is_empty() {
            return match self.writers {
                Some(_) => self.of_writer(raw.line).unwrap_or(self.plain),
                None => self.plain,
            };
        }
        let known = self.own[usize::from(raw.has_file_labels)]
            .get(raw.labels)
            .copied();
        known.unwrap_or_else(|| self.add(raw))
    }

    fn of_writer(&mut self, entry: &str) -> Option<Stream> {
        let line = ansi::strip(entry.lines().next()?);
        let prefix = Prefix::of(&line)?;
        if let Some(known) = self.writers.as_ref()?.get(prefix.writer) {
            return Some(*known);
        }
        self.forget_if_full();
        let service = Some((SERVICE, prefix.service())).filter(|it| !it.1.is_empty());
        let labels = self
            .labels
            .add_labels(self.file_labels.iter().chain(service));
        let stream = self.stream(labels);
        self.writers.as_mut()?.insert(prefix.writer.into(), stream);
        Some(stream)
    }

    fn forget_if_full(&mut self) {
        if self.labels.memory() > MOST_BYTES {
            *self = Self::new(self.search, self.file_labels, self.layout);
        }
    }

    fn stream(&self, labels: LabelsId) -> Stream {
        let selected = self.search.selects(self.labels.labels(labels));
        Stream { labels, selected }
    }

    fn add(&mut self, raw: &Raw<'_>) -> Stream {
        self.forget_if_full();
        let inherited = if raw.has_file_labels {
            self.file_labels
        } else {
            Labels::default()
        };
        let labels = add_object(&mut self.labels, raw.labels, inherited);
        let stream = self.stream(labels);
        self.own[usize::from(raw.has_file_labels)].insert(raw.labels.to_owned(), stream);
        stream
    }

    #[inline]
    pub(super) fn entry<'e>(&'e mut self, raw: &Raw<'e>, stream: Stream) -> Entry<'e> {
        let mut metadata = Labels::default();
        if !raw.metadata.is_empty() {
            self.metadata.text.clear();
            self.metadata.pairs.clear();
            let id = add_object(&mut self.metadata, raw.metadata, metadata);
            metadata = self.metadata.labels(id);
        }
        Entry {
            ts: raw.ts,
            labels: self.labels.labels(stream.labels),
            line: raw.line,
            metadata,
        }
    }
}

/// Stores the members of a JSON object, and the `inherited` labels that it does not name.
fn add_object<'a>(batch: &mut Batch, object: &'a str, inherited: Labels<'a>) -> LabelsId {
    let mut pairs = smallvec::SmallVec::<[(Cow<'_, str>, Cow<'_, str>); 4]>::new();
    members(object, |name, value| {
        pairs.push((name.decode(), value.decode()))
    });
    pairs.extend(
        inherited
            .iter()
            .map(|(name, value)| (name.into(), value.into())),
    );
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    pairs.dedup_by(|later, earlier| later.0 == earlier.0);
    batch.add_labels(pairs.iter().map(|(name, value)| (&**name, &**value)))
}
