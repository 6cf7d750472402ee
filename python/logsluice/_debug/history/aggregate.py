"""Groups the statements of history files, for an agent that cannot aggregate by itself."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache

from logsluice._debug.aggregation import Execution, summarize, with_repeats
from logsluice._debug.findings import Finding, Notice
from logsluice._debug.history.layout import HistoryFile
from logsluice._debug.history.window import open_history
from logsluice._debug.sql_text import normalize
from logsluice._debug.target import SortKey

_MOST_BYTES = 8 * 1024 * 1024
# SQL text can imitate a header, so one counts only at the start or after the end of a record.
_HEADER = re.compile(
    r"(?:\A|;(?:[ \t\r]*+\n){2,}+)"
    r"-- (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) \| ([^|\n]*?) \| (\d{1,15})ms[ \t\r]*+\n"
)


def aggregate_files(
    files: Sequence[HistoryFile], since: int, limit: int, sort_by: SortKey
) -> Finding:
    """`files` come newest first. The newest 8 MiB of them are read."""
    earliest = _local_time(since)
    shape_of = cache(normalize)
    ran: list[Execution] = []
    read: list[str] = []
    room, is_cut, unreadable = _MOST_BYTES, False, []
    for file in files:
        if file.date < earliest[:10] or is_cut:
            break
        with open_history(file.path) as handle:
            size = handle.seek(0, os.SEEK_END)
            start = handle.seek(max(0, size - room))
            text = handle.read(size - start).decode("utf-8-sig", "replace")
        records = list(_records(text))
        ran += [
            Execution(shape_of(sql), db_type, millis, None)
            for time, db_type, millis, sql in records
            if time >= earliest
        ]
        read.append(file.history_id)
        room -= size - start
        is_cut = start > 0 and not (records and records[0][0] < earliest)
        if not start and text.strip() and not _HEADER.match(text):
            unreadable.append(file.history_id)
    summary = summarize(ran, limit, sort_by, None)
    summary |= {"scope": "SQL_HISTORY_FILES", "notFullHistory": is_cut, "historyIds": read}
    notices = []
    if is_cut:
        message = "Only the newest 8 MiB of history were grouped. Pass since or historyId."
        notices.append(Notice("HISTORY_CUT", message))
    if unreadable:
        message = f"Text that is not a history record was passed over in {', '.join(unreadable)}."
        notices.append(Notice("NOT_HISTORY", message))
    return with_repeats(summary, ran, limit, notices)


def _local_time(epoch_millis: int) -> str:
    """As headers write it, so that times compare as text."""
    with suppress(ValueError, OverflowError, OSError):
        return f"{datetime.fromtimestamp(epoch_millis // 1000):%Y-%m-%d %H:%M:%S}"
    return "9999-99-99" if epoch_millis > 86_400_000 else ""


def _records(text: str) -> Iterator[tuple[str, str, int, str]]:
    """Each record's time, database type, milliseconds and SQL."""
    parts = _HEADER.split(text)[1:]
    for index in range(0, len(parts), 4):
        time, db_type, millis, sql = parts[index : index + 4]
        yield time, db_type, int(millis), sql.rstrip().rstrip(";") + ";"
