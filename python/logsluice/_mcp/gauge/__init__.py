"""The gauge toolset."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from logsluice._errors import LogsluiceError
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.recording.sessions import Sessions
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
from logsluice._gauge.traces.lookup import recover
from logsluice._gauge.wire import dumps
from logsluice._mcp.gauge.prompts import PROMPTS
from logsluice._mcp.gauge.tools import Operations, gauge_tools
from logsluice._mcp.toolset import Reply, Toolset

_INSTRUCTIONS = (
    "Gauge measures MCP servers. Start with gauge_lint. To trace a task: gauge_connect, then "
    "gauge_proxy_call for each call, then gauge_disconnect. A session's id is also its trace's id, "
    "for gauge_evaluate, gauge_compare, gauge_report, gauge_traces and gauge_replay."
)


@asynccontextmanager
async def open_toolset() -> AsyncIterator[Toolset]:
    settings = Settings.from_environment()
    store = Store(settings.database)
    sessions = Sessions(store, settings)
    try:
        await asyncio.to_thread(recover, store)
        tools = gauge_tools(Operations(store, settings, sessions))
        yield Toolset("mcp-gauge", _INSTRUCTIONS, tools, _render_error, PROMPTS)
    finally:
        await sessions.aclose()
        await asyncio.to_thread(store.close)


def _render_error(error: LogsluiceError) -> Reply:
    if not isinstance(error, GaugeError):
        invalid = error.code == "INVALID_ARGUMENT"
        advice = "Correct the arguments and call again." if invalid else "Please report this."
        error = GaugeError("gauge_error", error.message, advice)
    body = {"error": error.code, "message": error.message, "suggestion": error.suggestion}
    return Reply(dumps(body | error.details), is_error=True)
