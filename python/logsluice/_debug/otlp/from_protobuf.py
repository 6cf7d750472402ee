"""Reads OTLP's binary encoding."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from logsluice._debug.otlp.builder import DROPPED_PREFIXES, READ_KEYS, Builder
from logsluice._debug.otlp.records import AnySpan, Attributes, Export, LogRecord
from logsluice._debug.text import value_text

_FAILED = Status.STATUS_CODE_ERROR


def read_logs(body: bytes, build: Builder) -> list[Export[LogRecord]]:
    exports = []
    resources = ExportLogsServiceRequest.FromString(body).resource_logs
    for resource in build.counted(resources):
        export = Export[LogRecord](_attributes(resource.resource.attributes))
        for scope in build.counted(resource.scope_logs):
            logger = scope.scope.name
            export.records += [
                build.log(
                    record.time_unix_nano or record.observed_time_unix_nano,
                    record.severity_number,
                    record.severity_text,
                    logger,
                    _text(record.body) or record.event_name,
                    record.trace_id.hex(),
                    record.span_id.hex(),
                    _attributes(record.attributes),
                )
                for record in build.counted(scope.log_records)
            ]
        exports.append(export)
    return exports


def read_spans(body: bytes, build: Builder) -> list[Export[AnySpan]]:
    exports = []
    resources = ExportTraceServiceRequest.FromString(body).resource_spans
    for resource in build.counted(resources):
        export = Export[AnySpan](_attributes(resource.resource.attributes))
        for scope in build.counted(resource.scope_spans):
            scopes = build.scopes(scope.scope.name)
            spans = build.counted(scope.spans)
            export.records += [record for span in spans if (record := _span(span, scopes, build))]
        exports.append(export)
    return exports


def _span(span: Span, scopes: tuple[str], build: Builder) -> AnySpan | None:
    attributes = {
        key: _text(pair.value)
        for pair in span.attributes
        if (key := pair.key) in READ_KEYS or not key.startswith(DROPPED_PREFIXES)
    }
    place = build.place(
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.trace_id.hex(),
        span.parent_span_id.hex(),
        span.span_id.hex(),
    )
    status, name = span.status, span.name
    failure = status.message if status.code == _FAILED else None
    # Statements are most of the spans, and one that succeeded has no use for its events.
    exception = None if failure is None else _last_exception(span)
    return build.statement(place, scopes, name, failure, exception, attributes) or build.span(
        place, span.kind, span.flags, name, failure, exception or _last_exception(span), attributes
    )


def _last_exception(span: Span) -> Attributes | None:
    for event in reversed(span.events):
        if event.name == "exception":
            return _attributes(event.attributes)
    return None


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: _text(pair.value) for pair in pairs}


def _text(value: AnyValue) -> str:
    return value.string_value or value_text(_plain(value))


def _plain(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_plain(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
    if kind == "bytes_value":
        return b64encode(value.bytes_value).decode()
    return getattr(value, kind) if kind else None
