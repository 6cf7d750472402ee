"""Writes received logs as rotating files in the `jsonl` format of exports."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import orjson
from concurrent_log_handler import ConcurrentRotatingFileHandler

from logsluice._core import label_name
from logsluice._debug.otlp.records import LogRecord
from logsluice._debug.otlp.service import UNNAMED_INSTANCE, ServiceKey

_FILE_NAME = "otlp.jsonl"
_FILES = 10
# A file is rotated between writes, so each write is a small part of a file.
_WRITES_PER_FILE = 16
# An attribute of one of these names would be taken for the record's own service or level.
_RESERVED = frozenset(
    {"service_name", "service_instance_id", "level", "detected_level", "severity_text"}
)


class _Files(ConcurrentRotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Passes on the exception that is being handled, which `logging` would only print."""
        raise


class SavedLogs:
    """Its methods block, and raise OSError."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder = folder
        self._write_bytes = max_bytes // _FILES // _WRITES_PER_FILE
        self._files = _Files(
            folder / _FILE_NAME,
            maxBytes=max_bytes // _FILES - 2 * self._write_bytes,
            backupCount=_FILES - 1,
            encoding="utf-8",
            newline="",
            # The files are not masked, so only their owner may read them.
            chmod=0o600,
            keep_file_open=False,
        )

    def create(self) -> None:
        """With a file in place, the logs tools can wait for an application's first line."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (self._folder / _FILE_NAME).touch(0o600, exist_ok=False)

    def append(self, service: ServiceKey, records: Iterable[LogRecord]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        lines: list[bytes] = []
        size = 0
        for record in records:
            lines.append(orjson.dumps(_entry(service, record)))
            size += len(lines[-1])
            if size >= self._write_bytes:
                self._write(lines)
                lines, size = [], 0
        if lines:
            self._write(lines)

    def _write(self, lines: list[bytes]) -> None:
        self._files.handle(logging.makeLogRecord({"msg": b"\n".join(lines).decode()}))


def _entry(service: ServiceKey, record: LogRecord) -> dict[str, object]:
    """Names things as Loki does for OTLP, so that the same queries work on both."""
    metadata = {_metadata_name(key): value for key, value in record.shown_attributes().items()}
    own = {
        "caller": record.caller,
        "detected_level": record.standard_level.lower(),
        "scope_name": record.logger,
        "severity_text": record.level,
        "span_id": record.parent_id,
        "trace_id": record.trace_id,
    }
    metadata |= {name: value for name, value in own.items() if value}
    labels = {"service_name": service.name}
    if service.instance != UNNAMED_INSTANCE:
        labels["service_instance_id"] = service.instance
    return {"ts": str(record.end), "labels": labels, "line": record.message, "metadata": metadata}


@lru_cache(maxsize=1024)
def _metadata_name(key: str) -> str:
    name = label_name(key)
    return f"{name}_extracted" if name in _RESERVED else name
