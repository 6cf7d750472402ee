"""Stands between a client on our standard streams and a server, passing every byte unchanged.

It uses threads and blocking reads: they add less delay than an event loop, and work on the
standard input of every platform.
"""

import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from queue import Empty, SimpleQueue
from typing import IO, cast

from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.client.guard import end_descendants
from logsluice._gauge.client.process import EXIT_SECONDS, StderrTail, guarded_command
from logsluice._gauge.client.target import Target
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.protocol.shapes import load_shapes
from logsluice._gauge.recording.observer import Observer
from logsluice._gauge.recording.recorder import Recorder
from logsluice._gauge.wire import MAX_MESSAGE_BYTES, Json, TooDeepError, messages_in

_DRAIN_SECONDS = 5.0
_POLL_SECONDS = 0.05


class _Ending(Enum):
    INPUT_CLOSED = auto()
    STOPPED = auto()
    SERVER_LEFT = auto()


@dataclass(frozen=True)
class Streams:
    input: IO[bytes]
    output: IO[bytes]
    errors: IO[bytes]


class Proxy:
    def __init__(self, recorder: Recorder, target: Target, client: Streams) -> None:
        self.gaps: list[str] = []
        """Why something is missing from the trace. The conversation goes on regardless."""
        self._recorder = recorder
        self._target = target
        self._client = client
        self._observer = Observer(recorder)
        self._turn = threading.Lock()
        self._stderr = StderrTail()
        self._endings: SimpleQueue[_Ending] = SimpleQueue()

    def stop(self) -> None:
        """Ends the server at once. Safe in a signal handler."""
        self._endings.put(_Ending.STOPPED)

    def run(self, patience_seconds: float) -> int:
        """Relays until either side leaves. Returns 0, or the server's code if it failed the client.

        It did if it left first, or exited without a single answer or with one still owed.
        After the client's last request, the server has `patience_seconds` to answer.
        """
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            guarded_command(self._target),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        server = Streams(*cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr]))
        _start(self._relay_requests, server.input)
        readers = [
            _start(self._relay_answers, server.output),
            _start(self._relay_errors, server.errors),
        ]
        load_shapes()  # While the server starts, so that no call's time includes it.
        ending = self._await_ending(patience_seconds)
        was_stopped = ending is _Ending.STOPPED
        try:
            process.wait(0 if was_stopped else EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            was_stopped = True
            end_descendants(process.pid)
        exit_code = process.wait()
        for reader in readers:
            reader.join(_DRAIN_SECONDS)
        with self._turn:
            has_served = self._observer.has_seen_answer and not self._observer.awaits_answers()
        completed = ending is not _Ending.SERVER_LEFT and (was_stopped or has_served)
        with self._recording():
            self._observer.end(replace(RequestError.exited(exit_code), stderr=self._stderr.text()))
            self._recorder.finish(completed=completed or exit_code == 0)
        return 0 if completed else exit_code

    def _await_ending(self, patience_seconds: float) -> _Ending:
        ending = self._endings.get()
        deadline = time.monotonic() + patience_seconds
        # The guard's word on a missing command is awaited, however soon the client leaves.
        can_start = shutil.which(self._target.command) is not None
        while ending is _Ending.INPUT_CLOSED and time.monotonic() < deadline:
            with self._turn:
                if can_start and not self._observer.awaits_answers():
                    break
            with suppress(Empty):
                ending = self._endings.get(timeout=_POLL_SECONDS)
        return ending

    def _relay_requests(self, server_input: IO[bytes]) -> None:
        try:
            with server_input:
                self._relay(self._client.input, server_input, self._observer.from_client)
                self._endings.put(_Ending.INPUT_CLOSED)
        except OSError:
            self._endings.put(_Ending.SERVER_LEFT)

    def _relay_answers(self, server_output: IO[bytes]) -> None:
        try:
            self._relay(server_output, self._client.output, self._observer.from_server)
        except OSError:
            self.stop()
        finally:
            self._endings.put(_Ending.SERVER_LEFT)

    def _relay(self, source: IO[bytes], sink: IO[bytes], observe: Callable[[Json], None]) -> None:
        while line := source.readline(MAX_MESSAGE_BYTES):
            with self._recording():
                if len(line) == MAX_MESSAGE_BYTES:
                    self.gaps.append(f"A message is larger than {MAX_MESSAGE_BYTES >> 20} MiB.")
                for message in messages_in(line.decode(errors="replace")):
                    observe(message)
            sink.write(line)
            sink.flush()

    def _relay_errors(self, server_errors: IO[bytes]) -> None:
        while line := server_errors.readline(MAX_MESSAGE_BYTES):
            self._stderr.add(line)
            with suppress(OSError):
                self._client.errors.write(line)
                self._client.errors.flush()

    @contextmanager
    def _recording(self) -> Iterator[None]:
        try:
            with self._turn:
                yield
        except GaugeError as error:
            self.gaps.append(error.message)
        except TooDeepError as error:
            self.gaps.append(f"A message was not read: {error}.")


def _start(relay: Callable[[IO[bytes]], None], stream: IO[bytes]) -> threading.Thread:
    # A daemon, because nothing can wake a thread that waits for the client's next line.
    thread = threading.Thread(target=relay, args=[stream], daemon=True)
    thread.start()
    return thread
