"""Local log files behind the embedded engine."""

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Engine, Formats, open_files
from logsluice._logs.sources.base import Backend, Source
from logsluice._logs.sources.local import LocalSource


class FilesBackend(Backend):
    def __init__(self, settings: ConnectionSettings, formats: Formats) -> None:
        self._engine = files_engine(settings).reading(formats)

    def source(self, *, metadata_apart: bool) -> Source:
        return LocalSource(self._engine)


def files_engine(settings: ConnectionSettings) -> Engine:
    """Touches no file yet. Keep it between calls: it remembers which times are where."""
    return open_files(
        settings.files or [], settings.labels, settings.timezone, settings.time_format
    )
