"""The command line. Commands import what they need when they run, so that each starts quickly."""

import gc
import io
import sys
from typing import Annotated

import typer

from logsluice._cli import demo, doctor, export, gauge, investigate, logs, serve
from logsluice._cli.exit_codes import ExitCode
from logsluice._core import VERSION
from logsluice._errors import LogsluiceError

app = typer.Typer(
    help="Evidence for coding agents: logs, SQL, and measurements of MCP servers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (serve, demo, doctor, logs, investigate, export):
    app.add_typer(module.commands)
app.add_typer(gauge.commands, name="gauge")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"logsluice {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    # Both shorten start-up: httpx would load a command line of its own, and the collector would
    # walk every module again and again while they load.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        # Logs hold any character, which the code page of a pipe on Windows does not.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="logsluice")
    except BrokenPipeError:
        # The reader, such as head, has what it wanted.
        sys.exit(ExitCode.FAILED)
    except LogsluiceError as error:
        print(f"Error {error}", file=sys.stderr)
        sys.exit(ExitCode.for_error(error))
