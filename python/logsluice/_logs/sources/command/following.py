"""Follows a command: reads it while it runs, and runs it again when it has ended.

So it may print what there is and exit, or go on printing as `kubectl logs --follow` does.
"""

from collections.abc import AsyncGenerator, Callable

from logsluice._core import Batch, Seen
from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.sources.command.program import Program
from logsluice._logs.sources.following.base import (
    AHEAD,
    LATENESS,
    LOOK_BACK,
    Arrival,
    Follower,
    Saved,
    Watch,
    joined,
    last_of,
)
from logsluice._logs.sources.following.outage import Outage
from logsluice._logs.sources.following.parser import Parser
from logsluice._logs.sources.following.streams import StreamFollower
from logsluice._logs.time import SECOND, Window, now

_SHORTEST_REST, _LONGEST_REST = SECOND, 5 * SECOND
# A command that has printed, and run for this long without failing, is taken to work.
_OPENING = 3 * SECOND
_MOST_REMEMBERED = 200_000


class CommandFollower(Follower):
    def __init__(
        self, program: Program, new_parser: Callable[[], Parser], watch: Watch, saved: Saved | None
    ) -> None:
        self._program, self._new_parser, self._watch = program, new_parser, watch
        self._has_answered = saved is not None
        saved = saved or {}
        self._seen = Seen(saved.get("seen"))
        first = watch.began - (LOOK_BACK if watch.last else LATENESS)
        self._since: int = saved.get("since", first if watch.start is None else watch.start)
        """The start of the next run's window."""
        self._forgotten: int | None = saved.get("forgotten", watch.start)
        """Lines before this time are not wanted, or were delivered and are no longer known."""
        self._is_opening: bool = saved.get("isOpening", watch.start is None)
        """Whether what it prints may be from before following began."""
        self._outage = Outage(saved.get("failingSince"))
        self._earlier = Batch()
        self._run: StreamFollower | None = None
        self._started = self._next_run = self._next_trim = 0
        self._has_spoken = False
        self._told: list[Caveat] = []

    def save(self) -> Saved:
        return {
            "seen": self._seen.save(),
            "since": self._since,
            "forgotten": self._forgotten,
            "isOpening": self._is_opening,
            "failingSince": self._outage.since,
        }

    async def close(self) -> None:
        if self._run:
            await self._run.close()

    async def poll(self, *, flush: bool = False) -> Arrival:
        if not self._run:
            if flush or now() < self._next_run:
                return Arrival(pause=max(self._next_run - now(), 1) / SECOND)
            self._started = now()
            self._seen.begin_pass()
            self._run = StreamFollower(self._output(), self._new_parser(), self._forgotten)
        run = self._run
        try:
            arrival = await run.poll(flush=flush)
        except LogsluiceError as error:
            await run.close()
            if not self._has_answered or error.code != "COMMAND_FAILED":
                raise
            self._rest()
            return Arrival(caveats=self._outage.go_on(self._started, error))
        is_working = arrival.has_ended or (run.has_output and now() > self._started + _OPENING)
        self._has_answered |= is_working
        self._has_spoken |= arrival.has_ended or run.has_output
        batch = self._wanted(arrival, has_times=run.parser.feed.has_times)
        if is_working:
            self._told += self._outage.end()
        if flush and not self._has_spoken:
            self._told.append(Caveat(Kind.COMMAND_STILL_SILENT))
        self._move_on(has_ended=arrival.has_ended)
        told, self._told = [*arrival.caveats, *self._told], []
        opening = 0 if self._has_spoken else max(self._started + _OPENING - now(), 0) / SECOND
        return Arrival(batch, told, arrival.pause, max(arrival.overtime, opening))

    async def _output(self) -> AsyncGenerator[bytes, None]:
        async with self._program.run(Window(self._since, self._started + AHEAD)) as run:
            while chunk := await run.read():
                yield chunk
            await self._program.check_exit(run)
            if not self._has_answered:
                self._told += self._program.remarks(run)

    def _wanted(self, arrival: Arrival, *, has_times: bool) -> Batch:
        if arrival.batch and not has_times:
            self._told.append(Caveat(Kind.COMMAND_UNTIMED))
        new, began = self._seen.keep_new(arrival.batch, by_time=has_times), self._watch.began
        if self._is_opening:
            # Many programs print whole seconds.
            old = new.count_within(-(2**63), began - began % SECOND) if has_times else len(new)
            self._earlier = last_of(joined([self._earlier, new.part(0, old)]), self._watch.last)
            new = new.part(old, len(new))
            # A command in another time zone, or with a slow clock, must not stay hidden for good.
            ends = began + (LATENESS if has_times else _OPENING)
            self._is_opening = not (arrival.has_ended or (self._has_spoken and now() > ends))
        is_idle = arrival.pause and not (arrival.batch or arrival.overtime)
        if new or is_idle or not self._is_opening:
            new, self._earlier = joined([self._earlier, new]), Batch()
        return new

    def _move_on(self, *, has_ended: bool) -> None:
        if has_ended:
            self._since = max(self._since, self._started - LATENESS)
            self._seen.forget_before(self._since, keep_this_pass=True)
            self._rest()
        elif len(self._seen) > _MOST_REMEMBERED and now() > self._next_trim:
            self._since = max(self._since, now() - LATENESS)
            self._seen.forget_before(self._since)
            self._forgotten, self._next_trim = self._since, now() + SECOND

    def _rest(self) -> None:
        """A slow command is run less often."""
        took = now() - self._started
        self._run, self._next_run = None, now() + min(max(took, _SHORTEST_REST), _LONGEST_REST)
