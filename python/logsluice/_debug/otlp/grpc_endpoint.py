"""OTLP/gRPC. It needs the `grpc` extra, so it is imported only where it is configured."""

import asyncio
from functools import partial
from typing import Any
from urllib.parse import unquote

import grpc

from logsluice._debug.otlp import from_protobuf
from logsluice._debug.otlp.intake import (
    MAX_BODY_BYTES,
    MOST_CONNECTIONS,
    Intake,
    Reader,
    Refusal,
    protobuf_response,
)
from logsluice._debug.otlp.service import Sender, Signal

_COLLECTOR = "opentelemetry.proto.collector"
_SERVICES: dict[str, tuple[Signal, Reader]] = {
    f"{_COLLECTOR}.logs.v1.LogsService": ("logs", from_protobuf.read_logs),
    f"{_COLLECTOR}.trace.v1.TraceService": ("spans", from_protobuf.read_spans),
}
_CODES = {
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    408: grpc.StatusCode.DEADLINE_EXCEEDED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
}
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_BODY_BYTES),
    ("grpc.max_allowed_incoming_connections", MOST_CONNECTIONS),
    ("grpc.max_concurrent_streams", 16),
    # By default two servers can share a port, and each would get a part of the records.
    ("grpc.so_reuseport", 0),
)
_NO_MESSAGE = "A gRPC message broke off, or is larger than 16 MiB. Send smaller batches."
_OWN_SERVICE, _OWN_METHOD, _OWN_REPLY = "logsluice.Receiver", "Identify", b"logsluice"


class GrpcEndpoint:
    def __init__(self, intake: Intake, address: tuple[str, int]) -> None:
        """Takes the port, or raises OSError."""
        self._intake = intake
        self._port = address[1]
        # Declared as a stream, a call reaches us before its message is read. So the token is
        # checked first, and no more messages are in memory than there are places for uploads.
        handlers = [
            grpc.method_handlers_generic_handler(
                name, {"Export": grpc.stream_unary_rpc_method_handler(partial(self._export, *how))}
            )
            for name, how in _SERVICES.items()
        ]
        identify: dict[str, Any] = {_OWN_METHOD: grpc.unary_unary_rpc_method_handler(_identify)}
        handlers.append(grpc.method_handlers_generic_handler(_OWN_SERVICE, identify))
        self._server = grpc.aio.server(handlers=handlers, options=_OPTIONS)
        try:
            self._server.add_insecure_port(_target(address))
        except RuntimeError:
            raise OSError from None
        self._starting = asyncio.create_task(self._server.start())

    async def close(self) -> None:
        await self._starting
        await self._server.stop(grace=0.5)

    async def _export(
        self, signal: Signal, read: Reader, _messages: object, context: Any
    ) -> bytes | None:
        host, _, port = unquote(context.peer()).partition(":")[2].rpartition(":")
        sender = Sender(host.strip("[]"), int(port), self._port)
        try:
            self._intake.check_sender(dict(context.invocation_metadata() or ()))
            refused = await self._intake.take(signal, sender, partial(_read_message, context), read)
        except Refusal as refusal:
            self._intake.services.note_refusal(signal, sender, refusal.message)
            context.set_code(_CODES.get(refusal.status, grpc.StatusCode.INVALID_ARGUMENT))
            context.set_details(refusal.message)
            return None
        return protobuf_response(refused)


async def _read_message(context: Any) -> bytes:
    message = await context.read()
    if not isinstance(message, bytes):
        raise Refusal(413, _NO_MESSAGE)
    return message


async def _identify(_request: bytes, _context: object) -> bytes:
    return _OWN_REPLY


async def is_logsluice(address: tuple[str, int]) -> bool:
    options = [("grpc.enable_http_proxy", 0)]
    async with grpc.aio.insecure_channel(_target(address), options) as channel:
        identify: Any = channel.unary_unary(f"/{_OWN_SERVICE}/{_OWN_METHOD}")
        try:
            return bool(await identify(b"", timeout=2) == _OWN_REPLY)
        except grpc.RpcError:
            return False


def _target(address: tuple[str, int]) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
