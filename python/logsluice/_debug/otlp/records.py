"""What the receiver keeps of log records and spans, whichever encoding brought them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import Generic, TypeVar

from logsluice._debug.aggregation import plain_millis
from logsluice._debug.findings import Json
from logsluice._debug.masking import Secrets
from logsluice._debug.sql_layout import printed
from logsluice._debug.target import SqlMode
from logsluice._debug.text import cut, without_ansi

Attributes = dict[str, str]
_ItemT = TypeVar("_ItemT")

MAX_RECORDS_PER_REQUEST = 200_000
# The agent's limits, in characters.
_MESSAGE_LENGTH, _SQL_LENGTH, _NAME_LENGTH = 16_384, 32_768, 1024
_MOST_ATTRIBUTES = 128

# Four severity numbers share each name.
_LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")
_LEVEL_OF = {number: _LEVELS[(number - 1) // 4] for number in range(1, 25)}

# In each, the current semantic conventions come first.
_FILE_KEYS = ("code.file.path", "code.filepath")
_LINE_KEYS = ("code.line.number", "code.lineno")
_STATEMENT_KEYS = ("db.query.text", "db.statement")
_SUMMARY_KEYS = ("db.query.summary", "db.operation.name", "db.operation")
_SYSTEM_KEYS = ("db.system.name", "db.system")
DATABASE_KEYS = frozenset((*_STATEMENT_KEYS, *_SUMMARY_KEYS, *_SYSTEM_KEYS, "error.type"))
# `caller` and `thread` say the same in fewer tokens.
_UNSHOWN_KEYS = frozenset(
    (*_FILE_KEYS, *_LINE_KEYS, "code.function.name", "code.function", "code.namespace", "thread.id")
)
# In the commands of these, `--` starts no comment.
_NOT_SQL = frozenset({"redis", "valkey", "memcached", "mongodb", "elasticsearch", "opensearch"})

_printed = lru_cache(maxsize=512)(printed)


class Malformed(ValueError):
    """A request that is not OTLP. The message holds nothing from the request."""


@dataclass(slots=True)
class _Timed:
    nanos: int

    @property
    def timestamp(self) -> int:
        return self.nanos // 1_000_000


BY_TIME = attrgetter("nanos")


@dataclass(slots=True)
class LogRecord(_Timed):
    level: str
    standard_level: str
    """What the severity number says, such as ERROR for a `level` of SEVERE."""
    logger: str
    message: str
    trace_id: str
    attributes: Attributes
    size: int

    def as_json(self) -> Json:
        rest = {key: value for key, value in self.attributes.items() if key not in _UNSHOWN_KEYS}
        exception = (rest.pop("exception.type", ""), rest.pop("exception.message", ""))
        record: Json = {
            "timestamp": self.timestamp,
            "level": self.level,
            "logger": self.logger,
            "thread": rest.pop("thread.name", ""),
            "message": self.message,
            "throwable": ": ".join(filter(None, exception)),
            "source": "OTLP",
            "invocationId": self.trace_id,
        }
        if file := _first(self.attributes, _FILE_KEYS):
            record["caller"] = f"{file}:{_first(self.attributes, _LINE_KEYS)}".removesuffix(":")
        if stack_trace := rest.pop("exception.stacktrace", ""):
            record["stackTrace"] = stack_trace
        return record | {"attributes": rest} if rest else record


@dataclass(slots=True)
class SqlRecord(_Timed):
    statement: str
    millis: float
    db_type: str
    trace_id: str
    error: str | None
    size: int
    mode: SqlMode = "Compress"
    """The mode when it arrived. Printing waits for a reader, as most records never have one."""
    _sql: str | None = None

    @property
    def sql(self) -> str:
        if self._sql is None:
            is_sql = self.db_type not in _NOT_SQL
            self._sql = _printed(self.statement, self.mode) if is_sql else self.statement
        return self._sql

    def as_json(self, application: str) -> Json:
        record = {
            "timestamp": self.timestamp,
            "sql": self.sql,
            "consumeTimeMillis": plain_millis(self.millis),
            "dbType": self.db_type,
            "applicationName": application,
            "invocationId": self.trace_id or None,
        }
        return record if self.error is None else record | {"error": self.error}


RecordT = TypeVar("RecordT", LogRecord, SqlRecord)


@dataclass
class Export(Generic[RecordT]):
    """The records of one resource in one request."""

    resource: Attributes
    records: list[RecordT] = field(default_factory=list)


class Builder:
    """Makes the records of one request, within the limits of size and number."""

    def __init__(self, secrets: Secrets, now_nanos: int) -> None:
        self._secrets = secrets
        self._now_nanos = now_nanos
        self._count = 0

    def counted(self, items: Sequence[_ItemT]) -> Sequence[_ItemT]:
        self._count += len(items)
        if self._count > MAX_RECORDS_PER_REQUEST:
            raise Malformed(f"A request holds at most {MAX_RECORDS_PER_REQUEST} records.")
        return items

    def log(
        self,
        nanos: int,
        severity: int,
        severity_text: str,
        logger: str,
        body: str,
        trace_id: str,
        attributes: Attributes,
    ) -> LogRecord:
        standard_level = _LEVEL_OF.get(severity, "")
        level = severity_text[:32].upper() or standard_level
        logger, message = logger[:_NAME_LENGTH], self._cut(without_ansi(body), _MESSAGE_LENGTH)
        size = len(logger) + len(message)
        kept: Attributes = {}
        for key, value in attributes.items():
            if len(kept) == _MOST_ATTRIBUTES:
                kept["…"] = f"[cut after {_MOST_ATTRIBUTES} attributes]"
                break
            key = key[:_NAME_LENGTH]
            kept[key] = value = self._cut(value, _MESSAGE_LENGTH)
            size += len(key) + len(value) + 64
        nanos = nanos or self._now_nanos
        return LogRecord(nanos, level, standard_level, logger, message, _id(trace_id), kept, size)

    def statement(
        self,
        name: str,
        start_nanos: int,
        end_nanos: int,
        trace_id: str,
        failure: str | None,
        attributes: Attributes,
    ) -> SqlRecord | None:
        """None for a span that ran no statement, such as one that only opened a connection."""
        db_type = _first(attributes, _SYSTEM_KEYS)
        statement = _first(attributes, _STATEMENT_KEYS)
        if not statement and (summary := _first(attributes, _SUMMARY_KEYS)):
            statement = name or summary
        if not statement:
            return None
        statement = self._cut(statement, _SQL_LENGTH)
        if failure is not None:
            failure = self._cut(failure or attributes.get("error.type", "failed"), _NAME_LENGTH)
        return SqlRecord(
            end_nanos or start_nanos or self._now_nanos,
            statement,
            max(0, end_nanos - start_nanos) / 1e6 if start_nanos else 0,
            db_type[:64] or "unknown",
            _id(trace_id),
            failure,
            len(statement) + len(failure or ""),
        )

    def _cut(self, text: str, most: int) -> str:
        # Masking comes first: half a secret is no longer recognised.
        return text if len(text) <= most else cut(self._secrets.mask(text)[0], most)


def _first(attributes: Attributes, keys: tuple[str, ...]) -> str:
    for key in keys:
        if value := attributes.get(key):
            return value
    return ""


def _id(trace_id: str) -> str:
    """An id of zeros means that there is no trace."""
    return trace_id[:128] if trace_id.strip("0") else ""
