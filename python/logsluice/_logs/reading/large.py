"""A window with more lines than a server can send in time. The server does the work.

1. Short runs from all over the window show how the common lines look.
2. One pass counts the trouble, and what lies unevenly, by look, service and time.
3. One pass fetches every line that has no common look: deploys, crashes, new errors.
4. One pass samples the common lines by their ids. Lines with no id come from short runs.
"""

import asyncio
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from logsluice._core import Batch
from logsluice._errors import LogsluiceError
from logsluice._logs import logql, tasks
from logsluice._logs.connection import LogConnection
from logsluice._logs.reading import looks as looking
from logsluice._logs.reading.census import Cell, Census, Course, take_census
from logsluice._logs.reading.common import CellSorter, Sampler, Samples
from logsluice._logs.reading.deadlines import clock, share_of, until
from logsluice._logs.reading.drawn import Drawn, Harvest
from logsluice._logs.reading.ids import find_shape
from logsluice._logs.reading.looks import Look, in_priority, without, without_looks
from logsluice._logs.reading.rare import (
    FILL,
    Part,
    RareReader,
    harvest_of,
    parts_with_lines,
    plan_parts,
)
from logsluice._logs.reading.sampling import Run, divide, in_turn, take_runs
from logsluice._logs.sources.base import Capacity, Server
from logsluice._logs.time import Window

# The first runs see all lines. The later ones see what is left, and so reach further.
_FIRST_RUNS, _FIRST_SHARE = 24, 1 / 8
_LATER_RUNS, _LATER_SHARE = 12, 1 / 16
_LATER_ROUNDS = 2
_RUN_LINES = 400
_PAGE_BYTES = 2_000_000
_BYTES_AROUND_A_LINE = 100
_QUERY_BYTES_AROUND_LOOKS = 1200
# Most servers can afford the most, and so get the same plan however busy they are.
_LEAST_REQUESTS, _MOST_REQUESTS, _MOST_WITHOUT_IDS = 16, 64, 256
_MOST_RARE_LINES = 60_000
_LEAST_RARE_PARTS = 8
# Up to here the server can afford the expressions on every line, so that every count is exact.
_LINES_TO_COUNT_ALL = 2_000_000
_MOST_CELLS_SOUGHT = 8
_PASSES = 4
# With the blocks that each request reads beside its window.
_PASSES_FOR_RUNS = 0.7
_LEAST_CAPACITY = Capacity(_RUN_LINES, 5000, math.inf)


@dataclass(frozen=True)
class Probe:
    """The first runs, and what they tell about the window and the server."""

    runs: list[Run]
    capacity: Capacity
    seconds_a_request: float
    scanned_a_request: float

    @property
    def lines(self) -> float:
        return sum(len(run.batch) * run.weight for run in self.runs)

    @property
    def is_rough(self) -> bool:
        return any(run.is_rough for run in self.runs)

    @property
    def bytes(self) -> float:
        return sum(run.batch.line_bytes * run.weight for run in self.runs)


async def take_probe(
    connection: LogConnection, server: Server, query: str, window: Window, deadline: float
) -> Probe | None:
    """None if no run came in time."""
    started, scanned = clock(), connection.backend.scanned_bytes or 0
    asking = asyncio.ensure_future(server.capacity(query))
    try:
        runs = await take_runs(
            server,
            query,
            divide(window, _FIRST_RUNS),
            limit=_RUN_LINES,
            share=_FIRST_SHARE,
            deadline=share_of(deadline, 0.4),
            last_chance=deadline,
        )
        seconds, scanned = clock() - started, (connection.backend.scanned_bytes or 0) - scanned
        capacity = _LEAST_CAPACITY
        async with until(deadline):
            capacity = await asking
    finally:
        await tasks.cancel([asking])
    return Probe(runs, capacity, seconds / len(runs), scanned / len(runs)) if runs else None


class LargeWindow:
    def __init__(
        self, connection: LogConnection, server: Server, query: str, window: Window, probe: Probe
    ) -> None:
        self._connection = connection
        self._server = server
        self._query = logql.ready_for_filters(query)
        self._window = window
        self._probe = probe
        self._runs = list(probe.runs)
        self._looks: list[Look] = []
        self._unknown_lines = 0.0
        """About how many have none of the looks."""

    async def read(self, deadline: float, pass_bytes: float) -> Harvest:
        """`pass_bytes` is what the index says that one pass reads, if it can tell."""
        pass_bytes = max(pass_bytes or self._probe.bytes, 1)
        passes = min(self._probe.capacity.scan_bytes / pass_bytes, _PASSES) - _PASSES_FOR_RUNS
        requests = min(self._affordable_requests(deadline, pass_bytes), _MOST_REQUESTS)
        # The pass that no sample by ids takes can go to more runs.
        without_ids = self._affordable_requests(deadline, 4 * pass_bytes)
        most_rare = min(requests / 2 * self._page() * FILL, _MOST_RARE_LINES)
        await self._learn(most_rare, share_of(deadline, 0.3))
        examples = await asyncio.to_thread(looking.examples, self._looks, self._runs)
        alarms = looking.alarms_among(examples)
        counted, census = self._worth_counting(), None
        if passes >= 2:
            census = await self._count(counted, examples, alarms, share_of(deadline, 0.5))
        common = self._too_many_to_read(counted, census, most_rare)
        cells = census.cells(common) if census else {}
        hidden = {cell: it for cell, it in cells.items() if cell.is_hidden_trouble}
        if sum(course.total() for course in hidden.values()) > most_rare / 2:
            hidden = {}
        hiding = parts_with_lines(sum(hidden.values(), Course()), self._page())
        rare = self._rare_parts(cells.get(Cell(None), Course()))
        spare = (
            passes - 1 - bool(census) - sum(it.rest.length for it in hiding) / self._window.length
        )
        shape = find_shape({look: examples[look] for look in common}) if spare >= 1 else None
        requests = without_ids if spare >= 1 and not shape else requests
        sampler = Sampler(self._server, self._query, self._window, self._page(), requests // 2)
        reader = RareReader(self._connection, self._server, self._page())
        soon = share_of(deadline, 0.9)
        await tasks.gather(
            [
                reader.read(without_looks(self._query, common), rare if passes >= 1 else [], soon),
                reader.read(self._hidden_trouble(common, hidden, alarms), hiding, soon),
                sampler.take(self._sized(common, counted, census), shape, soon),
            ]
        )
        harvest = harvest_of([*rare, *hiding])
        harvest.whole.append(self._seen_by_chance(common, [part.rest for part in rare]))
        if common and not census:
            harvest.doubted.append(self._window)
        known = {
            cell: course
            for cell, course in cells.items()
            if cell not in hidden and (cell.look in counted or cell.is_hidden_trouble)
        }
        sorter = CellSorter(common, alarms, census.labels if census else ())
        missed = await asyncio.to_thread(
            self._weigh, harvest, sorter, sampler.samples, known, hidden
        )
        await self._seek(harvest, sorter, missed, deadline)
        return harvest

    def _page(self) -> int:
        batches = [run.batch for run in self._runs]
        size = sum(each.line_bytes for each in batches) / max(sum(map(len, batches)), 1)
        return min(
            self._probe.capacity.page_lines, int(_PAGE_BYTES / (size + _BYTES_AROUND_A_LINE))
        )

    def _affordable_requests(self, deadline: float, pass_bytes: float) -> int:
        """A power of two, so that the plan is the same when the server is a little slower."""
        probe = self._probe
        in_time = (deadline - clock()) / 2 / max(probe.seconds_a_request, 1e-6)
        # Each request also reads the blocks that its window only touches.
        in_bytes = pass_bytes / 6 / max(probe.scanned_a_request, 1)
        requests = max(min(in_time, in_bytes, _MOST_WITHOUT_IDS), _LEAST_REQUESTS)
        return 1 << int(math.log2(requests))

    async def _learn(self, most_rare: float, deadline: float) -> None:
        runs, room = self._probe.runs, self._probe.capacity.query_bytes - _QUERY_BYTES_AROUND_LOOKS
        room -= len(self._query.encode())
        for round in range(_LATER_ROUNDS + 1):
            new = looking.learn(
                self._connection, runs, least_lines=most_rare / 50, query_bytes=room
            )
            new = [replace(look, is_even=False) for look in new] if round else new
            room -= sum(look.query_bytes for look in new)
            self._looks = in_priority([*self._looks, *new])
            sort = looking.sorter(self._looks, ()).sort
            self._unknown_lines = sum(
                len(it[3]) * run.weight for run in runs for it in sort(run.batch) if it[0] is None
            )
            if not new or round == _LATER_ROUNDS or (round and self._unknown_lines < most_rare / 4):
                return
            rest, parts = without_looks(self._query, self._looks), divide(self._window, _LATER_RUNS)
            runs = []
            with suppress(LogsluiceError):
                runs = await take_runs(
                    self._server,
                    rest,
                    parts,
                    limit=_RUN_LINES,
                    share=_LATER_SHARE,
                    deadline=deadline,
                )
            if not runs:
                return
            self._runs += runs

    @property
    def _counts_all(self) -> bool:
        return self._probe.lines <= _LINES_TO_COUNT_ALL or self._probe.is_rough

    def _worth_counting(self) -> set[Look]:
        """A sample gives the number of the others well enough."""
        counted = {look for look in self._looks if self._counts_all or look.is_trouble}
        room = float(_LINES_TO_COUNT_ALL)
        for look in sorted(self._looks, key=lambda look: look.lines):
            if not (look.is_even or look in counted) and (room := room - look.lines) > 0:
                counted.add(look)
        return counted

    async def _count(
        self,
        counted: set[Look],
        examples: dict[Look, list[str]],
        alarms: list[str],
        deadline: float,
    ) -> Census | None:
        def rarest_text(look: Look) -> str:
            return min(
                look.texts, key=lambda text: (looking.lines_with(text, examples), -len(text))
            )

        texts = [*alarms, *(rarest_text(look) for look in self._looks if look in counted)]
        with suppress(LogsluiceError):
            async with until(deadline):
                return await take_census(
                    self._server,
                    self._query,
                    self._window,
                    self._looks,
                    alarms=alarms,
                    labels=self._connection.settings.service_labels,
                    only_with=() if self._counts_all else texts,
                )
        return None

    def _too_many_to_read(
        self, counted: set[Look], census: Census | None, most_rare: float
    ) -> list[Look]:
        """The others are read whole: trouble first, and the smallest first."""
        if not census:
            return self._looks
        room, few = most_rare - self._unknown_lines - census.lines_of(None), set()
        sizes = {it: census.lines_of(it) for it in self._looks if it in counted and not it.later}
        for look in sorted(sizes, key=lambda look: (not look.is_trouble, sizes[look])):
            if sizes[look] <= room:
                room -= sizes[look]
                few.add(look)
        return [look for look in self._looks if look not in few]

    def _sized(
        self, common: list[Look], counted: set[Look], census: Census | None
    ) -> dict[Look, float]:
        return {it: census.lines_of(it) if census and it in counted else it.lines for it in common}

    def _rare_parts(self, known: Course) -> list[Part]:
        others = 0 if known and self._counts_all else min(self._unknown_lines, _MOST_RARE_LINES)
        return plan_parts(self._window, known, others, self._page(), _LEAST_RARE_PARTS)

    def _seen_by_chance(self, common: list[Look], unread: list[Window]) -> list[Batch]:
        """The rare lines that the first runs have where no others were read."""
        sort = looking.sorter(common, ()).sort
        rare = [it[3] for run in self._probe.runs for it in sort(run.batch) if it[0] is None]
        return [Batch.merge(rare, each.start, each.end, as_written=True) for each in unread]

    def _hidden_trouble(self, common: list[Look], hidden: Iterable[Cell], alarms: list[str]) -> str:
        """A query for the trouble that the filters on calm looks keep out of the rare lines."""
        calm = dict.fromkeys(cell.look.expression for cell in hidden if cell.look)
        wanted = (looking.any_of(alarms), "|".join(calm))
        query = logql.with_stage(self._query, " ".join(f"|~ {logql.literal(it)}" for it in wanted))
        trouble = (look.expression for look in common if look.is_trouble)
        return without(query, [*trouble, *looking.later_looks(common)])

    def _weigh(
        self,
        harvest: Harvest,
        sorter: CellSorter,
        samples: Samples,
        known: dict[Cell, Course],
        read_whole: Iterable[Cell],
    ) -> dict[Cell, Course]:
        """Adds the sample to the harvest, and gives the counted cells that it missed."""
        harvest.unread += samples.unread
        if not (samples.by_id or samples.runs):
            samples = Samples(runs=[replace(run, is_rough=True) for run in self._probe.runs])
        shares = sorter.shares(samples, leaving=set(read_whole))
        for cell, own in shares.items():
            is_random = cell.look in samples.looks_by_id
            is_rough = any(run.is_rough for run in (samples.by_id if is_random else samples.runs))
            if course := known.get(cell):
                drawn = Drawn.counted(self._connection, own, course, is_random=is_random)
            else:
                drawn = Drawn(own, is_random=is_random, is_rough=is_rough)
            harvest.drawn.append(drawn)
        return {cell: course for cell, course in known.items() if cell not in shares}

    async def _seek(
        self, harvest: Harvest, sorter: CellSorter, missed: dict[Cell, Course], deadline: float
    ) -> None:
        """Fetches some lines of each cell that was counted and that the sample missed."""
        found: dict[Cell, Drawn] = {}

        async def seek(cell: Cell) -> None:
            ((busiest, _),) = missed[cell].most_common(1)
            query = logql.with_stage(self._query, sorter.stages(cell))
            sample = await self._server.sample(query, busiest, limit=_RUN_LINES)
            if share := sorter.cells(sample.batch.as_written(), 1).get(cell):
                found[cell] = Drawn.counted(self._connection, [share], missed[cell], is_even=False)

        def urgency(cell: Cell) -> tuple[bool, int]:
            is_trouble = cell.is_hidden_trouble or bool(cell.look and cell.look.is_trouble)
            return not is_trouble, -missed[cell].total()

        with suppress(LogsluiceError):
            async with until(deadline):
                await in_turn(sorted(missed, key=urgency)[:_MOST_CELLS_SOUGHT], seek)
        for cell, course in missed.items():
            if cell in found:
                harvest.drawn.append(found[cell])
            else:
                harvest.doubted += course
