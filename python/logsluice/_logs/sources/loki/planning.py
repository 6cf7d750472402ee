"""Counts a window a piece at a time, and packs the counts into slices that fill a reply."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from logsluice._logs import tasks
from logsluice._logs.sources.loki.api import LokiApi
from logsluice._logs.sources.loki.counting import MOST_SETBACKS, refuses_to_count, summed
from logsluice._logs.sources.loki.failures import LokiError, Remedy
from logsluice._logs.sources.loki.lanes import Lanes
from logsluice._logs.sources.loki.pacing import Allowance
from logsluice._logs.sources.loki.slicing import Job, Slicer, Work
from logsluice._logs.time import DAY, HOUR, MINUTE, SECOND, Window

# Each divides a minute, and pieces end on minutes: Loki moves bounds that are not multiples.
_STEPS = [seconds * SECOND for seconds in (60, 30, 10, 5, 2, 1)]
_STEPS_IN_A_SLICE = 25
_MOST_POINTS = 2500
_FIRST_PIECE_LINES = 100_000
_PIECE_LINES = 1_000_000
_PIECE_GROWTH = 8
_JOBS_AT_A_TIME = 8


class Step(NamedTuple):
    start: int
    end: int
    lines: int | None
    """None when Loki would not count."""
    size: int = 0
    ends_piece: bool = False


_Points = list[dict[int, float]]
"""For each lane, the value at each evaluation time."""


class Planner:
    """Plans no further than a lane asks, so that a long export starts writing at once."""

    def __init__(self, api: LokiApi, slicer: Slicer, lanes: Lanes, window: Window) -> None:
        self._api = api
        self._sizing = slicer.sizing
        self._lanes = lanes
        self._end = window.end
        self._position = window.start
        self._busy = asyncio.Lock()
        self._rate = lanes.rate / len(lanes.queries)
        self._length = min(self._time_to_log(_FIRST_PIECE_LINES), HOUR)
        self._bearable = Allowance(DAY, floor=MINUTE, ceiling=DAY, patience=4, growth=2)
        self.steps: list[deque[Step]] = [deque() for _ in lanes.queries]

    async def extend(self, lane: int) -> None:
        """Gives `lane` more steps, if it has none."""
        async with self._busy:
            setbacks = 0
            while not self.steps[lane]:
                piece, step = self._next_piece()
                try:
                    await self._plan(piece, step)
                except LokiError as error:
                    if not refuses_to_count(error):
                        raise
                    setbacks += 1
                    may_shrink = setbacks <= MOST_SETBACKS and piece.length > MINUTE
                    if error.remedy is Remedy.ASK_FOR_LESS and may_shrink:
                        self._bearable.cut_to(piece.length // 4)
                    else:
                        self._finish_piece(piece, lines=None)

    def _time_to_log(self, lines: int) -> int:
        return int(min(lines / (self._rate * len(self._lanes.queries) or 1 / DAY), DAY))

    def _next_piece(self) -> tuple[Window, int]:
        wanted = self._api.client.entry_cap / _STEPS_IN_A_SLICE
        fine_enough = [step for step in _STEPS if step * self._rate <= wanted] or [SECOND]
        # A step that divides the piece's start counts nothing from before it.
        step = next((s for s in fine_enough if (self._position - 1) % s == 0), fine_enough[0])
        longest = min(self._bearable.value, self._api.client.longest_window - 2 * step)
        length = min(self._length, step * _MOST_POINTS, longest)
        reach = self._position - 1 + max(length, MINUTE)
        return Window(self._position, min(reach - reach % MINUTE + 1, self._end)), step

    async def _plan(self, piece: Window, step: int) -> None:
        counts, sizes = await tasks.gather(
            [self._points("count_over_time", piece, step), self._sizes(piece, step)]
        )
        self._bearable.succeed()
        loads = [
            {at: self._sizing.load(lines, lane_sizes.get(at, 0)) for at, lines in points.items()}
            for points, lane_sizes in zip(counts, sizes, strict=True)
        ]
        crowded = [
            (moment, lines)
            for points in loads
            for moment, lines in points.items()
            if lines > self._api.client.entry_cap / 2 and step > SECOND
        ]
        if crowded:
            # These steps are too coarse to fill slices: count again from there, more finely.
            moment, lines = min(crowded)
            piece = Window(piece.start, max(moment - step + 1, piece.start))
            self._rate = lines / step
        else:
            self._rate = max(sum(points.values()) for points in loads) / max(piece.length, step)
        for steps, lane_counts, lane_sizes in zip(self.steps, counts, sizes, strict=True):
            for moment, lines in sorted(lane_counts.items()):
                start, end = max(moment - step + 1, piece.start), min(moment + 1, piece.end)
                size = lane_sizes.get(moment, lines * self._sizing.line_size)
                if start < end and lines:
                    steps.append(Step(start, end, round(lines), round(size)))
        if piece.length:
            self._finish_piece(piece, lines=0)

    def _finish_piece(self, piece: Window, lines: int | None) -> None:
        start = piece.start if lines is None else piece.end
        for steps in self.steps:
            steps.append(Step(start, piece.end, lines, ends_piece=True))
        self._position = piece.end
        grown = max(piece.length, MINUTE) * _PIECE_GROWTH
        self._length = min(grown, self._time_to_log(_PIECE_LINES))

    async def _sizes(self, piece: Window, step: int) -> _Points:
        try:
            return await self._points("bytes_over_time", piece, step)
        except LokiError as error:
            if error.remedy is Remedy.ASK_FOR_LESS or not refuses_to_count(error):
                raise
            return [{} for _ in self.steps]

    async def _points(self, function: str, piece: Window, step: int) -> _Points:
        """The point at T covers (T - step, T], which is the log window [T - step + 1, T + 1)."""
        times = Window(-(-piece.start // step) * step, -(-(piece.end - 1) // step) * step)
        metric = summed(function, self._lanes.query, step, self._lanes.by)
        lanes: _Points = [defaultdict(float) for _ in self.steps]
        for series in await self._api.range(metric, times, step):
            points = lanes[self._lanes.index_of(series.labels)]
            for moment, value in series.points:
                points[moment] += value
        return lanes


class Packer:
    """Turns one lane's steps into adjoining jobs. Windows that count as empty are fetched too."""

    def __init__(
        self, planner: Planner, slicer: Slicer, lane: int, query: str, window: Window
    ) -> None:
        self._planner = planner
        self._slicer = slicer
        self._lane = lane
        self._query = query
        self._position = window.start
        self._end = window.end

    async def more(self) -> Sequence[Work]:
        """A few jobs and then itself, so that later jobs profit from what the first ones teach."""
        jobs = [await self._next_job()]
        steps = self._planner.steps[self._lane]
        wanted = _JOBS_AT_A_TIME if self._slicer.sizing.is_calibrated else 1
        while (
            len(jobs) < wanted and len(steps) > _STEPS_IN_A_SLICE * 3 and self._position < self._end
        ):
            jobs.append(await self._next_job())
        work = [*map(self._slicer.work, jobs)]
        return [*work, self.more] if self._position < self._end else work

    async def _next_job(self) -> Job:
        sizing = self._slicer.sizing
        steps = self._planner.steps[self._lane]
        start = end = self._position
        lines = size = pieces = 0
        # A quiet lane stops at the second end of a piece, so as not to hold up the others.
        while end < self._end and pieces < 2:
            if not steps:
                await self._planner.extend(self._lane)
            step = steps[0]
            if step.lines is None:
                if end > start:
                    break
                self._position = steps.popleft().end
                return Job(self._query, Window(start, step.end), sizing.line_size)
            too_long = step.end - start > sizing.longest_window
            if end > start and (
                too_long or (lines and not sizing.fits(lines + step.lines, size + step.size))
            ):
                break
            steps.popleft()
            end, lines, size = step.end, lines + step.lines, size + step.size
            pieces += step.ends_piece
        self._position = end
        return Job(
            self._query, Window(start, end), size / lines if lines else sizing.line_size, lines
        )
