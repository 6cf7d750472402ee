"""The newest records, and a count of those that are gone."""

from collections import deque
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Generic

from logsluice._debug.findings import Notice
from logsluice._debug.otlp.records import BY_END, RecordT

_SIZE = attrgetter("size")


class Buffer(Generic[RecordT]):
    """Holds at most `capacity` records, with at most `characters` in all."""

    def __init__(self, capacity: int, characters: int) -> None:
        self.capacity = capacity
        self.received = 0
        self.evicted_until = 0
        """The latest end of an evicted record, in epoch nanoseconds."""
        self._records: deque[RecordT] = deque()
        self._room = characters

    def extend(self, records: Sequence[RecordT]) -> None:
        held = self._records
        held.extend(records)
        self.received += len(records)
        evicted = [held.popleft() for _ in range(len(held) - self.capacity)]
        self._room += sum(map(_SIZE, evicted)) - sum(map(_SIZE, records))
        while self._room < 0:
            evicted.append(held.popleft())
            self._room += evicted[-1].size
        self.evicted_until = max(self.evicted_until, max(map(BY_END, evicted), default=0))

    def snapshot(self) -> list[RecordT]:
        """Oldest first, also where one batch overtook another."""
        return sorted(self._records, key=BY_END)

    def latest_arrivals(self) -> Iterator[RecordT]:
        return reversed(self._records)

    def eviction_notices(self, since: int) -> list[Notice]:
        """Nothing when every evicted record is older than `since`."""
        evicted, until = self.received - len(self._records), self.evicted_until // 1_000_000
        if not evicted or until < since:
            return []
        message = (
            f"The buffer has evicted records up to timestamp {until}. "
            "Raise debugTools.otlp.bufferRecords to keep more."
        )
        return [Notice("RECORDS_EVICTED", message, evicted)]
