"""The Streamable HTTP and SSE transports."""

import asyncio
import os
import ssl
from abc import abstractmethod
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2

from logsluice._gauge.client.failure import Kind, RequestError, result_of
from logsluice._gauge.client.target import Target
from logsluice._gauge.client.transport import Receiver, Transport
from logsluice._gauge.wire import MAX_MESSAGE_BYTES, Json, TooDeepError, dumps, messages_in

_SESSION_HEADER = "mcp-session-id"
_VERSION_HEADER = "mcp-protocol-version"
_EVENT_STREAM = "text/event-stream"
_GOODBYE_SECONDS = 2.0
_LISTEN_SECONDS = 1.0
_RESUME_MS = 250
_STATUS_ADVICE = {
    401: " Give credentials in the headers.",
    403: " Check the credentials in the headers.",
    404: " Check the URL's path and the transport type.",
    405: " Check the URL's path and the transport type.",
}


class _HttpTransport(Transport):
    def __init__(self, target: Target, receiver: Receiver) -> None:
        self._url = target.url or ""
        self._receiver = receiver
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._client = httpx2.AsyncClient(
            headers=target.headers,
            timeout=None,  # The client bounds each request as a whole.
            limits=httpx2.Limits(max_connections=None),
            follow_redirects=True,
            event_hooks={"request": [self._stay_on_origin]},
        )

    async def send(self, message: Json, headers: Mapping[str, str]) -> None:
        if "id" in message and "method" in message:
            self._spawn(message["id"], self._request(message, headers))
        else:
            await self._post(message, headers)

    def abandon(self, request_id: int) -> None:
        if task := self._tasks.get(request_id):
            task.cancel()

    async def _request(self, message: Json, headers: Mapping[str, str]) -> None:
        try:
            await self._ask(message, headers)
        except RequestError as error:
            self._receiver.fail(message["id"], error)

    async def _ask(self, request: Json, headers: Mapping[str, str]) -> None:
        await self._post(request, headers)

    @abstractmethod
    async def _post(self, message: Json, headers: Mapping[str, str]) -> None:
        """Sends a message whose answer, if it has one, comes by another way."""

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        await self._client.aclose()

    def _spawn(self, key: object, work: Coroutine[Any, Any, None]) -> None:
        self._tasks[key] = asyncio.create_task(work)
        self._tasks[key].add_done_callback(lambda _: self._tasks.pop(key))

    async def _stay_on_origin(self, request: httpx2.Request) -> None:
        """The headers were meant for one server, wherever that server points."""
        given, asked = httpx2.URL(self._url), request.url
        if (asked.scheme, asked.host, asked.port) != (given.scheme, given.host, given.port):
            problem = "The server points to another origin. If you trust it, give that URL."
            raise RequestError(Kind.PROTOCOL_ERROR, problem)

    @asynccontextmanager
    async def _exchange(
        self, method: str, url: str, headers: Mapping[str, str], message: Json | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """A successful response. Everything else, also while it is read, is a `RequestError`."""
        headers = {"accept": _EVENT_STREAM, **headers}
        body = None
        if message is not None:
            body = dumps(message).encode(errors="replace")
            headers["accept"] = f"application/json, {_EVENT_STREAM}"
            headers["content-type"] = "application/json"
        try:
            async with self._client.stream(method, url, headers=headers, content=body) as response:
                if not response.is_success:
                    raise await _refusal(response)
                yield response
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise RequestError(Kind.CONNECTION_LOST, _network_problem(error)) from None


class StreamableHttpTransport(_HttpTransport):
    async def open(self) -> None:
        self._session: dict[str, str] = {}

    async def close(self) -> None:
        if self._session:
            with suppress(RequestError, TimeoutError):
                goodbye = self._exchange("DELETE", self._url, self._session)
                async with asyncio.timeout(_GOODBYE_SECONDS), goodbye:
                    pass
        await super().close()

    async def _post(self, message: Json, headers: Mapping[str, str]) -> None:
        async with self._exchange("POST", self._url, {**self._session, **headers}, message):
            pass

    async def listen(self, headers: Mapping[str, str]) -> None:
        opened = asyncio.Event()
        self._spawn("events", self._listen({**self._session, **headers}, opened))
        # Some servers hold back the stream's headers until they have an event to send.
        with suppress(TimeoutError):
            await asyncio.wait_for(opened.wait(), _LISTEN_SECONDS)

    async def _listen(self, headers: Mapping[str, str], opened: asyncio.Event) -> None:
        with suppress(RequestError):  # A server need not offer this stream.
            async with self._exchange("GET", self._url, headers) as response:
                opened.set()
                async for event in httpx2.EventSource(response, MAX_MESSAGE_BYTES):
                    if event.event == "message":
                        self._receiver.receive(event.data)
        opened.set()

    async def _ask(self, request: Json, headers: Mapping[str, str]) -> None:
        if self._session and _VERSION_HEADER in headers:
            self._session[_VERSION_HEADER] = headers[_VERSION_HEADER]
        post = self._exchange("POST", self._url, {**self._session, **headers}, request)
        async with post as response:
            if request["method"] == "initialize" and _SESSION_HEADER in response.headers:
                self._session = {_SESSION_HEADER: response.headers[_SESSION_HEADER]}
            last = await self._read(response, request["id"])
        # A server may close the stream early, and expect to be asked for the rest.
        while last and self._receiver.awaits(request["id"]):
            await asyncio.sleep((last.retry or _RESUME_MS) / 1000)
            resume = {**self._session, "last-event-id": last.id}
            async with self._exchange("GET", self._url, resume) as response:
                last = await self._read(response, request["id"]) or last
        if self._receiver.awaits(request["id"]):
            raise RequestError(Kind.PROTOCOL_ERROR, "The HTTP response holds no MCP answer.")

    async def _read(
        self, response: httpx2.Response, request_id: int
    ) -> httpx2.ServerSentEvent | None:
        """Delivers a response's messages. Returns the event to resume from, if there is one."""
        if _EVENT_STREAM not in response.headers.get("content-type", "").lower():
            self._receiver.receive(await _body(response))
            return None
        last = None
        async for event in httpx2.EventSource(response, MAX_MESSAGE_BYTES):
            last = event if event.id else last
            if event.event == "message":
                self._receiver.receive(event.data)
            if not self._receiver.awaits(request_id):
                break
        return last


class SseTransport(_HttpTransport):
    async def open(self) -> None:
        self._endpoint = ""
        self._settled = asyncio.Event()
        self._spawn("events", self._listen())
        await self._settled.wait()

    async def _post(self, message: Json, headers: Mapping[str, str]) -> None:
        async with self._exchange("POST", self._endpoint, headers, message) as response:
            await _body(response)  # So that the connection can be used again.

    async def _listen(self) -> None:
        try:
            async with self._exchange("GET", self._url, {}) as response:
                async for event in httpx2.EventSource(response, MAX_MESSAGE_BYTES):
                    if event.event == "endpoint":
                        self._endpoint = str(response.url.join(event.data))
                        self._settled.set()
                    elif event.event == "message":
                        self._receiver.receive(event.data)
            raise RequestError(Kind.CONNECTION_LOST, "The server closed its event stream.")
        except RequestError as error:
            self._receiver.lose(error)
            self._settled.set()


async def _body(response: httpx2.Response) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_MESSAGE_BYTES:
            problem = f"The server sent a message of more than {MAX_MESSAGE_BYTES >> 20} MiB."
            raise RequestError(Kind.PROTOCOL_ERROR, problem)
    return body.decode(errors="replace")


async def _refusal(response: httpx2.Response) -> RequestError:
    status = response.status_code
    if status == 404 and _SESSION_HEADER in response.request.headers:
        return RequestError(Kind.CONNECTION_LOST, "The server has ended the session (HTTP 404).")
    problem = f"The server answered HTTP {status}.{_STATUS_ADVICE.get(status, '')}"
    try:
        for message in messages_in(await _body(response)):
            result_of(message)
    except RequestError as error:
        return RequestError(error.kind, f"{problem} {error.message}", rpc_code=error.rpc_code)
    except TooDeepError:
        pass
    return RequestError(Kind.PROTOCOL_ERROR, problem)


def _network_problem(error: BaseException) -> str:
    """Names the cause without the exception's own text, which may hold the address."""
    if isinstance(error, httpx2.SSEError):
        return f"The event stream cannot be read: {error}"
    reason = type(error).__name__
    cause: BaseException | None = error
    while cause := cause and (cause.__cause__ or cause.__context__):
        if isinstance(cause, ssl.SSLError):
            return f"The TLS handshake failed: {cause.reason}."
        if isinstance(cause, OSError) and cause.errno:
            # Name look-ups have negative numbers, and a text without the name.
            reason = os.strerror(cause.errno) if cause.errno > 0 else str(cause.strerror)
    return f"The HTTP connection failed: {reason}."
