"""The one place that knows which settings mean which source."""

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Formats, Masker
from logsluice._logs.sources.base import Backend
from logsluice._logs.sources.demo import DemoBackend
from logsluice._logs.sources.files import FilesBackend
from logsluice._logs.sources.pipe import PipeBackend, descriptor_of


def open_backend(
    name: str, settings: ConnectionSettings, masker: Masker | None, formats: Formats
) -> Backend:
    """Contacts nothing, and reads no log. Settings that name no place stand for the sample."""
    # Reading files should not wait for httpx and the like to load.
    if settings.url:
        from logsluice._logs.sources.loki.backend import LokiBackend

        return LokiBackend(name, settings, masker)
    if settings.command:
        from logsluice._logs.sources.command.backend import CommandBackend

        return CommandBackend(name, settings, formats, masker)
    if settings.files and (descriptor := descriptor_of(settings.files)) is not None:
        return PipeBackend(descriptor, settings, formats)
    if settings.files:
        return FilesBackend(settings, formats)
    return DemoBackend(formats)
