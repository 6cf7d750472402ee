"""The stdio transport."""

import asyncio
from collections.abc import Mapping
from typing import cast

from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.client.guard import end_descendants
from logsluice._gauge.client.process import StderrTail, guarded_command
from logsluice._gauge.client.target import Target
from logsluice._gauge.client.transport import Receiver, Transport
from logsluice._gauge.wire import MAX_MESSAGE_BYTES, Json, dumps

_STDIN, _STDOUT, _STDERR = range(3)
# The end of the output comes a moment before the exit code and the last of stderr.
_LAST_WORDS_SECONDS = 3.0


class StdioTransport(Transport, asyncio.SubprocessProtocol):
    def __init__(self, target: Target, receiver: Receiver) -> None:
        self._target = target
        self._receiver = receiver
        self._process: asyncio.SubprocessTransport | None = None
        self._line = bytearray()
        self._stderr = StderrTail()
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = self._loop.create_future()

    async def open(self) -> None:
        command = guarded_command(self._target)
        try:
            await self._loop.subprocess_exec(lambda: self, *command, start_new_session=True)
        except OSError as error:
            problem = f"The command cannot be started: {error.strerror}."
            raise RequestError(Kind.CONNECTION_LOST, problem) from None

    async def send(self, message: Json, headers: Mapping[str, str]) -> None:
        if (stdin := self._stdin()) and not stdin.is_closing():
            stdin.write(dumps(message).encode(errors="replace") + b"\n")

    async def close(self) -> None:
        if self._process is None:
            return
        if stdin := self._stdin():
            stdin.close()
        await asyncio.wait([self._ended], timeout=self.exit_seconds)
        if self._process.get_returncode() is None:
            self.was_stopped = True
            await asyncio.to_thread(end_descendants, self._process.get_pid())
            await asyncio.wait([self._ended], timeout=_LAST_WORDS_SECONDS)
        self._process.close()

    def stderr(self) -> str:
        return self._stderr.text()

    def _stdin(self) -> asyncio.WriteTransport | None:
        pipe = self._process and self._process.get_pipe_transport(_STDIN)
        return cast(asyncio.WriteTransport | None, pipe)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDERR:
            self._stderr.add(data)
            return
        *endings, rest = data.split(b"\n")
        for ending in endings:
            self._line += ending
            self._deliver_line()
        self._line += rest
        if len(self._line) > MAX_MESSAGE_BYTES:
            self._line.clear()
            problem = f"The server sent a message of more than {MAX_MESSAGE_BYTES >> 20} MiB."
            self._receiver.lose(RequestError(Kind.CONNECTION_LOST, problem))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT:
            self._deliver_line()
            self._loop.call_later(_LAST_WORDS_SECONDS, self._report_end)

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended.set_result(None)
        self._report_end()

    def _deliver_line(self) -> None:
        self._receiver.receive(self._line.decode(errors="replace"))
        self._line.clear()

    def _report_end(self) -> None:
        exit_code = self._process.get_returncode() if self._process else None
        self._receiver.lose(RequestError.exited(exit_code))
