"""One request or order across services."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from logsluice._config.section import LABEL_NAME
from logsluice._core import Batch, Journey, JourneyId, JourneyStep
from logsluice._errors import LogsluiceError, invalid_argument
from logsluice._logs import logql, tasks
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.connection import LogConnection
from logsluice._logs.reading.emptiness import explain_empty
from logsluice._logs.time import HOUR, MINUTE, Window

# How far before and after the lines found so far a further id is searched for.
_REACH = 10 * MINUTE
_MOST_STRETCHES = 3
_MOST_HOPS = 4
_IDS_IN_A_HOP = 12
_LINES_IN_A_SEARCH = 1000
_MOST_SEARCHES_IN_A_HOP = 3
_MOST_SCENES = 3
_MOST_LABELS = 16
_LINES_TO_LEARN_LABELS = 200
_LONGEST_ID = 256
_ALL_LABELS = "logsluice_labels"
_NAMED_ID = re.compile(r"""([A-Za-z][A-Za-z_. -]{0,39})=("?\w[\w-]*"?)""")
_TRACE_ID = re.compile(r"[0-9a-fA-F]{16}|[0-9a-fA-F]{32}")
_TRACE_LABELS = ("trace_id", "traceId", "traceID")
_ADDS_LABELS = ("json", "logfmt", "regexp", "pattern", "unpack", "label_format")
_CHANGES_LINES = ("line_format", "unpack", "decolorize")


@dataclass(frozen=True)
class Trace:
    connection: LogConnection
    query: str
    window: Window
    ids: list[JourneyId]
    """The first is the one that was asked for."""
    steps: list[JourneyStep]
    caveats: list[Caveat]


async def trace(
    connection: LogConnection,
    query: str,
    id: str,
    *,
    start: str | None = None,
    end: str | None = None,
    exact: bool = False,
) -> Trace:
    """`exact` lifts the time limit."""
    query = logql.check_log_query(query)
    name, id = _read_id(id)
    window = await connection.window(start, end, "max_interval_seconds", open_ended=True)
    await connection.prepare(window)
    limit = connection.limits.max_export_duration_ms / 1000
    deadline = None if exact else asyncio.get_running_loop().time() + limit
    search = _Search(connection, query, name, id, window)
    await search.run(deadline)
    steps = search.journey.steps(connection.settings.timezone)
    return Trace(connection, query, window, search.journey.ids(), steps, [*search.source.caveats])


def _read_id(text: str) -> tuple[str, str]:
    """The name, if the id comes as `order=123`, and the value."""
    named = _NAMED_ID.fullmatch(text.strip())
    name, id = (named[1], named[2]) if named else ("", text.strip())
    if len(id) > 2 and id[0] == id[-1] and id[0] in "\"'`":
        id = id[1:-1]
    if not id.isprintable() or len(id) > _LONGEST_ID or not any(map(str.isalnum, id)):
        raise invalid_argument(
            f"id must be one value as a log line has it, of up to {_LONGEST_ID} characters: "
            "an order number, or a trace, request or message id."
        )
    return name, id


class _Search:
    def __init__(
        self, connection: LogConnection, query: str, name: str, id: str, window: Window
    ) -> None:
        self._query, self._id, self._window = query, id, window
        self._is_remote = connection.backend.is_remote
        self._is_parsed = logql.has_stage(query, *_ADDS_LABELS)
        self.source = connection.source()
        self.journey = Journey(
            name, id, connection.formats, connection.masker, is_parsed=self._is_parsed
        )
        self._labels_searched_for_id: set[str] = set()
        self._labels_with_id: list[str] = []
        # What is left undone if the search stops now: ids, or else neighbours, and where.
        self._undone: tuple[Sequence[str], Window] | None = None

    async def run(self, deadline: float | None) -> None:
        try:
            async with asyncio.timeout_at(deadline):
                await self._find_first()
                if not self.journey:
                    await self._find_first_in_labels()
                elif self._is_remote and len(self.journey) <= _LINES_IN_A_SEARCH:
                    # Other services may have it in metadata only, as OpenTelemetry sends it.
                    self._undone = [self._id], self._window
                    await tasks.gather(map(self._find_labels, self._near()))
                if not self.journey:
                    self._undone = None
                    facts = await explain_empty(self.source, self._query, self._window)
                    self.source.caveats.add(*facts)
                    return
                # An id on so many lines is no one request's, and neither is what stands beside it.
                if len(self.journey) <= _LINES_IN_A_SEARCH:
                    await self._follow_links()
                    await self._find_guesses()
                    await self._find_neighbours()
        except TimeoutError:
            self._give_up(Kind.SEARCH_OUT_OF_TIME)
        except LogsluiceError as error:
            if not self.journey:
                raise
            self._give_up(Kind.SEARCH_FAILED, detail=error.message)

    def _give_up(self, kind: Kind, **facts: str) -> None:
        if not self._undone:
            return
        ids, window = self._undone
        if not ids:
            self.source.caveats.add(Caveat(Kind.NEIGHBOURS_UNSEEN, window))
            return
        # The id that was asked for may be a secret. The others are not.
        first = self.journey.ids()[0].value
        shown = ", ".join(first if id == self._id else id for id in ids)
        self.source.caveats.add(Caveat(kind, window, facts={"ids": shown, **facts}))

    async def _page(self, query: str, window: Window, *, newest: bool = False) -> Batch:
        """Reads one line beyond the limit of a search, which shows that it was reached."""
        limit = _LINES_IN_A_SEARCH + 1
        page = await self.source.page(query, window, limit=limit, newest=newest, verify=False)
        return page.as_written()

    async def _find_first(self) -> None:
        """Works back from the window's end, so that what is left unread is in one piece."""
        query, searches = self._in_lines([self._id]), 0
        for piece in _growing_pieces(self._window) if self._is_remote else [self._window]:
            while True:
                self._undone = [self._id], Window(self._window.start, piece.end)
                batch = await self._page(query, piece, newest=True)
                self.journey.follow([batch])
                if len(batch) <= _LINES_IN_A_SEARCH:
                    break
                # Most of these may hold the id only as part of something else.
                piece, searches = Window(piece.start, batch.time_at(0) + 1), searches + 1
                if len(self.journey) > _LINES_IN_A_SEARCH or searches == _MOST_SEARCHES_IN_A_HOP:
                    self._undone = [self._id], Window(self._window.start, piece.end)
                    return self._give_up(Kind.SEARCH_CUT)
        return None

    async def _find_first_in_labels(self) -> None:
        self._undone = [self._id], self._window
        sample = await self.source.sample(self._query, self._window, limit=_LINES_TO_LEARN_LABELS)
        self.journey.learn_labels(sample.batch)
        await self._find_labels(self._window)
        if labels := self._labels_for([self._id]):
            self._labels_searched_for_id.update(labels)
            batch = await self._page(self._in_labels([self._id], labels), self._window, newest=True)
            self.journey.follow([batch])
            if len(batch) > _LINES_IN_A_SEARCH:
                self._undone = [self._id], Window(self._window.start, batch.time_at(0) + 1)
                self._give_up(Kind.SEARCH_CUT)

    async def _find_labels(self, window: Window) -> None:
        """Learns under which names the id stands beside lines. A filter needs a name, but a
        template can print them all, as `map[name:value name:value]`."""
        pattern = logql.literal(rf"(?s).*:{logql.regex_escape(self._id)}[ \]].*")
        stages = f'| label_format {_ALL_LABELS}="{{{{.}}}}" | {_ALL_LABELS}=~{pattern}'
        query = logql.with_stage(self._query, stages)
        found = await self.source.sample(query, window, limit=_LINES_TO_LEARN_LABELS)
        for _, labels, _, metadata in found.batch.entries():
            self._labels_with_id += (k for k, v in (labels | metadata).items() if v == self._id)

    async def _follow_links(self) -> None:
        for _ in range(_MOST_HOPS):
            known, near = len(self.journey), self._near()
            await self._hop(near)
            later = Window(near[-1].end, self._window.end)
            # A message can wait in its queue for longer than a hop reaches.
            if len(self.journey) == known and later.length and self.journey.reopen():
                await self._hop([later])
            if len(self.journey) == known:
                break

    def _near(self) -> list[Window]:
        return [
            Window(max(first - _REACH, self._window.start), min(last + _REACH, self._window.end))
            for first, last in self.journey.spans(HOUR, _MOST_STRETCHES)
        ]

    async def _hop(self, windows: Sequence[Window]) -> None:
        for searches in range(1, _MOST_SEARCHES_IN_A_HOP + 1):
            leads = self.journey.leads(_IDS_IN_A_HOP)
            again = {*self._labels_for([self._id])} - self._labels_searched_for_id
            sought = [*leads, self._id] if again else leads
            if not sought:
                break
            self._undone = sought, Window(windows[0].start, windows[-1].end)
            queries = {self._in_lines(leads): leads} if leads else {}
            if labels := self._labels_for(sought):
                queries[self._in_labels(sought, labels)] = sought
            asked = [*product(queries, windows)]
            batches = await tasks.gather(self._page(*each) for each in asked)
            cuts = [
                (queries[query], Window(batch.time_at(len(batch) - 1), window.end))
                for (query, window), batch in zip(asked, batches, strict=True)
                if len(batch) > _LINES_IN_A_SEARCH
            ]
            if self.journey.follow(
                batches, is_cut=bool(cuts) and searches < _MOST_SEARCHES_IN_A_HOP
            ):
                self._labels_searched_for_id |= again
                self._report_cuts(cuts)
                break

    def _report_cuts(self, cuts: Sequence[tuple[Sequence[str], Window]]) -> None:
        refused = (
            {id.value for id in self.journey.ids() if id.outcome == "shared"} if cuts else set()
        )
        for ids, rest in cuts:
            if taken := [id for id in ids if id not in refused]:
                self._undone = taken, rest
                self._give_up(Kind.SEARCH_CUT)

    async def _find_guesses(self) -> None:
        async def read(scene: tuple[int, int]) -> None:
            if not (clues := self.journey.clues(*scene)):
                return
            start, end, texts = clues
            window = Window(max(start, self._window.start), min(end, self._window.end))
            batch = await self._page(self._in_lines(texts), window)
            # With part of the lines, the one that fits best may be unread.
            if len(batch) <= _LINES_IN_A_SEARCH:
                self.journey.add_guesses(batch, *scene)
            else:
                self.source.caveats.add(Caveat(Kind.NEIGHBOURS_UNSEEN, window))

        scenes = self.journey.scenes()
        self._undone = [], _around(scenes)
        await tasks.gather(read(scene[:2]) for scene in scenes[:_MOST_SCENES])

    async def _find_neighbours(self) -> None:
        async def read(start: int, end: int, labels: Mapping[str, set[str]]) -> None:
            window = Window(max(start, self._window.start), min(end, self._window.end))
            batch = await self._page(self._in_streams(labels), window)
            self.journey.add_neighbours(batch)
            if len(batch) > _LINES_IN_A_SEARCH:
                rest = Window(batch.time_at(len(batch) - 1), window.end)
                self.source.caveats.add(Caveat(Kind.NEIGHBOURS_UNSEEN, rest))

        scenes = self.journey.scenes()
        self._undone = [], _around(scenes)
        await tasks.gather(read(*scene) for scene in scenes[:_MOST_SCENES])
        if unseen := scenes[_MOST_SCENES:]:
            self.source.caveats.add(Caveat(Kind.NEIGHBOURS_UNSEEN, _around(unseen)))

    def _labels_for(self, ids: Sequence[str]) -> list[str]:
        """The places outside the line's text in which these ids may stand."""
        usual = _TRACE_LABELS if any(map(_TRACE_ID.fullmatch, ids)) else ()
        names = dict.fromkeys([*self._labels_with_id, *usual, *self.journey.labels])
        return [*filter(LABEL_NAME.fullmatch, names)][:_MOST_LABELS]

    def _in_lines(self, ids: Sequence[str]) -> str:
        # Loki searches for alternatives of plain text as fast as for one.
        stage = f"|= {logql.literal(ids[0])}" if len(ids) == 1 else f"|~ {_any_of(ids)}"
        if any(map(_is_short_number, ids)):
            # This filter only keeps most lines from being sent. `Journey` checks for whole tokens.
            bounded = (
                rf"(?:^|[^0-9.]|[^0-9]\.){id}(?:$|[^0-9])"
                if _is_short_number(id)
                else logql.regex_escape(id)
                for id in ids
            )
            stage += f" |~ {logql.literal('|'.join(bounded))}"
        if logql.has_stage(self._query, *_CHANGES_LINES):
            return logql.with_stage(self._query, stage)
        # A line filter in front of a parser saves parsing the lines that lack the text.
        selector = logql.selector_of(self._query)
        return f"{selector} {stage}{self._query[len(selector) :]}"

    def _in_labels(self, ids: Sequence[str], labels: Sequence[str]) -> str:
        tests = " or ".join(_matcher(name, ids) for name in labels)
        return logql.with_stage(self._query, f"| {tests}")

    def _in_streams(self, labels: Mapping[str, set[str]]) -> str:
        query = self._query
        for name in filter(LABEL_NAME.fullmatch, labels):
            matcher = _matcher(name, sorted(labels[name]))
            # A label that a parser gave would match no stream in the selector.
            if self._is_parsed:
                query = logql.with_stage(query, f"| {matcher}")
            else:
                query = logql.with_matcher(query, matcher)
        return query


def _is_short_number(id: str) -> bool:
    return id.isascii() and id.isdigit() and len(id) < 8


def _any_of(values: Sequence[str]) -> str:
    return logql.literal("|".join(map(logql.regex_escape, values)))


def _matcher(name: str, values: Sequence[str]) -> str:
    if len(values) == 1:
        return f"{name}={logql.literal(values[0])}"
    return f"{name}=~{_any_of(values)}"


def _around(scenes: Sequence[tuple[int, int, object]]) -> Window:
    return Window(min(scene[0] for scene in scenes), max(scene[1] for scene in scenes))


def _growing_pieces(window: Window) -> Iterator[Window]:
    """The last hour, then ever longer stretches before it, so that a slow Loki yields something."""
    length = HOUR
    while window.length:
        window, piece = window.split_at(max(window.end - length, window.start))
        yield piece
        length *= 5
