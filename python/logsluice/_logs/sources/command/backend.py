"""Runs a command once for a call, and answers every step of the call from what it printed."""

import asyncio
import copy
import os
from dataclasses import dataclass
from functools import partial
from typing import Self

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Engine, Formats, Masker, Store
from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, Caveats, Kind
from logsluice._logs.sources.base import Backend, Source
from logsluice._logs.sources.command.following import CommandFollower
from logsluice._logs.sources.command.program import Program, Run
from logsluice._logs.sources.files import files_engine
from logsluice._logs.sources.following.base import Follower, Saved, Watch
from logsluice._logs.sources.following.parser import Parsers
from logsluice._logs.sources.local import LocalSource, in_thread
from logsluice._logs.sources.spool import Spool
from logsluice._logs.time import (
    ALL_TIME,
    HOUR,
    MILLISECOND,
    MINUTE,
    SECOND,
    Window,
    format_duration,
    now,
)

_MOST_KEPT = 4
_SECONDS_KEPT = 600


@dataclass(frozen=True, eq=False)
class _Output:
    window: Window
    spool: Spool
    engine: Engine
    caveats: list[Caveat]


class CommandBackend(Backend):
    def __init__(
        self, name: str, settings: ConnectionSettings, formats: Formats, masker: Masker | None
    ) -> None:
        self._name, self._settings, self._formats = name, settings, formats
        self._program = Program(settings, masker)
        self.longest_context = 2 * HOUR if self._program.takes_window else None
        self._kept: list[_Output] = []
        """The latest outputs, for paging. Every call shares this list."""
        self._outputs: list[_Output] = []
        self._turn = asyncio.Lock()

    def for_call(self) -> Self:
        call = copy.copy(self)
        call._outputs, call._turn = [], asyncio.Lock()
        return call

    def source(self, *, metadata_apart: bool) -> Source:
        return LocalSource(self._engine_for)

    async def prepare(self, *windows: Window, is_next_page: bool = False) -> None:
        if is_next_page:
            self._outputs += [each for each in reversed(self._kept) if each.window in windows]
        for window in _joined_where_near(windows):
            await self._output_for(window)

    def follower(self, watch: Watch, saved: Saved | None) -> Follower:
        new_parser = partial(Parsers(self._settings, self._formats, watch).named, self._name)
        return CommandFollower(self._program, new_parser, watch, saved)

    async def close(self) -> None:
        while self._kept:
            self._kept.pop().spool.close()

    async def _engine_for(self, window: Window | None, caveats: Caveats) -> Engine:
        if window is None and self._program.takes_window:
            # The extent is known only for a window that the command was already run for.
            if len(self._outputs) != 1:
                return Store().engine()
            window = self._outputs[0].window
        output = await self._output_for(window or ALL_TIME)
        caveats.add(*output.caveats)
        return output.engine

    async def _output_for(self, window: Window) -> _Output:
        async with self._turn:
            for output in self._outputs:
                if self._program.covers(output.window, window):
                    return output
            output = await self._capture(window)
            self._outputs.append(output)
            self._kept[:] = [*self._kept, output][-_MOST_KEPT:]
            asyncio.get_running_loop().call_later(_SECONDS_KEPT, _expire, self._kept, id(output))
            return output

    async def _capture(self, window: Window) -> _Output:
        spool, ends_now = Spool(self._name), abs(now() - window.end) < MINUTE
        try:
            async with self._program.run(window) as run:
                caveats = await self._copy(run, spool) + self._program.remarks(run)
        except BaseException:
            spool.close()
            raise
        engine = self._open(spool)
        await in_thread(engine.extent, assumed := Caveats())
        # Lines with no time get the spool's, which would lie after a window that ends now.
        if ends_now and any(each.kind is Kind.NO_TIMES for each in assumed):
            spool.date(window.end - SECOND - spool.size)
            engine = self._open(spool)
        return _Output(window, spool, engine, caveats)

    def _open(self, spool: Spool) -> Engine:
        return files_engine(self._settings, spool).reading(self._formats)

    async def _copy(self, run: Run, spool: Spool) -> list[Caveat]:
        limits = self._settings.limits
        whole_lines = 0
        try:
            async with asyncio.timeout(limits.request_timeout_ms / 1000):
                while chunk := await run.read():
                    kept = chunk[: limits.max_command_bytes - spool.size]
                    if b"\n" in kept:
                        whole_lines = spool.size + kept.rindex(b"\n") + 1
                    spool.write(kept)
                    if len(kept) < len(chunk):
                        break
                else:
                    await self._program.check_exit(run)
                    return []
            cut = Caveat(Kind.COMMAND_TOO_LARGE, facts={"bytes": limits.max_command_bytes})
        except TimeoutError:
            limit = format_duration(limits.request_timeout_ms * MILLISECOND)
            if not whole_lines:
                problem = f"The command printed no line in {limit} (limits.requestTimeoutMs)."
                raise LogsluiceError(
                    "UPSTREAM_TIMEOUT", f"{problem} {self._program.stderr(run)}".strip()
                ) from None
            cut = Caveat(Kind.COMMAND_TOO_SLOW, facts={"limit": limit})
        # A line that was cut short could be misread, so it is dropped.
        os.truncate(spool.path, whole_lines)
        return [cut]


def _expire(kept: list[_Output], identity: int) -> None:
    """By identity, so that the timer does not keep the file of an output that was pushed out."""
    kept[:] = [each for each in kept if id(each) != identity]


def _joined_where_near(windows: tuple[Window, ...]) -> list[Window]:
    """One run serves several windows, unless most of what it printed would lie between them."""
    joined: list[Window] = []
    for window in sorted(windows, key=lambda each: each.start):
        last = joined[-1] if joined else None
        if last and window.start - last.end <= last.length + window.length:
            joined[-1] = Window(last.start, max(last.end, window.end))
        else:
            joined.append(window)
    return joined
