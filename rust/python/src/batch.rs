use std::collections::BTreeMap;

use logsluice_core::{Batch, Labels};
use pyo3::prelude::*;

type LabelMap = BTreeMap<String, String>;
type EntryTuple = (i64, LabelMap, String, LabelMap);

#[pyclass(name = "Batch", module = "logsluice._core", frozen)]
pub struct PyBatch(pub Batch);

pub fn label_map(labels: Labels<'_>) -> LabelMap {
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    labels.iter().map(owned).collect()
}

#[pymethods]
impl PyBatch {
    #[new]
    #[pyo3(signature = (entries = Vec::new()))]
    fn new(entries: Vec<EntryTuple>) -> Self {
        let mut batch = Batch::default();
        for (ts, labels, line, metadata) in &entries {
            let [labels, metadata] = [labels, metadata]
                .map(|map| batch.add_labels(map.iter().map(|(k, v)| (k.as_str(), v.as_str()))));
            batch.push(*ts, labels, metadata, line);
        }
        Self(batch)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn entries(&self) -> Vec<EntryTuple> {
        self.0
            .iter()
            .map(|e| {
                (
                    e.ts,
                    label_map(e.labels),
                    e.line.to_owned(),
                    label_map(e.metadata),
                )
            })
            .collect()
    }

    #[getter]
    fn first_time(&self) -> Option<i64> {
        self.0.iter().next().map(|entry| entry.ts)
    }

    #[getter]
    fn last_time(&self) -> Option<i64> {
        self.0.iter().next_back().map(|entry| entry.ts)
    }

    fn part(&self, start: usize, stop: usize) -> Self {
        Self(self.0.iter().take(stop).skip(start).collect())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyBatch>()
}
