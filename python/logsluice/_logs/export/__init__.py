"""One exporter, behind the exportLogs tool, `logsluice export` and the Python API."""
