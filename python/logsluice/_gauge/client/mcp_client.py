"""One MCP connection to a target: the handshake, requests, and their ends."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

from logsluice._core import VERSION
from logsluice._gauge.client.failure import Kind, RequestError, result_of
from logsluice._gauge.client.stdio import StdioTransport
from logsluice._gauge.client.target import Target
from logsluice._gauge.client.transport import Transport
from logsluice._gauge.wire import Json, TooDeepError, as_object, as_text, messages_in

OnProgress = Callable[[float, float | None, str | None], Awaitable[None]]

MAX_TOOLS = 5_000
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"

_HANDSHAKE_REVISION = "2025-11-25"
_STATELESS_REVISION = "2026-07-28"
_CLIENT_INFO = {"name": "logsluice-gauge", "version": VERSION}
_STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": _STATELESS_REVISION,
    "io.modelcontextprotocol/clientInfo": _CLIENT_INFO,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_METHOD_NOT_FOUND = -32601
_FLUSH_SECONDS = 1.0


class McpClient:
    """`open` it, make calls from any task, and always `close` it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.server_info: Json = {}
        self.tools: list[Any] = []
        """Every page of the listing, exactly as the server sent it."""
        self.stray_lines = 0
        """Lines or events that were not JSON-RPC."""
        self._transport = _transport_for(target, self)
        self._ids = itertools.count(1)
        self._inboxes: dict[int, asyncio.Queue[Json | RequestError]] = {}
        self._unanswered: set[int] = set()
        self._revision = ""
        self._stateless = False
        self._lost: RequestError | None = None
        self._errands: set[asyncio.Task[None]] = set()
        self._closing: asyncio.Task[None] | None = None

    async def open(self, seconds: float) -> None:
        step = "the handshake"
        try:
            async with asyncio.timeout(seconds):
                await self._transport.open()
                offers = await self._greet()
                step = "tools/list"
                await self._list_tools(expected="tools" in offers)
        except TimeoutError:
            raise self._timeout(step, seconds) from None
        except RequestError as error:
            raise self._with_stderr(error) from None

    async def call_tool(
        self, name: str, arguments: Json, seconds: float, on_progress: OnProgress | None = None
    ) -> Json:
        params = {"name": name, "arguments": arguments}
        try:
            async with asyncio.timeout(seconds):
                return await self._request("tools/call", params, on_progress)
        except TimeoutError:
            raise self._timeout("the call", seconds) from None
        except RequestError as error:
            raise self._with_stderr(error) from None

    def interrupt(self) -> None:
        """Fails the calls under way, and any later one."""
        self.lose(RequestError(Kind.CONNECTION_LOST, "The session ended before the answer came."))

    async def close(self) -> None:
        """Runs to its end even if the caller is cancelled."""
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        self.interrupt()
        if self._errands:
            await asyncio.wait(self._errands, timeout=_FLUSH_SECONDS)
        for errand in self._errands:
            errand.cancel()
        await self._transport.close()

    async def _greet(self) -> Json:
        """Returns the server's capabilities.

        The handshake comes first, since older servers hang or exit on a method they do not know.
        """
        offer = {
            "protocolVersion": _HANDSHAKE_REVISION,
            "capabilities": {},
            "clientInfo": _CLIENT_INFO,
        }
        try:
            greeting = await self._request("initialize", offer)
        except RequestError as refusal:
            if refusal.rpc_code is None:
                raise
            self._revision, self._stateless = _STATELESS_REVISION, True
            try:
                greeting = await self._request("server/discover", {})
            except RequestError:
                raise refusal from None
            self.server_info = as_object(as_object(greeting.get("_meta")).get(SERVER_INFO_KEY))
        else:
            self._revision = as_text(greeting.get("protocolVersion"))
            self.server_info = as_object(greeting.get("serverInfo"))
            await self._send({"method": "notifications/initialized"})
        return as_object(greeting.get("capabilities"))

    async def _list_tools(self, *, expected: bool) -> None:
        cursors: list[Any] = []
        while len(self.tools) <= MAX_TOOLS:
            try:
                page = await self._request("tools/list", {"cursor": cursors[-1]} if cursors else {})
            except RequestError as error:
                if error.rpc_code == _METHOD_NOT_FOUND and not expected:
                    return
                raise
            if not isinstance(page.get("tools"), list):
                raise RequestError(Kind.PROTOCOL_ERROR, "tools/list gave no list of tools.")
            self.tools += page["tools"]
            cursor = page.get("nextCursor")
            if cursor in cursors:
                raise RequestError(Kind.PROTOCOL_ERROR, "tools/list repeats its nextCursor.")
            if cursor in (None, "") and len(self.tools) <= MAX_TOOLS:
                return
            cursors.append(cursor)
        raise RequestError(Kind.PROTOCOL_ERROR, f"The server lists over {MAX_TOOLS} tools.")

    async def _request(
        self, method: str, params: Json, on_progress: OnProgress | None = None
    ) -> Json:
        if self._lost:
            raise replace(self._lost)
        request_id = next(self._ids)
        meta: Json = {"progressToken": request_id} if on_progress else {}
        if meta := meta | (_STATELESS_META if self._stateless else {}):
            params = {**params, "_meta": meta}
        inbox = self._inboxes[request_id] = asyncio.Queue()
        self._unanswered.add(request_id)
        try:
            await self._send({"id": request_id, "method": method, "params": params})
            while not isinstance(arrival := await inbox.get(), RequestError):
                if "method" not in arrival:
                    return result_of(arrival)
                if on_progress:
                    await _forward_progress(arrival["params"], on_progress)
            raise replace(arrival)
        except asyncio.CancelledError:
            if method == "tools/call" and self.awaits(request_id):
                self._cancel(request_id)
            raise
        finally:
            del self._inboxes[request_id]
            self._unanswered.discard(request_id)

    def _cancel(self, request_id: int) -> None:
        self._transport.abandon(request_id)
        # Over stateless HTTP, closing the response is the only signal.
        if not (self._stateless and self.target.url):
            notice = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
            self._in_background(self._send(notice))

    async def _send(self, message: Json) -> None:
        headers = {"mcp-protocol-version": self._revision} if self._revision else {}
        if self._stateless and self.target.url and "method" in message:
            headers |= _routing_headers(message, self.tools)
        await self._transport.send({"jsonrpc": "2.0", **message}, headers)

    def _in_background(self, sending: Coroutine[Any, Any, None]) -> None:
        async def quietly() -> None:
            with suppress(RequestError):
                await sending

        errand = asyncio.create_task(quietly())
        self._errands.add(errand)
        errand.add_done_callback(self._errands.discard)

    def _timeout(self, step: str, seconds: float) -> RequestError:
        problem = f"The server did not answer {step} within {seconds:g} s."
        if self.stray_lines:
            problem += f" It sent {self.stray_lines} lines that are not JSON-RPC."
        return self._with_stderr(RequestError(Kind.TIMEOUT, problem))

    def _with_stderr(self, error: RequestError) -> RequestError:
        return replace(error, stderr=self._transport.stderr())

    # The transport calls the methods below.

    def receive(self, text: str) -> None:
        try:
            messages = messages_in(text)
        except TooDeepError as error:
            self.lose(RequestError(Kind.CONNECTION_LOST, f"A message was refused: {error}."))
            return
        if not messages and text.strip():
            self.stray_lines += 1
        for message in messages:
            self._dispatch(message)

    def _dispatch(self, message: Json) -> None:
        request_id = message.get("id")
        if "method" not in message:
            # A server that could not read a request cannot name it.
            if request_id is None and "error" in message and len(self._unanswered) == 1:
                [request_id] = self._unanswered
            self._settle(request_id, message)
        elif message["method"] == "notifications/progress":
            token = as_object(message.get("params")).get("progressToken")
            if isinstance(token, int) and self.awaits(token):
                self._inboxes[token].put_nowait(message)
        elif request_id is not None:
            refusal = {"code": _METHOD_NOT_FOUND, "message": "Gauge does not offer this method."}
            answer = {"result": {}} if message["method"] == "ping" else {"error": refusal}
            self._in_background(self._send({"id": request_id, **answer}))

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
        self._lost = self._lost or error
        for request_id in sorted(self._unanswered):
            self._settle(request_id, self._lost)


def _transport_for(target: Target, connection: McpClient) -> Transport:
    if target.transport == "stdio":
        return StdioTransport(target, connection)
    from logsluice._gauge.client import http  # Slow to load, and stdio has no use for it.

    kind = http.SseTransport if target.transport == "sse" else http.StreamableHttpTransport
    return kind(target, connection)


async def _forward_progress(params: Json, on_progress: OnProgress) -> None:
    done, total = params.get("progress"), params.get("total")
    if isinstance(done, int | float):
        total = total if isinstance(total, int | float) else None
        await on_progress(done, total, as_text(params.get("message")) or None)


def _routing_headers(message: Json, tools: list[Any]) -> dict[str, str]:
    """The stateless revision repeats parts of each request in its HTTP headers."""
    from mcp.shared import inbound

    headers = {inbound.MCP_METHOD_HEADER: message["method"]}
    if message["method"] == "tools/call":
        name, arguments = message["params"]["name"], message["params"]["arguments"]
        headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
        for tool in map(as_object, tools):
            schema = tool.get("inputSchema")
            if tool.get("name") == name and not inbound.find_invalid_x_mcp_header(schema):
                headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
    return headers
