"""OTLP/HTTP as an ASGI application."""

import gzip
import io
import zlib
from functools import partial
from typing import Any

import orjson
from google.protobuf.wrappers_pb2 import StringValue
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from logsluice._debug.otlp import from_json, from_protobuf
from logsluice._debug.otlp.builder import Builder
from logsluice._debug.otlp.intake import (
    MAX_BODY_BYTES,
    TOO_LARGE,
    Intake,
    Reader,
    Refusal,
    incomplete_body,
    protobuf_response,
)
from logsluice._debug.otlp.records import Export
from logsluice._debug.otlp.service import Sender, Signal
from logsluice._debug.otlp.services import TOO_MANY_SERVICES

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_HTTP2_PREFACE = "PRI"
_NOT_GRPC = (
    "gRPC was sent to the HTTP port. Send it to the port of debugTools.otlp.grpc, or set "
    "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf."
)
_SIGNALS: dict[str, Signal] = {"/v1/logs": "logs", "/v1/traces": "spans"}
_READERS: dict[Signal, dict[str, Reader]] = {
    "logs": {_PROTOBUF: from_protobuf.read_logs, _JSON: from_json.read_logs},
    "spans": {_PROTOBUF: from_protobuf.read_spans, _JSON: from_json.read_spans},
}
_REJECTED_KEYS = {"logs": "rejectedLogRecords", "spans": "rejectedSpans"}


class HttpEndpoint:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        sender = Sender(*(request.client or ("", 0)), receiver_port=scope["server"][1])
        signal = _SIGNALS.get(scope["path"])
        try:
            response = await self._export(request, signal, sender, media_type)
        except Refusal as refusal:
            response = _refusal_response(refusal, media_type)
            is_export = request.method in {"POST", _HTTP2_PREFACE}
            if is_export and not scope["path"].endswith("/v1/metrics"):
                self._intake.services.note_refusal(signal, sender, refusal.message)
        await response(scope, receive, send)

    async def _export(
        self, request: Request, signal: Signal | None, sender: Sender, media_type: str
    ) -> Response:
        if request.method == _HTTP2_PREFACE:
            raise Refusal(505, _NOT_GRPC)
        self._intake.check_sender(request.headers)
        if signal is None:
            raise Refusal(404, "Only /v1/logs and /v1/traces are served.")
        if request.method != "POST":
            raise Refusal(405, "Use POST.")
        read = _READERS[signal].get(media_type)
        if read is None:
            raise Refusal(415, f"Content-Type must be {_PROTOBUF} or {_JSON}.")
        encoding = request.headers.get("content-encoding", "").strip().lower()
        if encoding == "gzip":
            read = partial(_read_zipped, read)
        elif encoding not in {"", "identity"}:
            raise Refusal(415, "The only compression is gzip.")
        refused = await self._intake.take(signal, sender, partial(_read_body, request), read)
        if media_type == _PROTOBUF:
            return Response(protobuf_response(refused), media_type=_PROTOBUF)
        details = {_REJECTED_KEYS[signal]: str(refused), "errorMessage": TOO_MANY_SERVICES}
        document = {"partialSuccess": details} if refused else {}
        return Response(orjson.dumps(document), media_type=_JSON)


async def _read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise Refusal(413, TOO_LARGE)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise Refusal(413, TOO_LARGE)
    except ClientDisconnect:
        raise incomplete_body() from None
    return bytes(body)


def _read_zipped(read: Reader, body: bytes, build: Builder) -> list[Export[Any]]:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise Refusal(400, "The body is not valid gzip.") from None
    if len(content) > MAX_BODY_BYTES:
        raise Refusal(413, TOO_LARGE)
    return read(content, build)


def _refusal_response(refusal: Refusal, media_type: str) -> Response:
    """A google.rpc.Status that has only its message, which is field 2."""
    if media_type != _PROTOBUF:
        body = orjson.dumps({"message": refusal.message})
        return Response(body, refusal.status, media_type=_JSON)
    length_and_text = StringValue(value=refusal.message).SerializeToString()[1:]
    return Response(b"\x12" + length_and_text, refusal.status, media_type=_PROTOBUF)
