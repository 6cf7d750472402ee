use std::collections::BTreeMap;

use logsluice_core::{Batch, Labels, divide, reply};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::to_python;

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

    #[staticmethod]
    #[pyo3(signature = (batches, start, end, *, as_written = false))]
    fn merge(
        py: Python<'_>,
        batches: Vec<Py<Self>>,
        start: i64,
        end: i64,
        as_written: bool,
    ) -> Self {
        let batches = batches.iter().map(|batch| &batch.get().0);
        let parts: Vec<_> = batches
            .map(|batch| (batch, batch.positions(start, end)))
            .collect();
        py.detach(|| {
            let mut merged = Batch::joined(&parts);
            match as_written {
                true => merged.sort_by_arrival(),
                false => merged.sort_by_content(),
            }
            Self(merged)
        })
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

    #[getter]
    fn line_bytes(&self) -> usize {
        self.0.line_bytes()
    }

    fn time_at(&self, index: usize) -> PyResult<i64> {
        let entry = (index < self.0.len()).then(|| self.0.entry(index));
        entry
            .map(|entry| entry.ts)
            .ok_or_else(|| pyo3::exceptions::PyIndexError::new_err(index))
    }

    fn count_within(&self, start: i64, end: i64) -> usize {
        self.0.positions(start, end).len()
    }

    fn part(&self, start: usize, stop: usize) -> Self {
        Self(Batch::joined(&[(&self.0, start..stop)]))
    }

    fn as_written(this: Bound<'_, Self>) -> PyResult<Bound<'_, Self>> {
        if this.get().0.is_sorted_by_arrival() {
            return Ok(this);
        }
        let mut batch = this.get().0.clone();
        batch.sort_by_arrival();
        Bound::new(this.py(), Self(batch))
    }

    fn label_values(&self, py: Python<'_>, names: Vec<String>) -> Vec<Vec<&str>> {
        py.detach(|| self.0.label_values(&names))
    }

    fn keeps_streams(&self, label: Option<&str>) -> bool {
        divide::keeps_streams(&self.0, label)
    }

    fn as_it_stands(&self) -> Self {
        let mut batch = self.0.clone();
        batch.number_arrivals();
        Self(batch)
    }

    fn divider(&self, py: Python<'_>) -> Option<(Option<&str>, &str)> {
        py.detach(|| divide::find(&self.0).map(|divider| (divider.label, divider.text)))
    }
}

#[pyfunction]
#[pyo3(signature = (body, *, newest_first = false))]
fn parse_streams(
    py: Python<'_>,
    body: &[u8],
    newest_first: bool,
) -> PyResult<(PyBatch, Vec<String>)> {
    py.detach(|| {
        let mut reply = reply::parse(body).map_err(to_python)?;
        if newest_first {
            reply.batch.reverse_arrival();
        }
        reply.batch.sort_by_content();
        Ok((PyBatch(reply.batch), reply.warnings))
    })
}

#[pyfunction]
fn gunzip<'py>(py: Python<'py>, body: &[u8], limit: u64) -> PyResult<Bound<'py, PyBytes>> {
    let plain = py
        .detach(|| reply::gunzip(body, limit))
        .map_err(to_python)?;
    Ok(PyBytes::new(py, &plain))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::add_class::<PyBatch>(module)?;
    module.add_function(wrap_pyfunction!(parse_streams, module)?)?;
    module.add_function(wrap_pyfunction!(gunzip, module)?)
}
