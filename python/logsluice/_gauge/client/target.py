"""How to reach the server under test."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from logsluice._gauge.errors import GaugeError

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")


@dataclass(frozen=True, repr=False)
class Target:
    transport: str
    command: str = ""
    arguments: Sequence[str] = ()
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def choose(
        cls,
        *,
        command: str | None = None,
        arguments: Sequence[str] = (),
        url: str | None = None,
        transport: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Self:
        """A named transport wins; otherwise a URL means Streamable HTTP, even beside a command."""
        url = (url or "").strip()
        transport = transport or ("streamable_http" if url else "stdio")
        if transport == "stdio":
            if not command or not command.strip():
                raise _invalid("No server is named.", "Give server_command or server_url.")
            if any("\0" in word for word in (command, *arguments)):
                raise _invalid("The command holds a NUL character.", "Remove it.")
            return cls(transport, command, arguments)
        if not _is_http(url):
            advice = "Give server_url as http(s)://host[:port]/path."
            raise _invalid(f"The {transport} transport needs the server's URL.", advice)
        headers = {name.strip(): value.strip() for name, value in (headers or {}).items()}
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
                advice = "Use printable ASCII on one line, and no space or colon in a name."
                raise _invalid("A header cannot be sent over HTTP.", advice)
        return cls(transport, url=url, headers=headers)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in {"http", "https"} and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _invalid(message: str, suggestion: str) -> GaugeError:
    return GaugeError("invalid_scenario", message, suggestion)
