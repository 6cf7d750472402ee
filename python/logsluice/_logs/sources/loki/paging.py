"""Exactly the oldest or the newest lines of a window, from pages that may have gaps."""

from contextlib import aclosing

from logsluice._core import Batch
from logsluice._logs.sources.loki.api import LokiApi
from logsluice._logs.sources.loki.counting import MOST_SETBACKS, LineCounter
from logsluice._logs.sources.loki.failures import LokiError, Remedy
from logsluice._logs.sources.loki.slicing import Job, Slicer, in_order
from logsluice._logs.time import MILLISECOND, Window

# The far edge of a full page is not trusted, so a few more lines are asked for than are needed.
_MARGIN = 10


class Pager:
    """Works inward from one end of a window: the end with the newest lines, or the oldest."""

    def __init__(
        self,
        api: LokiApi,
        counter: LineCounter,
        slicer: Slicer,
        query: str,
        *,
        newest: bool,
        verify: bool,
    ) -> None:
        self._api = api
        self._counter = counter
        self._slicer = slicer
        self._query = query
        self._newest = newest
        self._verify = verify

    async def read(self, window: Window, wanted: int) -> Batch:
        """At least `wanted` entries from the near end with no gap, or all that there are."""
        batches: list[Batch] = []
        rest, length, most, setbacks = window, window.length, wanted + _MARGIN, 0
        while rest.length and (missing := wanted - sum(map(len, batches))) > 0:
            allowed = self._api.client.longest_window - MILLISECOND
            piece = self._near(rest, min(length, allowed))
            try:
                covered, batch = await self._nearest(piece, min(missing + _MARGIN, most))
            except LokiError as error:
                if self._api.client.longest_window - MILLISECOND < allowed:
                    continue
                setbacks += 1
                if error.remedy is not Remedy.ASK_FOR_LESS or setbacks > MOST_SETBACKS:
                    raise
                most = max(min(most, missing + _MARGIN) // 4, 2)
                if error.code != "UPSTREAM_RESPONSE_TOO_LARGE":
                    length = max(piece.length // 4, MILLISECOND)
                continue
            batches.append(batch)
            setbacks = 0
            rest = (
                Window(rest.start, covered.start) if self._newest else Window(covered.end, rest.end)
            )
        return batches[0] if len(batches) == 1 else Batch.merge(batches, window.start, window.end)

    async def _nearest(self, piece: Window, limit: int) -> tuple[Window, Batch]:
        """Some near part of `piece`, never an empty one, with every entry that it holds."""
        while True:
            page = await self._api.fetch(self._query, piece, limit, newest=self._newest)
            batch = page.batch
            if page.is_full:
                far = page.received.time_at(0 if self._newest else len(page.received) - 1)
                trusted = max(piece.end - far - 1 if self._newest else far - piece.start, 0)
                trusted -= trusted % MILLISECOND
                if not trusted:
                    return await self._whole(self._near(piece, MILLISECOND), batch, None)
                piece = self._near(piece, trusted)
                batch = Batch.merge([batch], piece.start, piece.end)
            counted = (
                await self._counter.confirm(self._query, piece, batch) if self._verify else None
            )
            if counted is not None:
                return (
                    (piece, batch)
                    if counted <= len(batch)
                    else await self._whole(piece, batch, counted)
                )
            if not page.is_full:
                return piece, batch

    async def _whole(self, piece: Window, seen: Batch, counted: int | None) -> tuple[Window, Batch]:
        """Reads `piece` as an export would, after halving it for as long as it holds too much."""
        while counted and counted > self._api.client.entry_cap and piece.length > MILLISECOND:
            piece = self._near(piece, -(-piece.length // (2 * MILLISECOND)) * MILLISECOND)
            counted = await self._counter.confirm(self._query, piece, Batch())
        line_size = seen.line_bytes / len(seen) if seen else self._slicer.sizing.line_size
        work = self._slicer.work(Job(self._query, piece, line_size))
        batches = []
        async with aclosing(in_order(work, ahead=2)) as slices:
            async for each in slices:
                batches.append(each.batch)
                self._api.caveats.add(*each.caveats)
        return piece, Batch.merge(batches, piece.start, piece.end)

    def _near(self, window: Window, length: int) -> Window:
        if self._newest:
            return Window(max(window.start, window.end - length), window.end)
        return Window(window.start, min(window.end, window.start + length))
