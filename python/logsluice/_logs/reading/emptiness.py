"""Facts that explain why a query matched nothing."""

from contextlib import suppress

from logsluice._errors import LogsluiceError
from logsluice._logs import logql
from logsluice._logs.connection import LogConnection
from logsluice._logs.sources.base import Source
from logsluice._logs.time import Window, format_time


async def explain_empty(
    connection: LogConnection, source: Source, query: str, window: Window, advice: str = ""
) -> list[str]:
    facts = []
    # The empty result stands by itself, whatever happens to these extra requests.
    with suppress(LogsluiceError):
        if extent := await source.extent():
            first, last = (
                format_time(at, connection.zone) for at in (extent.start, extent.end - 1)
            )
            facts.append(f"These logs cover {first} to {last}.")
        wanted = logql.required_labels(query)
        known = await source.label_names(window) if wanted else []
        if known and (unknown := [name for name in wanted if name not in known]):
            name = unknown[0][:64]
            advice = advice or (
                "If it is structured metadata or a field, "
                f'filter after the selector: {{...}} | {name}="..."'
            )
            facts.append(f"{name} is not a stream label here. {advice}")
    return facts
