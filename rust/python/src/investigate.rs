use logsluice_core::patterns;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

#[pyfunction]
fn group_lines(py: Python<'_>, lines: Vec<PyBackedStr>) -> Vec<usize> {
    py.detach(|| patterns::group_lines(lines.iter().map(|line| &**line)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(group_lines, module)?)
}
