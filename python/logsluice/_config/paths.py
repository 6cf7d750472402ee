"""Where logsluice keeps its files."""

import os
from pathlib import Path


def data_dir() -> Path:
    named = os.environ.get("LOKI_MCP_DATA_DIR", "").strip()
    return Path(named).absolute() if named else Path.home() / ".loki-mcp-server"


def named_connections_file() -> Path | None:
    named = os.environ.get("LOKI_MCP_CONNECTIONS_FILE", "").strip()
    return Path(named).absolute() if named else None
