"""What the JSON forms of all results share. Programs read them, so keys are only ever added."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from logsluice._core import Batch, json_lines
from logsluice._logs.caveats import Caveat, lacks_lines
from logsluice._logs.connection import LogConnection
from logsluice._logs.replies.caveats import caveats_json
from logsluice._logs.replies.frame import Frame
from logsluice._logs.time import ALL_TIME, Window, format_time

VERSION = 1

Json = dict[str, Any]


def document(
    connection: LogConnection,
    query: str | None,
    window: Window,
    caveats: Iterable[Caveat],
    /,
    **data: Any,
) -> Json:
    """The caller masks `data`. Unlike the text of a reply, it is never shortened."""
    caveats = list(caveats)
    masker, scanned = connection.masker, connection.backend.scanned_bytes
    return {
        "version": VERSION,
        "connection": connection.name,
        "query": masker.mask(query)[0] if masker and query else query,
        **window_json(connection, window),
        "complete": not lacks_lines(caveats),
        **data,
        **({} if scanned is None else {"scannedBytes": scanned}),
        "caveats": caveats_json(caveats, connection.zone),
    }


def window_json(connection: LogConnection, window: Window) -> Json:
    """An end that stands for the first or the last line, whenever that is, is null."""
    zone = connection.zone
    return {
        "start": None if window.start == ALL_TIME.start else format_time(window.start, zone),
        "end": None if window.end == ALL_TIME.end else format_time(window.end, zone),
    }


def labels_json(
    connection: LogConnection, labels: Mapping[str, str], secrets: Container[tuple[str, str]] = ()
) -> dict[str, str]:
    frame = Frame(connection, secrets=secrets)
    return {frame.mask(name): frame.mask(value, name) for name, value in labels.items()}


def entries_json(connection: LogConnection, batch: Batch) -> list[Json]:
    """Masked, in the batch's order. `ts`, `labels`, `line` and `metadata` are as in an export."""
    import orjson

    return [*map(orjson.loads, entries_json_lines(connection, batch).splitlines())]


def entries_json_lines(connection: LogConnection, batch: Batch) -> bytes:
    return json_lines(batch, connection.formats, connection.masker, connection.settings.timezone)
