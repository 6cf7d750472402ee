"""What a client says of itself, and how it answers the server's own requests."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from logsluice._core import VERSION
from logsluice._gauge.wire import Json, as_object, as_text

HANDSHAKE_REVISION = "2025-11-25"
STATELESS_REVISION = "2026-07-28"
"""The first revision without a handshake: each request carries the declaration."""

_META = "io.modelcontextprotocol/"

Answerer = Callable[[str, Json], Json | None]
"""From a request's method and params to `{"result": …}`, `{"error": …}`, or None for no answer."""


@dataclass(frozen=True)
class Declaration:
    protocol_version: str = HANDSHAKE_REVISION
    capabilities: Json = field(default_factory=dict)
    info: Json = field(default_factory=lambda: {"name": "logsluice-gauge", "version": VERSION})
    stateless: bool = False

    @classmethod
    def in_request(cls, method: str, params: Json) -> Self | None:
        if method == "initialize":
            version, capabilities, info = map(
                params.get, ("protocolVersion", "capabilities", "clientInfo")
            )
        else:
            meta = as_object(params.get("_meta"))
            version, capabilities, info = (
                meta.get(_META + key)
                for key in ("protocolVersion", "clientCapabilities", "clientInfo")
            )
        if not as_text(version):
            return None
        info = as_object(info) or cls().info
        return cls(as_text(version), as_object(capabilities), info, method != "initialize")

    def as_offer(self) -> Json:
        return {
            "protocolVersion": HANDSHAKE_REVISION if self.stateless else self.protocol_version,
            "capabilities": self.capabilities,
            "clientInfo": self.info,
        }

    def as_meta(self, revision: str) -> Json:
        return {
            f"{_META}protocolVersion": revision,
            f"{_META}clientInfo": self.info,
            f"{_META}clientCapabilities": self.capabilities,
        }


CAPABLE = Declaration(capabilities={"sampling": {}, "elicitation": {}, "roots": {}})
"""Some servers list a tool only to a client that could answer it."""


def decline(method: str, _params: Json) -> Json | None:
    """Answers as a capable client whose user shares nothing and agrees to nothing."""
    answers: dict[str, Json] = {
        "roots/list": {"result": {"roots": []}},
        "elicitation/create": {"result": {"action": "decline"}},
        "sampling/createMessage": {"error": {"code": -1, "message": "Sampling was declined."}},
    }
    return answers.get(method)


def no_answer(_method: str, _params: Json) -> None:
    return None


def server_info_in(greeting: Json) -> Json:
    """From the result of `initialize` or of `server/discover`."""
    stamp = as_object(greeting.get("_meta")).get(f"{_META}serverInfo")
    return as_object(greeting.get("serverInfo", stamp))
