"""Reads OTLP's JSON encoding.

Protobuf's own JSON reader does not fit: it takes OTLP's hexadecimal ids for base64.
A document of the wrong shape raises one of `SHAPE_ERRORS`.
"""

from typing import Any

import orjson
from opentelemetry.proto.logs.v1.logs_pb2 import SeverityNumber
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from logsluice._debug.findings import Json
from logsluice._debug.otlp.builder import DROPPED_PREFIXES, READ_KEYS, Builder, Malformed
from logsluice._debug.otlp.records import AnySpan, Attributes, Export, LogRecord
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
                    _number(record.get("severityNumber") or 0, SeverityNumber),
                    _string(record, "severityText"),
                    logger,
                    _text(record.get("body")) or _string(record, "eventName"),
                    _trace_id(record),
                    _string(record, "spanId").lower(),
                    _attributes(record),
                )
                for record in build.counted(_list(scope, "logRecords"))
            ]
        exports.append(export)
    return exports


def read_spans(body: bytes, build: Builder) -> list[Export[AnySpan]]:
    exports = []
    for resource in build.counted(_resources(body, "resourceSpans")):
        export = Export[AnySpan](_attributes(resource.get("resource") or {}))
        for scope in build.counted(_list(resource, "scopeSpans")):
            scopes = build.scopes(_string(scope.get("scope") or {}, "name"))
            spans = build.counted(_list(scope, "spans"))
            export.records += [record for span in spans if (record := _span(span, scopes, build))]
        exports.append(export)
    return exports


def _span(span: Json, scopes: tuple[str], build: Builder) -> AnySpan | None:
    attributes = {
        key: _text(pair.get("value"))
        for pair in _list(span, "attributes")
        if (key := pair.get("key") or "") in READ_KEYS or not key.startswith(DROPPED_PREFIXES)
    }
    place = build.place(
        _nanos(span, "startTimeUnixNano"),
        _nanos(span, "endTimeUnixNano"),
        _trace_id(span),
        _string(span, "parentSpanId").lower(),
        _string(span, "spanId").lower(),
    )
    status, name = span.get("status") or {}, _string(span, "name")
    failure = _string(status, "message") if status.get("code") in _FAILED else None
    exception = _last_exception(span) if "events" in span else None
    if statement := build.statement(place, scopes, name, failure, exception, attributes):
        return statement
    kind, flags = _number(span.get("kind") or 0, Span.SpanKind), int(span.get("flags") or 0)
    return build.span(place, kind, flags, name, failure, exception, attributes)


def _last_exception(span: Json) -> Attributes | None:
    for event in reversed(_list(span, "events")):
        if event.get("name") == "exception":
            return _attributes(event)
    return None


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


def _number(given: int | str, enumeration: Any) -> int:
    is_name = isinstance(given, str) and not given.isdigit()
    return int(enumeration.Value(given) if is_name else given)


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
