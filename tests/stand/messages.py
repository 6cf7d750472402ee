"""Requests and responses, apart from how they travel."""

from dataclasses import dataclass, field
from email.message import Message

import orjson

API = "/loki/api/v1/"


@dataclass
class Request:
    method: str
    path: str
    params: dict[str, str]
    """From the URL and from a posted form."""
    headers: Message
    """Names match in any case."""
    body: bytes = b""
    url_length: int = 0
    connection: int = 0
    """The same for requests that share a kept-alive connection."""
    status: int | None = None
    """Set just before the response is sent. It stays None for a request that hangs."""

    @property
    def endpoint(self):
        """Such as `query_range` or `label/app/values`."""
        return self.path.partition(API)[2]

    @property
    def query(self):
        return self.params.get("query", "")

    @property
    def is_metric(self):
        return self.endpoint in ("query", "query_range") and self.query.lstrip("( \n")[:1] != "{"


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: bytes | str = b""
    content_type: str = "text/plain; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)
    cut: bool = False
    """Only half of the body is sent, and the connection is closed."""
    hang: bool = False
    """Nothing is sent, until the client gives up."""
    scanned: int = 0
    """The bytes that Loki read for it."""

    @classmethod
    def json(cls, document, status=200):
        return cls(status, orjson.dumps(document), "application/json; charset=UTF-8")


class Refusal(Exception):
    def __init__(self, text, status=400):
        super().__init__(text)
        self.response = Response(status, text)
