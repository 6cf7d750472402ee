"""What the stdio client and the proxy share about a target's process."""

import os
import sys

from logsluice._gauge.client import guard
from logsluice._gauge.client.target import Target

EXIT_SECONDS = 1.5
"""How long a target has to exit by itself once its input is closed."""

_STDERR_BYTES = 32 * 1024


def guarded_command(target: Target) -> list[str]:
    """Start it in a new session, so that a signal to our whole group leaves the guard at work."""
    # -P keeps the guard's neighbours, such as http.py, from hiding the standard library.
    launcher = [sys.executable, "-P", guard.__file__, str(os.getpid())]
    return [*launcher, target.command, *target.arguments]


class StderrTail:
    """Keeps far more than is ever shown, so that a secret is still whole when it is masked."""

    def __init__(self) -> None:
        self._bytes = b""

    def add(self, data: bytes) -> None:
        self._bytes = (self._bytes + data)[-_STDERR_BYTES:]

    def text(self) -> str:
        return self._bytes.decode(errors="replace")
