"""Traced sessions: a connection whose every call is recorded."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from logsluice._errors import invalid_argument, quoted
from logsluice._gauge.client.connection import Connection, OnProgress
from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.client.target import Target
from logsluice._gauge.engines.recorder import Recorder, describe_failure
from logsluice._gauge.engines.results import as_strings, shortened, tools_by_name
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.masking import Secrets
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
from logsluice._gauge.store.rows import Call, Size
from logsluice._gauge.wire import Json, TooDeepError, as_object, as_text, check_depth

MAX_SESSIONS = 64

_ERRORS = {
    Kind.TIMEOUT: (
        "tool_call_timeout",
        "The session is still usable. MCP_GAUGE_TOOL_TIMEOUT sets the limit.",
    ),
    Kind.CONNECTION_LOST: (
        "connection_lost",
        "Call gauge_disconnect for the summary, fix the server, and connect again.",
    ),
}
_OTHER_ERROR = ("gauge_error", "The call is recorded as failed. The session is still usable.")


async def connect(target: Target, settings: Settings) -> Connection:
    connection = Connection(target)
    try:
        await connection.open(settings.connect_seconds)
    except BaseException as error:
        await connection.close()
        if not isinstance(error, RequestError):
            raise
        failure = describe_failure(error, Secrets(target))
        advice = "Check that the server starts and speaks MCP over this transport."
        if error.kind is Kind.TIMEOUT:
            advice += " MCP_GAUGE_TIMEOUT sets the limit."
        raise _failed("connection_failed", advice, failure) from None
    return connection


def _failed(code: str, advice: str, failure: Json, **details: Json) -> GaugeError:
    ending = f" Its stderr ends:\n{failure['stderr']}" if "stderr" in failure else ""
    brief = {key: value for key, value in failure.items() if key not in ("message", "stderr")}
    return GaugeError(code, failure["message"] + ending, advice, failure=brief, **details)


@dataclass(frozen=True)
class Outcome:
    recorded: Call
    size: Size
    result: Json | None
    """As the target sent it."""


class Session:
    def __init__(self, connection: Connection, recorder: Recorder, settings: Settings) -> None:
        self.id = recorder.trace_id
        self.tools = connection.tools
        self._connection = connection
        self._recorder = recorder
        self._settings = settings
        self._under_way: set[asyncio.Future[None]] = set()

    @classmethod
    async def open(
        cls, store: Store, settings: Settings, target: Target, scenario_id: str | None
    ) -> Self:
        connection = await connect(target, settings)
        try:
            recorder = Recorder(store, target, scenario_id)
            recorder.note_server(connection.server_info)
            recorder.note_tools(connection.tools)
        except BaseException:
            await connection.close()
            raise
        return cls(connection, recorder, settings)

    async def call(
        self, tool_name: str, arguments: Json, on_progress: OnProgress | None = None
    ) -> Outcome:
        """Records the call however it ends. Nothing is awaited between its end and the commit."""
        recorded = asyncio.get_running_loop().create_future()
        self._under_way.add(recorded)
        ending: Json | RequestError = RequestError.cancelled()
        started = time.perf_counter()
        try:
            seconds = self._settings.call_seconds
            ending = await self._connection.call_tool(tool_name, arguments, seconds, on_progress)
        except RequestError as error:
            ending = error
        finally:
            duration_ms = (time.perf_counter() - started) * 1000
            self._under_way.remove(recorded)
            recorded.set_result(None)
            call, size = self._recorder.record(tool_name, arguments, ending, duration_ms)
        return Outcome(call, size, None if isinstance(ending, RequestError) else ending)

    async def close(self, *, completed: bool, task_success: bool | None = None) -> Json:
        """Fails the calls under way, writes the summary, and ends the target."""
        self._connection.interrupt()
        try:
            if self._under_way:
                await asyncio.wait(self._under_way)
            return self._recorder.finish(completed=completed, task_success=task_success)
        finally:
            await self._connection.close()


class Sessions:
    """The sessions that are open in this process."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._open: dict[str, Session] = {}
        self._opening = 0
        self._closing: set[asyncio.Task[Json]] = set()

    async def connect(self, target: Target, scenario_id: str | None) -> Json:
        if len(self._open) + self._opening >= MAX_SESSIONS:
            problem = f"{MAX_SESSIONS} sessions are open, which is the limit."
            raise GaugeError("connection_failed", problem, "End some with gauge_disconnect.")
        self._opening += 1
        try:
            session = await Session.open(self._store, self._settings, target, scenario_id)
        finally:
            self._opening -= 1
        self._open[session.id] = session
        tools = [
            {
                "name": name,
                "description": as_text(tool.get("description")),
                "input_schema": as_object(tool.get("inputSchema"))
                or {"type": "object", "properties": {}},
            }
            for name, tool in tools_by_name(session.tools).items()
        ]
        reply: Json = {"session_id": session.id, "tools": tools}
        if left_out := len(session.tools) - len(tools):
            reply["warning"] = f"{left_out} tools lack a name of their own. gauge_lint shows them."
        return reply

    async def call(
        self, session_id: str, tool_name: str, arguments: Json, on_progress: OnProgress
    ) -> Json:
        session = self._find(session_id)
        try:
            check_depth(arguments)
        except TooDeepError as error:
            raise invalid_argument(f"The arguments were not sent: {error}.") from None
        outcome = await session.call(tool_name, arguments, on_progress)
        call = outcome.recorded
        reply = {}
        if outcome.result is not None:
            # Not masked: a later call may need the token that this one returns.
            reply["result"] = shortened(as_strings(outcome.result)) | {"is_error": call.is_error}
        reply["metrics"] = {
            "duration_ms": call.duration_ms,
            "sequence": call.sequence,
            "tool_name": tool_name,
            "is_error": call.is_error,
            "response_bytes": outcome.size.bytes,
            "response_tokens": outcome.size.tokens,
        }
        if failure := call.result.get("failure"):
            code, advice = _ERRORS.get(failure["kind"], _OTHER_ERROR)
            raise _failed(code, advice, failure, **reply)
        return reply

    async def disconnect(self, session_id: str, task_success: bool | None) -> Json:
        closing = self._close(self._find(session_id), completed=True, task_success=task_success)
        return await asyncio.shield(closing)

    async def aclose(self) -> None:
        """Ends the sessions that nobody disconnected; their traces count as failed."""
        for session in list(self._open.values()):
            self._close(session, completed=False, task_success=None)
        for closing in list(self._closing):
            with suppress(GaugeError):  # The next process to open the database recovers it.
                await closing

    def _close(
        self, session: Session, *, completed: bool, task_success: bool | None
    ) -> asyncio.Task[Json]:
        del self._open[session.id]
        closing = asyncio.create_task(session.close(completed=completed, task_success=task_success))
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
        return closing

    def _find(self, session_id: str) -> Session:
        if session := self._open.get(session_id.strip()):
            return session
        problem = f"No session with the id {quoted(session_id)} is open in this process."
        raise GaugeError("session_not_found", problem, "Open one with gauge_connect.")
