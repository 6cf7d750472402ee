"""The connections file as a whole, and what stands in for it when there is none."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from logsluice._config.connection import ConnectionSettings, one_kind_of_source
from logsluice._config.debug import DebugToolsSettings
from logsluice._config.document import read_document, validate
from logsluice._config.paths import data_dir, named_connections_file
from logsluice._config.section import After, Bounds, ConnectionName, Section

_Connection = Annotated[ConnectionSettings, After(one_kind_of_source)]


class _ConnectionsFile(Section):
    connections: Annotated[dict[ConnectionName, _Connection], Bounds(min_length=1)] = {}
    export_roots: Annotated[list[Path], Bounds(min_length=1, max_length=16)] = []
    debug_tools: DebugToolsSettings | None = None

    def check(self) -> None:
        if not self.connections and self.debug_tools is None:
            raise ValueError("add connections, with at least one entry")


@dataclass(frozen=True)
class Settings:
    origin: Path | str
    """The file that was read, or a phrase that stands for it in messages."""
    connections: dict[str, ConnectionSettings]
    offers_demo: bool
    export_roots: list[Path]
    debug_tools: DebugToolsSettings | None


def load_settings(path: Path | None = None) -> Settings:
    """Reads `path`, else the file that the environment names, else the default one if it exists."""
    named = path.absolute() if path else named_connections_file()
    path = named or data_dir() / "connections.json"
    if named is None and not os.path.lexists(path):
        return Settings("the environment", _logcli_connections(), True, [], None)
    file = read_document(path, _ConnectionsFile)
    connections = file.connections or _logcli_connections()
    return Settings(path, connections, not file.connections, file.export_roots, file.debug_tools)


def _logcli_connections() -> dict[str, ConnectionSettings]:
    if not os.environ.get("LOKI_ADDR"):
        return {}
    # Substitution reads the values, so that they pass the same checks as a file's.
    document: dict[str, Any] = {"url": "${LOKI_ADDR}", "description": "Loki at LOKI_ADDR"}
    if os.environ.get("LOKI_BEARER_TOKEN"):
        document["auth"] = {"type": "BEARER", "token": "${LOKI_BEARER_TOKEN}"}
    elif os.environ.get("LOKI_USERNAME"):
        password = "${LOKI_PASSWORD}" if "LOKI_PASSWORD" in os.environ else ""
        document["auth"] = {"type": "BASIC", "username": "${LOKI_USERNAME}", "password": password}
    if os.environ.get("LOKI_ORG_ID"):
        document["tenant"] = "${LOKI_ORG_ID}"
    origin = "LOKI_ADDR and the other LOKI_ variables"
    return {"default": validate(document, ConnectionSettings, origin=origin)}
