"""Appends statements to history files."""

import os
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from logsluice._debug.findings import Json


def append_statements(folder: Path, records: Iterable[Json]) -> None:
    """Each record goes to the file of its own day, in local time, as the agent has it."""
    days: dict[str, list[str]] = defaultdict(list)
    for record in records:
        day, time = _local_day_and_time(record["timestamp"] // 1000)
        db_type, millis = " ".join(record["dbType"].split()), round(record["consumeTimeMillis"])
        days[day].append(f"-- {day} {time} | {db_type} | {millis}ms\n{record['sql']};\n\n")
    folder.mkdir(parents=True, exist_ok=True)
    for day, entries in days.items():
        with open(folder / f"{day}.sql", "ab", opener=_open_private) as file:
            file.write("".join(entries).encode())


@lru_cache(maxsize=64)
def _local_day_and_time(epoch_seconds: int) -> tuple[str, str]:
    moment = datetime.fromtimestamp(epoch_seconds)
    return f"{moment:%Y-%m-%d}", f"{moment:%H:%M:%S}"


def _open_private(path: str, flags: int) -> int:
    """The files are not masked, so only their owner may read them."""
    return os.open(path, flags, 0o600)
