"""`logsluice summarize`, `context` and `metrics`."""

import sys
from functools import partial
from typing import Annotated

import typer

from logsluice._cli.common import ConnectionName, End, Query, Start, TimeFormat, Timezone, run_on
from logsluice._cli.exit_codes import exit_if_incomplete

commands = typer.Typer()


@commands.command()
def summarize(
    connection: ConnectionName,
    query: Query,
    start: Start = None,
    end: End = None,
    compare_to: Annotated[
        str | None, typer.Option(help="previous, or how far to look back, such as 1d.")
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Never sample, however long it takes.")
    ] = False,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
) -> None:
    """Group lines into patterns, errors first, and show what changed."""
    from logsluice._logs.operations.summarize import summarize
    from logsluice._logs.replies.summary import render_summary

    operation = partial(
        summarize, query=query, start=start, end=end, compare_to=compare_to, exact=exact
    )
    summary = run_on(connection, operation, timezone=timezone, time_format=time_format)
    print(render_summary(summary))
    exit_if_incomplete(summary.caveats)


@commands.command()
def context(
    connection: ConnectionName,
    selector: Annotated[str, typer.Argument(help="""The line's stream, such as '{app="api"}'.""")],
    time: Annotated[str, typer.Option(help="The line's time, such as 2027-03-02T08:30:01.250.")],
    before: Annotated[int | None, typer.Option(help="Earlier lines. Default: 10.")] = None,
    after: Annotated[int | None, typer.Option(help="Later lines. Default: 10.")] = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
) -> None:
    """Show the lines around one line."""
    from logsluice._logs.operations.context import line_context
    from logsluice._logs.replies.context import render_context

    operation = partial(line_context, selector=selector, time=time, before=before, after=after)
    found = run_on(connection, operation, timezone=timezone, time_format=time_format)
    print(render_context(found))
    exit_if_incomplete(found.caveats)


@commands.command()
def metrics(
    connection: ConnectionName,
    query: Annotated[
        str, typer.Argument(help="""Metric LogQL, such as 'sum(rate({app="api"}[5m]))'.""")
    ],
    start: Start = None,
    end: End = None,
    step: Annotated[str | None, typer.Option(help="Time between points, such as 1m.")] = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
) -> None:
    """Chart a metric query."""
    from logsluice._logs.operations.metrics import query_metrics
    from logsluice._logs.replies.metrics import MetricTable

    operation = partial(query_metrics, query=query, start=start, end=end, step=step)
    result = run_on(connection, operation, timezone=timezone, time_format=time_format)
    table = MetricTable(result)
    if sys.stdout.isatty():
        from logsluice._cli.charts import draw_series

        print(*table.header(), sep="\n")
        draw_series(table.lines, table.time_span)
        for line in table.closing():
            print(line)
    else:
        print(table.text())
    exit_if_incomplete(result.caveats)
