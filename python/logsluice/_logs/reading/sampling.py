"""Runs of lines from evenly spaced places in a window."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import pairwise

from logsluice._core import Batch
from logsluice._errors import LogsluiceError
from logsluice._logs import tasks
from logsluice._logs.sources.base import Source
from logsluice._logs.time import MILLISECOND, Window

_MOST_HELD_BYTES = 48 * 1024 * 1024
_TOO_MUCH = {"UPSTREAM_TIMEOUT", "UPSTREAM_RESPONSE_TOO_LARGE"}


@dataclass
class Run:
    """The first lines of `window`, which stand for all of it."""

    window: Window
    batch: Batch
    weight: float
    """How many lines each one stands for."""


@asynccontextmanager
async def until(deadline: float | None) -> AsyncIterator[asyncio.Timeout]:
    """Quietly ends the block at a time of the loop's clock, or when Loki finds it too much."""
    try:
        async with asyncio.timeout_at(deadline) as timeout:
            yield timeout
    except TimeoutError:
        pass
    except LogsluiceError as error:
        if deadline is None or error.code not in _TOO_MUCH:
            raise


def divide(window: Window, count: int) -> list[Window]:
    """At most `count` parts. Inner edges are whole milliseconds, which Loki counts cheaply."""
    edges = (window.start + window.length * index // count for index in range(1, count))
    inner = {edge - edge % MILLISECOND for edge in edges}
    kept = sorted(edge for edge in inner if edge > window.start)
    return [Window(*ends) for ends in pairwise([window.start, *kept, window.end])]


async def take_runs(
    source: Source, query: str, parts: list[Window], *, limit: int, deadline: float | None = None
) -> list[Run]:
    """A run from each part, weighted by how densely its lines lie.

    When time or memory runs out, a run also stands for the parts after it that have none, and
    the first run for those before it.
    """
    taken: dict[int, tuple[Batch, bool]] = {}
    # In this order, the parts that are done at any moment are spread evenly.
    waiting = iter(sorted(range(len(parts)), key=lambda index: f"{index:08b}"[::-1]))

    async def work() -> None:
        for index in waiting:
            if sum(batch.line_bytes for batch, _ in taken.values()) > _MOST_HELD_BYTES:
                return
            taken[index] = await _first_lines(source, query, parts[index], limit)

    async with until(deadline):
        await tasks.gather(work() for _ in range(4))
    runs: list[Run] = []
    for index, following in pairwise([*sorted(taken), len(parts)]):
        batch, is_full = taken[index]
        window = Window(parts[index if runs else 0].start, parts[following - 1].end)
        end = batch.time_at(len(batch) - 1) + MILLISECOND if is_full else parts[index].end
        runs.append(Run(window, batch, max(window.length / (end - parts[index].start), 1)))
    return runs


async def _first_lines(source: Source, query: str, part: Window, limit: int) -> tuple[Batch, bool]:
    while True:
        try:
            batch = await source.sample(query, part, limit=limit)
        except LogsluiceError as error:
            if error.code != "UPSTREAM_RESPONSE_TOO_LARGE" or limit == 1:
                raise
            limit = max(limit // 4, 1)
        else:
            return batch.as_written(), len(batch) >= limit
