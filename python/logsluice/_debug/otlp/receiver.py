"""Listens on the configured addresses."""

import asyncio
import errno
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import uvicorn

from logsluice._config.debug import OtlpSettings
from logsluice._debug.findings import Notice
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.masking import Secrets
from logsluice._debug.otlp.http_endpoint import HttpEndpoint
from logsluice._debug.otlp.intake import MOST_CONNECTIONS, Intake
from logsluice._debug.otlp.services import Services

if TYPE_CHECKING:
    from logsluice._debug.otlp.grpc_endpoint import GrpcEndpoint

SERVER_HEADER = "logsluice"
NEEDS_GRPC = (
    "The OTLP receiver for gRPC is off: grpcio is not installed. Install logsluice with its grpc "
    "extra, or add grpcio to its environment, as with 'pipx inject logsluice grpcio'. Then restart."
)


def listen(address: tuple[str, int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    return socket.create_server(address, family=family)


def explain(setting: str, port: int, error: OSError) -> str:
    """`setting` is the key under `debugTools.otlp` that names the port."""
    if error.errno in {errno.EADDRINUSE, None}:
        return (
            f"The OTLP receiver is off: port {port} is in use, perhaps by a collector or another "
            f"logsluice. Stop that program, or change debugTools.otlp.{setting}."
        )
    reason = os.strerror(error.errno or 0)
    fix = f"Fix debugTools.otlp.{setting}."
    return f"The OTLP receiver cannot listen on port {port}: {reason}. {fix}"


class _EmbeddedServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the MCP server around this one."""
        yield


class Receiver:
    def __init__(self, settings: OtlpSettings, history: HistoryFolders, secrets: Secrets) -> None:
        self.services = Services(settings, history)
        self.problems: dict[str, str] = {}
        """Why a port is not open, by the name of its setting."""
        self._intake = Intake(self.services, secrets, settings.token)
        self._grpc: GrpcEndpoint | None = None
        self._settings = settings
        self._serving: asyncio.Task[None] | None = None
        self._server = _EmbeddedServer(
            uvicorn.Config(
                HttpEndpoint(self._intake),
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
                limit_concurrency=MOST_CONNECTIONS,
                # Longer than exporters' own pauses, so none writes to a connection as it closes.
                timeout_keep_alive=600,
                timeout_graceful_shutdown=1,
            )
        )

    def start(self) -> None:
        """Opens the ports that are not open yet. After a failure, it can be called again."""
        self.problems = {}
        if self._serving is None:
            try:
                listener = listen(self._settings.address)
                self._serving = asyncio.create_task(self._server.serve([listener]))
            except OSError as error:
                self.problems["listen"] = explain("listen", self._settings.address[1], error)
        if self._grpc is None and (address := self._settings.grpc_address):
            try:
                from logsluice._debug.otlp.grpc_endpoint import GrpcEndpoint

                # The library does not say why it cannot take a port, and a plain socket does.
                listen(address).close()
                self._grpc = GrpcEndpoint(self._intake, address)
            except ImportError:
                self.problems["grpc"] = NEEDS_GRPC
            except OSError as error:
                self.problems["grpc"] = explain("grpc", address[1], error)

    def notices(self, since: int = 0) -> list[Notice]:
        """What concerns no one service: closed ports, and the losses since that time."""
        closed = [Notice("RECEIVER_OFF", " ".join(self.problems.values()))] if self.problems else []
        return closed + self.services.losses.notices(since)

    def how_to_send(self) -> str:
        """Empty when no port is open."""
        ways = []
        if self._serving:
            over_http = "over HTTP" if self._settings.grpc else "over HTTP, not gRPC,"
            ways.append(f"{over_http} to port {self._settings.address[1]}")
        if self._grpc and (address := self._settings.grpc_address):
            ways.append(f"over gRPC to port {address[1]}")
        if not ways:
            return ""
        advice = f"A service appears once it sends logs or traces as OTLP {' or '.join(ways)}."
        if self._settings.grpc is None:
            advice += " For gRPC, the default of most exporters, set debugTools.otlp.grpc."
        return advice

    async def close(self) -> None:
        self._server.should_exit = True
        if self._grpc is not None:
            await self._grpc.close()
        if self._serving is not None:
            await self._serving
