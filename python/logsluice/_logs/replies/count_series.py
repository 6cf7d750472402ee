"""Counts by labels and time as one row for each series, so that a missing one stands out."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from logsluice._logs.operations.count import CountResult
from logsluice._logs.replies.figures import peaks, trend
from logsluice._logs.time import now

# By chance, a stretch that should hold this many lines is empty once in 3,000 times.
_TELLING_LINES = 8
_STEADY_BUCKETS = 4
_TREND_STEPS = 24


@dataclass(frozen=True)
class CountSeries:
    group: tuple[str, ...]
    counts: list[int]
    """One for each bucket."""
    silences: list[range]
    """The runs of empty buckets that its rate in the others does not explain."""

    @property
    def total(self) -> int:
        return sum(self.counts)


def count_series(result: CountResult) -> list[CountSeries]:
    """Those with a silence come first, and then the largest."""
    clock = now()
    # A bucket that has not begun is not silent, unless lines show that a clock is ahead.
    lengths = [
        bucket.length if counts and bucket.start >= clock else min(bucket.end, clock) - bucket.start
        for bucket, counts in result.buckets
    ]
    lengths = [max(length, 0) for length in lengths]
    series = []
    for group in {group for _, counts in result.buckets for group in counts}:
        counts = [each.get(group, 0) for _, each in result.buckets]
        series.append(CountSeries(group, counts, _silences(counts, lengths)))
    return sorted(series, key=lambda each: (not each.silences, -each.total, each.group))


def _silences(counts: list[int], lengths: list[int]) -> list[range]:
    runs, start = [], 0
    for is_empty, members in groupby(counts, key=lambda count: not count):
        stop = start + len([*members])
        runs += [range(start, stop)] if is_empty else []
        start = stop
    active = len(counts) - sum(map(len, runs))
    step = max(lengths)

    def is_telling(run: range) -> bool:
        silent = sum(lengths[run.start : run.stop])
        others = sum(lengths) - silent
        # A heartbeat has too few lines for chance to be ruled out, but it never skips a bucket.
        is_steady = len(runs) == 1 and active >= _STEADY_BUCKETS and silent >= 2 * step
        return is_steady or sum(counts) * silent >= _TELLING_LINES * others > 0

    return [*filter(is_telling, runs)]


def series_row(
    series: CountSeries, name: str, bucket_name: Callable[[int], str], *, lists_counts: bool
) -> str:
    counts = series.counts
    if lists_counts:
        shape = " ".join(map(str, counts))
    else:
        steps = peaks([count or None for count in counts], _TREND_STEPS)
        shape = f"min={min(counts)} max={max(counts)} trend={trend(steps, 0, max(counts))}"
    # The longest pause stands for the others.
    inner = [run for run in series.silences if run.start and run.stop < len(counts)]
    marks = [f"STARTS in {bucket_name(run.stop)}" for run in series.silences if not run.start]
    if inner:
        pause = max(inner, key=len)
        marks.append(f"NONE from {bucket_name(pause.start)} to {bucket_name(pause.stop)}")
    if series.silences and series.silences[-1].stop == len(counts):
        marks.append(f"STOPS, none from {bucket_name(series.silences[-1].start)}")
    return "  ".join([name, str(series.total), *marks, f"[{shape}]"])
