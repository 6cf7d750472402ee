"""What both transports share: who may send, how much, and how a batch is decoded and stored."""

import asyncio
import gc
import hmac
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsPartialSuccess,
    ExportLogsServiceResponse,
)

from logsluice._debug.masking import Secrets
from logsluice._debug.otlp.builder import Builder, Malformed
from logsluice._debug.otlp.from_json import SHAPE_ERRORS
from logsluice._debug.otlp.records import BY_END, Export
from logsluice._debug.otlp.service import Sender, Signal
from logsluice._debug.otlp.services import TOO_MANY_SERVICES, Services

MAX_BODY_BYTES = 16 * 1024 * 1024
MOST_CONNECTIONS = 512
TOO_LARGE = "A body takes at most 16 MiB, before and after gzip. Send smaller batches."
_UPLOAD_SECONDS = 30
_MOST_UPLOADS = 8

Reader = Callable[[bytes, Builder], list[Export[Any]]]


class Refusal(Exception):
    """`status` is that of HTTP."""

    def __init__(self, status: int, message: str) -> None:
        self.status = status
        self.message = message


def incomplete_body() -> Refusal:
    return Refusal(408, "The body did not arrive in full.")


def protobuf_response(refused: int) -> bytes:
    """The response for traces has the same fields as that for logs, under the same numbers."""
    partial = ExportLogsPartialSuccess(
        rejected_log_records=refused, error_message=TOO_MANY_SERVICES
    )
    response = ExportLogsServiceResponse(partial_success=partial if refused else None)
    return response.SerializeToString()


class Intake:
    def __init__(self, services: Services, secrets: Secrets, token: str | None) -> None:
        self.services = services
        self._secrets = secrets
        self._token = token
        self._uploads = asyncio.Semaphore(_MOST_UPLOADS)
        # One batch at a time keeps the order of arrival, and leaves tool calls their turn.
        self._storing = asyncio.Lock()

    def check_sender(self, headers: Mapping[str, str]) -> None:
        # Any web page can reach a loopback port, and what it sent would be shown to a model.
        if "origin" in headers:
            raise Refusal(403, "Requests from browsers are not accepted.")
        if self._token is None:
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        sent = given.strip().encode("latin-1", "replace")
        if scheme.lower() != "bearer" or not hmac.compare_digest(
            sent, self._token.strip().encode()
        ):
            raise Refusal(401, "The Authorization header lacks the right bearer token.")

    async def take(
        self, signal: Signal, sender: Sender, upload: Callable[[], Awaitable[bytes]], read: Reader
    ) -> int:
        """Stores one batch, and returns how many of its records were refused."""
        async with self._uploads:
            try:
                async with asyncio.timeout(_UPLOAD_SECONDS):
                    body = await upload()
            except TimeoutError:
                raise incomplete_body() from None
            async with self._storing:
                exports = await asyncio.to_thread(self._decode, body, read)
                return await self.services.add(signal, exports, sender)

    def _decode(self, body: bytes, read: Reader) -> list[Export[Any]]:
        # A batch is many small objects without cycles. Scanning them took half the time for JSON.
        gc.disable()
        try:
            exports = read(body, Builder(self._secrets, time.time_ns()))
        except Malformed as error:
            raise Refusal(400, str(error)) from None
        except (DecodeError, *SHAPE_ERRORS):
            raise Refusal(400, "The body is not OTLP in the encoding that it claims.") from None
        finally:
            gc.enable()
        # A batch comes grouped by logger or library.
        for export in exports:
            export.records.sort(key=BY_END)
        return exports
