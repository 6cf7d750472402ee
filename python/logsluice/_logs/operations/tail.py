"""Follows a log for as long as its reader wants."""

import asyncio
from collections.abc import Callable

from logsluice._errors import invalid_argument
from logsluice._logs import logql
from logsluice._logs.caveats import Caveat
from logsluice._logs.connection import LogConnection
from logsluice._logs.reading.following import Following, read_start
from logsluice._logs.sources.following.base import Arrival, Watch
from logsluice._logs.time import now

_MOST_LAST_LINES = 1000


async def tail_logs(
    connection: LogConnection,
    query: str,
    *,
    start: str | None,
    last: int,
    show: Callable[[Arrival], None],
) -> list[Caveat]:
    """Returns only when a pipe has ended, with all the caveats that still hold."""
    if not 0 <= last <= _MOST_LAST_LINES:
        raise invalid_argument(
            f"--lines must be from 0 to {_MOST_LAST_LINES}. For more, use --start."
        )
    watch = Watch(logql.check_log_query(query), now(), read_start(connection, start), last)
    async with Following(connection, watch) as following:
        while True:
            arrival = await following.poll()
            if arrival.batch or arrival.caveats:
                show(arrival)
            if arrival.has_ended:
                return following.caveats
            await asyncio.sleep(arrival.pause)
