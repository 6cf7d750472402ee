"""Reads a window once by a deadline: all of it, or else stretches spread over it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from logsluice._core import Batch
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.reading.sampling import divide, until
from logsluice._logs.sources.base import Source
from logsluice._logs.time import Window

_STRETCHES = 6
# The pace is judged once this share of the time has passed. Until then it is mostly planning.
_TRIAL = 0.3
# A source that has given nothing by then may do better on shorter windows.
_PATIENCE = 0.6


class Consumer(Protocol):
    def add(self, batch: Batch, is_baseline: bool) -> None: ...

    def end_run(self) -> None: ...


@dataclass
class Reading:
    window: Window
    stretches: list[Window] = field(default_factory=list)
    """The parts of the window of which every line was read."""
    lines: int = 0
    last_time: int | None = None
    caveats: list[Caveat] = field(default_factory=list)

    @property
    def unread(self) -> list[Window]:
        read = sorted(self.stretches, key=lambda each: each.start)
        starts = [self.window.start, *(each.end for each in read)]
        ends = [*(each.start for each in read), self.window.end]
        return [Window(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


class StretchReader:
    """Gives `consumer` one batch in a thread while the next is being fetched."""

    def __init__(
        self,
        source: Source,
        query: str,
        consumer: Consumer,
        on_lines: Callable[[int], Awaitable[None]],
    ) -> None:
        self._source = source
        self._query = query
        self._consumer = consumer
        self._on_lines = on_lines
        self._adding: asyncio.Future[None] | None = None
        self._clock = asyncio.get_running_loop().time

    async def read(self, window: Window, deadline: float | None, *, is_baseline: bool) -> Reading:
        reading = Reading(window)
        await self._scan(reading, window, deadline, is_baseline=is_baseline, may_give_up=True)
        if deadline is not None and (unread := reading.unread):
            # Incidents are mostly recent, so the newest stretch has the first turn.
            parts = divide(unread[0], _STRETCHES)[::-1]
            for done, part in enumerate(parts):
                turns = len(parts) - done if reading.stretches else 1.5
                turn_ends = self._clock() + (deadline - self._clock()) / turns
                if self._clock() < deadline:
                    await self._scan(reading, part, turn_ends, is_baseline=is_baseline)
        reading.caveats += [Caveat(Kind.OUT_OF_TIME, each) for each in reading.unread]
        return reading

    async def _scan(
        self,
        reading: Reading,
        part: Window,
        deadline: float | None,
        *,
        is_baseline: bool,
        may_give_up: bool = False,
    ) -> None:
        """With `may_give_up`, it ends early if it would not reach the end of `part` in time."""
        started, read_to = self._clock(), part.start
        allowed = None if deadline is None or not may_give_up else deadline - started
        first_limit = deadline if allowed is None else started + allowed * _PATIENCE
        async with (
            until(first_limit) as limit,
            aclosing(self._source.scan(self._query, part)) as slices,
        ):
            async for each in slices:
                await self._add(partial(self._count, each.batch, is_baseline))
                read_to = each.window.end
                reading.lines += len(each.batch)
                reading.caveats += each.caveats
                if each.batch:
                    last = each.batch.time_at(len(each.batch) - 1)
                    reading.last_time = max(last, reading.last_time or last)
                await self._on_lines(len(each.batch))
                if allowed and read_to < part.end and not limit.expired():
                    spent = (self._clock() - started) / allowed
                    if spent > _TRIAL and (read_to - part.start) / part.length < spent:
                        break
                    limit.reschedule(deadline)
        if read_to > part.start:
            reading.stretches.append(Window(part.start, read_to))
        await self._add(self._consumer.end_run)
        await self._settle()

    def _count(self, batch: Batch, is_baseline: bool) -> None:
        self._consumer.add(batch.as_written(), is_baseline)

    async def _add(self, work: Callable[[], None]) -> None:
        await self._settle()
        self._adding = asyncio.ensure_future(asyncio.to_thread(work))

    async def _settle(self) -> None:
        if self._adding:
            await asyncio.shield(self._adding)
