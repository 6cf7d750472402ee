"""Local log files behind the embedded engine."""

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Engine, open_files


def files_engine(settings: ConnectionSettings) -> Engine:
    """Touches no file yet. Keep it between calls: it remembers which times are where."""
    return open_files(
        settings.files or [], settings.labels, settings.timezone, settings.time_format
    )
