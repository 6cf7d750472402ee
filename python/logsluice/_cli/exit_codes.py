"""How the commands end."""

from collections.abc import Iterable
from enum import IntEnum

import typer

from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, lacks_lines

_USAGE_ERRORS = {
    "INVALID_ARGUMENT",
    "CONNECTION_REQUIRED",
    "INVALID_CONNECTION",
    "UNKNOWN_CONNECTION",
}


class ExitCode(IntEnum):
    FAILED = 1
    USAGE = 2
    INCOMPLETE = 3

    @classmethod
    def for_error(cls, error: LogsluiceError) -> "ExitCode":
        return cls.USAGE if error.code in _USAGE_ERRORS else cls.FAILED


def exit_if_incomplete(caveats: Iterable[Caveat]) -> None:
    """Every logs command calls this after it has printed its result."""
    if lacks_lines(caveats):
        raise typer.Exit(ExitCode.INCOMPLETE)
