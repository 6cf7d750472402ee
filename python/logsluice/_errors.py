"""The one exception that logsluice raises."""


class LogsluiceError(Exception):
    """A failure whose message is safe to show: it holds no URL, credential or tenant.

    `code` is stable, such as `INVALID_ARGUMENT` or `UPSTREAM_TIMEOUT`; `message` says what to do.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def invalid_argument(message: str) -> LogsluiceError:
    return LogsluiceError("INVALID_ARGUMENT", message)


def quoted(text: str, most: int = 80) -> str:
    """A caller's own text, made short and single-line for a message."""
    return repr(text if len(text) <= most else text[:most] + "…")
