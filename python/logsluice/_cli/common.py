"""Arguments that the logs commands share, and opening the connection that they name."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from logsluice._logs.connection import LogConnection

_T = TypeVar("_T")

ConnectionName = Annotated[
    str,
    typer.Argument(
        metavar="CONNECTION", help="A connection's name, or a path or glob of log files."
    ),
]
Query = Annotated[str, typer.Argument(help="""LogQL, such as '{app="api"} |= "error"'.""")]
Start = Annotated[
    str | None,
    typer.Option(
        help="now-2h, an ISO time or an epoch. "
        "Default: an hour before --end; for a path, the first line."
    ),
]
End = Annotated[
    str | None, typer.Option(help="Exclusive. Default: now; for a path, the last line.")
]
Timezone = Annotated[
    str | None, typer.Option(help="For a path: the zone of times that have none. Default: UTC.")
]
TimeFormat = Annotated[
    str | None,
    typer.Option(help="For a path: how its lines write the time, such as '%d/%m/%Y %H:%M:%S'."),
]


def run_on(
    name: str,
    operation: Callable[["LogConnection"], Awaitable[_T]],
    *,
    timezone: str | None,
    time_format: str | None,
) -> _T:
    import asyncio

    from logsluice._config.settings import load_settings
    from logsluice._logs.catalog import Catalog

    async def run() -> _T:
        async with Catalog(load_settings()) as catalog:
            return await operation(
                catalog.get_or_open_path(name, timezone=timezone, time_format=time_format)
            )

    return asyncio.run(run())
