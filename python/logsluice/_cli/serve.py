"""`logsluice serve`."""

import asyncio
from enum import StrEnum
from typing import Annotated

import typer

commands = typer.Typer()


class ToolsetName(StrEnum):
    LOGS = "logs"
    DEBUG = "debug"
    GAUGE = "gauge"


@commands.command()
def serve(
    toolsets: Annotated[
        list[ToolsetName] | None, typer.Argument(help="Toolsets to offer; logs when none is named.")
    ] = None,
) -> None:
    """Serve MCP over stdio."""
    from logsluice._mcp import server

    asyncio.run(server.serve(list(dict.fromkeys(toolsets or [ToolsetName.LOGS]))))
