"""Evidence for coding agents: logs, SQL, and measurements of MCP servers."""

from importlib import import_module
from typing import TYPE_CHECKING

from logsluice._core import VERSION as __version__
from logsluice._core import group_lines
from logsluice._errors import LogsluiceError

__all__ = ["Difference", "ExportReport", "LogsluiceError", "__version__", "export", "group_lines"]

if TYPE_CHECKING:
    from logsluice._api import Difference, ExportReport, export
else:
    # Every command imports this package first, and none of them needs the Python API.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("logsluice._api"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
