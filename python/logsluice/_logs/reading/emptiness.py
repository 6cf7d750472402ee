"""Facts that explain why a query matched nothing."""

from contextlib import suppress

from logsluice._errors import LogsluiceError
from logsluice._logs import logql
from logsluice._logs.caveats import Caveat, Kind
from logsluice._logs.sources.base import Source
from logsluice._logs.time import Window


async def explain_empty(
    source: Source, query: str, window: Window, unknown_label: Kind = Kind.NOT_A_STREAM_LABEL
) -> list[Caveat]:
    facts = []
    # The empty result stands by itself, whatever happens to these extra requests.
    with suppress(LogsluiceError):
        if extent := await source.extent():
            facts.append(Caveat(Kind.EXTENT, extent))
        wanted = logql.required_labels(query)
        known = await source.label_names(window) if wanted else []
        if known and (unknown := [name for name in wanted if name not in known]):
            facts.append(Caveat(unknown_label, facts={"label": unknown[0][:64]}))
    return facts
