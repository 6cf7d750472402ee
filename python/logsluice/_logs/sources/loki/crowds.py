"""Reads a millisecond that holds more entries than one reply can."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from logsluice._core import Batch
from logsluice._errors import LogsluiceError
from logsluice._logs import logql
from logsluice._logs.sources.loki import tenants
from logsluice._logs.sources.loki.api import LokiApi, Page
from logsluice._logs.sources.loki.sizing import SAFE_REPLY_BYTES
from logsluice._logs.time import Window

_MOST_FILTERS = 48
_MOST_BYTES = 512 * 1024 * 1024
# Changes no line. Without it, `!= "s"` after drop or keep is read as part of that stage, and
# Loki 3.4 applies a filter after decolorize to the coloured line.
_BARRIER = '| line_format "{{ __line__ }}"'

Estimate = Callable[[str, Window, Batch], Awaitable[int | None]]


@dataclass(frozen=True)
class Crowd:
    batch: Batch
    is_whole: bool
    """False when a full page was left that nothing could divide."""


async def read_crowd(
    api: LokiApi, query: str, window: Window, limit: int, estimate: Estimate | None = None
) -> Crowd:
    """Divides by a filter and its negation, which between them match every entry exactly once."""
    batches: list[Batch] = []
    is_whole = True
    if logql.has_stage(query, "decolorize", "drop", "keep"):
        query = logql.with_stage(query, _BARRIER)
    pending = [(query, window, 0)]
    while pending:
        part_query, part, filters = pending.pop()
        page = await api.fetch(part_query, part, limit)
        overflows = page.is_full
        # A count covers a whole millisecond, so it says nothing about a part that was cut by time.
        if estimate and not overflows and part == window:
            # A sharded query with more than `limit` matches can come back short.
            counted = await estimate(part_query, part, page.batch)
            overflows = counted is not None and counted > min(limit, api.learned.entry_cap)
        parts = _divide(part_query, part, filters, page) if overflows else []
        pending += parts
        if not parts and page.is_full:
            # Lines that nothing tells apart may still fit one reply, with no room to spare.
            most = min(page.limit * SAFE_REPLY_BYTES // page.body_bytes, api.learned.entry_cap)
            page = await api.fetch(part_query, part, most) if most > page.limit else page
        if not parts:
            is_whole &= not page.is_full
            batches.append(page.batch)
        if sum(batch.line_bytes for batch in batches) > _MOST_BYTES:
            advice = "One millisecond holds over 512 MiB of lines. Read fewer streams at a time."
            raise LogsluiceError("UPSTREAM_RESPONSE_TOO_LARGE", advice)
    return Crowd(Batch.merge(batches, window.start, window.end), is_whole)


def _divide(query: str, window: Window, filters: int, page: Page) -> list[tuple[str, Window, int]]:
    """`filters` is how many were added to `query` so far."""
    if filters < _MOST_FILTERS and (divider := page.received.divider()):
        return [(half, window, filters + 1) for half in _halves(query, *divider)]
    if window.length == 1:
        return []
    moment = page.batch.time_at(len(page.batch) // 2) if page.batch else window.start
    before, rest = window.split_at(moment)
    return [(query, part, filters) for part in (before, *rest.split_at(moment + 1)) if part.length]


def _halves(query: str, label: str | None, text: str) -> list[str]:
    if label is None:
        return [logql.with_stage(query, f"{test} {logql.literal(text)}") for test in ("|=", "!=")]
    # Loki 3.4 reads any `.*` pattern as "contains", so no other meaning can be relied on.
    pattern = logql.literal(f".*{logql.regex_escape(text)}.*")
    matchers = [f"{label}{test}{pattern}" for test in ("=~", "!~")]
    if label == tenants.LABEL:
        # Loki adds this label only after the pipeline has run.
        return [logql.with_matcher(query, matcher) for matcher in matchers]
    return [logql.with_stage(query, f"| {matcher}") for matcher in matchers]
