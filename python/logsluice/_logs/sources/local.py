"""The embedded LogQL engine as a source, for local files and for the sample."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import TypeVar

from logsluice._core import Batch, Engine, EngineCall
from logsluice._logs.caveats import Caveat, Caveats, Kind
from logsluice._logs.sources.base import Counts, Series, Slice
from logsluice._logs.time import Window

_Result = TypeVar("_Result")
_OPENINGS = {
    "No permission": Kind.FORBIDDEN,
    "Truncated while": Kind.TRUNCATED,
    "Truncated, rewritten": Kind.CHANGED,
    "Not UTF-8": Kind.NOT_TEXT,
    "Packed": Kind.PACKED,
    "Parquet": Kind.PARQUET,
    "A pipe": Kind.PIPE,
    "Text above": Kind.BANNER,
    "No log file": Kind.NO_MATCH,
    "Not read, as": Kind.NOT_NAMED_LIKE_LOG,
    "An export's manifest": Kind.MANIFEST,
    "No times": Kind.NO_TIMES,
    "Times have no year": Kind.NO_YEAR,
    "Times have no date": Kind.NO_DATE,
    "Lines end": Kind.LONE_RETURNS,
    "timeFormat": Kind.FORMAT_UNUSED,
    "Some lines": Kind.STRAY_LINES,
    "An export has": Kind.OWN_LABELS,
}


class LocalSource:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.caveats = Caveats()

    async def label_names(self, window: Window) -> list[str]:
        return await self._run(lambda call: self._engine.label_names(call, _ends(window)))

    async def label_values(self, name: str, window: Window) -> list[str]:
        return await self._run(lambda call: self._engine.label_values(call, name, _ends(window)))

    async def series(self, selector: str, window: Window) -> list[dict[str, str]]:
        return await self._run(lambda call: self._engine.series(call, selector, _ends(window)))

    async def count(
        self, query: str, window: Window, *, by: Sequence[str] = (), step: int | None = None
    ) -> list[Counts]:
        return await self._run(
            lambda call: self._engine.count(call, query, _ends(window), by, step)
        )

    async def metrics(self, query: str, window: Window, step: int) -> list[Series]:
        found = await self._run(lambda call: self._engine.metrics(call, query, _ends(window), step))
        return [Series(labels, points) for labels, points in found]

    async def page(
        self, query: str, window: Window, *, limit: int, newest: bool, skip: int = 0
    ) -> Batch:
        return await self._run(
            lambda call: self._engine.page(
                call, query, _ends(window), limit=limit, newest=newest, skip=skip
            )
        )

    async def sample(self, query: str, window: Window, *, limit: int) -> Batch:
        return await self.page(query, window, limit=limit, newest=False)

    async def scan(self, query: str, window: Window) -> AsyncGenerator[Slice, None]:
        while window.length > 0:
            batch, end = await self._first_slice(query, window)
            done, window = window.split_at(end)
            yield Slice(done, batch, self.caveats.take_fresh())

    async def extent(self) -> Window | None:
        ends = await self._run(self._engine.extent)
        return Window(*ends) if ends else None

    async def _first_slice(self, query: str, window: Window) -> tuple[Batch, int]:
        return await self._run(lambda call: self._engine.slice(call, query, _ends(window)))

    async def _run(self, request: Callable[[EngineCall], _Result]) -> _Result:
        call = EngineCall()
        try:
            return await asyncio.to_thread(request, call)
        finally:
            # Cancelling a task does not stop its thread.
            call.cancel()
            self.caveats.add(*map(_from_engine, call.notes))


def _from_engine(note: str) -> Caveat:
    kind = next(kind for opening, kind in _OPENINGS.items() if note.startswith(opening))
    return Caveat(kind, file=note.partition(": ")[2].removesuffix("."))


def _ends(window: Window) -> tuple[int, int]:
    return window.start, window.end
