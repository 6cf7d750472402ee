"""Answering a log query, faults included."""

import heapq
import random
from collections import deque
from dataclasses import dataclass

from logsluice._core import EngineCall
from logsluice._logs.time import MILLISECOND
from tests.stand.cost import Cost, splits_of
from tests.stand.dialect import ORIGIN, selectors, without_comments
from tests.stand.settings import Faults
from tests.stand.tenant import Tenant

_SHARD_SURVIVORS = slice(None, None, 8)


@dataclass
class LogQuery:
    tenant: Tenant
    faults: Faults
    query: str
    start: int
    end: int
    limit: int
    backward: bool
    split_interval: int | None
    """None for a request that Loki does not split."""
    shuffler: random.Random

    def entries(self):
        """The reply's entries, in its direction."""
        if self.faults.shard_merge:
            found = self._read(self.start, self.end, self.limit + 1)
            return found[: self.limit][_SHARD_SURVIVORS] if len(found) > self.limit else found
        if self.faults.split_merge and self.split_interval:
            return self._merge_splits()
        return self._read(self.start, self.end, self.limit)

    def _merge_splits(self):
        found = []
        splits = splits_of(self.start, self.end, self.split_interval)
        for start, end in sorted(splits, reverse=self.backward):
            found += self._read(start, end, self.limit)
            if len(found) >= self.limit:
                break
        return found if len(found) <= self.limit else _taking_turns(found, self.limit)

    def _read(self, start, end, limit):
        """The first `limit` entries that Loki does not merge or lose."""
        asked = limit + 1
        while True:
            stored = self.tenant.engine.page(
                EngineCall(), self.query, (start, end), limit=asked, newest=self.backward
            ).entries()
            found = self._visible(stored[::-1] if self.backward else stored)
            # A shuffle chooses among all the lines on the last timestamp.
            enough = len(found) > limit and not (
                self.faults.shuffled_ties and found[limit - 1][0] == found[-1][0]
            )
            if enough or len(stored) < asked:
                break
            asked *= 2
        if self.faults.shuffled_ties:
            self.shuffler.shuffle(found)
            found.sort(key=lambda entry: entry[0], reverse=self.backward)
        return found[:limit]

    def _visible(self, entries):
        if self.faults.start_loss or self.faults.split_loss:
            entries = [entry for entry in entries if not self._is_lost(entry)]
        if self.tenant.old:
            return entries
        distinct = {}
        for entry in entries:
            distinct.setdefault((entry[0], entry[1][ORIGIN], entry[2]), entry)
        return list(distinct.values())

    def _is_lost(self, entry):
        ts, faults = entry[0], self.faults
        at_start = faults.start_loss and ts == self.start and ts % MILLISECOND == 0
        at_split = faults.split_loss and self.split_interval and ts % self.split_interval == 0
        if not (at_start or at_split):
            return False
        stream = self.tenant.streams[entry[1][ORIGIN]]
        return stream.first < ts and (faults.short_chunks or ts == stream.last)

    def result(self, *, categorize):
        """The `result` of the reply, its number of entries, and its `Cost`."""
        if transcribed := self._transcribed(categorize):
            result, returned, far = transcribed
        else:
            entries = self.entries()
            returned, far = len(entries), entries[-1][0] if entries else None
            result = self._streams(entries, categorize)
        start, end = self.start, self.end
        # Loki stops reading when the page is full.
        if is_full := returned == self.limit and not self.faults.shard_merge:
            start, end = (far, end) if self.backward else (start, far + 1)
        cost, splits = Cost(self.tenant, self.faults), splits_of(start, end, self.split_interval)
        cost.of_logs(self.query, splits, backward=self.backward, is_full=is_full)
        return result, returned, cost

    def _transcribed(self, categorize):
        faults, window = self.faults, (self.start, self.end)
        loses = faults.split_merge or faults.shard_merge or faults.start_loss or faults.split_loss
        is_bare = selectors(self.query) == [without_comments(self.query).strip()]
        if not self.tenant.transcript or loses or faults.shuffled_ties or not is_bare:
            return None
        origins = self.tenant.origins(selectors(self.query)[0])
        return self.tenant.transcript.result(
            origins, window, self.limit, backward=self.backward, categorize=categorize
        )

    def _streams(self, entries, categorize):
        grouped = {}
        for ts, labels, line, metadata in entries:
            own = self.tenant.streams[labels.pop(ORIGIN)].labels
            value = [str(ts), line]
            if self.tenant.old:
                labels.pop("__error_details__", None)
            if categorize:
                parsed = {name: text for name, text in labels.items() if own.get(name) != text}
                labels = {name: text for name, text in labels.items() if name not in parsed}
                kinds = {"structuredMetadata": metadata, "parsed": parsed}
                value.append({kind: found for kind, found in kinds.items() if found})
            else:
                labels |= metadata
            grouped.setdefault(tuple(labels.items()), []).append(value)
        ordered = sorted(
            ((sorted(labels), values) for labels, values in grouped.items()),
            key=lambda stream: stream[0],
            reverse=self.backward,
        )
        return [{"stream": dict(labels), "values": values} for labels, values in ordered]


def _taking_turns(entries, limit):
    """Merges in order, except that no stream gives two lines running while another has any."""
    streams = {}
    for index, (_, labels, _, metadata) in enumerate(entries):
        streams.setdefault((*labels.items(), *metadata.items()), deque()).append(index)
    waiting, resting, taken = list(streams.values()), None, []
    while len(taken) < limit:
        if waiting:
            resting = heapq.heapreplace(waiting, resting) if resting else heapq.heappop(waiting)
        taken.append(resting.popleft())
    return [entries[index] for index in sorted(taken)]
