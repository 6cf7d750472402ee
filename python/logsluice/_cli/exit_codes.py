"""How the commands end."""

from enum import IntEnum

from logsluice._errors import LogsluiceError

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
    INTERRUPTED = 130
    TERMINATED = 143

    @classmethod
    def for_error(cls, error: LogsluiceError) -> "ExitCode":
        return cls.USAGE if error.code in _USAGE_ERRORS else cls.FAILED
