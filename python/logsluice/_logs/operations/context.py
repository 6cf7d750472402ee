"""The neighbours of one line."""

from dataclasses import dataclass

from logsluice._core import Batch
from logsluice._errors import invalid_argument
from logsluice._logs import logql, tasks
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.connection import LogConnection
from logsluice._logs.reading.emptiness import explain_empty
from logsluice._logs.sources.base import Source
from logsluice._logs.time import (
    ALL_TIME,
    DAY,
    LATEST,
    MILLISECOND,
    MINUTE,
    Window,
    format_duration,
    is_time_of_day,
    now,
    parse_time,
)

_DEFAULT_LINES = 10
_MOST_AT_ONE_TIME = 200
_NEAR = 10 * MINUTE


@dataclass(frozen=True)
class LineContext:
    connection: LogConnection
    selector: str
    time: int
    searched: Window
    batch: Batch
    """In the order of writing."""
    before: int
    at: int
    """`batch` has `before` entries before `time`, then `at` entries on it, then later ones."""
    caveats: list[Caveat]


async def line_context(
    connection: LogConnection,
    selector: str,
    time: str,
    *,
    before: int | None = None,
    after: int | None = None,
) -> LineContext:
    query = logql.check_size(selector)
    selector = logql.check_selector(
        logql.selector_of(query), "selector", may_be_empty=not connection.backend.is_remote
    )
    caveats = [] if selector == query else [Caveat(Kind.PIPELINE_IGNORED)]
    before, after = _read_sizes(before, after, connection.limits.max_entries)
    source = connection.source()
    moment = await _read_moment(connection, source, time)
    # Replies show times to the millisecond, so such a time means all of it.
    at = Window(moment, moment + (1 if moment % MILLISECOND else MILLISECOND))
    limits = [connection.longest_window("max_interval_seconds"), connection.backend.longest_context]
    longest = min(filter(None, limits), default=None)
    reach = longest // 2 if longest else ALL_TIME.length // 2
    around = Window(max(at.start - reach, -LATEST), min(at.end + reach, LATEST))
    await connection.prepare(around)
    reader = _Reader(source, selector, connection.limits.max_entries, caveats)
    room = min(connection.limits.max_entries - before - after, _MOST_AT_ONE_TIME)
    earlier, same, later = await tasks.gather(
        [
            reader.nearest(Window(around.start, at.start), before, newest=True),
            reader.nearest(at, room + 1, newest=False),
            reader.nearest(Window(at.end, around.end), after, newest=False),
        ]
    )
    searched = {"reach": format_duration(reach)} if longest else {}
    if not (earlier or same or later):
        caveats += await explain_empty(source, selector, around, Kind.NOT_A_CONTEXT_LABEL)
    elif len(earlier) < before:
        caveats.append(Caveat(Kind.NO_EARLIER_LINES, facts=searched))
    if len(same) > room:
        same, later = same.part(0, room), Batch()
        caveats.append(Caveat(Kind.CROWDED_MOMENT, at, lines=room))
    elif len(later) < after and (earlier or same or later):
        caveats.append(Caveat(Kind.NO_LATER_LINES, facts=searched))
    batch = Batch.merge([earlier, same, later], around.start, around.end, as_written=True)
    return LineContext(
        connection,
        selector,
        moment,
        around if longest else ALL_TIME,
        batch,
        len(earlier),
        len(same),
        [*caveats, *source.caveats],
    )


def _read_sizes(before: int | None, after: int | None, most: int) -> tuple[int, int]:
    default = min(_DEFAULT_LINES, (most - 1) // 2)
    before, after = (default if given is None else given for given in (before, after))
    if min(before, after) < 0 or before + after >= most:
        raise invalid_argument(
            f"before and after must be 0 or more, and add up to less than {most}."
        )
    return before, after


async def _read_moment(connection: LogConnection, source: Source, text: str) -> int:
    """A time of day, as in the rows of queryLogs, means the last time that it came."""
    clock, span = now(), None
    if is_time_of_day(text):
        span = await source.extent() or Window(clock - DAY, clock + MINUTE)
    return parse_time(text, connection.zone, clock, "time", span)


@dataclass(frozen=True)
class _Reader:
    source: Source
    selector: str
    most: int
    caveats: list[Caveat]

    async def nearest(self, window: Window, count: int, *, newest: bool) -> Batch:
        """The `count` entries at one end of the window, in the order of writing."""
        if not count:
            return Batch()
        # Neighbours are seldom far off, and a short window costs Loki less.
        near = min(_NEAR, window.length)
        close = window.split_at(window.end - near if newest else window.start + near)[newest]
        batch = await self._page(close, count + 1, newest=newest)
        if len(batch) < count and close != window:
            batch = await self._page(window, count + 1, newest=newest)
        if len(batch) > count:
            batch = await self._with_all_ties(batch, window, newest=newest)
        first = max(len(batch) - count, 0) if newest else 0
        return batch.as_written().part(first, first + count)

    async def _with_all_ties(self, batch: Batch, window: Window, *, newest: bool) -> Batch:
        """A page that ends inside a timestamp picks among its lines by content, not by place."""
        edge = batch.time_at(0 if newest else len(batch) - 1)
        if batch.count_within(edge, edge + 1) == 1:
            return batch
        ties = await self._page(Window(edge, edge + 1), self.most + 1, newest=False)
        if len(ties) > self.most:
            crowded = Caveat(Kind.CROWDED_TIMESTAMP, Window(edge, edge + 1), lines=self.most)
            self.caveats.append(crowded)
        inner = (edge + 1, window.end) if newest else (window.start, edge)
        return Batch.merge([ties, Batch.merge([batch], *inner)], window.start, window.end)

    async def _page(self, window: Window, limit: int, *, newest: bool) -> Batch:
        return await self.source.page(self.selector, window, limit=limit, newest=newest)
