"""Plays the agent: starts the real server, and calls its tools on the sample shop."""

import json
import re
import shlex
import sys
import tempfile
from datetime import UTC

from mcp import Client, StdioServerParameters, stdio_client, types
from rich.console import Console

from logsluice._config.paths import data_dir
from logsluice._errors import LogsluiceError
from logsluice._logs.replies.frame import size
from logsluice._logs.time import HOUR, MINUTE, Window, format_time, now

_SHOP = '{namespace="shop"}'
_ERRORS = _SHOP + ' |~ "(?i)error"'
_STEP_MINUTES = 5


class _Agent:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.console = Console(markup=False, highlight=False, soft_wrap=True)

    async def call(self, thought: str, tool: str, **arguments: object) -> str:
        shown = ", ".join(f"{name}={json.dumps(value)}" for name, value in arguments.items())
        self.console.print(f"\n{thought}", style="bold")
        self.console.print(f"> {tool}({shown})", style="cyan")
        result = await self._client.call_tool(tool, arguments)
        text = "".join(each.text for each in result.content if isinstance(each, types.TextContent))
        if result.is_error:
            raise LogsluiceError("INTERNAL_ERROR", f"The demo's call of {tool} failed. {text}")
        print(text)
        self.console.print(f"({size(text)} bytes)", style="dim")
        return text


async def investigate() -> None:
    # An empty data directory keeps the user's own connections out of it.
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w") as stderr:
        server = StdioServerParameters(
            command=sys.executable,
            args=["-m", "logsluice", "serve"],
            env={"LOKI_MCP_DATA_DIR": empty},
        )
        async with Client(stdio_client(server, errlog=stderr)) as client:
            try:
                return await _follow_the_evidence(_Agent(client))
            except (LogsluiceError, BrokenPipeError) as error:
                # Raised outside, where the client's task group cannot wrap it.
                failure = error
    raise failure


async def _follow_the_evidence(agent: _Agent) -> None:
    step = _STEP_MINUTES * MINUTE
    end = now() // step * step
    hour = Window(end - HOUR, end)
    await agent.call("What can I read?", "listConnections")
    await agent.call("Which services log?", "discoverLogs", connection="demo", label="app")
    counts = await agent.call(
        "When did errors rise?",
        "countLogs",
        **_scope(_ERRORS, hour),
        groupBy="time",
        step=f"{_STEP_MINUTES}m",
    )
    outage = _peak(hour.buckets(step), counts)
    await agent.call(
        "What changed then?", "summarizeLogs", **_scope(_SHOP, outage), compareTo="previous"
    )
    await agent.call(
        "What do the first failures say?",
        "queryLogs",
        **_scope(_SHOP + ' |= "Caused by"', outage),
        order="oldest",
        limit=3,
    )
    report = await agent.call(
        "Keep the whole outage, for later questions.",
        "exportLogs",
        **_scope(_SHOP, outage),
        format="jsonl",
        directory=str(data_dir().absolute() / "exports"),
    )
    path = report.partition("# file: ")[2].partition("\n")[0]
    agent.console.print("\nThe export answers the same tools, offline:", style="bold")
    print(shlex.join(["logsluice", "summarize", path, _SHOP]))


def _scope(query: str, window: Window) -> dict[str, str]:
    start, end = (format_time(at, UTC) for at in (window.start, window.end))
    return {"connection": "demo", "query": query, "start": start, "end": end}


def _peak(buckets: list[Window], reply: str) -> Window:
    """The buckets with more than half as many lines as the busiest."""
    counts = [int(lines) for lines in re.findall(r"^\d\d:\d\d +(\d+)", reply, re.MULTILINE)]
    busy = [each for each, lines in zip(buckets, counts, strict=True) if lines * 2 > max(counts)]
    return Window(busy[0].start, busy[-1].end)
