"""The `MCP_GAUGE_*` variables."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from logsluice._errors import LogsluiceError

_MAX_SECONDS = 10**9


@dataclass(frozen=True)
class Settings:
    database: Path
    connect_seconds: float
    call_seconds: float

    @classmethod
    def from_environment(cls) -> Self:
        named = os.environ.get("MCP_GAUGE_DB_PATH", "").strip()
        return cls(
            database=Path(named or "~/.mcp-gauge/gauge.db").expanduser().resolve(),
            connect_seconds=_seconds("MCP_GAUGE_TIMEOUT", 30),
            call_seconds=_seconds("MCP_GAUGE_TOOL_TIMEOUT", 300),
        )


def _seconds(variable: str, default: float) -> float:
    try:
        seconds = float(os.environ.get(variable, "").strip() or default)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= _MAX_SECONDS:
        problem = f"{variable}: give a number of seconds above 0, such as {default}"
        raise LogsluiceError("CONFIGURATION_ERROR", problem)
    return seconds
