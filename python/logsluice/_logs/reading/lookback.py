"""Keeps a window that the source hides from passing for one without lines."""

from datetime import tzinfo

from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Kind
from logsluice._logs.replies.caveats import sentences
from logsluice._logs.sources.base import Source
from logsluice._logs.time import Window


async def shown_part(source: Source, query: str, window: Window, zone: tzinfo) -> Window:
    """The window without its hidden beginning, which the source notes. It is never empty."""
    rest = await source.readable(query, window)
    if window.length and not rest.length:
        raise all_hidden(source, zone)
    return rest


async def shown_parts(
    source: Source, query: str, window: Window, baseline: Window | None, zone: tzinfo
) -> tuple[Window, Window | None]:
    """A baseline that is all hidden is not compared with."""
    window = await shown_part(source, query, window, zone)
    baseline = baseline and await source.readable(query, baseline)
    return window, baseline if baseline and baseline.length else None


def all_hidden(source: Source, zone: tzinfo) -> LogsluiceError:
    hidden = (each for each in source.caveats if each.kind is Kind.BEYOND_LOOKBACK)
    return LogsluiceError(
        "BEYOND_LOOKBACK", " ".join([*sentences(hidden, zone), "Use a later start."])
    )
