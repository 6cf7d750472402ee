"""The one place that knows which settings mean which source."""

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Formats, Masker
from logsluice._logs.sources.base import Backend
from logsluice._logs.sources.demo import DemoBackend
from logsluice._logs.sources.files import FilesBackend


def open_backend(
    name: str, settings: ConnectionSettings, masker: Masker | None, formats: Formats
) -> Backend:
    """Contacts nothing, and reads no log. Settings that name no place stand for the sample."""
    if settings.url:
        # A command that reads only files should not wait for httpx to load.
        from logsluice._logs.sources.loki.backend import LokiBackend

        return LokiBackend(name, settings, masker)
    if settings.files:
        return FilesBackend(settings, formats)
    return DemoBackend(formats)
