"""The command line. Commands import what they need when they run, so that each starts quickly."""

import sys

import typer

from logsluice._cli import gauge, investigate, logs, serve
from logsluice._cli.exit_codes import ExitCode
from logsluice._errors import LogsluiceError

app = typer.Typer(
    help="Evidence for coding agents: logs, SQL, and measurements of MCP servers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(serve.commands)
app.add_typer(logs.commands)
app.add_typer(investigate.commands)
app.add_typer(gauge.commands, name="gauge")


def main() -> None:
    try:
        app(prog_name="logsluice")
    except LogsluiceError as error:
        print(f"Error {error}", file=sys.stderr)
        sys.exit(ExitCode.for_error(error))
