"""Each tool's description, and the operation behind it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from logsluice._debug.findings import Finding
from logsluice._debug.history.reader import HistoryFilter
from logsluice._debug.requests.listing import list_requests, show_request
from logsluice._debug.target import RequestSelection, Selection, Target
from logsluice._debug.targets import Targets
from logsluice._mcp.debug import arguments as args
from logsluice._mcp.debug.envelope import Envelope
from logsluice._mcp.toolset import Progress, Reply, Tool

_ArgumentsT = TypeVar("_ArgumentsT", bound=args.OnConnection)

_DESCRIPTIONS = {
    "list_debug_tools_connections": (
        "Lists the applications that can be inspected: each configured DebugTools agent, and each "
        "service that has sent OpenTelemetry data. Call this first. Returns count and "
        "connections, each with the connectionId that the other tools take, and its state."
    ),
    "read_requests": (
        "Lists the recent requests and jobs of applications that send OpenTelemetry. Use it first "
        "to find which request failed, was slow or ran an N+1 query. Returns items, each with "
        "invocationId, route, status, durationMillis, exception, sqlCount and repeatedSql. Given "
        "an invocationId, it returns that request across services: exceptions with stack traces, "
        "timeSpent, and a timeline of its spans, logs and statements."
    ),
    "read_target_application_logs": (
        "Reads the recent log records of a running application. Use it after making the "
        "application do something. Returns the newest matches, oldest first, each with timestamp, "
        "level, logger, thread, message, throwable and invocationId. On a DebugTools agent, call "
        "manage_business_log_capture with START first, or only the agent's own records appear."
    ),
    "manage_business_log_capture": (
        "Shows, starts or stops the capture of an application's own logs. Use START before "
        "reading logs from a DebugTools agent; with OpenTelemetry, capture is on from the start. "
        "Returns the state of the captures. A capture started here ends when this server exits, "
        "and one that another client started is never stopped."
    ),
    "get_last_sql_statements": (
        "Reads the SQL statements that a running application executed recently. Use it to see "
        "what a request did in the database. Returns the newest matches, oldest first, each with "
        "timestamp, sql, consumeTimeMillis, dbType and invocationId."
    ),
    "manage_sql_capture": (
        "Shows or sets whether an application's SQL is recorded, and how it is printed. Use it "
        "when no statements appear. Returns previousMode and mode. The mode applies to later "
        "statements of the whole application, and is restored when this server exits."
    ),
    "aggregate_sql_statements": (
        "Groups an application's recent SQL by shape, with literals replaced by question marks. "
        "Use it to find slow, frequent and N+1 queries. Returns groups, each with count and "
        "total, longest and average milliseconds, and repeatedStatements: those that ran more "
        "than once within one invocation. For an agent before 5.3.1, it groups the history files."
    ),
    "read_sql_history": (
        "Lists or reads the SQL history files on this machine, one for each application and day. "
        "Use it for statements that have left the recent buffer; it needs no running application. "
        "Without historyId it returns items and nextOffset. With one it returns content and "
        "nextByteOffset, to pass as the next offset until it is null."
    ),
    "get_agent_capabilities": (
        "Reports what a connection can do. Use it to get the agentInstanceId that "
        "manage_method_watch and manage_async_context need, which changes when the JVM restarts. "
        "Returns versions, that id, the active log captures and a map of capabilities."
    ),
    "find_class_loaders": (
        "Lists the class loaders of a JVM with a DebugTools agent. Use it to get the "
        "classLoaderIdentity that other tools need, but only once the application has started: "
        "the agent never refreshes its list. Returns items, each with identity, name and "
        "canLoadClass for className, and total and nextOffset."
    ),
    "manage_async_context": (
        "Lists, starts or stops the carrying of invocation ids into the worker threads of one "
        "Executor class, in a JVM with a DebugTools agent. Use it when SQL from a thread pool has "
        "no invocationId. The class must declare execute(Runnable) itself; the JDK's pools do not "
        "qualify. Returns the contexts, or the contextId and state of one."
    ),
    "manage_method_watch": (
        "Records the arguments, results and exceptions of calls to one Java method, in a JVM with "
        "a DebugTools agent. Use it when logs do not show a value: START, make the application "
        "call the method, READ, then RELEASE. START returns a watchId; READ returns events and "
        "nextCursor. Only scalar values are shown."
    ),
}


def debug_tools(targets: Targets, envelope: Envelope) -> list[Tool[Any]]:
    def general_tool(
        name: str,
        arguments: type[_ArgumentsT],
        operation: Callable[[Targets, _ArgumentsT], Awaitable[Finding]],
        **annotations: bool,
    ) -> Tool[_ArgumentsT]:
        async def run(given: _ArgumentsT, _progress: Progress) -> Reply:
            return await asyncio.to_thread(envelope.success, await operation(targets, given))

        return Tool(name, _DESCRIPTIONS[name], arguments, run, **annotations)

    def tool(
        name: str,
        arguments: type[_ArgumentsT],
        operation: Callable[[Target, _ArgumentsT], Awaitable[Finding]],
        **annotations: bool,
    ) -> Tool[_ArgumentsT]:
        """A tool that works on one target."""

        async def on_target(among: Targets, given: _ArgumentsT) -> Finding:
            return await among.run(given.connection_id or "", lambda on: operation(on, given))

        return general_tool(name, arguments, on_target, **annotations)

    async def list_connections(_given: args.InProject, _progress: Progress) -> Reply:
        return envelope.bare(await targets.connections())

    listing = "list_debug_tools_connections"
    return [
        Tool(listing, _DESCRIPTIONS[listing], args.InProject, list_connections),
        general_tool("read_requests", args.ReadRequests, _requests),
        tool("read_target_application_logs", args.ReadLogs, _logs),
        tool("manage_business_log_capture", args.LogCapture, _log_capture, read_only=False),
        tool("get_last_sql_statements", args.ReadSql, _sql),
        tool("manage_sql_capture", args.SqlCapture, _sql_capture, read_only=False),
        general_tool("aggregate_sql_statements", args.AggregateSql, _aggregate),
        general_tool("read_sql_history", args.ReadHistory, _history, open_world=False),
        tool("get_agent_capabilities", args.OnConnection, lambda target, _: target.capabilities()),
        tool("find_class_loaders", args.FindClassLoaders, _class_loaders),
        tool("manage_async_context", args.AsyncContext, _async_context, read_only=False),
        # RELEASE discards events, and a second START fails.
        tool(
            "manage_method_watch",
            args.MethodWatch,
            _method_watch,
            read_only=False,
            idempotent=False,
            destructive=True,
        ),
    ]


def _selection(given: args.ReadLogs | args.ReadSql, level: str = "") -> Selection:
    return Selection(
        given.limit, given.since, given.keyword or "", given.invocation_id or "", level
    )


async def _logs(target: Target, given: args.ReadLogs) -> Finding:
    return await target.logs(_selection(given, given.level or ""))


async def _sql(target: Target, given: args.ReadSql) -> Finding:
    return await target.sql(_selection(given))


async def _log_capture(target: Target, given: args.LogCapture) -> Finding:
    loader, framework = given.class_loader_identity or "", given.framework or ""
    return await target.log_capture(given.action, loader, framework)


async def _sql_capture(target: Target, given: args.SqlCapture) -> Finding:
    return await target.sql_mode(given.mode if given.action == "SET_MODE" else None)


async def _aggregate(targets: Targets, given: args.AggregateSql) -> Finding:
    project, how = given.project_path or "", (given.since, given.limit, given.sort_by)
    if given.history_id:
        return await asyncio.to_thread(targets.history(project).aggregate, given.history_id, *how)
    return await targets.aggregate(given.connection_id or "", project, *how)


async def _requests(targets: Targets, given: args.ReadRequests) -> Finding:
    connection_id = given.connection_id or ""
    if given.invocation_id:
        show = partial(
            show_request,
            invocation_id=given.invocation_id,
            offset=given.offset,
            limit=given.limit or 100,
            secrets=targets.secrets,
        )
        return await targets.read_requests(connection_id, show, across=True)
    wanted = RequestSelection(
        given.offset,
        given.limit or 20,
        given.since,
        given.failed_only,
        given.min_duration_millis,
        given.route or "",
        given.sort_by,
    )
    search = partial(list_requests, wanted=wanted)
    return await targets.read_requests(connection_id, search, across=False)


async def _class_loaders(target: Target, given: args.FindClassLoaders) -> Finding:
    return await target.class_loaders(given.class_name or "", given.offset, given.limit)


async def _async_context(target: Target, given: args.AsyncContext) -> Finding:
    return await target.async_context(given.agent_request())


async def _method_watch(target: Target, given: args.MethodWatch) -> Finding:
    return await target.method_watch(given.agent_request())


async def _history(targets: Targets, given: args.ReadHistory) -> Finding:
    history = targets.history(given.project_path or "")
    if given.history_id:
        return await asyncio.to_thread(
            history.read, given.history_id, given.offset, given.max_bytes
        )
    wanted = HistoryFilter(given.include_legacy, given.application_name or "", given.date or "")
    wanted = await targets.narrowed(wanted, given.connection_id or "")
    return await asyncio.to_thread(history.list_files, wanted, given.offset, given.limit)
