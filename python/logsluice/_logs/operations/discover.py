"""Which labels, values and streams exist."""

from dataclasses import dataclass

from logsluice._logs import logql
from logsluice._logs.caveats import Caveat
from logsluice._logs.connection import LogConnection, WindowLimit
from logsluice._logs.reading.emptiness import explain_empty
from logsluice._logs.time import Window

# Loki adds these when it spreads one busy stream over several.
_SHARD_LABELS = {"__stream_shard__", "__time_shard__"}

LabelSet = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Discovery:
    connection: LogConnection
    window: Window
    label: str | None
    match: str | None
    texts: list[str]
    """Label names, or the values of `label`."""
    streams: list[LabelSet]
    """What `match` selects."""
    caveats: list[Caveat]


async def discover(
    connection: LogConnection,
    *,
    start: str | None = None,
    end: str | None = None,
    label: str | None = None,
    match: str | None = None,
) -> Discovery:
    label = logql.check_label(label.strip(), "label") if label and label.strip() else None
    match = None if match is None else logql.check_selector(match, "match")
    limit: WindowLimit = (
        "max_series_interval_seconds" if match else "max_discovery_interval_seconds"
    )
    window = await connection.window(start, end, limit, open_ended=True)
    source = connection.source()
    streams: set[LabelSet] = set()
    if match:
        # Loki 2.6.1 disregards a selector on the label endpoints.
        for labels in await source.series(match, window):
            streams.add(
                tuple(sorted(pair for pair in labels.items() if pair[0] not in _SHARD_LABELS))
            )
        texts = {value for labels in streams for name, value in labels if name == label}
    elif label:
        texts = set(await source.label_values(label, window))
    else:
        texts = set(await source.label_names(window)) - _SHARD_LABELS
    facts = [] if texts or streams else await explain_empty(source, match or "", window)
    return Discovery(
        connection, window, label, match, sorted(texts), sorted(streams), [*facts, *source.caveats]
    )
