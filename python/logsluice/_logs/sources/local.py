"""The embedded LogQL engine as a source, for local files and for the sample."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from datetime import UTC
from typing import TypeVar

from logsluice._core import Batch, Engine, EngineCall
from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, Caveats, Kind
from logsluice._logs.replies.caveats import sentences
from logsluice._logs.sources.base import Counts, Series, Slice
from logsluice._logs.time import Window

_Result = TypeVar("_Result")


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
        except LogsluiceError as error:
            raise with_reasons(error, call) from None
        finally:
            # Cancelling a task does not stop its thread.
            call.cancel()
            self.caveats.add(*caveats_of(call))


def caveats_of(call: EngineCall) -> list[Caveat]:
    return [
        Caveat(Kind(kind), ends and Window(*ends), file, lines, {"detail": text} if text else {})
        for kind, file, lines, ends, text in call.caveats
    ]


def with_reasons(error: LogsluiceError, call: EngineCall) -> LogsluiceError:
    """The engine says only that no file could be read. The caveats say why."""
    if error.code != "FILE_ERROR":
        return error
    return LogsluiceError(error.code, " ".join([error.message, *sentences(caveats_of(call), UTC)]))


def _ends(window: Window) -> tuple[int, int]:
    return window.start, window.end
