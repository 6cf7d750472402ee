"""Reads OTLP's binary encoding."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from logsluice._debug.otlp.records import (
    DATABASE_KEYS,
    Attributes,
    Builder,
    Export,
    LogRecord,
    SqlRecord,
)
from logsluice._debug.text import value_text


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
                    _attributes(record.attributes),
                )
                for record in build.counted(scope.log_records)
            ]
        exports.append(export)
    return exports


def read_statements(body: bytes, build: Builder) -> list[Export[SqlRecord]]:
    exports = []
    resources = ExportTraceServiceRequest.FromString(body).resource_spans
    for resource in build.counted(resources):
        export = Export[SqlRecord](_attributes(resource.resource.attributes))
        for scope in build.counted(resource.scope_spans):
            found = (_statement(span, build) for span in build.counted(scope.spans))
            export.records += filter(None, found)
        exports.append(export)
    return exports


def _statement(span: Span, build: Builder) -> SqlRecord | None:
    attributes = {
        key: _text(pair.value) for pair in span.attributes if (key := pair.key) in DATABASE_KEYS
    }
    if not attributes:
        return None
    status = span.status
    return build.statement(
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.trace_id.hex(),
        status.message if status.code == Status.STATUS_CODE_ERROR else None,
        attributes,
    )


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
