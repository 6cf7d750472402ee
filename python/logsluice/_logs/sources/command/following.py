"""Follows a command: reads it while it runs, and runs it again when it has ended.

So it may print what there is and exit, or go on printing as `kubectl logs --follow` does.
"""

from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack

from logsluice._core import Batch, KubectlOutput, Seen
from logsluice._errors import LogsluiceError
from logsluice._logs import tasks
from logsluice._logs.caveats import Caveat, Effect, Kind
from logsluice._logs.sources.command.program import Program
from logsluice._logs.sources.following.base import (
    AHEAD,
    LATENESS,
    LOOK_BACK,
    MOST_REMEMBERED,
    USUAL_LATENESS,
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
# Most runs ask only for the usual lateness.
_BETWEEN_LONG_RUNS = 10 * SECOND


class CommandsFollower(Follower):
    """Each command runs at its own pace."""

    def __init__(
        self,
        programs: list[Program],
        new_parser: Callable[[], Parser],
        watch: Watch,
        saved: Saved | None,
    ) -> None:
        places = saved["commands"] if saved else []
        self._followers = [
            _CommandFollower(program, new_parser, watch, place)
            for program, place in zip(programs, [*places, *[None] * len(programs)], strict=False)
        ]
        self._of_kubectl = [each for each in self._followers if each.program.is_kubectl]
        self._shared = Seen(saved["shared"] if saved else None)
        """A container's lines come from another command once it has been restarted."""
        self._forgotten = 0

    def save(self) -> Saved:
        return {
            "commands": [each.save() for each in self._followers],
            "shared": self._shared.save(),
        }

    async def close(self) -> None:
        # Each is closed though this is cancelled again and again, as an MCP call is.
        async with AsyncExitStack() as stack:
            for each in self._followers:
                stack.push_async_callback(each.close)

    async def poll(self, *, flush: bool = False) -> Arrival:
        arrivals = await tasks.gather(each.poll(flush=flush) for each in self._followers)
        return Arrival(
            joined([*map(self._not_from_another, self._followers, arrivals)]),
            [caveat for each in arrivals for caveat in each.caveats],
            min(each.pause for each in arrivals),
            max(each.overtime for each in arrivals),
        )

    def _not_from_another(self, follower: "_CommandFollower", arrival: Arrival) -> Batch:
        if not (arrival.batch and follower.program.is_kubectl and self._of_kubectl[1:]):
            return arrival.batch
        self._shared.begin_pass()
        new = self._shared.keep_new(arrival.batch)
        if (since := min(each.since for each in self._of_kubectl) - SECOND) > self._forgotten:
            self._shared.forget_before(since)
            self._forgotten = since
        return new


class _CommandFollower(Follower):
    def __init__(
        self, program: Program, new_parser: Callable[[], Parser], watch: Watch, saved: Saved | None
    ) -> None:
        self.program, self._new_parser, self._watch = program, new_parser, watch
        self._has_answered = saved is not None
        saved = saved or {}
        self._seen = Seen(saved.get("seen"))
        first = watch.began - (LOOK_BACK if watch.last else LATENESS)
        self.since: int = saved.get("since", first if watch.start is None else watch.start)
        """The start of the next long run's window."""
        self._recent = self._next_long_run = 0
        self._is_long_run = True
        self._forgotten: int | None = saved.get("forgotten", watch.start)
        """Lines before this time are not wanted, or were delivered and are no longer known."""
        self._has_cut_short: bool = saved.get("hasCutShort", False)
        """Whether memory made the next run's window shorter than it should be."""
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
            "since": self.since,
            "forgotten": self._forgotten,
            "hasCutShort": self._has_cut_short,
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
            self._is_long_run = self._is_opening or self._started >= self._next_long_run
            if self._has_cut_short:
                self._told.append(Caveat(Kind.COMMAND_TOO_BUSY, Window(self.since, self._started)))
                self._has_cut_short = False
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
        self._move_on(arrival)
        told, self._told = [*arrival.caveats, *self._told], []
        opening = 0 if self._has_spoken else max(self._started + _OPENING - now(), 0) / SECOND
        return Arrival(batch, told, arrival.pause, max(arrival.overtime, opening))

    async def _output(self) -> AsyncGenerator[bytes, None]:
        start = self.since if self._is_long_run else max(self.since, self._recent)
        async with self.program.run(Window(start, self._started + AHEAD), KubectlOutput()) as run:
            while chunk := await run.read():
                self._told += self.program.complaints(run)
                yield chunk
            self._told += self.program.complaints(run)
            await self.program.check_exit(run)
            self._told += [
                each
                for each in self.program.remarks(run)
                if not self._has_answered or each.kind.effect is not Effect.NONE
            ]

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
            ends = began + (USUAL_LATENESS if has_times else _OPENING)
            self._is_opening = not (arrival.has_ended or (self._has_spoken and now() > ends))
        is_idle = arrival.pause and not (arrival.batch or arrival.overtime)
        if new or is_idle or not self._is_opening:
            new, self._earlier = joined([self._earlier, new]), Batch()
        return new

    def _move_on(self, arrival: Arrival) -> None:
        if arrival.has_ended:
            self._recent = self._started - USUAL_LATENESS
            if self._is_long_run:
                self._next_long_run = self._started + _BETWEEN_LONG_RUNS
                self.since = max(self.since, self._started - LATENESS)
                # A window opens on a whole second.
                self._seen.forget_before(self.since - SECOND, keep_this_pass=True)
            self._rest()
        elif len(self._seen) > MOST_REMEMBERED and now() > self._next_trim:
            if (printing := arrival.batch.first_time) is None:
                return
            # By the lines' times, since the command may still be printing old ones.
            reached = min(printing, now()) - USUAL_LATENESS
            self._has_cut_short |= reached > self.since
            self.since = max(self.since, reached)
            self._seen.forget_before(self.since)
            self._forgotten, self._next_trim = self.since, now() + SECOND

    def _rest(self) -> None:
        """A slow command is run less often."""
        took = now() - self._started
        self._run, self._next_run = None, now() + min(max(took, _SHORTEST_REST), _LONGEST_REST)
