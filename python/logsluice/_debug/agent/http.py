"""The agent's HTTP protocol, with its ways of failing turned into errors."""

import asyncio
from typing import Any, TypeVar

import httpx
import orjson

from logsluice._config.debug import AgentSettings
from logsluice._debug.findings import DebugError, Json
from logsluice._debug.text import cut

_GREETING = b"Hello DebugTools"
_CONNECT_SECONDS = 2
# 200 statements of 32,768 characters, at three bytes each, fit with room to spare.
_MAX_REPLY_BYTES = 32 * 1024 * 1024
_FAILURE_CODES = {"/logs/recent": "LOGS_UNAVAILABLE", "/sql/recent": "SQL_HISTORY_UNAVAILABLE"}
_HINTS = {
    "TARGET_INSTANCE_CHANGED": "The JVM has restarted, or the id is wrong. Get the current "
    "agentInstanceId from get_agent_capabilities, and class loaders from find_class_loaders.",
    "LOG_CAPTURE_UNAVAILABLE": "Check the framework, and take classLoaderIdentity from "
    "find_class_loaders: identities change with each run of the JVM.",
}

_ShapeT = TypeVar("_ShapeT", Json, list[Any])


class MissingRoute(DebugError):
    def __init__(self, route: str, version: str) -> None:
        message = f"This DebugTools agent ({version}) has no {route} route."
        hint = (
            "For its SQL, use read_sql_history and aggregate_sql_statements, which work from the "
            "files that it writes with autoSaveSql=true. For the rest, start the application with "
            "agent 5.3.1, or with OpenTelemetry (debugTools.otlp)."
        )
        super().__init__("CAPABILITY_UNAVAILABLE", message, hint=hint)
        self.version = version


def unreadable(route: str) -> DebugError:
    return _failure(route, "is not what a DebugTools agent sends")


def _failure(route: str, problem: str) -> DebugError:
    hint = "Check that url names the agent's httpPort, not its tcpPort or the application's port."
    code = _FAILURE_CODES.get(route, "HTTP_UNAVAILABLE")
    return DebugError(code, f"The reply to {route} {problem}.", hint=hint, retryable=True)


def timed_out() -> DebugError:
    hint = "The agent serves one request at a time, and none while the JVM is paused."
    return DebugError("TIMEOUT", "The agent did not answer in time.", hint=hint, retryable=True)


class AgentHttp:
    def __init__(self, settings: AgentSettings) -> None:
        self._url = settings.url
        self._seconds = settings.request_timeout_ms / 1000
        self._tls = httpx.create_ssl_context(trust_env=False)

    async def post(self, route: str, body: Json, shape: type[_ShapeT]) -> _ShapeT:
        return _parse(route, await self._exchange("POST", route, json=body), shape)

    async def get(self, route: str) -> Json:
        return _parse(route, await self._exchange("GET", route), dict)

    async def text(self, route: str, word: str | None = None) -> str:
        reply = await self._exchange("POST" if word else "GET", route, content=word)
        return reply.decode(errors="replace").strip()

    async def _exchange(self, method: str, route: str, **body: Any) -> bytes:
        # Each request gets a new client. A shared one could reuse a connection to a JVM that has
        # restarted, or one on which a cancelled request is still being answered.
        client = httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            headers={"Accept-Encoding": "identity"},
            verify=self._tls,
            trust_env=False,
        )
        try:
            async with (
                client,
                asyncio.timeout(self._seconds),
                client.stream(method, self._url + route, **body) as response,
            ):
                reply = await _read_bounded(route, response)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            message = "The agent accepts no connection."
            hint = "Start the JVM with the agent argument server=true, and check its httpPort."
            raise DebugError("CONNECTION_INACTIVE", message, hint=hint, retryable=True) from None
        except TimeoutError:
            raise timed_out() from None
        except httpx.HTTPError:
            raise _failure(route, "broke off, or is not HTTP") from None
        if response.status_code != httpx.codes.OK:
            raise _refusal(route, response.status_code, reply)
        # There is no 404: a path without a handler gets the greeting.
        if reply.startswith(_GREETING):
            version = reply.removeprefix(_GREETING)[:40].decode(errors="replace").strip()
            raise MissingRoute(route, version)
        return reply


async def _read_bounded(route: str, response: httpx.Response) -> bytes:
    reply = bytearray()
    async for chunk in response.aiter_raw():
        reply += chunk
        if len(reply) > _MAX_REPLY_BYTES:
            raise _failure(route, "is larger than 32 MiB")
    return bytes(reply)


def _parse(route: str, reply: bytes, shape: type[_ShapeT]) -> _ShapeT:
    try:
        document = orjson.loads(reply)
    except orjson.JSONDecodeError as error:
        raise _failure(route, f"is not valid JSON ({error.msg})") from None
    if not isinstance(document, shape):
        raise unreadable(route)
    return document


def _refusal(route: str, status: int, reply: bytes) -> DebugError:
    """Passes on the agent's own code and message, where it gave them."""
    try:
        document = _parse(route, reply, dict)
    except DebugError:
        document = {}
    code, message = document.get("code"), document.get("message")
    if route in _FAILURE_CODES or not (isinstance(code, str) and code.isidentifier()):
        return _failure(route, f"has HTTP status {status}")
    return DebugError(cut(code, 64), str(message or "The agent refused."), hint=_HINTS.get(code))
