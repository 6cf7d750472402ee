"""The sessions that are open in this process, and the replies about them."""

import asyncio
from contextlib import suppress

from logsluice._errors import invalid_argument, quoted
from logsluice._gauge.client.failure import Kind
from logsluice._gauge.client.rpc import OnProgress
from logsluice._gauge.client.target import Target
from logsluice._gauge.connecting import connect, server_error
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.protocol.methods import TOOL_CALL
from logsluice._gauge.protocol.results import as_strings, by_name, shortened
from logsluice._gauge.recording.session import Session
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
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


class Sessions:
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
            client = await connect(target, self._settings)
            session = await Session.begin(self._store, self._settings, client, scenario_id)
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
            for name, tool in by_name(client.tools).items()
        ]
        reply: Json = {"session_id": session.id, "tools": tools}
        if left_out := len(client.tools) - len(tools):
            reply["warning"] = f"{left_out} tools lack a name of their own. gauge_lint shows them."
        return reply

    async def call(
        self,
        session_id: str,
        tool_name: str,
        arguments: Json,
        on_progress: OnProgress,
        method: str = TOOL_CALL,
    ) -> Json:
        session = self._find(session_id)
        try:
            check_depth(arguments)
        except TooDeepError as error:
            raise invalid_argument(f"The arguments were not sent: {error}.") from None
        outcome = await session.call(tool_name, arguments, on_progress, method)
        call = outcome.recorded
        reply = {}
        if outcome.result is not None:
            # Not masked: a later call may need the token that this one returns.
            plain = as_strings(outcome.result, method)
            reply["result"] = shortened(plain) | {"is_error": call.is_error}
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
            raise server_error(code, advice, failure, **reply)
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
