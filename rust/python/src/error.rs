//! The one place where the core's errors become `LogsluiceError`.

use std::io::ErrorKind;

use logsluice_core::Error;
use pyo3::prelude::*;

pyo3::import_exception!(logsluice._errors, LogsluiceError);

pub fn to_python(error: Error) -> PyErr {
    let code = match error {
        Error::Io { source, .. } if source.kind() == ErrorKind::BrokenPipe => return source.into(),
        Error::Argument(_) => "INVALID_ARGUMENT",
        Error::Reply { .. } => "UPSTREAM_INVALID_RESPONSE",
        Error::Content(_) | Error::Io { .. } => "FILE_ERROR",
        Error::Cancelled => "OPERATION_CANCELLED",
    };
    LogsluiceError::new_err((code, error.to_string()))
}
