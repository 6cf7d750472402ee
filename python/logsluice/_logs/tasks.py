"""Concurrency that leaves nothing running behind a failure."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

_T = TypeVar("_T")


async def gather(work: Iterable[Awaitable[_T]]) -> list[_T]:
    """Like `asyncio.gather`, but the first failure cancels the rest."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancel(tasks)


async def cancel(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Stops the tasks and waits for them. What they raised no longer matters."""
    tasks = list(tasks)
    running = [task for task in tasks if task.cancel()]
    for task in tasks:
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
    if running:
        await asyncio.wait(running)
