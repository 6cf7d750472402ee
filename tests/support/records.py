"""Log records for tests, in the form that `shop_logs.records` yields."""

import gzip
import json
import time
from collections import Counter

import zstandard

MS, SECOND, MINUTE, HOUR = 10**6, 10**9, 60 * 10**9, 3600 * 10**9
T0 = (time.time_ns() // HOUR - 2) * HOUR + 30 * MINUTE
"""Half past an hour, and recent enough for a real Loki to accept and to find."""


def record(offset, line, metadata=None, **labels):
    made = {"ts": str(T0 + offset), "labels": {"app": "a"} | labels, "line": line}
    return made | ({"metadata": metadata} if metadata else {})


def steady(count, span=50 * MINUTE, streams=3, width=0):
    """Numbered lines at uneven times, none of them on a whole millisecond."""
    return [
        record(
            n * span // count // MS * MS + 7 + n % 1000,
            f"line-{n:06}".ljust(width, "x"),
            pod=f"p{n % streams}",
        )
        for n in range(count)
    ]


def window(start=0, end=HOUR):
    return {"start": str(T0 + start), "end": str(T0 + end)}


def read_text(path):
    data = path.read_bytes()
    if path.suffix == ".gz":
        data = gzip.decompress(data)
    elif path.suffix == ".zst":
        data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
    return data.decode()


def read_jsonl(path):
    return [json.loads(line) for line in read_text(path).split("\n")[:-1]]


def assert_same_entries(found, expected):
    """Every entry as often as it was stored, oldest first."""

    def tally(records):
        return Counter((int(r["ts"]), r["labels"].get("pod"), r["line"]) for r in records)

    doubled, lost = tally(found) - tally(expected), tally(expected) - tally(found)
    assert not doubled, f"{doubled.total()} doubled: {list(doubled)[:3]}"
    assert not lost, f"{lost.total()} lost: {list(lost)[:3]}"
    times = [int(each["ts"]) for each in found]
    assert times == sorted(times)
