"""`logsluice connections`, `discover`, `count` and `query`."""

import sys
from functools import partial
from typing import Annotated

import typer

from logsluice._cli.common import ConnectionName, End, Query, Start, TimeFormat, Timezone, run_on
from logsluice._cli.exit_codes import exit_if_incomplete

commands = typer.Typer()


@commands.command()
def connections() -> None:
    """List the connections and their limits."""
    from logsluice._config.settings import load_settings
    from logsluice._logs.catalog import Catalog
    from logsluice._logs.replies.connections import render_connections

    print(render_connections(list(Catalog(load_settings()))))


@commands.command()
def discover(
    connection: ConnectionName,
    start: Start = None,
    end: End = None,
    label: Annotated[str | None, typer.Option(help="List this label's values.")] = None,
    match: Annotated[str | None, typer.Option(help="Only the streams of this selector.")] = None,
    fields: Annotated[bool, typer.Option("--fields", help="List the fields in --match.")] = False,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
) -> None:
    """List labels, values, streams or fields."""
    from logsluice._logs.operations.discover import discover
    from logsluice._logs.operations.fields import discover_fields
    from logsluice._logs.replies.discovery import render_discovery
    from logsluice._logs.replies.fields import render_fields

    if fields:
        sample = partial(discover_fields, match=match, start=start, end=end, label=label)
        listed = run_on(connection, sample, timezone=timezone, time_format=time_format)
        print(render_fields(listed))
        exit_if_incomplete(listed.caveats)
        return
    operation = partial(discover, start=start, end=end, label=label, match=match)
    found = run_on(connection, operation, timezone=timezone, time_format=time_format)
    print(render_discovery(found))
    exit_if_incomplete(found.caveats)


@commands.command()
def count(
    connection: ConnectionName,
    query: Query,
    start: Start = None,
    end: End = None,
    group_by: Annotated[str | None, typer.Option(help="Labels and time, such as app,time.")] = None,
    step: Annotated[str | None, typer.Option(help="Time bucket, from 1s to 1d.")] = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
) -> None:
    """Count lines, in total or by labels and time."""
    from logsluice._logs.operations.count import count
    from logsluice._logs.replies.counts import CountTable
    from logsluice._logs.replies.frame import own_lines

    operation = partial(count, query=query, start=start, end=end, group_by=group_by, step=step)
    result = run_on(connection, operation, timezone=timezone, time_format=time_format)
    table = CountTable(result)
    if sys.stdout.isatty() and (bars := table.bars()):
        from logsluice._cli.charts import draw_counts

        print(*table.header(), sep="\n")
        draw_counts(bars)
        for line in [*own_lines(table.footer(len(bars))), *table.remarks()]:
            print(line)
    else:
        print(table.text())
    exit_if_incomplete(result.caveats)


@commands.command()
def query(
    connection: ConnectionName,
    query: Query,
    start: Start = None,
    end: End = None,
    limit: Annotated[int | None, typer.Option(help="Lines in this page. Default: 50.")] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Show lines unparsed, with labels.")] = False,
    order: Annotated[str | None, typer.Option(help="Read from the newest or the oldest.")] = None,
    cursor: Annotated[str | None, typer.Option(help="From the page before.")] = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
) -> None:
    """Show a page of lines."""
    from logsluice._logs.operations.query import query_logs
    from logsluice._logs.replies.lines import render_lines

    operation = partial(
        query_logs, query=query, start=start, end=end, limit=limit, order=order, cursor=cursor
    )
    page = run_on(connection, operation, timezone=timezone, time_format=time_format)
    print(render_lines(page, raw=raw))
    exit_if_incomplete(page.caveats)
