"""Each tool's description, and the operation behind it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from logsluice._gauge.lint import Ignored, lint_server
from logsluice._gauge.recording.sessions import Sessions
from logsluice._gauge.replay.baseline import Baseline
from logsluice._gauge.replay.fields import IgnoredFields
from logsluice._gauge.replay.run import Leniency, replay
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
from logsluice._gauge.traces.compare import compare
from logsluice._gauge.traces.evaluate import evaluate
from logsluice._gauge.traces.lookup import list_traces, show_trace
from logsluice._gauge.traces.report import report
from logsluice._gauge.wire import Json, dumps
from logsluice._mcp.gauge import arguments
from logsluice._mcp.toolset import Arguments, Progress, Reply, Tool

_ArgumentsT = TypeVar("_ArgumentsT", bound=Arguments)
# A command, or a tool of the target, can do anything.
_RUNS_TARGET = {"read_only": False, "idempotent": False, "destructive": True}


class Operations:
    def __init__(self, store: Store, settings: Settings, sessions: Sessions) -> None:
        self._store = store
        self._settings = settings
        self._sessions = sessions

    async def lint(self, given: arguments.Lint, _: Progress) -> Json:
        return await lint_server(given.target(), self._settings, Ignored(given.ignore))

    async def connect(self, given: arguments.Connect, _: Progress) -> Json:
        return await self._sessions.connect(given.target(), given.scenario_id)

    async def proxy_call(self, given: arguments.ProxyCall, progress: Progress) -> Json:
        return await self._sessions.call(
            given.session_id, given.tool_name, given.arguments, progress, given.method
        )

    async def disconnect(self, given: arguments.Disconnect, _: Progress) -> Json:
        return await self._sessions.disconnect(given.session_id, given.task_success)

    async def evaluate(self, given: arguments.Evaluate, _: Progress) -> Json:
        return await asyncio.to_thread(
            evaluate, self._store, given.session_id, given.success_criteria, given.task_success
        )

    async def compare(self, given: arguments.Compare, _: Progress) -> Json:
        return await asyncio.to_thread(
            compare, self._store, given.baseline_trace_id, given.current_trace_id
        )

    async def report(self, given: arguments.Report, _: Progress) -> Json:
        return await asyncio.to_thread(report, self._store, given.trace_ids)

    async def traces(self, given: arguments.Traces, _: Progress) -> Json:
        page = given.offset, given.limit
        if given.trace_id:
            return await asyncio.to_thread(
                show_trace, self._store, given.trace_id, *page, given.result_chars
            )
        return await asyncio.to_thread(list_traces, self._store, given.scenario_id or None, *page)

    async def replay(self, given: arguments.Replay, progress: Progress) -> Json:
        baseline = await asyncio.to_thread(Baseline.from_store, self._store, given.trace_id)
        named = any((given.server_command, given.server_args, given.server_url))
        outcome = await replay(
            self._store,
            self._settings,
            baseline,
            given.target() if named else baseline.own_target(given.transport_type, given.headers),
            Leniency(given.allow_tools, IgnoredFields(given.ignore_fields), given.ignore_results),
            progress,
        )
        return outcome | {"calls": [call for call in outcome["calls"] if call["status"] != "same"]}


def gauge_tools(operations: Operations) -> list[Tool[Any]]:
    return [
        _tool(
            "gauge_lint",
            "Starts or contacts an MCP server and checks its tools' names, descriptions, schemas "
            "and annotations, without calling any. Returns issues, each with a rule, a severity "
            "and a suggestion.",
            arguments.Lint,
            operations.lint,
            **_RUNS_TARGET,
        ),
        _tool(
            "gauge_connect",
            "Starts or contacts an MCP server and opens a trace. Returns session_id and the "
            "server's tools. Call them with gauge_proxy_call, and end with gauge_disconnect.",
            arguments.Connect,
            operations.connect,
            **_RUNS_TARGET,
        ),
        _tool(
            "gauge_proxy_call",
            "Calls one tool of a connected server and records the outcome, also a timeout or a "
            "crash. Returns the result as a list of strings, with its duration and size.",
            arguments.ProxyCall,
            operations.proxy_call,
            **_RUNS_TARGET,
        ),
        _tool(
            "gauge_disconnect",
            "Ends a session and stops the server that it started. Returns the trace's summary: "
            "calls, errors, redundant calls, recovery steps, sizes and times.",
            arguments.Disconnect,
            operations.disconnect,
            read_only=False,
        ),
        _tool(
            "gauge_evaluate",
            "Judges an ended trace against limits and required or forbidden tools. Returns "
            "passed, the summary and the outcome of each criterion.",
            arguments.Evaluate,
            operations.evaluate,
            open_world=False,
        ),
        _tool(
            "gauge_compare",
            "Compares two ended traces, allowing for noise in times and sizes. Returns improved, "
            "degraded or unchanged for each metric, and an overall verdict that may be mixed.",
            arguments.Compare,
            operations.compare,
            open_world=False,
        ),
        _tool(
            "gauge_report",
            "Sums up several ended traces. Returns each summary, the means, and recommendations.",
            arguments.Report,
            operations.report,
            open_world=False,
        ),
        _tool(
            "gauge_traces",
            "Lists the stored traces, newest first. With trace_id, returns that trace's calls "
            "with their arguments and results. Pass next_offset as offset for the next page.",
            arguments.Traces,
            operations.traces,
            open_world=False,
        ),
        _tool(
            "gauge_replay",
            "Repeats a trace's calls against a server, by default the recorded one, and records "
            "a new trace. Sends only read-only tools unless allow_tools names others, and never "
            "masked arguments. Returns breaking schema changes and each call that changed, broke, "
            "was fixed or was skipped, with the fields that differ.",
            arguments.Replay,
            operations.replay,
            **_RUNS_TARGET,
        ),
    ]


def _tool(
    name: str,
    description: str,
    model: type[_ArgumentsT],
    operation: Callable[[_ArgumentsT, Progress], Awaitable[Json]],
    **hints: bool,
) -> Tool[_ArgumentsT]:
    async def run(given: _ArgumentsT, progress: Progress) -> Reply:
        return Reply(dumps(await operation(given, progress)))

    return Tool(name, description, model, run, **hints)
