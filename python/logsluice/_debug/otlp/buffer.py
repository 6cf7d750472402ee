"""The newest records of one kind, and a count of those that are gone."""

from collections import deque
from collections.abc import Iterable
from typing import Generic

from logsluice._debug.findings import Notice
from logsluice._debug.otlp.records import BY_TIME, RecordT

_CHARACTERS_PER_RECORD = 8192
_LEAST_CHARACTERS = 4 * 1024 * 1024


class Buffer(Generic[RecordT]):
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.received = 0
        self._records: deque[RecordT] = deque()
        self._room = max(capacity * _CHARACTERS_PER_RECORD, _LEAST_CHARACTERS)
        self._newest_evicted = 0

    def extend(self, records: Iterable[RecordT]) -> None:
        held = self._records
        for record in records:
            held.append(record)
            self.received += 1
            self._room -= record.size
            while len(held) > self.capacity or self._room < 0:
                evicted = held.popleft()
                self._room += evicted.size
                self._newest_evicted = max(self._newest_evicted, evicted.timestamp)

    def snapshot(self) -> list[RecordT]:
        """Oldest first, also where one batch overtook another."""
        return sorted(self._records, key=BY_TIME)

    def eviction_notices(self, since: int) -> list[Notice]:
        """Nothing when every evicted record is older than `since`."""
        evicted = self.received - len(self._records)
        if not evicted or self._newest_evicted < since:
            return []
        message = (
            f"The buffer has evicted records up to timestamp {self._newest_evicted}. "
            "Raise debugTools.otlp.bufferRecords to keep more."
        )
        return [Notice("RECORDS_EVICTED", message, evicted)]
