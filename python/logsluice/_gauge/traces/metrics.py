"""A trace's summary, from its calls."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from logsluice._gauge.protocol.results import size_of
from logsluice._gauge.store.rows import Call, Step, Trace
from logsluice._gauge.wire import Json

_EMPTY: tuple[Any, ...] = (None, "", [], {})


class Attempt(NamedTuple):
    tool_name: str
    arguments: Any
    is_error: bool


def is_redundant(before: Attempt | Call | None, call: Attempt | Call) -> bool:
    """Whether `call` only repeats a success that came directly before it."""
    if before is None or before.is_error or before.tool_name != call.tool_name:
        return False
    old, new = before.arguments, call.arguments
    if not isinstance(old, dict) or not isinstance(new, dict) or old.keys() != new.keys():
        return bool(old == new)
    return all(old[key] == new[key] or (old[key] in _EMPTY and new[key] in _EMPTY) for key in old)


def steps_of(calls: Sequence[Call]) -> list[Step]:
    return [
        Step(
            call.tool_name,
            call.is_error,
            call.duration_ms,
            is_redundant(before, call),
            *size_of("".join(call.result.get("content", []))),
        )
        for before, call in zip([None, *calls], calls, strict=False)
    ]


def summarize(trace: Trace, steps: Sequence[Step]) -> Json:
    durations = defaultdict(list)
    for step in steps:
        durations[step.tool_name].append(step.duration_ms)
    return {
        "total_calls": len(steps),
        "unique_tools": len(durations),
        "error_count": sum(step.is_error for step in steps),
        "redundant_calls": sum(step.redundant for step in steps),
        "total_duration_ms": math.fsum(step.duration_ms for step in steps),
        "recovery_steps": _recovery_steps(steps),
        "tool_call_sequence": [step.tool_name for step in steps],
        "response_bytes": sum(step.response_bytes for step in steps),
        "response_tokens": sum(step.response_tokens for step in steps),
        "tool_list_bytes": trace.tool_list and trace.tool_list.bytes,
        "tool_list_tokens": trace.tool_list and trace.tool_list.tokens,
        "elapsed_ms": _elapsed_ms(trace),
        "tool_latency": {name: _latency(sorted(each)) for name, each in durations.items()},
    }


def _recovery_steps(steps: Sequence[Step]) -> int:
    count, failed_tool = 0, None
    for step in steps:
        if step.is_error:
            failed_tool = step.tool_name
        elif failed_tool is not None:
            count += 1
            if step.tool_name != failed_tool:
                failed_tool = None
    return count


def _elapsed_ms(trace: Trace) -> float:
    start, end = trace.started_at, trace.finished_at or trace.started_at
    elapsed = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    return round(max(elapsed.total_seconds(), 0) * 1000, 3)


def _latency(ordered: Sequence[float]) -> Json:
    """Percentiles by nearest rank, so each is a duration that occurred."""
    ranks = {"p50_ms": 50, "p95_ms": 95, "p99_ms": 99, "max_ms": 100}
    return {"calls": len(ordered)} | {
        name: round(ordered[math.ceil(len(ordered) * rank / 100) - 1], 3)
        for name, rank in ranks.items()
    }
