"""What the store takes and gives."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from logsluice._gauge.client.target import Target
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


class Step(NamedTuple):
    """As much of a call as the metrics need."""

    tool_name: str
    is_error: bool
    duration_ms: float
    redundant: bool
    response_bytes: int
    response_tokens: int
