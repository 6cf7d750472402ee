"""A Loki server as a `Backend`."""

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Masker
from logsluice._logs.sources.base import Backend, Source
from logsluice._logs.sources.loki.client import LokiClient
from logsluice._logs.sources.loki.source import LokiSource


class LokiBackend(Backend):
    is_remote = True

    def __init__(self, name: str, settings: ConnectionSettings, masker: Masker | None) -> None:
        self.client = LokiClient(name, settings, masker)

    def source(self, *, metadata_apart: bool) -> Source:
        return LokiSource(self.client, metadata_apart=metadata_apart)

    async def close(self) -> None:
        await self.client.close()
