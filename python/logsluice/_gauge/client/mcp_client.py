"""The MCP client of one server: the handshake, listings and calls."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from logsluice._gauge.client.declaration import (
    STATELESS_REVISION,
    Answerer,
    Declaration,
    no_answer,
)
from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.client.rpc import OnProgress, RpcChannel
from logsluice._gauge.client.target import Target
from logsluice._gauge.protocol.methods import (
    METHOD_NOT_FOUND,
    NAME_KEYS,
    TOOL_CALL,
    TOOLS,
    Listing,
    call_params,
    needs_input,
)
from logsluice._gauge.wire import Json, as_object, as_text

MAX_TOOLS = 5_000
MAX_ENTRIES = 100_000
"""Of any other listing."""
MAX_INPUT_ROUNDS = 32

_RETRY_SECONDS = 0.05


class McpClient:
    """`open` it, make calls from any task, and always `close` it."""

    def __init__(
        self, target: Target, declared: Declaration | None = None, answer: Answerer = no_answer
    ) -> None:
        self.target = target
        self.declared = declared or Declaration()
        self.channel = RpcChannel(target, answer, self._headers_for)
        self.greeting: Json = {}
        """The result of `initialize`, or of `server/discover`."""
        self.revision = ""
        self.stateless = False
        self.tools: list[Any] = []
        """Every page of the listing, exactly as the server sent it."""
        self._answer = answer
        self._closing: asyncio.Task[None] | None = None

    @property
    def capabilities(self) -> Json:
        return as_object(self.greeting.get("capabilities"))

    async def open(self, seconds: float) -> None:
        """Launch, handshake and tool listing share the time."""
        deadline = asyncio.get_running_loop().time() + seconds
        await self.greet(seconds)
        async with self.within(seconds, TOOLS.method, deadline):
            self.tools = await self.entries(TOOLS)

    async def greet(self, seconds: float) -> None:
        """Tries the declared way first, since older servers hang or exit on an unknown method."""
        first, second = self._shake_hands, self._discover
        if self.declared.stateless:
            first, second = second, first
        async with self.within(seconds, "the handshake"):
            await self.channel.transport.open()
            try:
                await first()
            except RequestError as refusal:
                if refusal.rpc_code is None:
                    raise
                try:
                    await second()
                except RequestError:
                    raise refusal from None
        # Over stateless HTTP, closing the response is the only signal.
        self.channel.announces_cancellation = not (self.stateless and self.target.url)

    @asynccontextmanager
    async def within(
        self, seconds: float, step: str, deadline: float | None = None
    ) -> AsyncIterator[None]:
        """Bounds the requests made inside it, and adds the server's stderr to their failure."""
        try:
            async with asyncio.timeout_at(deadline or asyncio.get_running_loop().time() + seconds):
                yield
        except TimeoutError:
            problem = f"The server did not answer {step} within {seconds:g} s."
            if self.channel.stray_lines:
                problem += f" It sent {self.channel.stray_lines} lines that are not JSON-RPC."
            stderr = self.channel.transport.stderr()
            raise RequestError(Kind.TIMEOUT, problem, stderr=stderr) from None
        except RequestError as error:
            raise replace(error, stderr=self.channel.transport.stderr()) from None

    async def request(
        self, method: str, params: Json, on_progress: OnProgress | None = None
    ) -> Json:
        if self.stateless:
            params = {**params, "_meta": self.declared.as_meta(self.revision)}
        return await self.channel.request(method, params, on_progress)

    async def pages(self, listing: Listing) -> list[Json]:
        most = MAX_TOOLS if listing is TOOLS else MAX_ENTRIES
        pages: list[Json] = []
        cursors: list[Any] = []
        count = 0
        while True:
            page = await self.request(listing.method, {"cursor": cursors[-1]} if cursors else {})
            if not isinstance(page.get(listing.key), list):
                raise _violation(f"{listing.method} gave no list of {listing.key}.")
            pages.append(page)
            if (count := count + len(page[listing.key])) > most:
                raise _violation(f"The server lists over {most} {listing.key}.")
            if (cursor := page.get("nextCursor")) in (None, ""):
                return pages
            if cursor in cursors:
                raise _violation(f"{listing.method} repeats its nextCursor.")
            cursors.append(cursor)

    async def entries(self, listing: Listing) -> list[Any]:
        """Empty for a server that neither declares nor knows the listing."""
        try:
            return [entry for page in await self.pages(listing) for entry in page[listing.key]]
        except RequestError as error:
            if error.rpc_code == METHOD_NOT_FOUND and listing.capability not in self.capabilities:
                return []
            raise

    async def call(
        self,
        name: str,
        arguments: Json,
        seconds: float,
        on_progress: OnProgress | None = None,
        method: str = TOOL_CALL,
    ) -> Json:
        """The final result of a tool, a prompt or a resource, however many requests it takes."""
        params = call_params(method, name, arguments)
        async with self.within(seconds, "the call"):
            if method == TOOL_CALL and self._runs_only_as_task(name):
                result = await self.request(method, params | {"task": {}}, on_progress)
                if task := as_object(result.get("task")):
                    return await self.request("tasks/result", {"taskId": task.get("taskId")})
                return result
            inputs: Json = {}
            for _ in range(MAX_INPUT_ROUNDS):
                result = await self.request(method, params | inputs, on_progress)
                if not needs_input(result):
                    return result
                inputs = self._inputs_for(result)
                if "inputResponses" not in inputs:
                    await asyncio.sleep(_RETRY_SECONDS)
            problem = f"The server still asked for input after {MAX_INPUT_ROUNDS} rounds."
            raise RequestError(Kind.INPUT_REQUIRED, problem)

    def interrupt(self) -> None:
        """Fails the calls under way, and any later one."""
        ended = RequestError(Kind.CONNECTION_LOST, "The session ended before the answer came.")
        self.channel.lose(ended)

    async def close(self) -> None:
        """Runs to its end even if the caller is cancelled."""
        self.interrupt()
        self._closing = self._closing or asyncio.create_task(self.channel.close())
        await asyncio.shield(self._closing)

    async def _shake_hands(self) -> None:
        self.revision, self.stateless = "", False
        self.greeting = await self.request("initialize", self.declared.as_offer())
        self.revision = as_text(self.greeting.get("protocolVersion"))
        await self.channel.send({"method": "notifications/initialized"})
        if self.declared.capabilities:
            await self.channel.transport.listen(self._headers_for({}))

    async def _discover(self) -> None:
        declared = self.declared
        self.revision = declared.protocol_version if declared.stateless else STATELESS_REVISION
        self.stateless = True
        self.greeting = await self.request("server/discover", {})

    def _tool(self, name: str) -> Json:
        return next((tool for tool in map(as_object, self.tools) if tool.get("name") == name), {})

    def _runs_only_as_task(self, name: str) -> bool:
        if self.stateless or "tasks" not in self.capabilities:
            return False
        return as_object(self._tool(name).get("execution")).get("taskSupport") == "required"

    def _inputs_for(self, result: Json) -> Json:
        responses = {}
        for key, asked in as_object(result.get("inputRequests")).items():
            method = as_text(as_object(asked).get("method"))
            answer = self._answer(method, as_object(as_object(asked).get("params"))) or {}
            if "result" not in answer:
                raise RequestError.unanswered([method])
            responses[key] = answer["result"]
        inputs: Json = {"inputResponses": responses} if responses else {}
        if result.get("requestState") is not None:
            inputs["requestState"] = result["requestState"]
        if not inputs:
            raise _violation("An input_required result holds no inputRequests or requestState.")
        return inputs

    def _headers_for(self, message: Json) -> dict[str, str]:
        if not self.target.url:
            return {}
        headers = {"mcp-protocol-version": self.revision} if self.revision else {}
        if not self.stateless or "method" not in message:
            return headers
        # The stateless revision repeats parts of each request in its HTTP headers.
        from mcp.shared import inbound

        method, params = message["method"], message.get("params", {})
        headers[inbound.MCP_METHOD_HEADER] = method
        if method in NAME_KEYS:
            name = params[NAME_KEYS[method]]
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            schema = self._tool(name).get("inputSchema") if method == TOOL_CALL else None
            if schema and not inbound.find_invalid_x_mcp_header(schema):
                mirrored = inbound.x_mcp_header_map(schema)
                headers |= inbound.mcp_param_headers(mirrored, params["arguments"])
        return headers


def _violation(problem: str) -> RequestError:
    return RequestError(Kind.PROTOCOL_ERROR, problem)
