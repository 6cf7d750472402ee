"""Errors, with the lower-case codes of MCP Gauge."""

from typing import Any

from logsluice._errors import LogsluiceError


class GaugeError(LogsluiceError):
    """`details` are further keys of the error reply."""

    def __init__(self, code: str, message: str, suggestion: str, **details: Any) -> None:
        super().__init__(code, message)
        self.suggestion = suggestion
        self.details = details

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.suggestion}"
