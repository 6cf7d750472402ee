"""A client whose every call is recorded."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeVar

from logsluice._gauge.client.declaration import server_info_in
from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.client.mcp_client import McpClient
from logsluice._gauge.client.rpc import OnProgress
from logsluice._gauge.protocol.methods import TOOL_CALL, TOOLS
from logsluice._gauge.recording.recorder import Recorder
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
from logsluice._gauge.store.rows import Call, Size
from logsluice._gauge.wire import Json

_T = TypeVar("_T")


@dataclass(frozen=True)
class Outcome:
    recorded: Call
    size: Size
    result: Json | None
    """As the target sent it."""


class Session:
    """Its recorder works in one thread, in the order asked, since SQLite may wait for a lock."""

    def __init__(
        self, client: McpClient, recorder: Recorder, writer: Executor, settings: Settings
    ) -> None:
        self.id = recorder.trace_id
        self.client = client
        self._recorder = recorder
        self._writer = writer
        self._settings = settings
        self._under_way: set[asyncio.Future[None]] = set()

    @classmethod
    async def begin(
        cls, store: Store, settings: Settings, client: McpClient, scenario_id: str | None
    ) -> Self:
        """Takes over an open client, and closes it if the trace cannot begin."""

        def begin() -> Recorder:
            recorder = Recorder(store, client.target, scenario_id)
            recorder.note_server(server_info_in(client.greeting))
            recorder.note_client(client.declared)
            recorder.note_listing(TOOLS, client.tools)
            return recorder

        writer = ThreadPoolExecutor(1, "gauge-recorder")
        beginning = writer.submit(begin)
        try:
            return cls(client, await _written(beginning), writer, settings)
        except BaseException:
            writer.submit(lambda: beginning.result().finish(completed=False))
            writer.shutdown(wait=False)
            await client.close()
            raise

    async def note(self, write: Callable[[Recorder], None]) -> None:
        await _written(self._writer.submit(write, self._recorder))

    async def call(
        self,
        name: str,
        arguments: Json,
        on_progress: OnProgress | None = None,
        method: str = TOOL_CALL,
    ) -> Outcome:
        """Records the call however it ends, and returns when that is committed."""
        queued = asyncio.get_running_loop().create_future()
        self._under_way.add(queued)
        ending: Json | RequestError = RequestError.cancelled()
        started = time.perf_counter()
        try:
            seconds = self._settings.call_seconds
            ending = await self.client.call(name, arguments, seconds, on_progress, method)
        except RequestError as error:
            ending = error
        finally:
            duration_ms = (time.perf_counter() - started) * 1000
            record = self._recorder.record
            recording = self._writer.submit(record, name, arguments, ending, duration_ms, method)
            self._under_way.remove(queued)
            queued.set_result(None)
        call, size = await _written(recording)
        return Outcome(call, size, None if isinstance(ending, RequestError) else ending)

    async def close(self, *, completed: bool, task_success: bool | None = None) -> Json:
        """Fails the calls under way, writes the summary, and ends the target."""
        self.client.interrupt()
        try:
            if self._under_way:
                await asyncio.wait(self._under_way)
            finish = partial(self._recorder.finish, completed=completed, task_success=task_success)
            return await _written(self._writer.submit(finish))
        finally:
            self._writer.shutdown(wait=False)
            await self.client.close()


async def _written(writing: Future[_T]) -> _T:
    """Waits for a write, which goes ahead even if the caller is cancelled."""
    return await asyncio.shield(asyncio.wrap_future(writing))
