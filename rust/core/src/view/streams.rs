//! Tells the labels that name a stream from those that belong to one line.
//!
//! Loki returns both kinds as one set: a parser stage adds every field of the line to it, and so
//! does structured metadata unless it was asked for apart.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::labels::Selector;
use super::text::{Censor, NAME_CHARS, push_word};
use crate::logql::is_label_for;
use crate::mask::MASK;
use crate::record::{Kind, LabelUse, Labelled, Reader, Record, ansi, label_use};
use crate::{Batch, Labels};

pub(super) type Pairs<'a> = SmallVec<[(&'a str, &'a str); 8]>;

/// The lines of one service in one stream.
pub(super) struct Stream {
    /// The index of its name in [`Streams::services`].
    pub service: usize,
    pub selector: Selector,
    /// The replica, if the name of its file gives it and the service.
    pub replica: Option<String>,
}

/// A label set, divided.
pub(super) struct Divided<'a> {
    pub of_stream: Pairs<'a>,
    pub of_line: Pairs<'a>,
    /// Equal for equal `of_stream`.
    pub origin: usize,
    /// The service of the last line that had this set, and its stream.
    last: Option<(usize, usize)>,
}

struct LabelSet<'a> {
    labels: Labels<'a>,
    labelled: Labelled<'a>,
    divided: Option<Divided<'a>>,
}

pub(super) struct Streams<'a> {
    service_labels: &'a [String],
    /// Names whose value changes while the labels that name the origin stay the same.
    varying: HashSet<&'a str>,
    /// For each entry, an index in `sets`.
    set_of: Vec<usize>,
    sets: Vec<LabelSet<'a>>,
    origins: HashMap<Pairs<'a>, usize>,
    by_origin_and_service: HashMap<(usize, usize), usize>,
    by_service: HashMap<String, usize>,
    /// Each service as the line gives it, and as it is shown.
    pub services: Vec<(String, String)>,
    pub streams: Vec<Stream>,
}

fn use_of(name: &str, service_labels: &[String]) -> LabelUse {
    match label_use(name) {
        LabelUse::Unknown if service_labels.iter().any(|label| label == name) => LabelUse::Origin,
        other => other,
    }
}

fn varying_names<'a>(sets: &[LabelSet<'a>], service_labels: &[String]) -> HashSet<&'a str> {
    let mut varying = HashSet::default();
    let mut first_of_origin: HashMap<u64, Pairs<'a>> = HashMap::default();
    for set in sets {
        let mut origin = foldhash::quality::FixedState::default().build_hasher();
        let mut others = Pairs::new();
        for pair in set.labels.iter() {
            match use_of(pair.0, service_labels) {
                LabelUse::Origin => pair.hash(&mut origin),
                LabelUse::Unknown if !varying.contains(pair.0) => others.push(pair),
                _ => {}
            }
        }
        let first = first_of_origin
            .entry(origin.finish())
            .or_insert_with(|| others.clone());
        for (these, those) in [(&*first, &others), (&others, &*first)] {
            let differing = these
                .iter()
                .filter(|pair| those.binary_search(pair).is_err());
            varying.extend(differing.map(|pair| pair.0));
        }
        first.retain(|pair| !varying.contains(pair.0));
    }
    varying
}

impl<'a> Streams<'a> {
    pub fn new(batch: &'a Batch, reader: &mut Reader, service_labels: &'a [String]) -> Self {
        let (mut sets, mut known) = (Vec::new(), HashMap::default());
        let set_of = batch.slots.iter().map(|slot| {
            *known.entry(slot.labels).or_insert_with(|| {
                let labels = batch.labels(slot.labels);
                sets.push(LabelSet {
                    labels,
                    labelled: reader.labelled(labels),
                    divided: None,
                });
                sets.len() - 1
            })
        });
        Self {
            service_labels,
            set_of: set_of.collect(),
            varying: varying_names(&sets, service_labels),
            sets,
            origins: HashMap::default(),
            by_origin_and_service: HashMap::default(),
            by_service: HashMap::default(),
            services: Vec::new(),
            streams: Vec::new(),
        }
    }

    #[inline]
    pub fn labelled(&self, entry: usize) -> &Labelled<'a> {
        &self.sets[self.set_of[entry]].labelled
    }

    /// The index of an entry's stream, and its labels.
    #[inline]
    pub fn find(
        &mut self,
        entry: usize,
        record: &Record<'_>,
        censor: &mut Censor<'_>,
    ) -> (usize, &Divided<'a>) {
        let set = self.set_of[entry];
        let stream = match self.sets[set]
            .divided
            .as_ref()
            .and_then(|divided| divided.last)
        {
            Some((service, stream)) if self.services[service].0 == record.service => stream,
            _ => self.add(set, record, censor),
        };
        (
            stream,
            self.sets[set].divided.as_ref().expect("it has been added"),
        )
    }

    fn add(&mut self, set: usize, record: &Record<'_>, censor: &mut Censor<'_>) -> usize {
        let known = self.sets[set].divided.take();
        let mut divided = known.unwrap_or_else(|| self.divide(self.sets[set].labels, record));
        let service = self.service(record.service, censor);
        let known = self.by_origin_and_service.entry((divided.origin, service));
        let stream = *known.or_insert_with(|| {
            let selector = Selector::new(divided.of_stream.iter().copied(), censor);
            let replica = record.is_named_by_file.then(|| {
                let mut shown = String::new();
                push_word(&censor.value("", record.instance), NAME_CHARS, &mut shown);
                shown
            });
            self.streams.push(Stream {
                service,
                selector,
                replica,
            });
            self.streams.len() - 1
        });
        divided.last = Some((service, stream));
        self.sets[set].divided = Some(divided);
        stream
    }

    fn service(&mut self, name: &str, censor: &mut Censor<'_>) -> usize {
        if let Some(&known) = self.by_service.get(name) {
            return known;
        }
        let mut shown = String::new();
        match name {
            "" => shown.push('-'),
            _ => push_word(&censor.value("service", name), NAME_CHARS, &mut shown),
        }
        self.by_service.insert(name.to_owned(), self.services.len());
        self.services.push((name.to_owned(), shown));
        self.services.len() - 1
    }

    fn divide(&mut self, labels: Labels<'a>, record: &Record<'_>) -> Divided<'a> {
        let field_of = |label: &str| {
            record
                .fields()
                .find(|field| is_label_for(label, field.name))
        };
        let fields: SmallVec<[_; 16]> = (labels.iter())
            .map(|(name, _)| field_of(name.strip_suffix("_extracted").unwrap_or(name)))
            .collect();
        let parsable = record
            .fields()
            .filter(|field| field.kind != Kind::Nested && !field.value.is_empty());
        let was_parsed = fields.iter().flatten().count() >= parsable.count();
        let (mut of_stream, mut of_line) = (Pairs::new(), Pairs::new());
        for ((name, value), field) in labels.iter().zip(fields) {
            // A parser renames a field whose name a stream label has already.
            let is_renamed =
                |(other, _): (&str, &str)| other.strip_suffix("_extracted") == Some(name);
            let repeats_field = field.is_some_and(|field| {
                field.value == value || field.value.contains(MASK) || ansi::is_in(value)
            });
            match use_of(name, self.service_labels) {
                LabelUse::Origin | LabelUse::Unknown if labels.iter().any(is_renamed) => {
                    of_stream.push((name, value));
                }
                _ if repeats_field && (was_parsed || self.varying.contains(name)) => {}
                LabelUse::Unknown if self.varying.contains(name) => of_line.push((name, value)),
                LabelUse::Origin | LabelUse::Unknown => of_stream.push((name, value)),
                _ => of_line.push((name, value)),
            }
        }
        let count = self.origins.len();
        Divided {
            origin: *self.origins.entry(of_stream.clone()).or_insert(count),
            of_stream,
            of_line,
            last: None,
        }
    }
}
