"""Fetches windows so that each comes back whole, and checks it against Loki's count."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise

from logsluice._core import Batch
from logsluice._logs import logql, tasks
from logsluice._logs.caveats import mismatch
from logsluice._logs.sources.base import Slice
from logsluice._logs.sources.loki.api import LokiApi, Page
from logsluice._logs.sources.loki.counting import MOST_SETBACKS, LineCounter
from logsluice._logs.sources.loki.crowds import read_crowd
from logsluice._logs.sources.loki.failures import LokiError, Remedy
from logsluice._logs.sources.loki.sizing import Sizing
from logsluice._logs.time import MILLISECOND, MINUTE, Window, now

Work = Callable[[], Awaitable["Slice | Sequence[Work]"]]
"""Gives a finished slice, or the work that takes its place."""

_MOST_CUTS = 16
_ESTIMATED_FILL = 0.7
_SPLIT_INTERVAL = 15 * MINUTE


@dataclass(frozen=True)
class Job:
    query: str
    window: Window
    line_size: float
    lines: int | None = None
    """What the plan counted. At the edges of an export it may include lines from outside."""
    setbacks: int = 0

    def cut(self, moments: Sequence[int]) -> list["Job"]:
        inside = sorted({at for at in moments if self.window.start < at < self.window.end})
        edges = pairwise([self.window.start, *inside, self.window.end])
        return [replace(self, window=Window(*pair), lines=None) for pair in edges]

    def cut_evenly(self, parts: int) -> list["Job"]:
        start, length = self.window.start, self.window.length
        return self.cut([_cell(start + length * n // parts) for n in range(1, parts)])


async def in_order(first: Work, *, ahead: int) -> AsyncGenerator[Slice, None]:
    """Runs up to `ahead` pieces of work at once, and yields their slices in time order."""
    queue: deque[Work | asyncio.Future[Slice | Sequence[Work]]] = deque([first])

    def start_front() -> list[asyncio.Future[Slice | Sequence[Work]]]:
        front = [
            each if isinstance(each, asyncio.Future) else asyncio.ensure_future(each())
            for each in islice(queue, ahead)
        ]
        for place, task in enumerate(front):
            queue[place] = task
        return front

    try:
        while front := start_front():
            for place, task in enumerate(front):
                # A failure waits for its turn, so that everything before it is still delivered.
                if not task.done() or (place and task.exception()):
                    continue
                if not isinstance(outcome := task.result(), Slice):
                    del queue[place]
                    for work in reversed(outcome):
                        queue.insert(place, work)
                    break
                if place == 0:
                    queue.popleft()
                    start_front()
                    yield outcome
                    break
            else:
                running = [task for task in front if not task.done()]
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await tasks.cancel(each for each in queue if isinstance(each, asyncio.Future))


class Slicer:
    def __init__(self, api: LokiApi, counter: LineCounter) -> None:
        self._api = api
        self._counter = counter
        self.sizing = Sizing(api.client)

    def work(self, job: Job) -> Work:
        return partial(self._run, job)

    async def _run(self, job: Job) -> Slice | Sequence[Work]:
        longest = self.sizing.longest_window
        limit = self.sizing.page_limit(job.line_size)
        outcome: Slice | list[Job]
        try:
            if job.window.length > longest:
                outcome = job.cut_evenly(min(job.window.length // longest + 1, _MOST_CUTS) + 1)
            else:
                outcome = await self._read(job, limit)
        except LokiError as error:
            if error.remedy is not Remedy.ASK_FOR_LESS or job.setbacks > MOST_SETBACKS:
                raise
            if job.window.length <= self._api.client.longest_window - MILLISECOND:
                self.sizing.back_off(
                    error, job.window, min(job.lines or limit, limit), job.line_size
                )
            outcome = replace(
                job, setbacks=job.setbacks + 1, line_size=job.line_size * 2
            ).cut_evenly(4)
        return outcome if isinstance(outcome, Slice) else [*map(self.work, outcome)]

    async def _read(self, job: Job, limit: int) -> Slice | list[Job]:
        if _cell(job.window.start) == _cell(job.window.end - 1):
            crowd = await read_crowd(
                self._api, job.query, job.window, limit, self._counter.estimate
            )
            return _judge(job, crowd.batch, await self._count(job, crowd.batch), crowd.is_whole)
        page = await self._api.fetch(job.query, job.window, limit)
        self.sizing.learn(page)
        if page.is_full:
            return _cut_by_density(job, page)
        counted = await self._count(job, page.batch)
        if counted is not None and counted > len(page.batch):
            overflowed = counted > min(limit, self._api.client.entry_cap)
            if overflowed or await self._halves_give_more(job, page.batch, limit):
                return _cut_by_density(job, page)
        return _judge(job, page.batch, counted, is_whole=True)

    async def _count(self, job: Job, batch: Batch) -> int | None:
        if job.lines == len(batch):
            return job.lines
        return await self._counter.confirm(job.query, job.window, batch)

    async def _halves_give_more(self, job: Job, batch: Batch, limit: int) -> bool:
        """Tells a page that ended early, or late lines, from lines that Loki never returns."""
        halves = job.cut([_cell(batch.time_at(len(batch) // 2))] if batch else [])
        if len(halves) == 1:
            halves = job.cut_evenly(2)
        pages = await tasks.gather(
            self._api.fetch(job.query, half.window, limit) for half in halves
        )
        return sum(len(page.batch) for page in pages) > len(batch)


def _cell(moment: int) -> int:
    """The start of the countable millisecond that holds `moment`.

    Cells begin one nanosecond after a whole millisecond. That is what a count covers, and it
    keeps `start` off the round times at which Loki 3 omits a line.
    """
    return (moment - 1) // MILLISECOND * MILLISECOND + 1


def _cut_by_density(job: Job, page: Page) -> list[Job]:
    """The page is discarded, as it may have gaps, but it shows how thick the lines lie."""
    seen = page.received
    if seen.first_time is None or seen.last_time is None:
        return _at_least_two(job, [])
    job = replace(job, line_size=seen.line_bytes / len(seen), setbacks=0)
    first, last = _cell(seen.first_time), _cell(seen.last_time)
    if seen.count_within(last, last + MILLISECOND) * 2 >= len(seen):
        return _at_least_two(job, [last, last + MILLISECOND])
    length = max(int((last - first) * _ESTIMATED_FILL) // MILLISECOND, 1) * MILLISECOND
    cuts = (
        min(int(job.lines / len(seen) / _ESTIMATED_FILL), _MOST_CUTS) if job.lines else _MOST_CUTS
    )
    return _at_least_two(job, [first + length * n for n in range(1, max(cuts, 1) + 1)])


def _at_least_two(job: Job, moments: list[int]) -> list[Job]:
    attempts = (job.cut(moments), job.cut_evenly(2), job.cut([_cell(job.window.end - 1)]))
    return next(parts for parts in attempts if len(parts) > 1)


def _judge(job: Job, batch: Batch, counted: int | None, is_whole: bool) -> Slice:
    received = len(batch)
    if counted == received or (counted is None and is_whole):
        return Slice(job.window, batch)
    if not is_whole:
        causes = ["crowd"]
    elif counted is not None and counted < received:
        causes = ["count_behind"]
    else:
        causes = _causes_of_shortfall(job)
    return Slice(job.window, batch, [mismatch(job.window, counted, received, *causes)])


def _causes_of_shortfall(job: Job) -> list[str]:
    if logql.has_stage(job.query, "line_format"):
        return ["line_format"]
    causes = ["merged"]
    if -job.window.start % _SPLIT_INTERVAL < job.window.length:
        causes.append("split_boundary")
    if job.window.end > now() - 5 * MINUTE:
        causes.append("late")
    return causes
