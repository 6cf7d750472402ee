"""Reads a millisecond that holds more entries than one reply can."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from logsluice._core import Batch
from logsluice._errors import LogsluiceError
from logsluice._logs import logql
from logsluice._logs.sources.loki.api import LokiApi, Page
from logsluice._logs.time import Window

_MOST_DIVISIONS = 48
_MOST_BYTES = 512 * 1024 * 1024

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
    pending = [(query, window, 0)]
    while pending:
        part_query, part, depth = pending.pop()
        page = await api.fetch(part_query, part, limit)
        overflows = page.is_full
        if estimate and not overflows:
            # A sharded query with more than `limit` matches can come back short.
            counted = await estimate(part_query, part, page.batch)
            overflows = counted is not None and counted > min(limit, api.client.entry_cap)
        parts = _divide(part_query, part, page) if overflows and depth < _MOST_DIVISIONS else []
        pending += [(*each, depth + 1) for each in parts]
        if not parts:
            is_whole &= not page.is_full
            batches.append(page.batch)
        if sum(batch.line_bytes for batch in batches) > _MOST_BYTES:
            advice = "One millisecond holds over 512 MiB of lines. Read fewer streams at a time."
            raise LogsluiceError("UPSTREAM_RESPONSE_TOO_LARGE", advice)
    return Crowd(Batch.merge(batches, window.start, window.end), is_whole)


def _divide(query: str, window: Window, page: Page) -> list[tuple[str, Window]]:
    if divider := page.received.divider():
        return [(logql.with_stage(query, stage), window) for stage in _filters(*divider)]
    if window.length == 1:
        return []
    moment = page.batch.time_at(len(page.batch) // 2) if page.batch else window.start
    before, rest = window.split_at(moment)
    return [(query, part) for part in (before, *rest.split_at(moment + 1)) if part.length]


def _filters(label: str | None, text: str) -> tuple[str, str]:
    if label is None:
        return f"|= {logql.literal(text)}", f"!= {logql.literal(text)}"
    # Loki 3.4 reads any `.*` pattern as "contains", so no other meaning can be relied on.
    pattern = logql.literal(f".*{logql.regex_escape(text)}.*")
    return f"| {label}=~{pattern}", f"| {label}!~{pattern}"
