"""The ways in which a request ends without a usable result."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from logsluice._gauge.wire import Json, as_object, dumps


class Kind(StrEnum):
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    CONNECTION_LOST = "connection_lost"
    PROTOCOL_ERROR = "protocol_error"
    OUTPUT_SCHEMA = "output_schema"
    INPUT_REQUIRED = "input_required"


@dataclass(eq=False)
class RequestError(Exception):
    """`message` and `stderr` are the target's own words, not yet masked."""

    kind: Kind
    message: str
    rpc_code: int | None = None
    exit_code: int | None = None
    stderr: str = ""

    @classmethod
    def exited(cls, exit_code: int | None) -> Self:
        how = "closed its output" if exit_code is None else f"exited with code {exit_code}"
        return cls(Kind.CONNECTION_LOST, f"The server {how}.", exit_code=exit_code)

    @classmethod
    def cancelled(cls) -> Self:
        return cls(Kind.CANCELLED, "The caller cancelled the call.")

    @classmethod
    def unanswered(cls, methods: Iterable[str]) -> Self:
        asked = ", ".join(methods) or "the call again"
        problem = f"The server gave no result: it asked for {asked}, and got no answer."
        return cls(Kind.INPUT_REQUIRED, problem)


def result_of(response: Json) -> Json:
    """The result in a JSON-RPC response, or `RequestError`."""
    if (error := response.get("error")) is not None:
        code, text, data = map(as_object(error).get, ("code", "message", "data"))
        code = code if isinstance(code, int) else None
        said = f"{text or dumps(error)} {dumps(data) if data else ''}".rstrip()
        message = f"The server answered with JSON-RPC error {code}: {said}"
        raise RequestError(Kind.PROTOCOL_ERROR, message, rpc_code=code)
    if not isinstance(result := response.get("result"), dict):
        raise RequestError(Kind.PROTOCOL_ERROR, "The server's answer holds no result object.")
    return result
