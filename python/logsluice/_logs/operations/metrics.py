"""Any metric LogQL, evaluated over a window."""

import re
from dataclasses import dataclass

from logsluice._errors import invalid_argument, quoted
from logsluice._logs import logql
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.connection import LogConnection, WindowLimit
from logsluice._logs.reading.emptiness import explain_empty
from logsluice._logs.sources.base import Series
from logsluice._logs.time import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Window,
    format_duration,
    parse_duration,
)

_LIMIT: WindowLimit = "max_time_count_interval_seconds"
_MOST_POINTS = 2_000
_AUTOMATIC_POINTS = 60
_AUTOMATIC_STEPS = [
    *(n * SECOND for n in (1, 5, 10, 30)),
    *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
]
_RANGE = re.compile(r"\[([^\[\]]*+)\]")
_GRAFANA_STEPS = {"$__auto", "$__interval"}


@dataclass(frozen=True)
class Metrics:
    connection: LogConnection
    query: str
    window: Window
    times: range
    """When the query was evaluated. A series may have no value at some."""
    series: list[Series]
    caveats: list[Caveat]


async def query_metrics(
    connection: LogConnection,
    query: str,
    *,
    start: str | None = None,
    end: str | None = None,
    step: str | None = None,
) -> Metrics:
    query = logql.check_size(query)
    if not query or query.startswith("{"):
        raise invalid_argument(
            'query must be metric LogQL, such as sum by (app) (rate({app="api"} |= "error" [5m])). '
            "Log queries belong in queryLogs."
        )
    window = await connection.window(start, end, _LIMIT)
    ranges = list(_RANGE.finditer(logql.syntax(query)))
    lengths = [length for found in ranges if (length := parse_duration(found[1].strip()))]
    connection.check_window(Window(0, max(lengths, default=0)), _LIMIT)
    length = _read_step((step or "").strip(), window, min(lengths, default=0))
    for found in reversed(ranges):
        if found[1].strip() in _GRAFANA_STEPS:
            query = f"{query[: found.start()]}[{format_duration(length)}]{query[found.end() :]}"
    # Loki moves other times to multiples of the step, and which way depends on its settings.
    first, last = (edge + -edge % length for edge in (window.start, window.end))
    times = range(first, last + 1, length)
    source = connection.source()
    found_series = await source.metrics(query, Window(first, last), length)
    series = [
        Series(each.labels, points)
        for each in found_series
        if (points := [point for point in each.points if first <= point[0] <= last])
    ]
    selector = query[max(logql.syntax(query).find("{"), 0) :]
    facts = [] if series else await explain_empty(source, selector, window)
    if lengths and min(lengths) < length:
        facts.append(Caveat(Kind.STEP_SKIPS_LINES, facts={"range": format_duration(min(lengths))}))
    return Metrics(connection, query, window, times, series, [*facts, *source.caveats])


def _read_step(text: str, window: Window, shortest_range: int) -> int:
    if not text:
        # With the range as the step, every line is seen once.
        fits = shortest_range * 4 <= window.length <= shortest_range * _MOST_POINTS
        if fits and not shortest_range % SECOND:
            return shortest_range
        steps = (step for step in _AUTOMATIC_STEPS if step * _AUTOMATIC_POINTS >= window.length)
        return next(steps, -(-window.length // (_AUTOMATIC_POINTS * DAY)) * DAY)
    step = parse_duration(f"{text}s" if text.isdecimal() else text)
    if step is None or step % SECOND or not SECOND <= step <= 366 * DAY:
        raise invalid_argument(f"step {quoted(text)} must be whole seconds, such as 30s or 5m.")
    if window.length > step * _MOST_POINTS:
        raise invalid_argument(
            f"step {format_duration(step)} gives more than {_MOST_POINTS} points. "
            "Use a longer step or a shorter window, or leave step out."
        )
    return step
