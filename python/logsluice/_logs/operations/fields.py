"""The fields in a sample of lines."""

import asyncio
from dataclasses import dataclass

from logsluice._core import LogField, find_fields
from logsluice._errors import invalid_argument
from logsluice._logs import logql
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.connection import LogConnection
from logsluice._logs.reading.emptiness import explain_empty
from logsluice._logs.reading.sampling import divide, take_runs
from logsluice._logs.time import Window

_RUNS = 10
_MOST_LINES = 1000


@dataclass(frozen=True)
class FieldList:
    connection: LogConnection
    match: str
    window: Window
    lines: int
    """How many lines the sample has."""
    fields: list[LogField]
    caveats: list[Caveat]


async def discover_fields(
    connection: LogConnection,
    match: str | None,
    start: str | None = None,
    end: str | None = None,
    *,
    label: str | None = None,
) -> FieldList:
    """`label` is taken only to refuse it in one place for every front."""
    if label and label.strip():
        raise invalid_argument("fields lists every field. Leave label out, or fields.")
    match = logql.check_size(match or ("" if connection.backend.is_remote else logql.EVERY_STREAM))
    if not match.startswith("{"):
        raise invalid_argument('fields needs match, to say whose lines to read: {app="api"}.')
    window = await connection.window(start, end, "max_interval_seconds")
    await connection.prepare(window)
    source = connection.source()
    lines = min(_MOST_LINES, connection.limits.max_entries)
    parts = divide(window, min(_RUNS, lines))
    runs = await take_runs(source, match, parts, limit=lines // len(parts))
    batches = [run.batch for run in runs]
    fields, skipped = await asyncio.to_thread(
        find_fields, batches, connection.formats, connection.masker
    )
    facts = [] if any(batches) else await explain_empty(source, match, window)
    if skipped:
        facts.append(Caveat(Kind.VALUES_PASSED_OVER, facts={"values": skipped}))
    return FieldList(
        connection, match, window, sum(map(len, batches)), fields, [*facts, *source.caveats]
    )
