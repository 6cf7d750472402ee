"""`logsluice gauge`. These declarations load with every command; `actions` does the work."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer(help="Check, lint, trace and replay MCP servers.", no_args_is_help=True)


class Transport(StrEnum):
    STDIO = "stdio"
    SSE = "sse"
    STREAMABLE_HTTP = "streamable_http"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"

    def and_worse(self) -> list[str]:
        worst_first = [severity.value for severity in Severity]
        return worst_first[: worst_first.index(self) + 1]


class CheckSeverity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


_Command = Annotated[
    list[str] | None, typer.Argument(help="After --, the command that starts a stdio server.")
]
_Url = Annotated[str | None, typer.Option(help="URL of an HTTP server, in place of a command.")]
_Transport = Annotated[
    Transport | None, typer.Option(help="streamable_http with --url, else stdio, unless given.")
]
_Headers = Annotated[
    list[str] | None, typer.Option("--header", help="An HTTP header, as 'Name: value'. Repeatable.")
]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_Junit = Annotated[Path | None, typer.Option(help="Also write JUnit XML to this file.")]
_Criteria = Annotated[
    str | None, typer.Option(help='Success criteria as JSON, such as {"max_steps": 8}.')
]


@commands.command()
def check(
    command: _Command = None,
    url: _Url = None,
    transport: _Transport = None,
    headers: _Headers = None,
    arguments: Annotated[
        list[str] | None,
        typer.Option(help="A read-only tool's arguments, as TOOL=JSON. Repeatable."),
    ] = None,
    skip_tools: Annotated[
        list[str] | None,
        typer.Option("--skip-tool", help="Do not call this tool; '*' for all. Repeatable."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A check whose findings do not fail. Repeatable.")
    ] = None,
    protocol_version: Annotated[
        str | None, typer.Option(help="The revision of MCP that the server must speak.")
    ] = None,
    fail_on: Annotated[
        CheckSeverity, typer.Option(help="Exit with 1 on a finding of this severity or worse.")
    ] = CheckSeverity.ERROR,
    as_json: _Json = False,
    junit: _Junit = None,
) -> None:
    """Test a server against the protocol. No tool that may write is called."""
    from logsluice._cli.gauge import actions

    actions.check(
        actions.Server(command or [], url, transport, headers or []),
        actions.Output(as_json, junit),
        revision=protocol_version,
        arguments=arguments or [],
        skipped_tools=skip_tools or [],
        ignored=ignore or [],
        failing=Severity(fail_on).and_worse(),
    )


@commands.command()
def lint(
    command: _Command = None,
    url: _Url = None,
    transport: _Transport = None,
    headers: _Headers = None,
    fail_on: Annotated[
        Severity, typer.Option(help="Exit with 1 on an issue of this severity or worse.")
    ] = Severity.ERROR,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A rule to skip, as RULE or RULE:TOOL. Repeatable.")
    ] = None,
    as_json: _Json = False,
    junit: _Junit = None,
) -> None:
    """Check a server's tool names, descriptions, schemas and annotations."""
    from logsluice._cli.gauge import actions

    server = actions.Server(command or [], url, transport, headers or [])
    actions.lint(server, fail_on.and_worse(), ignore or [], actions.Output(as_json, junit))


@commands.command("list")
def list_(
    scenario: Annotated[str | None, typer.Option(help="List only traces with this label.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="Most traces to list.")] = 20,
    as_json: _Json = False,
) -> None:
    """List the stored traces, newest first."""
    from logsluice._cli.gauge import actions

    actions.list_(scenario, limit, actions.Output(as_json))


@commands.command()
def show(
    trace: Annotated[str, typer.Argument(help="A trace's id, or latest.")], as_json: _Json = False
) -> None:
    """Show a trace's calls. With --json, print a trace file that replay reads."""
    from logsluice._cli.gauge import actions

    actions.show(trace, actions.Output(as_json))


@commands.command()
def report(
    traces: Annotated[list[str], typer.Argument(help="Ids of traces, or latest.")],
    criteria: _Criteria = None,
    baseline: Annotated[
        str | None, typer.Option(help="Fail if a trace is degraded or mixed beside this one.")
    ] = None,
    as_json: _Json = False,
    junit: _Junit = None,
) -> None:
    """Sum up traces, and judge them against criteria or a baseline."""
    from logsluice._cli.gauge import actions

    actions.report(traces, criteria, baseline, actions.Output(as_json, junit))


@commands.command()
def replay(
    trace: Annotated[str, typer.Argument(help="A trace's id, latest, or a trace file.")],
    command: _Command = None,
    url: _Url = None,
    transport: _Transport = None,
    headers: _Headers = None,
    allow_tools: Annotated[
        list[str] | None,
        typer.Option("--allow-tool", help="Repeat this tool though it writes; '*' for all."),
    ] = None,
    ignore_fields: Annotated[
        list[str] | None,
        typer.Option(
            "--ignore-field",
            help="A field that may differ, by name or path, also inside JSON text. Repeatable.",
        ),
    ] = None,
    ignore_results: Annotated[
        bool, typer.Option("--ignore-results", help="Compare only success and failure.")
    ] = False,
    criteria: _Criteria = None,
    as_json: _Json = False,
    junit: _Junit = None,
) -> None:
    """Repeat a trace against a build, and report changed results and breaking changes."""
    from logsluice._cli.gauge import actions

    server = actions.Server(command or [], url, transport, headers or [])
    output = actions.Output(as_json, junit)
    actions.replay(
        trace, server, allow_tools or [], ignore_fields or [], ignore_results, criteria, output
    )


@commands.command(context_settings={"allow_interspersed_args": False})
def proxy(
    command: Annotated[list[str], typer.Argument(help="After --, the server's command.")],
    scenario: Annotated[str | None, typer.Option(help="A label for the trace.")] = None,
) -> None:
    """Stand in for a stdio server, and record a trace of what a real client does with it."""
    from logsluice._cli.gauge import actions

    actions.proxy(actions.Server(command, None, None, []), scenario)
