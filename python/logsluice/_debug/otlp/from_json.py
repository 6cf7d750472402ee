"""Reads OTLP's JSON encoding.

Protobuf's own JSON reader does not fit: it takes OTLP's hexadecimal ids for base64.
A document of the wrong shape raises one of `SHAPE_ERRORS`.
"""

from typing import Any

import orjson
from opentelemetry.proto.logs.v1.logs_pb2 import SeverityNumber
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from logsluice._debug.findings import Json
from logsluice._debug.otlp.records import (
    DATABASE_KEYS,
    Attributes,
    Builder,
    Export,
    LogRecord,
    Malformed,
    SqlRecord,
)
from logsluice._debug.text import value_text

SHAPE_ERRORS = (ValueError, TypeError, AttributeError, OverflowError, RecursionError)
_FAILED = (Status.STATUS_CODE_ERROR, "STATUS_CODE_ERROR")


def read_logs(body: bytes, build: Builder) -> list[Export[LogRecord]]:
    exports = []
    for resource in build.counted(_resources(body, "resourceLogs")):
        export = Export[LogRecord](_attributes(resource.get("resource") or {}))
        for scope in build.counted(_list(resource, "scopeLogs")):
            logger = _string(scope.get("scope") or {}, "name")
            export.records += [
                build.log(
                    _nanos(record, "timeUnixNano") or _nanos(record, "observedTimeUnixNano"),
                    _severity(record.get("severityNumber") or 0),
                    _string(record, "severityText"),
                    logger,
                    _text(record.get("body")) or _string(record, "eventName"),
                    _trace_id(record),
                    _attributes(record),
                )
                for record in build.counted(_list(scope, "logRecords"))
            ]
        exports.append(export)
    return exports


def read_statements(body: bytes, build: Builder) -> list[Export[SqlRecord]]:
    exports = []
    for resource in build.counted(_resources(body, "resourceSpans")):
        export = Export[SqlRecord](_attributes(resource.get("resource") or {}))
        for scope in build.counted(_list(resource, "scopeSpans")):
            found = (_statement(span, build) for span in build.counted(_list(scope, "spans")))
            export.records += filter(None, found)
        exports.append(export)
    return exports


def _statement(span: Json, build: Builder) -> SqlRecord | None:
    attributes = {
        key: _text(pair.get("value"))
        for pair in _list(span, "attributes")
        if (key := pair.get("key")) in DATABASE_KEYS
    }
    if not attributes:
        return None
    status = span.get("status") or {}
    return build.statement(
        _string(span, "name"),
        _nanos(span, "startTimeUnixNano"),
        _nanos(span, "endTimeUnixNano"),
        _trace_id(span),
        _string(status, "message") if status.get("code") in _FAILED else None,
        attributes,
    )


def _resources(body: bytes, key: str) -> list[Json]:
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Malformed(f"The body is not valid JSON: {error.msg}.") from None
    # OTLP has a receiver ignore unknown keys, but accepting this would lose every record.
    if document and key not in document:
        raise Malformed(f"The document has no {key}. Check the path, and use camelCase keys.")
    return _list(document, key)


def _list(holder: Json, key: str) -> list[Json]:
    items = holder.get(key) or []
    if not isinstance(items, list):
        raise Malformed(f"{key} must be an array.")
    return items


def _string(holder: Json, key: str) -> str:
    text = holder.get(key) or ""
    if not isinstance(text, str):
        raise Malformed(f"{key} must be a string.")
    return text


def _nanos(holder: Json, key: str) -> int:
    nanos = int(holder.get(key) or 0)
    if not 0 <= nanos < 2**64:
        raise Malformed(f"{key} must be nanoseconds since 1970.")
    return nanos


def _severity(given: int | str) -> int:
    is_name = isinstance(given, str) and not given.isdigit()
    return SeverityNumber.Value(str(given)) if is_name else int(given)


def _trace_id(holder: Json) -> str:
    try:
        return bytes.fromhex(holder.get("traceId") or "").hex()
    except ValueError:
        raise Malformed("traceId must be hexadecimal, not base64.") from None


def _attributes(holder: Json) -> Attributes:
    return {_string(pair, "key"): _text(pair.get("value")) for pair in _list(holder, "attributes")}


def _text(value: Json | None) -> str:
    text = value and value.get("stringValue")
    return text if isinstance(text, str) else value_text(_plain(value))


def _plain(value: Json | None) -> Any:
    for kind, content in (value or {}).items():
        if content is None:
            continue
        if kind in {"stringValue", "boolValue", "doubleValue", "bytesValue"}:
            return content
        if kind == "intValue":
            return int(content)
        if kind == "arrayValue":
            return [_plain(item) for item in _list(content, "values")]
        if kind == "kvlistValue":
            pairs = _list(content, "values")
            return {_string(pair, "key"): _plain(pair.get("value")) for pair in pairs}
    return None
