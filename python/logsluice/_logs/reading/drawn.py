"""What a large window gives in place of all its lines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from logsluice._core import Batch
from logsluice._logs.connection import LogConnection
from logsluice._logs.reading.census import Course
from logsluice._logs.reading.looks import patterns_of
from logsluice._logs.time import ALL_TIME, Window


def joined(batches: Sequence[Batch]) -> Batch:
    return Batch.merge(batches, ALL_TIME.start, ALL_TIME.end, as_written=True)


@dataclass(frozen=True)
class Share:
    """The lines of one cell in one run."""

    batch: Batch
    events: int
    weight: float
    span: Window | None = None
    window: Window | None = None
    """For a short run: the time that it covers, and the time that it stands for."""


@dataclass(frozen=True)
class Drawn:
    """A sample of lines that look alike, none of which was read whole."""

    shares: Sequence[Share]
    """In time order, those without lines too."""
    course: Course | None = None
    """What the server counted of them."""
    is_single: bool = False
    """They are counted and of one pattern, so that the count is that pattern's."""
    is_even: bool = True
    """They come from all over the window, and not just from where they were looked for."""
    is_random: bool = False
    """Each line was drawn by itself, and not in a run with its neighbours."""
    is_rough: bool = False
    """The weights say little."""

    @classmethod
    def counted(
        cls, connection: LogConnection, shares: Sequence[Share], course: Course, **flags: bool
    ) -> "Drawn":
        patterns = patterns_of(connection, joined([each.batch for each in shares]))
        return cls(shares, course, len(patterns) == 1, **flags)

    @property
    def scale(self) -> float:
        """Brings the weights to the server's count."""
        estimate = sum(each.events * each.weight for each in self.shares)
        return self.course.total() / estimate if self.course else 1

    @property
    def lines(self) -> float:
        return self.scale * sum(len(each.batch) * each.weight for each in self.shares)

    @property
    def doubt(self) -> float:
        """The variance of a count, as a multiple of what lines drawn one by one would give."""
        if self.is_single:
            return 0
        if self.is_rough or not self.is_even:
            return math.inf
        if self.is_random or self.course:
            return 1
        # For runs at even distances, the differences between neighbours show the variance.
        totals = [each.events * each.weight for each in self.shares]
        between = sum((later - earlier) ** 2 for earlier, later in pairwise(totals)) / 2
        return max(between / sum(each.events * each.weight**2 for each in self.shares), 1)


@dataclass
class Harvest:
    whole: list[list[Batch]] = field(default_factory=list)
    """Runs of batches, whose lines each stand for themselves."""
    drawn: list[Drawn] = field(default_factory=list)
    unread: list[Window] = field(default_factory=list)
    """Where the common lines were not sampled."""
    rare_unread: list[Window] = field(default_factory=list)
    """Where rare lines were seen only by chance."""
    doubted: list[Window] = field(default_factory=list)
    """Where some may be missing all the same."""
