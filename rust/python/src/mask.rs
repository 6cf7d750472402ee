use std::borrow::Cow;

use logsluice_core::mask::Masker;
use pyo3::prelude::*;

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
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMasker>()
}
