"""Tells when an export's lines fill much less than its window, as after retention."""

from collections.abc import Iterator

from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.time import MINUTE, Window

_SHARE_OF_WINDOW = 0.1
# By chance, a pause of so many usual gaps between lines comes once in 22,000.
_USUAL_GAPS = 10


def empty_edges(window: Window, filled: Window, lines: int) -> Iterator[Caveat]:
    """`filled` runs from the first line to just after the last."""
    least = max(window.length * _SHARE_OF_WINDOW, filled.length / lines * _USUAL_GAPS, MINUTE)
    if filled.start - window.start > least:
        yield Caveat(Kind.STARTS_LATE, Window(window.start, filled.start))
    if window.end - filled.end > least:
        yield Caveat(Kind.ENDS_EARLY, Window(filled.end, window.end))
