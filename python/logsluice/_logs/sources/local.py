"""The embedded LogQL engine as a source, for local files and for the sample."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import TypeVar

from logsluice._core import Batch, Engine, EngineCall
from logsluice._logs.sources.base import Counts, Difference, Series, Slice
from logsluice._logs.time import Window

_Result = TypeVar("_Result")
_LONGEST_CAUSE = 400


class LocalSource:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.notes: list[str] = []
        self._gaps: set[str] = set()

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
        reported: set[str] = set()
        while window.length > 0:
            batch, end = await self._first_slice(query, window)
            differences = [
                Difference(window.start, window.end, None, len(batch), gap[:_LONGEST_CAUSE])
                for gap in sorted(self._gaps - reported)
            ]
            reported |= self._gaps
            done, window = window.split_at(end)
            yield Slice(done, batch, differences=differences)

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
            self._gaps.update(call.gaps)
            self.notes.extend([note for note in call.notes if note not in self.notes])


def _ends(window: Window) -> tuple[int, int]:
    return window.start, window.end
