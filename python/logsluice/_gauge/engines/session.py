"""A connection whose every call is recorded."""

import asyncio
import time
from dataclasses import dataclass
from typing import Self

from logsluice._gauge.client.connection import Connection, OnProgress
from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.client.target import Target
from logsluice._gauge.engines.recorder import Recorder, describe_failure
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.masking import Secrets
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
from logsluice._gauge.store.rows import Call, Size
from logsluice._gauge.wire import Json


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
        raise server_error("connection_failed", advice, failure) from None
    return connection


def server_error(code: str, advice: str, failure: Json, **details: Json) -> GaugeError:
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
