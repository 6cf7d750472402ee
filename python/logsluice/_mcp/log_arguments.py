"""Arguments that the logs tools share."""

from pydantic import Field

from logsluice._mcp.toolset import Arguments


class WindowArguments(Arguments):
    connection: str = Field(description="Name from listConnections.")
    start: str | None = Field(
        None, description="now-2h, ISO time or epoch. Default: 1h before end."
    )
    end: str | None = Field(None, description="Exclusive; same forms. Default: now.")


class QueryArguments(WindowArguments):
    query: str = Field(description='LogQL log query: {app="api"} |= "error"')
