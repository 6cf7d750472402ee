use std::borrow::Cow;
use std::collections::BTreeMap;

use logsluice_core::mask::Masker;
use pyo3::prelude::*;

use crate::batch::PyBatch;
use crate::error::to_python;

#[pyclass(name = "Masker", module = "logsluice._core", frozen)]
pub struct PyMasker(pub Masker);

#[pymethods]
impl PyMasker {
    #[new]
    #[pyo3(signature = (patterns = Vec::new()))]
    fn new(patterns: Vec<String>) -> PyResult<Self> {
        Masker::new(&patterns).map(Self).map_err(to_python)
    }

    fn mask<'a>(&self, text: &'a str) -> (Cow<'a, str>, usize) {
        self.0.mask(text)
    }

    fn mask_value<'a>(&self, name: &str, value: &'a str) -> (Cow<'a, str>, usize) {
        self.0.mask_value(name, value)
    }

    fn judge_label<'a>(
        &self,
        py: Python<'_>,
        batch: &'a PyBatch,
        name: &str,
    ) -> BTreeMap<&'a str, bool> {
        py.detach(|| self.0.judge_label(&batch.0, name))
    }

    #[getter]
    fn ran_out_of_time(&self) -> bool {
        self.0.ran_out_of_time()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::add_class::<PyMasker>(module)
}
