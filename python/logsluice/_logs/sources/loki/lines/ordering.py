"""Runs the work of several lanes at once, and gives its slices in time order."""

import asyncio
import heapq
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from logsluice._core import Batch
from logsluice._logs import tasks
from logsluice._logs.sources.base import Slice
from logsluice._logs.time import Window


@dataclass(eq=False)
class Work:
    start: int
    """The time from which it reads, and so when it will be needed."""
    run: Callable[[], Awaitable["Slice | Sequence[Work]"]]
    """Gives a finished slice, or the work that takes its place."""
    task: "asyncio.Future[Slice | None] | None" = None


def finished(piece: Slice) -> Work:
    async def give() -> Slice:
        return piece

    return Work(piece.window.start, give)


async def in_order(
    firsts: Sequence[Work], whole: Window, *, ahead: int
) -> AsyncGenerator[Slice, None]:
    """Each of `firsts` reads a lane of `whole`. A slice of each lane is held at a time. Beyond
    those, the `ahead` pieces that will be needed first are fetched, whichever lanes they are in."""
    schedule = _Schedule(firsts, ahead)
    try:
        # The first reply shows how large slices may be, so the other lanes wait for it.
        heads = [await schedule.head(0)]
        schedule.is_open = True
        heads += await tasks.gather(map(schedule.head, range(1, len(firsts))))
        fresh, position = list(heads), whole.start
        while True:
            window = Window(position, min(head.window.end for head in heads))
            caveats = [it for head in fresh for it in head.caveats]
            yield Slice(window, _merged(heads, window), caveats)
            if (position := window.end) == whole.end:
                return
            spent = [lane for lane, head in enumerate(heads) if head.window.end == position]
            fresh = await tasks.gather(map(schedule.next_head, spent))
            for lane, head in zip(spent, fresh, strict=True):
                heads[lane] = head
    finally:
        await schedule.close()


def _merged(heads: list[Slice], window: Window) -> Batch:
    batches = [head.batch for head in heads]
    if not batches[1:]:
        return batches[0]
    return Batch.merge(batches, window.start, window.end, as_written=True)


class _Schedule:
    def __init__(self, firsts: Sequence[Work], ahead: int) -> None:
        self._lanes = [[first] for first in firsts]
        self._ahead = ahead
        self.is_open = len(firsts) == 1

    async def head(self, lane: int) -> Slice:
        """A failure waits for its turn here, so that everything before it is still delivered."""
        queue = self._lanes[lane]
        while True:
            self._start_what_is_due()
            if piece := await self._started(queue, queue[0]):
                return piece

    async def next_head(self, lane: int) -> Slice:
        del self._lanes[lane][0]
        return await self.head(lane)

    async def close(self) -> None:
        self.is_open = False
        await tasks.cancel(work.task for queue in self._lanes for work in queue if work.task)

    def _start_what_is_due(self) -> None:
        if not self.is_open:
            return
        heads = [(queue, queue[0]) for queue in self._lanes]
        later = ((queue, work) for queue in self._lanes for work in queue[1 : 1 + self._ahead])
        for queue, work in heads + heapq.nsmallest(self._ahead, later, lambda it: it[1].start):
            self._started(queue, work)

    def _started(self, queue: list[Work], work: Work) -> asyncio.Future[Slice | None]:
        work.task = work.task or asyncio.ensure_future(self._run(queue, work))
        return work.task

    async def _run(self, queue: list[Work], work: Work) -> Slice | None:
        outcome = await work.run()
        if isinstance(outcome, Slice):
            return outcome
        place = queue.index(work)
        queue[place : place + 1] = outcome
        # The reader may be busy for a while, and Loki should not wait for it.
        self._start_what_is_due()
        return None
