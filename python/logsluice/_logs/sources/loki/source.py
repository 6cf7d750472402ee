"""Loki as a `Source`."""

from collections.abc import AsyncGenerator, Sequence

from logsluice._core import Batch
from logsluice._logs import tasks
from logsluice._logs.sources.base import Counts, Series, Slice
from logsluice._logs.sources.loki.api import LokiApi
from logsluice._logs.sources.loki.client import LokiClient
from logsluice._logs.sources.loki.counting import LineCounter, in_pieces
from logsluice._logs.sources.loki.paging import Pager
from logsluice._logs.sources.loki.scanning import scan
from logsluice._logs.sources.loki.slicing import Slicer
from logsluice._logs.time import Window


class LokiSource:
    def __init__(self, client: LokiClient, *, metadata_apart: bool) -> None:
        self._api = LokiApi(client, metadata_apart=metadata_apart)
        self._counter = LineCounter(self._api)
        self._slicer = Slicer(self._api, self._counter)
        self.caveats = self._api.caveats

    async def label_names(self, window: Window) -> list[str]:
        return await self._names("labels", window)

    async def label_values(self, name: str, window: Window) -> list[str]:
        return await self._names(f"label/{name}/values", window)

    async def _names(self, path: str, window: Window) -> list[str]:
        lists = await in_pieces(
            self._api, window, lambda piece: self._api.names(path, piece), shrink=False
        )
        return sorted({name for names in lists for name in names})

    async def series(self, selector: str, window: Window) -> list[dict[str, str]]:
        lists = await in_pieces(
            self._api, window, lambda piece: self._api.label_sets(selector, piece), shrink=False
        )
        return [labels for sets in lists for labels in sets]

    async def count(
        self, query: str, window: Window, *, by: Sequence[str] = (), step: int | None = None
    ) -> list[Counts]:
        # A range query would put a line on a bucket's edge in the bucket before it, and before
        # Loki 3.2 sometimes in none. So each bucket is counted by itself.
        buckets = window.buckets(step) if step else [window]
        return await tasks.gather(self._counter.count(query, bucket, by) for bucket in buckets)

    async def metrics(self, query: str, window: Window, step: int) -> list[Series]:
        if not window.length:
            return await self._api.instant(query, window.start)
        return await self._api.range(query, window, step)

    async def page(
        self,
        query: str,
        window: Window,
        *,
        limit: int,
        newest: bool,
        skip: int = 0,
        verify: bool = True,
    ) -> Batch:
        pager = Pager(self._api, self._counter, self._slicer, query, newest=newest, verify=verify)
        batch = await pager.read(window, skip + limit)
        if newest:
            stop = max(len(batch) - skip, 0)
            return batch.part(max(stop - limit, 0), stop)
        return batch.part(skip, skip + limit)

    async def sample(self, query: str, window: Window, *, limit: int) -> Batch:
        return (await self._api.fetch(query, window, limit)).batch

    def scan(self, query: str, window: Window) -> AsyncGenerator[Slice, None]:
        return scan(self._api, self._slicer, query, window)

    async def extent(self) -> Window | None:
        return None
