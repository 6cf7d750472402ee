"""The connections that a process can use."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from logsluice._config.connection import ConnectionSettings
from logsluice._config.document import CONNECTION_NAME, configuration_error, validate
from logsluice._config.paths import data_dir
from logsluice._config.settings import Settings
from logsluice._errors import LogsluiceError, invalid_argument, quoted
from logsluice._logs.connection import LogConnection
from logsluice._logs.sources.pipe import STANDARD_INPUT

_DEMO = {
    "description": "Built-in sample: a web shop of six services, with an outage in the last hour",
    "hint": 'Select every service with {namespace="shop"}.',
}


class Catalog:
    """Checks every connection's settings when it is made, and contacts nothing."""

    def __init__(self, settings: Settings) -> None:
        self.export_roots = settings.export_roots
        self.export_directory = next(iter(settings.export_roots), data_dir() / "exports")
        self._connections = {
            name: _open(name, each, str(settings.origin))
            for name, each in settings.connections.items()
        }
        if settings.offers_demo:
            self._connections["demo"] = _demo()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for connection in self:
            await connection.close()

    def __iter__(self) -> Iterator[LogConnection]:
        return iter(self._connections.values())

    def get(self, name: str) -> LogConnection:
        if connection := self._connections.get(name):
            return connection.for_call()
        known = list(self._connections)
        choices = f"Use one of: {', '.join(known[:8])}{', …' if known[8:] else '.'}"
        if not name.strip():
            raise LogsluiceError("CONNECTION_REQUIRED", f"Name a connection. {choices}")
        if not CONNECTION_NAME.fullmatch(name):
            # It is not quoted, because what callers put here by mistake is a URL.
            raise LogsluiceError(
                "INVALID_CONNECTION", f"That is not a connection's name. {choices}"
            )
        raise LogsluiceError(
            "UNKNOWN_CONNECTION", f"No connection is named {quoted(name)}. {choices}"
        )

    def get_or_open_path(
        self, name: str, *more: str, timezone: str | None = None, time_format: str | None = None
    ) -> LogConnection:
        """For people and their programs, who may read any file. A tool call never comes here."""
        is_path = (
            os.path.lexists(name)
            or glob.has_magic(name)
            or Path(name).suffix
            or os.sep in name
            or name == "-"
        )
        is_named = name in self._connections or "://" in name or not is_path
        if more and (is_named or "-" in {name, *more}):
            raise invalid_argument(
                "Several paths may be given, but a connection's name or - stands alone."
            )
        if is_named:
            if timezone or time_format:
                raise invalid_argument(
                    "--timezone and --time-format describe a path. For a named connection, "
                    "set timezone and timeFormat in the connections file."
                )
            return _demo() if name == "demo" and name not in self._connections else self.get(name)
        document = {"timezone": timezone, "timeFormat": time_format}
        try:
            settings = validate(document, ConnectionSettings, origin="the command line")
        except LogsluiceError as error:
            raise invalid_argument(error.message) from None
        # Set afterwards, because a typed path is not searched for ${VARIABLES}.
        paths = [Path(each).expanduser().absolute() for each in (name, *more)]
        settings = settings.model_copy(update={"files": [STANDARD_INPUT] if name == "-" else paths})
        name += f" and {len(more)} more" if more else ""
        return LogConnection(name, settings, whole_by_default=True)


def _open(name: str, settings: ConnectionSettings, origin: str) -> LogConnection:
    try:
        return LogConnection(name, settings)
    except LogsluiceError as error:
        raise configuration_error(origin, f"connections.{name}.{error.message}") from None


def _demo() -> LogConnection:
    return LogConnection("demo", ConnectionSettings.model_validate(_DEMO))
