"""Listens on the configured address."""

import asyncio
import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from logsluice._config.debug import OtlpSettings
from logsluice._debug.findings import Notice
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.masking import Secrets
from logsluice._debug.otlp.endpoint import Endpoint
from logsluice._debug.otlp.services import Services

SERVER_HEADER = "logsluice"
_MOST_CONNECTIONS = 512


def listen(settings: OtlpSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET
    return socket.create_server(settings.address, family=family)


def explain(settings: OtlpSettings, error: OSError) -> str:
    port = settings.address[1]
    if error.errno == errno.EADDRINUSE:
        return (
            f"The OTLP receiver is off: port {port} is in use, perhaps by a collector or another "
            "logsluice. Stop that program, or change debugTools.otlp.listen."
        )
    reason = os.strerror(error.errno or 0)
    return f"The OTLP receiver cannot listen on port {port}: {reason}. Fix debugTools.otlp.listen."


class _EmbeddedServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the MCP server around this one."""
        yield


class Receiver:
    def __init__(self, settings: OtlpSettings, history: HistoryFolders, secrets: Secrets) -> None:
        self.services = Services(settings, history)
        self.problem: str | None = None
        self._settings = settings
        self._serving: asyncio.Task[None] | None = None
        self._server = _EmbeddedServer(
            uvicorn.Config(
                Endpoint(self.services, secrets, settings.token),
                interface="asgi3",
                # This parser passes on the start of a gRPC connection, so that it can be explained.
                http="h11",
                lifespan="off",
                ws="none",
                log_config=None,
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                headers=[("server", SERVER_HEADER)],
                limit_concurrency=_MOST_CONNECTIONS,
                # Longer than exporters' own pauses, so none writes to a connection as it closes.
                timeout_keep_alive=600,
                timeout_graceful_shutdown=1,
            )
        )

    def start(self) -> None:
        """Does nothing when running. After a failure, it can be called again."""
        if self._serving is not None:
            return
        try:
            listener = listen(self._settings)
        except OSError as error:
            self.problem = explain(self._settings, error)
        else:
            self.problem = None
            self._serving = asyncio.create_task(self._server.serve([listener]))

    def notices(self) -> list[Notice]:
        return [Notice("RECEIVER_OFF", self.problem)] if self.problem else self.services.notices()

    async def close(self) -> None:
        if self._serving is not None:
            self._server.should_exit = True
            await self._serving
