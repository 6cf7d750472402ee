"""Entries written out as JSON ahead of time, so that a benchmark measures the client.

A reply to a bare selector is then a few slices of bytes, with no Python work for each line.
"""

from array import array
from bisect import bisect_left
from collections import defaultdict

import orjson

from tests.stand.dialect import ORIGIN


class _Run:
    """Pieces of JSON in time order, each with a comma, that go between `opening` and `closing`."""

    def __init__(self, opening=b"", closing=b""):
        self.opening, self.closing = opening, closing
        self.times, self.offsets, self.text = array("q"), array("Q", [0]), bytearray()

    @classmethod
    def of_values(cls, labels):
        return cls(b'{"stream":%b,"values":[' % orjson.dumps(labels), b"]}")

    def append(self, ts, piece):
        self.text += orjson.dumps(piece)
        self.text += b","
        self.times.append(ts)
        self.offsets.append(len(self.text))

    def positions(self, start, end):
        return range(bisect_left(self.times, start), bisect_left(self.times, end))

    def json(self, positions, backward):
        text, offsets = memoryview(self.text), self.offsets
        if backward:
            inside = b",".join(text[offsets[at] : offsets[at + 1] - 1] for at in positions[::-1])
        else:
            inside = text[offsets[positions.start] : offsets[positions.stop] - 1]
        return b"".join([self.opening, inside, self.closing])


class Transcript:
    def __init__(self, *, old):
        self._old = old
        self._latest = {}
        self._folded = defaultdict(dict)
        """For each stream, a run for each detected level, and one for all other metadata."""
        self._categorized = {}

    def add(self, entries, streams):
        for ts, stored_labels, line, metadata in entries:
            origin, stamp = stored_labels[ORIGIN], str(ts)
            assert ts > self._latest.get(origin, -1), "a transcript needs rising times"
            self._latest[origin] = ts
            labels, runs = streams[origin].labels, self._folded[origin]
            if len(metadata) > 1:
                key, piece = ..., {"stream": labels | metadata, "values": [[stamp, line]]}
            else:
                key, piece = metadata.get("detected_level"), [stamp, line]
            if key not in runs:
                runs[key] = _Run() if key is ... else _Run.of_values(labels | metadata)
            runs[key].append(ts, piece)
            if not self._old:
                if origin not in self._categorized:
                    self._categorized[origin] = _Run.of_values(labels)
                self._categorized[origin].append(
                    ts, [stamp, line, {"structuredMetadata": metadata}]
                )

    def result(self, origins, window, limit, *, backward, categorize):
        """A reply's `result`, its number of entries and its far edge. None in a divided tie."""
        if categorize:
            runs = [self._categorized[origin] for origin in origins]
        else:
            runs = [run for origin in origins for run in self._folded[origin].values()]
        start, end = window

        def first(length):
            part = (end - length, end) if backward else (start, start + length)
            return [run.positions(*part) for run in runs]

        def count(length):
            return sum(map(len, first(length)))

        length = end - start
        if count(length) > limit:
            length = bisect_left(range(length), limit, key=count)
        if (returned := count(length)) > limit:
            return None
        parts = (run.json(at, backward) for run, at in zip(runs, first(length), strict=True) if at)
        far = end - length if backward else start + length - 1
        return orjson.Fragment(b"[%b]" % b",".join(parts)), returned, far
