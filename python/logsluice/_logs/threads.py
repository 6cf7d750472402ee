"""Work in a thread, with or without an event loop.

Loading asyncio takes a large part of the time that counting in a file does. An operation that
only ever waits for one thread at a time can do without it.
"""

import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

_T = TypeVar("_T")

_has_loop = ContextVar("has_loop", default=True)


def run_without_loop(work: Awaitable[_T]) -> _T:
    """`work` may wait for nothing but `to_thread`."""
    token = _has_loop.set(False)
    try:
        next(work.__await__())
    except StopIteration as ended:
        result: _T = ended.value
        return result
    finally:
        _has_loop.reset(token)
    raise RuntimeError("this operation needs an event loop")


async def to_thread(function: Callable[[], _T]) -> _T:
    if _has_loop.get():
        import asyncio

        return await asyncio.to_thread(function)
    results: list[_T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)

    # Inside the Rust core, this thread would not hear Ctrl-C.
    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]
    return results[0]
