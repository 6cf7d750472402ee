"""Finds the lines that reach a source after their time has been read.

Reading minutes again and again would cost too much. So short stretches are counted, and only one
whose count has grown is read again. Where the lines that were delivered are no longer known, the
growth is told as a loss.
"""

from collections.abc import Sequence
from contextlib import aclosing

from logsluice._core import Batch, Seen
from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.sources.base import Source
from logsluice._logs.sources.following.base import LATENESS, MOST_REMEMBERED, Saved, joined
from logsluice._logs.sources.following.outage import is_passing
from logsluice._logs.time import HOUR, SECOND, Window, now

STRETCH = 10 * SECOND
_BETWEEN_COUNTS = 10 * SECOND
_SHARE_FOR_COUNTS = 0.1
_FRESH = 2 * SECOND
# Lines that are too late to be delivered are looked for less often, and this far back.
_WATCHED = HOUR


def start_of_stretch(moment: int) -> int:
    return moment - moment % STRETCH


def horizon(clock: int) -> int:
    """Lines from here on can still be delivered. A line that came in time waits for a count."""
    return start_of_stretch(clock - LATENESS - 2 * _BETWEEN_COUNTS)


def _stretches(window: Window) -> list[Window]:
    return window.buckets(STRETCH) if window.length > 0 else []


class LateLines:
    def __init__(self, query: str, seen: Seen, first: int, known: int) -> None:
        """Watches the lines from `first` on. `seen` has all that were there from `known` on."""
        self._query, self._seen = query, seen
        self._first, self._known = first, known
        self._counts: dict[int, int] = {}
        """By the start of each stretch, the count that has been dealt with."""
        self._grown: list[tuple[Window, int | None]] = []
        self._counted = self._next_count = 0
        self._next_long_count = known + 2 * LATENESS

    def save(self) -> Saved:
        counts = [*self._counts.items()]
        return {
            "from": [self._first, self._known],
            "counts": counts,
            "long": self._next_long_count,
        }

    @classmethod
    def restore(cls, query: str, seen: Seen, saved: Saved) -> "LateLines":
        late = cls(query, seen, *saved["from"])
        late._counts, late._next_long_count = dict(saved["counts"]), saved["long"]
        return late

    def is_fresh(self, clock: int) -> bool:
        return clock - self._counted < _FRESH

    def is_due(self, clock: int, *, flush: bool) -> bool:
        is_wanted = clock >= self._next_count or (flush and not self.is_fresh(clock))
        return is_wanted or bool(self._grown)

    def note_all_read(self, clock: int) -> None:
        self._counted, self._next_count = clock, clock + _BETWEEN_COUNTS

    def note_settled(self, settled: int, clock: int) -> None:
        """Catching up, or a very busy log, must not fill memory."""
        if settled < horizon(clock) or len(self._seen) > MOST_REMEMBERED:
            self._forget_before(start_of_stretch(settled))

    async def step(self, source: Source, settled: int, clock: int) -> Batch:
        """Counts up to `settled`, or reads a stretch that has grown. It may be cancelled."""
        settled, batch = start_of_stretch(settled), Batch()
        if self._grown:
            batch = await self._read_again(source)
        else:
            await self._count(source, settled, clock)
        if not self._grown:
            self._forget_before(min(horizon(clock), settled))
        return batch

    async def _count(self, source: Source, settled: int, clock: int) -> None:
        began, is_long = now(), clock >= self._next_long_count
        watched = start_of_stretch(clock - _WATCHED)
        oldest = max(self._first, watched if is_long else horizon(clock))
        forgotten, known = Window(oldest, self._known), Window(self._known, settled)
        noted = [self._counts.get(start_of_stretch(it.start)) for it in _stretches(forgotten)]
        delivered = zip(_stretches(known), self._delivered(known), strict=True)
        dealt_with = [self._counts.get(stretch.start, count) for stretch, count in delivered]
        old_counts = await self._counts_of(source, forgotten, noted)
        counts = await self._counts_of(source, known, dealt_with)
        for stretch, before, count in zip(_stretches(forgotten), noted, old_counts, strict=False):
            if before is not None and count > before:
                source.caveats.add(Caveat(Kind.CAME_TOO_LATE, stretch, lines=count - before))
            self._counts[start_of_stretch(stretch.start)] = count
        for stretch, before, count in zip(_stretches(known), dealt_with, counts, strict=False):
            if count > before:
                self._grown.append((stretch, count))
            else:
                self._counts[stretch.start] = count
        if dealt_with and not counts:
            self._grown = [(known, None)]
        self._counts = {key: count for key, count in self._counts.items() if key >= watched}
        cost = now() - began
        self._counted = clock + cost
        self._next_count = clock + max(_BETWEEN_COUNTS, int(cost / _SHARE_FOR_COUNTS))
        if is_long:
            self._next_long_count = clock + LATENESS

    async def _counts_of(
        self, source: Source, window: Window, expected: Sequence[int | None]
    ) -> list[int]:
        """One for each stretch, or none if the source will not count."""
        if not expected:
            return []
        try:
            if len(known := [each for each in expected if each is not None]) == len(expected):
                return await self._checked(source, _stretches(window), known)
            counts = await source.count(self._query, window, step=STRETCH)
        except LogsluiceError as error:
            if is_passing(error):
                raise
            return []
        return [sum(each.values()) for each in counts]

    async def _checked(
        self, source: Source, stretches: list[Window], expected: list[int]
    ) -> list[int]:
        """Nearly always, one total shows that nothing has changed. Otherwise it is halved."""
        (counts,) = await source.count(self._query, Window(stretches[0].start, stretches[-1].end))
        if (total := sum(counts.values())) == sum(expected):
            return expected
        if not (half := len(stretches) // 2):
            return [total]
        earlier = await self._checked(source, stretches[:half], expected[:half])
        if sum(earlier) + sum(expected[half:]) == total:
            return earlier + expected[half:]
        return earlier + await self._checked(source, stretches[half:], expected[half:])

    async def _read_again(self, source: Source) -> Batch:
        stretch, count = self._grown[0]
        async with aclosing(source.scan(self._query, stretch)) as slices:
            batch = joined([each.batch async for each in slices])
        del self._grown[0]
        self._seen.begin_pass()
        new = self._seen.keep_new(batch.as_written())
        if count is not None:
            self._counts[stretch.start] = max(count, len(batch))
        return new

    def _delivered(self, window: Window) -> list[int]:
        return self._seen.counts([*(each.start for each in _stretches(window)), window.end])

    def _forget_before(self, moment: int) -> None:
        if moment <= self._known:
            return
        gone = Window(max(self._known, moment - _WATCHED), moment)
        for stretch, delivered in zip(gone.buckets(STRETCH), self._delivered(gone), strict=True):
            count, key = self._counts.pop(stretch.start, 0), start_of_stretch(stretch.start)
            self._counts[key] = self._counts.get(key, 0) + max(count, delivered)
        self._seen.forget_before(moment)
        self._known = moment
