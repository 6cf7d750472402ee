"""`logsluice gauge`, whose commands typer reads."""

from collections.abc import Sequence

from logsluice._cli.parsing import Group


class _Gauge(Group):
    def run(self, name: str, words: Sequence[str]) -> None:
        import typer

        from logsluice._cli.gauge import commands

        app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
        app.add_typer(commands, name="gauge")
        app(["gauge", *words], prog_name="logsluice")


gauge = _Gauge("Lint, trace and replay MCP servers.", {})
