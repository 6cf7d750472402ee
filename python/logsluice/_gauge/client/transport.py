"""What a JSON-RPC channel needs from a transport."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Protocol

from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.client.process import EXIT_SECONDS
from logsluice._gauge.wire import Json


class Receiver(Protocol):
    def receive(self, text: str) -> None:
        """Takes one line, body or event."""

    def awaits(self, request_id: int) -> bool: ...

    def fail(self, request_id: int, error: RequestError) -> None: ...

    def lose(self, error: RequestError) -> None:
        """Fails every request, present and future."""


class Transport(ABC):
    exit_seconds = EXIT_SECONDS
    was_stopped = False
    """Whether `close` had to end a server that outstayed its input."""

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def send(self, message: Json, headers: Mapping[str, str]) -> None:
        """Does not wait for a request's answer, which goes to the receiver."""

    @abstractmethod
    async def close(self) -> None: ...

    async def listen(self, headers: Mapping[str, str]) -> None:  # noqa: B027
        """Makes sure that the server can send requests while none of ours is open."""

    def abandon(self, request_id: int) -> None:  # noqa: B027
        """Frees what waits for an answer that is no longer wanted."""

    def stderr(self) -> str:
        return ""
