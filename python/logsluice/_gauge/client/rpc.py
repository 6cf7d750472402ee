"""JSON-RPC over a transport: matches answers to requests, and forgives what it can."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from logsluice._gauge.client.declaration import Answerer
from logsluice._gauge.client.failure import Kind, RequestError, result_of
from logsluice._gauge.client.stdio import StdioTransport
from logsluice._gauge.client.target import Target
from logsluice._gauge.client.transport import Transport
from logsluice._gauge.protocol.methods import METHOD_NOT_FOUND, NAME_KEYS
from logsluice._gauge.wire import Json, TooDeepError, as_object, as_text, messages_in

OnProgress = Callable[[float, float | None, str | None], Awaitable[None]]

_FLUSH_SECONDS = 1.0


class RpcChannel:
    def __init__(
        self, target: Target, answer: Answerer, headers_for: Callable[[Json], Mapping[str, str]]
    ) -> None:
        self.transport = _transport_for(target, self)
        self.requests_sent = 0
        """Also the id of the last one."""
        self.stray_lines = 0
        """Lines or events that were not JSON-RPC."""
        self.lost: RequestError | None = None
        self.announces_cancellation = True
        self.overhear: Callable[[str], None] = lambda _: None
        """Gets each line, body or event as it came."""
        self._answer = answer
        self._headers_for = headers_for
        self._inboxes: dict[int, asyncio.Queue[Json | RequestError]] = {}
        self._unanswered: set[int] = set()
        self._background: set[asyncio.Task[None]] = set()

    async def request(
        self, method: str, params: Json, on_progress: OnProgress | None = None
    ) -> Json:
        if self.lost:
            raise replace(self.lost)
        request_id = self.requests_sent = self.requests_sent + 1
        if on_progress:
            params = {**params, "_meta": {**params.get("_meta", {}), "progressToken": request_id}}
        inbox = self._inboxes[request_id] = asyncio.Queue()
        self._unanswered.add(request_id)
        try:
            await self.send({"id": request_id, "method": method, "params": params})
            while not isinstance(arrival := await inbox.get(), RequestError):
                if "method" not in arrival:
                    return result_of(arrival)
                if on_progress:
                    await _forward_progress(arrival["params"], on_progress)
            raise replace(arrival)
        except asyncio.CancelledError:
            if self.awaits(request_id):
                self.transport.abandon(request_id)
                if method in NAME_KEYS and self.announces_cancellation:
                    notice = {"requestId": request_id}
                    self._send_later({"method": "notifications/cancelled", "params": notice})
            raise
        finally:
            del self._inboxes[request_id]
            self._unanswered.discard(request_id)

    def send(self, message: Json) -> Coroutine[Any, Any, None]:
        return self.transport.send({"jsonrpc": "2.0", **message}, self._headers_for(message))

    async def flush(self) -> None:
        """Waits a moment for the answers and notices that are still on their way out."""
        if self._background:
            await asyncio.wait(self._background, timeout=_FLUSH_SECONDS)

    async def close(self) -> None:
        await self.flush()
        for sending in self._background:
            sending.cancel()
        await self.transport.close()

    def _send_later(self, message: Json) -> None:
        async def quietly() -> None:
            with suppress(RequestError):
                await self.send(message)

        sending = asyncio.create_task(quietly())
        self._background.add(sending)
        sending.add_done_callback(self._background.discard)

    # The transport calls the methods below.

    def receive(self, text: str) -> None:
        try:
            messages = messages_in(text)
        except TooDeepError as error:
            self.lose(RequestError(Kind.CONNECTION_LOST, f"A message was refused: {error}."))
            return
        self.overhear(text)
        if not messages and text.strip():
            self.stray_lines += 1
        for message in messages:
            self._dispatch(message)

    def _dispatch(self, message: Json) -> None:
        request_id, params = message.get("id"), as_object(message.get("params"))
        if "method" not in message:
            # A server that could not read a request cannot name it. One that did read the
            # method, and names no request, is answering a notification.
            code = as_object(message.get("error")).get("code")
            is_unread = "error" in message and code != METHOD_NOT_FOUND
            if request_id is None and is_unread and len(self._unanswered) == 1:
                [request_id] = self._unanswered
            self._settle(request_id, message)
        elif message["method"] == "notifications/progress":
            token = params.get("progressToken")
            if isinstance(token, int) and self.awaits(token):
                self._inboxes[token].put_nowait(message)
        elif request_id is not None:
            method = as_text(message["method"])
            answer = {"result": {}} if method == "ping" else self._answer(method, params)
            refusal = {"code": METHOD_NOT_FOUND, "message": "Gauge does not offer this method."}
            self._send_later({**(answer or {"error": refusal}), "id": request_id})

    def _settle(self, request_id: object, ending: Json | RequestError) -> None:
        if isinstance(request_id, str) and request_id.isdecimal() and len(request_id) < 20:
            request_id = int(request_id)  # Some servers echo the id as a string.
        if isinstance(request_id, int) and self.awaits(request_id):
            self._unanswered.remove(request_id)
            self._inboxes[request_id].put_nowait(ending)

    def awaits(self, request_id: int) -> bool:
        return request_id in self._unanswered

    def fail(self, request_id: int, error: RequestError) -> None:
        self._settle(request_id, error)

    def lose(self, error: RequestError) -> None:
        self.lost = self.lost or error
        for request_id in sorted(self._unanswered):
            self._settle(request_id, self.lost)


def _transport_for(target: Target, channel: RpcChannel) -> Transport:
    if target.transport == "stdio":
        return StdioTransport(target, channel)
    from logsluice._gauge.client import http  # Slow to load, and stdio has no use for it.

    kind = http.SseTransport if target.transport == "sse" else http.StreamableHttpTransport
    return kind(target, channel)


async def _forward_progress(params: Json, on_progress: OnProgress) -> None:
    done, total = params.get("progress"), params.get("total")
    if isinstance(done, int | float):
        total = total if isinstance(total, int | float) else None
        await on_progress(done, total, as_text(params.get("message")) or None)
