"""Evidence for coding agents: logs, SQL, and measurements of MCP servers."""

from logsluice._api import export
from logsluice._core import VERSION as __version__
from logsluice._core import group_lines
from logsluice._errors import LogsluiceError
from logsluice._logs.export.report import Difference, ExportReport

__all__ = ["Difference", "ExportReport", "LogsluiceError", "__version__", "export", "group_lines"]
