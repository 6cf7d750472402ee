"""Runs of lines from evenly spaced places in a window."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import pairwise

from logsluice._core import Batch
from logsluice._errors import LogsluiceError
from logsluice._logs import tasks
from logsluice._logs.sources.base import Sample, Source
from logsluice._logs.time import Window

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
    """At most `count` parts."""
    inner = {window.round_edge(index, count) for index in range(1, count)}
    kept = sorted(edge for edge in inner if edge > window.start)
    return [Window(*ends) for ends in pairwise([window.start, *kept, window.end])]


async def take_runs(
    source: Source, query: str, parts: list[Window], *, limit: int, deadline: float | None = None
) -> list[Run]:
    """A run from each part, weighted by how densely its lines lie.

    When time or memory runs out, a run also stands for the parts after it that have none, and
    the first run for those before it.
    """
    taken: dict[int, Sample] = {}
    # In this order, the parts that are done at any moment are spread evenly.
    waiting = iter(sorted(range(len(parts)), key=lambda index: f"{index:08b}"[::-1]))

    async def work() -> None:
        for index in waiting:
            if sum(each.batch.line_bytes for each in taken.values()) > _MOST_HELD_BYTES:
                return
            taken[index] = await source.sample(query, parts[index], limit=limit)

    async with until(deadline):
        await tasks.gather(work() for _ in range(4))
    runs: list[Run] = []
    for index, following in pairwise([*sorted(taken), len(parts)]):
        batch, end = taken[index].batch.as_written(), taken[index].end
        window = Window(parts[index if runs else 0].start, parts[following - 1].end)
        runs.append(Run(window, batch, max(window.length / (end - parts[index].start), 1)))
    return runs
