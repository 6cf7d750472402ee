use std::collections::{BTreeMap, BTreeSet};

use logsluice_core::tracing::{Guess, Id, Journey, Outcome, ToldLine};
use logsluice_core::zone;
use pyo3::prelude::*;

use crate::batch::PyBatch;
use crate::error::to_python;
use crate::mask::PyMasker;
use crate::view::PyFormats;

type Scene = (i64, i64, BTreeMap<String, BTreeSet<String>>);

#[pyclass(module = "logsluice._core", frozen, get_all)]
pub struct JourneyId {
    name: String,
    value: String,
    parent: Option<usize>,
    service: String,
    outcome: &'static str,
    count: usize,
    counted: String,
    is_loose_end: bool,
}

impl From<Id> for JourneyId {
    fn from(id: Id) -> Self {
        let (outcome, count, counted) = match id.outcome {
            Outcome::Untried | Outcome::Pending => ("untried", 0, String::new()),
            Outcome::Followed(lines) => ("followed", lines, String::new()),
            Outcome::Shared { noun, others } => ("shared", others, noun),
            Outcome::Homonym(lines) => ("homonym", lines, String::new()),
            Outcome::Sibling => ("sibling", 0, String::new()),
        };
        Self {
            name: id.name,
            value: id.value,
            parent: id.parent,
            service: id.service,
            outcome,
            count,
            counted,
            is_loose_end: id.is_loose_end,
        }
    }
}

#[pyclass(module = "logsluice._core", frozen, get_all)]
pub struct JourneyStep {
    time: i64,
    is_whole_second: bool,
    guess: Option<&'static str>,
    level: String,
    service: String,
    stream: String,
    message: String,
    fields: Vec<String>,
    root_cause: String,
    ids: Vec<usize>,
    pattern: u64,
    masked: usize,
}

impl From<ToldLine> for JourneyStep {
    fn from(step: ToldLine) -> Self {
        let row = step.row;
        Self {
            time: step.ts,
            is_whole_second: step.is_whole_second,
            guess: step.guess.map(|guess| match guess {
                Guess::Path => "path",
                Guess::Text => "text",
            }),
            level: row.level,
            service: row.service,
            stream: row.stream,
            message: row.message,
            fields: row.fields,
            root_cause: row.root_cause,
            ids: step.ids,
            pattern: step.pattern,
            masked: row.masked,
        }
    }
}

#[pyclass(name = "Journey", module = "logsluice._core")]
pub struct PyJourney(Journey);

#[pymethods]
impl PyJourney {
    #[new]
    #[pyo3(signature = (name, id, formats, masker, *, is_parsed))]
    fn new(
        name: &str,
        id: &str,
        formats: &PyFormats,
        masker: Option<&PyMasker>,
        is_parsed: bool,
    ) -> Self {
        let masker = masker.map(|masker| &masker.0);
        Self(Journey::new(name, id, &formats.0, masker, is_parsed))
    }

    fn __len__(&self) -> usize {
        self.0.linked_lines()
    }

    fn spans(&self, pause: u64, most: usize) -> Vec<(i64, i64)> {
        let spans = self.0.spans(pause, most).into_iter();
        spans.map(|span| (span.start, span.end)).collect()
    }

    fn reopen(&mut self) -> bool {
        self.0.reopen()
    }

    #[getter]
    fn labels(&self) -> Vec<&str> {
        self.0.labels().collect()
    }

    fn learn_labels(&mut self, py: Python<'_>, batch: &PyBatch) {
        py.detach(|| self.0.learn_labels(&batch.0));
    }

    fn leads(&mut self, most: usize) -> Vec<&str> {
        self.0.leads(most)
    }

    #[pyo3(signature = (batches, *, is_cut = false))]
    fn follow(&mut self, py: Python<'_>, batches: Vec<Py<PyBatch>>, is_cut: bool) -> bool {
        let batches: Vec<_> = batches.iter().map(|batch| &batch.get().0).collect();
        py.detach(|| self.0.follow(&batches, is_cut))
    }

    fn scenes(&self) -> Vec<Scene> {
        let scenes = self.0.scenes().into_iter();
        (scenes.map(|scene| (scene.window.start, scene.window.end, scene.labels))).collect()
    }

    fn clues(&self, start: i64, end: i64) -> Option<(i64, i64, Vec<&str>)> {
        let (window, texts) = self.0.clues(&(start..end))?;
        Some((window.start, window.end, texts))
    }

    fn add_guesses(&mut self, py: Python<'_>, batch: &PyBatch, start: i64, end: i64) {
        py.detach(|| self.0.add_guesses(&batch.0, &(start..end)));
    }

    fn add_neighbours(&mut self, py: Python<'_>, batch: &PyBatch) {
        py.detach(|| self.0.add_neighbours(&batch.0));
    }

    fn ids(&self) -> Vec<JourneyId> {
        self.0.ids().into_iter().map(Into::into).collect()
    }

    fn steps(&self, py: Python<'_>, timezone: &str) -> PyResult<Vec<JourneyStep>> {
        let zone = zone::parse(timezone).map_err(to_python)?;
        let steps = py.detach(|| self.0.steps(&zone));
        Ok(steps.into_iter().map(Into::into).collect())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::add_class::<PyJourney>(module)?;
    crate::add_class::<JourneyId>(module)?;
    crate::add_class::<JourneyStep>(module)
}
