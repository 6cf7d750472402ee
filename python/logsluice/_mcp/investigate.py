"""The tools of the `logs` toolset that look at many lines at once, or around one."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import Field

from logsluice._logs.catalog import Catalog
from logsluice._logs.operations.context import line_context
from logsluice._logs.operations.explain import explain
from logsluice._logs.operations.metrics import query_metrics
from logsluice._logs.operations.summarize import summarize
from logsluice._logs.operations.trace import trace
from logsluice._logs.replies.context import render_context
from logsluice._logs.replies.explanation import render_explanation
from logsluice._logs.replies.metrics import MetricTable
from logsluice._logs.replies.summary import render_summary
from logsluice._logs.replies.trace import render_trace
from logsluice._mcp.log_arguments import QueryArguments, WindowArguments
from logsluice._mcp.toolset import Arguments, Progress, Reply, Tool

_SECONDS_BETWEEN_PROGRESS = 1


class _SummaryArguments(QueryArguments):
    compare_to: str | None = Field(
        None,
        alias="compareTo",
        description="previous, or an offset such as 1d. Default: no comparison.",
    )


class _ExplainArguments(_SummaryArguments):
    focus: str | None = Field(None, description="Lines to explain: | json | duration > 2s")


class _TraceArguments(QueryArguments):
    id: str = Field(description="An order, trace, request or message id.")


class _ContextArguments(Arguments):
    connection: str = Field(description="Name from listConnections.")
    selector: str = Field(description='The line\'s stream, with no filter: {app="api"}')
    time: str = Field(description="The line's date and time: 2027-03-02T08:30:01.250")
    before: int | None = Field(None, description="Earlier lines. Default: 10.")
    after: int | None = Field(None, description="Later lines. Default: 10.")


class _MetricArguments(WindowArguments):
    query: str = Field(description='Metric LogQL: sum by (pod) (rate({app="api"}[5m]))')
    step: str | None = Field(None, description="Time between points, as 1m. Default: automatic.")


def _lines_read(progress: Progress) -> Callable[[int], Awaitable[None]]:
    due = 0.0

    async def report(lines: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_PROGRESS
            await progress(lines, None, f"{lines} lines read")

    return report


def tools(catalog: Catalog) -> list[Tool[Any]]:
    async def explain_logs(given: _ExplainArguments, progress: Progress) -> Reply:
        options = given.model_dump(exclude={"connection"})
        connection = catalog.get(given.connection)
        result = await explain(connection, **options, progress=_lines_read(progress))
        return Reply(render_explanation(result))

    async def summarize_logs(given: _SummaryArguments, progress: Progress) -> Reply:
        options = given.model_dump(exclude={"connection"})
        connection = catalog.get(given.connection)
        summary = await summarize(connection, **options, progress=_lines_read(progress))
        return Reply(render_summary(summary))

    async def trace_logs(given: _TraceArguments, _: Progress) -> Reply:
        options = given.model_dump(exclude={"connection"})
        return Reply(render_trace(await trace(catalog.get(given.connection), **options)))

    async def get_log_context(given: _ContextArguments, _: Progress) -> Reply:
        options = given.model_dump(exclude={"connection"})
        return Reply(render_context(await line_context(catalog.get(given.connection), **options)))

    async def metrics(given: _MetricArguments, _: Progress) -> Reply:
        options = given.model_dump(exclude={"connection"})
        result = await query_metrics(catalog.get(given.connection), **options)
        return Reply(MetricTable(result).text())

    return [
        Tool(
            "explainLogs",
            "Start here for an incident. Returns what changed, likeliest cause first: errors, "
            "stops, slowdowns, broken flows, each with since when, who, what came just before and "
            "a query to check. Select all services, with no filter, from before it began.",
            _ExplainArguments,
            explain_logs,
        ),
        Tool(
            "traceLogs",
            "Returns one id's timeline across services, following other rare ids on its lines, "
            "and where it ends. Select all services in query.",
            _TraceArguments,
            trace_logs,
        ),
        Tool(
            "summarizeLogs",
            "Returns all matching lines grouped into patterns, errors first, each with its count, "
            "trend, example, root cause and a filter that fetches it. compareTo marks what is new, "
            "gone, up or down. Use it before reading lines.",
            _SummaryArguments,
            summarize_logs,
        ),
        Tool(
            "getLogContext",
            "Returns the lines just before and after one line, without the filter that found it. "
            "Use it on a line from queryLogs.",
            _ContextArguments,
            get_log_context,
        ),
        Tool(
            "queryMetrics",
            "Returns min, max, average and trend for each series of a metric query. Use it for "
            "rates, ratios and values in lines; countLogs is simpler for counts.",
            _MetricArguments,
            metrics,
        ),
    ]
