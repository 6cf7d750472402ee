//! The compact view's rows as separate pieces, for replies that arrange them in their own way.

use jiff::tz::TimeZone;

use super::Options;
use super::entries::Entries;
use crate::Batch;
use crate::mask::Masker;
use crate::record::Formats;

/// An entry, or several that make up one stack trace. All text is masked, and on one line.
#[derive(Clone, Debug)]
pub struct Row {
    /// Indexes in the batch.
    pub entries: Vec<usize>,
    pub level: String,
    pub service: String,
    /// The stream's labels, as a selector.
    pub stream: String,
    pub message: String,
    /// Each as `name=value`, those that say what went wrong first.
    pub fields: Vec<String>,
    pub root_cause: String,
    pub masked: usize,
}

/// The rows of a batch that is in time order.
pub fn rows(
    batch: &Batch,
    formats: &Formats,
    masker: Option<&Masker>,
    zone: &TimeZone,
) -> Vec<Row> {
    let masked = masker.map(|masker| masker.mask_in_context(batch));
    let options = Options {
        formats,
        masker,
        zone,
        budget: usize::MAX,
        raw: false,
        fine_times: false,
        keep_newest: false,
        mark: None,
    };
    let all = Entries::read(masked.as_deref().unwrap_or(batch), options);
    let rows = all.lines.iter().enumerate().filter_map(|(index, line)| {
        let chain = line.chain.map(|chain| &all.chains[chain]);
        let entries = chain.map_or(vec![index], |chain| {
            chain.members.iter().map(|member| member.0).collect()
        });
        if entries[0] != index {
            return None;
        }
        let stack = chain.map_or(&line.stack, |chain| &chain.stack).as_ref();
        let mut pairs: Vec<_> = all.pairs[line.pairs.clone()].iter().collect();
        pairs.sort_by_key(|pair| !pair.is_cause);
        let trace_id = all.at(&line.trace_id);
        let trace = (!trace_id.is_empty()).then(|| format!("trace={trace_id}"));
        let fields = pairs
            .iter()
            .map(|pair| all.at(&pair.text).trim().to_owned());
        let stream = &all.streams[line.stream];
        let mut selector = String::new();
        (stream.selector).write(&Default::default(), ["{", "}"], &mut selector);
        Some(Row {
            level: all.at(&line.level).to_owned(),
            service: all.services[stream.service].clone(),
            stream: selector,
            message: all.at(&line.message).to_owned(),
            fields: fields.chain(trace).collect(),
            root_cause: stack.map_or_else(String::new, |it| it.root_cause.trim().to_owned()),
            masked: entries.iter().map(|&index| all.lines[index].masked).sum(),
            entries,
        })
    });
    rows.collect()
}
