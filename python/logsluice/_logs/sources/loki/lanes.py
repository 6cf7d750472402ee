"""Divides a query by stream. Loki pays for every chunk that a request touches, so a long window
of a few streams costs it less than a short window of all of them."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from logsluice._config.section import LABEL_NAME
from logsluice._logs import logql
from logsluice._logs.sources.loki.api import LokiApi
from logsluice._logs.sources.loki.counting import refuses_to_count, summed
from logsluice._logs.sources.loki.failures import LokiError
from logsluice._logs.time import HOUR, MILLISECOND, MINUTE, Window

_MOST_LANES = 6
_MOST_STREAMS = 64
_LEAST_SLICES_IN_A_LANE = 4
_LONGEST_QUERY = 3000
# A list of streams that takes longer is too long to be of use, and above 4 MiB never arrives.
_SECONDS_TO_LIST_STREAMS = 3


@dataclass(frozen=True)
class Lanes:
    """Queries that between them match each line of `query` once."""

    query: str
    rate: float
    """Lines a nanosecond, at the start of the window."""
    queries: list[str]
    by: tuple[str, ...] = ()
    named: Mapping[str, int] = field(default_factory=dict)
    """The lane of each value of the label in `by`. The last lane takes every other value."""

    def index_of(self, labels: Mapping[str, str]) -> int:
        value = labels.get(self.by[0], "") if self.by else ""
        return self.named.get(value, len(self.queries) - 1)


async def choose_lanes(api: LokiApi, query: str, window: Window) -> Lanes:
    """One lane, unless the streams are few and busy."""
    probe = max(min(window.length, MINUTE) // MILLISECOND, 1) * MILLISECOND
    rate, streams, wanted = 0.0, [], 1
    try:
        counts = await api.instant(
            summed("count_over_time", query, probe), window.start + probe - 1
        )
        rate = sum(series.points[0][1] for series in counts) / probe
        wanted = min(
            int(rate * window.length / api.client.entry_cap / _LEAST_SLICES_IN_A_LANE), _MOST_LANES
        )
        # These stages could change the label by which the plan is counted.
        if wanted > 1 and not logql.has_stage(query, "label_format", "drop", "keep", "unpack"):
            opening = Window(window.start, min(window.end, window.start + HOUR))
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_LIST_STREAMS):
                    streams = await api.label_sets(logql.selector_of(query), opening)
    except LokiError as error:
        if not refuses_to_count(error):
            raise
    return (len(streams) <= _MOST_STREAMS and _divided(query, rate, streams, wanted)) or Lanes(
        query, rate, [query]
    )


def _divided(query: str, rate: float, streams: list[dict[str, str]], wanted: int) -> Lanes | None:
    names = {name for stream in streams for name in stream if LABEL_NAME.fullmatch(name)}
    values = {
        name: sorted({stream[name] for stream in streams if stream.get(name)})
        for name in sorted(names)
        if not name.startswith("__")
    }
    # Of the labels that fill every lane, the one with the fewest values has the smallest plan.
    label = max(
        values, key=lambda name: (min(len(values[name]), wanted), -len(values[name])), default=""
    )
    count = min(len(values.get(label, ())), wanted)
    if count < 2:
        return None
    groups = [values[label][lane::count] for lane in range(count - 1)]
    named = {value: lane for lane, group in enumerate(groups) for value in group}
    matchers = [f"{label}=~{_any_of(group)}" for group in groups]
    matchers.append(f"{label}!~{_any_of(list(named))}")
    queries = [logql.with_matcher(query, matcher) for matcher in matchers]
    if len(queries[-1].encode()) > _LONGEST_QUERY:
        return None
    return Lanes(query, rate, queries, (label,), named)


def _any_of(values: list[str]) -> str:
    return logql.literal("|".join(map(logql.regex_escape, values)))
