"""What the store takes and gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from logsluice._gauge.client.target import Target
from logsluice._gauge.protocol.methods import TOOL_CALL
from logsluice._gauge.wire import Json


class Size(NamedTuple):
    bytes: int
    tokens: int


@dataclass(frozen=True)
class Trace:
    id: str
    target: Target
    server_name: str | None
    scenario_id: str | None
    status: str
    started_at: str
    finished_at: str | None
    task_success: bool | None
    tool_list: Size | None
    replay_of: str | None


@dataclass(frozen=True)
class Call:
    sequence: int
    tool_name: str
    arguments: Any
    arguments_masked: bool
    result: Json
    is_error: bool
    duration_ms: float
    timestamp: str
    method: str = TOOL_CALL
    """For a prompt or a resource, `tool_name` holds its name or URI."""


@dataclass(frozen=True)
class Exchange:
    """A request of the server with the client's answer, or a notification of the client."""

    after_call: int
    """How many calls had ended before it."""
    during_call: bool
    method: str
    params: Json
    answer: Json | None
    """`{"result": …}` or `{"error": …}`, and None for a notification."""
    answer_masked: bool = False


class Step(NamedTuple):
    """As much of a tool call as the metrics need."""

    tool_name: str
    is_error: bool
    duration_ms: float
    redundant: bool
    response_bytes: int
    response_tokens: int


class Tally(NamedTuple):
    tool_calls: int
    failed_tool_calls: int
    reads: int
    """Of prompts and resources."""
    last_timestamp: str | None
