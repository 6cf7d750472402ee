//! Lists the fields in a sample of lines, and how a LogQL query reaches each.

mod stages;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::RegexSet;

use crate::Entry;
use crate::mask::{Masker, Shown, mask, mask_line};
use crate::record::{Formats, LabelUse, Reader, label_use};

pub(crate) use stages::routes;

/// More fields than this are only counted: some loggers use ids as keys.
const MAX_FIELDS: usize = 2000;
const MAX_NAME_BYTES: usize = 200;
const EXAMPLES: usize = 3;
const EXAMPLE_BYTES: usize = 40;

/// The types that a label filter can compare, with the look of their values.
const TYPES: [(&str, &str); 5] = [
    (
        "number",
        r"^-?[0-9]{1,19}(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?$",
    ),
    ("duration", r"^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$"),
    ("bytes", r"^[0-9]+(\.[0-9]+)? ?([kKMGTP]i?)?B$"),
    ("boolean", r"^(true|false)$"),
    (
        "array",
        r#"^\[\s*([\]\[{"0-9-]|true|false|null)(?s:.*\])?$"#,
    ),
];

static TYPE_LOOKS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(TYPES.map(|(_, look)| look)).expect("the patterns are valid"));

/// A field, as one parser stage yields it.
#[derive(Clone, Debug, Default)]
pub struct Field {
    /// What to put after the selector. Empty for a label or structured metadata.
    pub stage: String,
    pub is_metadata: bool,
    /// The label that holds the value after that stage.
    pub label: String,
    /// One of [`TYPES`], or `string`.
    pub kind: &'static str,
    pub lines: usize,
    pub distinct: usize,
    pub examples: Vec<Shown>,
    pub services: BTreeSet<String>,
}

/// The fields of a sample, in order of first appearance.
#[derive(Debug, Default)]
pub struct Fields {
    pub fields: Vec<Field>,
    /// Values that were passed over, because there were too many fields or a name was unfit.
    pub skipped: usize,
}

/// A field's stage, whether it is metadata, and its label.
type Key = (String, bool, String);

struct Collector<'a> {
    masker: Option<&'a Masker>,
    found: Fields,
    index: HashMap<Key, usize>,
    values: HashSet<(usize, String)>,
}

pub fn discover<'a>(
    entries: impl IntoIterator<Item = Entry<'a>>,
    formats: &Formats,
    masker: Option<&Masker>,
) -> Fields {
    let mut reader = Reader::new(formats);
    let mut collector = Collector {
        masker,
        found: Fields::default(),
        index: HashMap::new(),
        values: HashSet::new(),
    };
    for entry in entries {
        let line = mask_line(masker, entry.line);
        let entry = Entry {
            line: &line,
            ..entry
        };
        let record = reader.read(entry);
        let service = Shown::new(mask(masker, "", record.service), EXAMPLE_BYTES).text;
        for (labels, is_metadata) in [(entry.labels, false), (entry.metadata, true)] {
            for (name, value) in labels.iter() {
                if label_use(name) != LabelUse::Internal {
                    let key = (String::new(), is_metadata, name.to_owned());
                    collector.add(key, (name, value), &service);
                }
            }
        }
        collector.found.skipped += record.unread_fields();
        for route in routes(entry, &record) {
            collector.add(
                (route.stage, false, route.label),
                (route.name, route.value),
                &service,
            );
        }
    }
    collector.found
}

impl Collector<'_> {
    fn add(&mut self, key: Key, (name, value): (&str, &str), service: &str) {
        let fields = &mut self.found.fields;
        let index = self.index.get(&key).copied().unwrap_or(fields.len());
        if index == fields.len() {
            let is_secret = |text| mask(self.masker, "", text).1 > 0;
            if index == MAX_FIELDS || name.len() > MAX_NAME_BYTES || is_secret(name) {
                self.found.skipped += 1;
                return;
            }
            fields.push(Field {
                stage: key.0.clone(),
                is_metadata: key.1,
                label: key.2.clone(),
                ..Field::default()
            });
            self.index.insert(key, index);
        }
        let field = &mut fields[index];
        field.lines += 1;
        if !service.is_empty() && !field.services.contains(service) {
            field.services.insert(service.to_owned());
        }
        if value.is_empty() || !self.values.insert((index, value.to_owned())) {
            return;
        }
        field.distinct += 1;
        let look = TYPE_LOOKS.matches(value).into_iter().next();
        let kind = look.map_or("string", |index| TYPES[index].0);
        let agrees = field.kind.is_empty() || field.kind == kind;
        field.kind = if agrees { kind } else { "string" };
        if field.examples.len() < EXAMPLES {
            let example = Shown::new(mask(self.masker, name, value), EXAMPLE_BYTES);
            if field
                .examples
                .iter()
                .all(|known| known.text != example.text)
            {
                field.examples.push(example);
            }
        }
    }
}
