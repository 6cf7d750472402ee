"""Reads a whole window: plans it, fetches its lanes side by side, and merges them by time."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing

from logsluice._core import Batch
from logsluice._logs import tasks
from logsluice._logs.sources.base import Slice
from logsluice._logs.sources.loki.api import LokiApi
from logsluice._logs.sources.loki.lanes import choose_lanes
from logsluice._logs.sources.loki.planning import Packer, Planner
from logsluice._logs.sources.loki.slicing import Slicer, in_order
from logsluice._logs.time import Window

# The limit on a reply's size leaves little to gain from more.
_MOST_ENTRIES = 20_000
_MOST_AHEAD = 24


async def scan(
    api: LokiApi, slicer: Slicer, query: str, window: Window
) -> AsyncGenerator[Slice, None]:
    if not api.client.cap_is_known:
        await api.try_entry_cap(query, window.start + 1, _MOST_ENTRIES)
    lanes = await choose_lanes(api, query, window)
    planner = Planner(api, slicer, lanes, window)
    ahead = min(api.client.limits.max_concurrent_requests, _MOST_AHEAD) // len(lanes.queries) + 2
    async with AsyncExitStack() as stack:
        readers = []
        for lane, lane_query in enumerate(lanes.queries):
            reader = in_order(Packer(planner, slicer, lane, lane_query, window).more, ahead=ahead)
            readers.append(await stack.enter_async_context(aclosing(reader)))
        merged = readers[0] if len(readers) == 1 else _merge(readers, window)
        async for piece in await stack.enter_async_context(aclosing(merged)):
            api.be_patient()
            api.caveats.add(*piece.caveats)
            yield Slice(piece.window, piece.batch, api.caveats.take_fresh())


async def _merge(
    readers: list[AsyncGenerator[Slice, None]], window: Window
) -> AsyncGenerator[Slice, None]:
    """Holds one slice of each lane, and yields up to where the first of them ends."""
    # The first reply shows how large slices may be, so the other lanes wait for it.
    heads = [await anext(readers[0])]
    heads += await tasks.gather(anext(reader) for reader in readers[1:])
    fresh = list(heads)
    position = window.start
    while True:
        end = min(head.window.end for head in heads)
        batch = await asyncio.to_thread(Batch.merge, [head.batch for head in heads], position, end)
        yield Slice(Window(position, end), batch, [it for head in fresh for it in head.caveats])
        if end == window.end:
            return
        position = end
        spent = [lane for lane, head in enumerate(heads) if head.window.end == end]
        fresh = await tasks.gather(anext(readers[lane]) for lane in spent)
        for lane, head in zip(spent, fresh, strict=True):
            heads[lane] = head
