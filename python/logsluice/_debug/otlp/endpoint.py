"""OTLP/HTTP as an ASGI application: who may send, how much, and what they are told."""

import asyncio
import gc
import gzip
import hmac
import io
import time
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import orjson
from google.protobuf.message import DecodeError
from google.protobuf.wrappers_pb2 import StringValue
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsPartialSuccess,
    ExportLogsServiceResponse,
)
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from logsluice._debug.masking import Secrets
from logsluice._debug.otlp import from_json, from_protobuf
from logsluice._debug.otlp.records import BY_TIME, Builder, Export, Malformed
from logsluice._debug.otlp.services import TOO_MANY_SERVICES, Services

MAX_BODY_BYTES = 16 * 1024 * 1024
_UPLOAD_SECONDS = 30
_MOST_UPLOADS = 8
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_HTTP2_PREFACE = "PRI"
_TOO_LARGE = "A body takes at most 16 MiB, before and after gzip. Send smaller batches."

_Reader = Callable[[bytes, Builder], list[Export[Any]]]


@dataclass(frozen=True)
class _Signal:
    readers: dict[str, _Reader]
    store: Callable[[Services, list[Export[Any]], str], Awaitable[int]]
    rejected_key: str


_SIGNALS = {
    "/v1/logs": _Signal(
        {_PROTOBUF: from_protobuf.read_logs, _JSON: from_json.read_logs},
        Services.add_logs,
        "rejectedLogRecords",
    ),
    "/v1/traces": _Signal(
        {_PROTOBUF: from_protobuf.read_statements, _JSON: from_json.read_statements},
        Services.add_statements,
        "rejectedSpans",
    ),
}


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status = status
        self.message = message


class Endpoint:
    def __init__(self, services: Services, secrets: Secrets, token: str | None) -> None:
        self._services = services
        self._secrets = secrets
        self._token = token
        self._uploads = asyncio.Semaphore(_MOST_UPLOADS)
        # One batch at a time keeps the order of arrival, and leaves tool calls their turn.
        self._storing = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            response = await self._export(request, media_type)
        except _Refusal as refusal:
            response = _refusal_response(refusal, media_type)
            if request.method in {"POST", _HTTP2_PREFACE} and not scope["path"].endswith(
                "/v1/metrics"
            ):
                message = f"The receiver refused requests. The latest: {refusal.message}"
                self._services.note_loss("REQUESTS_REFUSED", message)
        await response(scope, receive, send)

    async def _export(self, request: Request, media_type: str) -> Response:
        if request.method == _HTTP2_PREFACE:
            raise _Refusal(
                505, "gRPC is not served. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf."
            )
        self._check_sender(request)
        signal = _SIGNALS.get(request.scope["path"])
        if signal is None:
            raise _Refusal(404, "Only /v1/logs and /v1/traces are served.")
        if request.method != "POST":
            raise _Refusal(405, "Use POST.")
        if media_type not in signal.readers:
            raise _Refusal(415, f"Content-Type must be {_PROTOBUF} or {_JSON}.")
        encoding = request.headers.get("content-encoding", "").strip().lower()
        if encoding not in {"", "identity", "gzip"}:
            raise _Refusal(415, "The only compression is gzip.")
        sender = request.client.host if request.client else ""
        async with self._uploads:
            body = await _read_body(request)
            async with self._storing:
                read = signal.readers[media_type]
                exports = await asyncio.to_thread(self._decode, body, encoding == "gzip", read)
                refused = await signal.store(self._services, exports, sender)
        return _success_response(signal, refused, media_type)

    def _check_sender(self, request: Request) -> None:
        # Any web page can reach a loopback port, and what it sent would be shown to a model.
        if "origin" in request.headers:
            raise _Refusal(403, "Requests from browsers are not accepted.")
        if self._token is None:
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token.strip().encode())
        if scheme.lower() != "bearer" or not matches:
            raise _Refusal(401, "The Authorization header lacks the right bearer token.")

    def _decode(self, body: bytes, is_gzip: bool, read: _Reader) -> list[Export[Any]]:
        # A batch is many small objects without cycles. Scanning them took half the time for JSON.
        gc.disable()
        try:
            content = _unzip(body) if is_gzip else body
            exports = read(content, Builder(self._secrets, time.time_ns()))
        except Malformed as error:
            raise _Refusal(400, str(error)) from None
        except (DecodeError, *from_json.SHAPE_ERRORS):
            raise _Refusal(400, "The body is not OTLP in the encoding that it claims.") from None
        finally:
            gc.enable()
        # A batch comes grouped by logger or library.
        for export in exports:
            export.records.sort(key=BY_TIME)
        return exports


async def _read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise _Refusal(413, _TOO_LARGE)
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise _Refusal(413, _TOO_LARGE)
    except (TimeoutError, ClientDisconnect):
        raise _Refusal(408, "The body did not arrive in full.") from None
    return bytes(body)


def _unzip(body: bytes) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise _Refusal(400, "The body is not valid gzip.") from None
    if len(content) > MAX_BODY_BYTES:
        raise _Refusal(413, _TOO_LARGE)
    return content


def _success_response(signal: _Signal, refused: int, media_type: str) -> Response:
    if media_type == _JSON:
        details = {signal.rejected_key: str(refused), "errorMessage": TOO_MANY_SERVICES}
        document = {"partialSuccess": details} if refused else {}
        return Response(orjson.dumps(document), media_type=_JSON)
    # The response for traces has the same fields under the same numbers.
    partial = ExportLogsPartialSuccess(
        rejected_log_records=refused, error_message=TOO_MANY_SERVICES
    )
    response = ExportLogsServiceResponse(partial_success=partial if refused else None)
    return Response(response.SerializeToString(), media_type=_PROTOBUF)


def _refusal_response(refusal: _Refusal, media_type: str) -> Response:
    """A google.rpc.Status that has only its message, which is field 2."""
    if media_type != _PROTOBUF:
        body = orjson.dumps({"message": refusal.message})
        return Response(body, refusal.status, media_type=_JSON)
    length_and_text = StringValue(value=refusal.message).SerializeToString()[1:]
    return Response(b"\x12" + length_and_text, refusal.status, media_type=_PROTOBUF)
