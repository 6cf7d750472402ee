"""What every operation needs from a place where logs are kept."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Protocol

from logsluice._core import Batch
from logsluice._logs.time import Window

Counts = dict[tuple[str, ...], int]
"""Lines for each combination of label values. A missing label is ""; zero counts are left out."""


@dataclass(frozen=True)
class Series:
    labels: dict[str, str]
    points: list[tuple[int, float]]


@dataclass(frozen=True)
class Difference:
    """A window whose lines do not match Loki's own count. Times are epoch nanoseconds."""

    start: int
    end: int
    counted: int | None
    """None when lines are known to be missing, but not how many."""
    received: int
    cause: str

    @property
    def is_shortfall(self) -> bool:
        return self.counted is None or self.counted > self.received

    def describe(self) -> str:
        if self.counted is None:
            return f"lines may be missing (likely cause: {self.cause.rstrip('.')})"
        gap = f"{abs(self.counted - self.received)} {'missing' if self.is_shortfall else 'extra'}"
        return f"{self.counted} counted, {self.received} read, {gap} (likely cause: {self.cause})"


@dataclass(frozen=True)
class Slice:
    """Every entry of `window`, oldest first."""

    window: Window
    batch: Batch
    checked: bool = True
    """False when the source would not count, so that a loss could go unseen."""
    differences: Sequence[Difference] = ()


class Source(Protocol):
    """Serves one call, and is cheap to make. What outlives the call belongs to the connection."""

    notes: list[str]
    """What the reply must pass on, each once: Loki's warnings, assumptions, missed checks."""

    async def label_names(self, window: Window) -> list[str]: ...

    async def label_values(self, name: str, window: Window) -> list[str]: ...

    async def series(self, selector: str, window: Window) -> list[dict[str, str]]: ...

    async def count(
        self, query: str, window: Window, *, by: Sequence[str] = (), step: int | None = None
    ) -> list[Counts]:
        """Exact counts: one item for each of `window.buckets(step)`, or just one with no step."""

    async def metrics(self, query: str, window: Window, step: int) -> list[Series]:
        """Evaluates metric LogQL at `window.start`, and every `step` up to `window.end`."""

    async def page(
        self, query: str, window: Window, *, limit: int, newest: bool, skip: int = 0
    ) -> Batch:
        """Exactly the oldest or newest `limit` entries, after leaving out `skip` at that end.

        The batch runs oldest first. Entries on one timestamp have the same order in every call.
        """

    async def sample(self, query: str, window: Window, *, limit: int) -> Batch:
        """Up to `limit` entries from the start of the window, as cheaply as they can be had."""

    def scan(self, query: str, window: Window) -> AsyncGenerator[Slice, None]:
        """The whole window in bounded memory, as adjoining slices. No timestamp is in two."""

    async def extent(self) -> Window | None:
        """The times that the source holds, where it can tell."""
