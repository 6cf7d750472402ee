"""Feeds one window to a `PatternCounter` by a deadline: all of it, or else a sample."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import partial

from logsluice._core import Batch, ErrorsApart, PatternCounter
from logsluice._errors import LogsluiceError
from logsluice._logs import logql, tasks
from logsluice._logs.caveats import Caveat, Caveats, Kind, lacks_lines
from logsluice._logs.connection import LogConnection
from logsluice._logs.reading.sampling import Run, divide, take_runs, until
from logsluice._logs.sources.base import Source
from logsluice._logs.time import Window

OnLines = Callable[[int], Awaitable[None]]

_RUNS = 80
_RUN_LINES = 250
_PATIENCE = 0.15
"""The share of the time after which a scan is judged."""


@dataclass
class Coverage:
    """How a window was read. `whole` is where it begins, and `sampled` is the rest."""

    whole: Window
    sampled: Window
    lines: float = 0
    """In the window; an estimate if any of it was sampled."""
    lines_read: int = 0
    has_every_error: bool = True
    """Whether the rare errors of `sampled` were all read."""
    is_counted: bool = True
    """Whether the source's counts weighted the sample, and not just the spacing of its lines."""
    is_cut: bool = False
    """Whether time ran out before any of `sampled` was read."""
    caveats: Caveats = field(default_factory=Caveats)

    @property
    def is_whole(self) -> bool:
        return not self.sampled.length

    @property
    def is_unread(self) -> bool:
        return self.is_cut and not self.lines_read

    @property
    def is_empty(self) -> bool:
        """Whether the window is known to have no lines."""
        return self.is_whole and not self.lines_read

    @property
    def lacks_lines(self) -> bool:
        return lacks_lines(self.caveats)


def _is_exhaustive(runs: list[Run]) -> bool:
    return bool(runs) and all(run.weight == 1 for run in runs)


def share_of(deadline: float | None, share: float) -> float | None:
    """When this share of the time that is left will have passed."""
    now = asyncio.get_running_loop().time()
    return None if deadline is None else now + max(deadline - now, 0) * share


def running_total(progress: OnLines | None) -> OnLines:
    """Takes the lines of each batch, and tells `progress` how many there have been."""
    total = 0

    async def on_lines(count: int) -> None:
        nonlocal total
        total += count
        if progress and count:
            await progress(total)

    return on_lines


class Survey:
    def __init__(
        self,
        connection: LogConnection,
        source: Source,
        counter: PatternCounter,
        *,
        is_baseline: bool,
        on_lines: OnLines,
    ) -> None:
        self._connection = connection
        self._source = source
        self._counter = counter
        self._is_baseline = is_baseline
        self._on_lines = on_lines
        self._adding: asyncio.Future[None] | None = None
        self._gave_up = asyncio.Event()

    async def read(
        self,
        query: str,
        window: Window,
        deadline: float | None,
        *,
        last_chance: float | None = None,
    ) -> Coverage:
        """With no line by `deadline`, it waits for the first few until `last_chance`."""
        coverage = Coverage(*window.split_at(window.start))
        first_lines = asyncio.ensure_future(self._first_lines(query, coverage, deadline))
        try:
            await self._scan(query, coverage, deadline)
            if coverage.is_whole:
                return coverage
            runs = await self._take(query, window, coverage, share_of(deadline, 0.5))
            if not any(run.batch for run in runs) and not _is_exhaustive(runs):
                async with until(last_chance or deadline):
                    await self._settle_for(first_lines, coverage)
                coverage.is_cut, coverage.has_every_error = True, False
                coverage.caveats.add(Caveat(Kind.OUT_OF_TIME, coverage.sampled))
                await self._settle()
                return coverage
        finally:
            await tasks.cancel([first_lines])
        apart = await asyncio.to_thread(self._errors_apart, runs, window)
        ends = []
        for stages, share in zip(apart.stages, (0.75, 1), strict=True):
            errors = logql.with_stage(query, stages)
            ends.append(await self._read_apart(errors, window, coverage, share_of(deadline, share)))
        await self._add_runs(runs, (apart, ends))
        coverage.lines += sum(len(run.batch) * run.weight for run in runs)
        return coverage

    async def _first_lines(self, query: str, coverage: Coverage, deadline: float | None) -> Batch:
        """A scan takes several requests in turn. If it is slow to yield, one goes out beside it."""
        if due := share_of(deadline, _PATIENCE):
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._gave_up.wait(), due - asyncio.get_running_loop().time()
                )
        if deadline is None or coverage.lines_read:
            return Batch()
        limit = self._connection.limits.max_entries
        return (await self._source.sample(query, coverage.sampled, limit=limit)).batch

    async def _settle_for(self, first_lines: asyncio.Future[Batch], coverage: Coverage) -> None:
        self._gave_up.set()
        if not coverage.lines_read and (batch := await first_lines):
            await self._add(partial(self._count, batch))
            rest = coverage.sampled
            coverage.sampled = rest.split_at(batch.time_at(len(batch) - 1))[1]
            coverage.whole = Window(coverage.whole.start, coverage.sampled.start)
            coverage.lines = coverage.lines_read = len(batch)

    async def _read_apart(
        self, query: str, window: Window, coverage: Coverage, deadline: float | None
    ) -> int:
        """Reads errors in the sampled part of `window`, and tells up to when it could."""
        errors = Coverage(*coverage.sampled.split_at(coverage.sampled.start))
        runs = []
        # The sample stands by itself, whatever happens to these extra requests.
        with suppress(LogsluiceError):
            await self._scan(query, errors, deadline)
            if not errors.is_whole:
                runs = await self._take(query, window, errors, deadline)
        await self._add_runs(runs, None)
        coverage.lines_read += errors.lines_read
        coverage.has_every_error &= errors.is_whole
        coverage.caveats.add(*errors.caveats)
        return window.end if runs else errors.whole.end

    async def _scan(self, query: str, coverage: Coverage, deadline: float | None) -> None:
        """Reads every line from the window's start, for as long as that looks like finishing."""
        # A source that met timeouts goes on in tiny slices, which the next scan should not inherit.
        source = self._connection.source()
        async with until(share_of(deadline, 0.6)) as limit:
            judge = asyncio.ensure_future(self._pace(query, coverage, limit, deadline))
            try:
                await self._follow(source, query, coverage)
            finally:
                judge.cancel()
                coverage.caveats.add(*source.caveats)
        await self._add(self._counter.end_run)
        await self._settle()

    async def _follow(self, source: Source, query: str, coverage: Coverage) -> None:
        window = coverage.sampled
        async with aclosing(source.scan(query, window)) as slices:
            async for each in slices:
                await self._add(partial(self._count, each.batch))
                coverage.whole, coverage.sampled = window.split_at(each.window.end)
                coverage.lines += len(each.batch)
                coverage.lines_read += len(each.batch)
                await self._on_lines(len(each.batch))

    async def _pace(
        self, query: str, coverage: Coverage, limit: asyncio.Timeout, deadline: float | None
    ) -> None:
        """Ends a hopeless scan early, and lets one that will finish use the sample's time."""
        if deadline is None:
            return
        clock = asyncio.get_running_loop().time
        started = clock()
        allowed = deadline - started

        def lines_by(share: float) -> float:
            return coverage.lines_read * allowed * share / (clock() - started)

        await asyncio.sleep(allowed * _PATIENCE)
        with suppress(LogsluiceError):
            total = coverage.lines_read + await self._lines_in(query, coverage.sampled)
            # The pace so far includes planning, so the scan gets the benefit of the doubt.
            if 0 < lines_by(1.5) < total and not limit.expired():
                limit.reschedule(clock())
                return
            await asyncio.sleep(started + allowed * 0.55 - clock())
            if lines_by(0.9) >= total and not limit.expired():
                limit.reschedule(started + allowed * 0.95)

    async def _lines_in(self, query: str, window: Window) -> int:
        return sum((await self._source.count(query, window))[0].values()) if window.length else 0

    async def _take(
        self, query: str, window: Window, coverage: Coverage, deadline: float | None
    ) -> list[Run]:
        """Samples what the scan left, in parts that fit the steps of the whole window's trend."""
        start = coverage.sampled.start
        parts = [
            Window(max(part.start, start), part.end)
            for part in divide(window, _RUNS)
            if part.end > start
        ]
        limit = min(_RUN_LINES, self._connection.limits.max_entries)
        runs = await take_runs(
            self._source, query, parts, limit=limit, deadline=share_of(deadline, 0.5)
        )
        coverage.lines_read += sum(len(run.batch) for run in runs)
        coverage.is_counted = False

        async def weigh(run: Run) -> None:
            run.weight = max(await self._lines_in(query, run.window) / len(run.batch), 1)

        with suppress(LogsluiceError):
            async with until(deadline):
                await tasks.gather(weigh(run) for run in runs if run.batch)
                coverage.is_counted = True
        return runs

    def _errors_apart(self, runs: list[Run], window: Window) -> ErrorsApart:
        connection = self._connection
        trial = PatternCounter(connection.formats, connection.masker, window.start, window.end)
        for run in runs:
            trial.add_sample(run.batch, False, run.weight)
        return trial.errors_apart()

    async def _add_runs(self, runs: list[Run], apart: tuple[ErrorsApart, list[int]] | None) -> None:
        add = self._counter.add_sample
        for run in runs:
            await self._add(partial(add, run.batch, self._is_baseline, run.weight, apart))
        await self._settle()

    def _count(self, batch: Batch) -> None:
        self._counter.add(batch.as_written(), self._is_baseline)

    async def _add(self, work: Callable[[], None]) -> None:
        """Starts `work` after the last, and returns while it runs. Once started, it is never
        cancelled, so what was counted always agrees with the coverage."""
        await self._settle()
        self._adding = asyncio.ensure_future(asyncio.to_thread(work))

    async def _settle(self) -> None:
        if self._adding:
            await asyncio.shield(self._adding)
