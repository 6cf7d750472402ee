"""What `wait` and `tail` need from a source."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from logsluice._core import Batch
from logsluice._logs.caveats import Caveat
from logsluice._logs.time import ALL_TIME, MINUTE, SECOND

LATENESS = 5 * MINUTE
"""How long after its timestamp a line may reach a source that is asked by time."""
USUAL_LATENESS = 30 * SECOND
"""Later lines are rare, so they are looked for less often."""
AHEAD = 5 * SECOND
"""The clocks that stamp lines may be this far ahead of ours."""
LOOK_BACK = 10 * MINUTE
"""How far such a source is searched for the last lines before following began."""
MOST_REMEMBERED = 200_000
"""With more delivered lines than this, the older ones are forgotten."""

Saved = dict[str, Any]
"""A follower's place, made of what JSON can hold and of bytes."""


@dataclass(frozen=True)
class Watch:
    query: str
    began: int
    start: int | None = None
    """Lines from this time on are wanted too, though they were written before `began`."""
    last: int = 0
    """Without `start`, this many of the lines before `began` are wanted."""
    patience: float = 0.12
    """Seconds of silence after which a line is taken to have no stack trace below it."""


@dataclass(frozen=True)
class Arrival:
    batch: Batch = field(default_factory=Batch)
    """In time order, and as written on one timestamp."""
    caveats: Sequence[Caveat] = ()
    pause: float = 0
    """Seconds until it is worth asking again. With none, more is waiting to be read."""
    overtime: float = 0
    """Seconds for which it is worth asking on before giving up, as when an entry may grow."""
    has_ended: bool = False


class Follower(ABC):
    """Gives each line once. After a failure or a cancellation it can only be closed."""

    is_safe_to_cancel = False
    """Whether `save` is right even after a poll was cancelled."""

    @abstractmethod
    async def poll(self, *, flush: bool = False) -> Arrival:
        """What has come since the last time. `flush` includes an entry that may still grow."""

    @abstractmethod
    def save(self) -> Saved:
        """All that another follower of the same `Watch` needs to go on from here."""

    async def close(self) -> None:  # noqa: B027
        """Ends what it started."""


def joined(batches: Sequence[Batch]) -> Batch:
    filled = [batch for batch in batches if batch]
    if len(filled) == 1:
        return filled[0]
    return Batch.merge(filled, 2 * ALL_TIME.start, 2 * ALL_TIME.end - 1, as_written=True)


def last_of(batch: Batch, count: int) -> Batch:
    return batch.part(max(len(batch) - count, 0), len(batch))
