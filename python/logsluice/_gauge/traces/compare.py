"""Compares two traces, allowing for noise in times and sizes."""

from logsluice._gauge.store.database import Store
from logsluice._gauge.traces.lookup import finished
from logsluice._gauge.wire import Json

_TIME_SHARE = 0.25
_TIME_FLOOR_MS = 10
_TIME_PER_CALL_MS = 5
_ELAPSED_FLOOR_MS = 1_000
# Results hold times and ids, so the same calls rarely give the same number of bytes.
_SIZE_SHARE = 0.1
_SIZE_FLOORS = {"response_bytes": 64, "response_tokens": 16}


def compare(store: Store, baseline_id: str, current_id: str) -> Json:
    (old_trace, old), (new_trace, new) = finished(store, baseline_id), finished(store, current_id)
    calls = min(old["total_calls"], new["total_calls"])

    def exact(name: str) -> Json:
        return _metric(old[name], new[name])

    def within(name: str, share: float, floor: float) -> Json:
        return _noisy_metric(old[name], new[name], share, floor)

    deciding = {
        "total_calls": exact("total_calls"),
        "error_count": exact("error_count"),
        "redundant_calls": exact("redundant_calls"),
        "total_duration_ms": within("total_duration_ms", _TIME_SHARE, _time_floor(calls)),
        "recovery_steps": exact("recovery_steps"),
        "task_success": _success(bool(old_trace.task_success), bool(new_trace.task_success)),
    }
    added = {name: within(name, _SIZE_SHARE, floor) for name, floor in _SIZE_FLOORS.items()}
    for name in ("tool_list_bytes", "tool_list_tokens"):
        if old[name] is not None and new[name] is not None:
            added[name] = exact(name)
    added["elapsed_ms"] = within("elapsed_ms", _TIME_SHARE, _ELAPSED_FLOOR_MS)
    return {
        "baseline_trace_id": old_trace.id,
        "current_trace_id": new_trace.id,
        "overall_verdict": _overall(deciding, tie_break=added["response_tokens"]),
        "metrics": deciding | added,
        "tool_latency": _latencies(old["tool_latency"], new["tool_latency"]),
    }


def _overall(deciding: Json, tie_break: Json) -> str:
    # Giving up makes every other figure smaller.
    if deciding["task_success"]["verdict"] == "degraded":
        return "degraded"
    moves = {metric["verdict"] for metric in deciding.values()} - {"unchanged"}
    return "mixed" if len(moves) > 1 else str(moves.pop() if moves else tie_break["verdict"])


def _latencies(old: Json, new: Json) -> Json:
    return {
        tool: {
            rank: _noisy_metric(old[tool][rank], new[tool][rank], _TIME_SHARE, _time_floor(1))
            for rank in ("p50_ms", "p95_ms", "p99_ms")
        }
        for tool in old
        if tool in new
    }


def _time_floor(calls: int) -> float:
    return _TIME_FLOOR_MS + _TIME_PER_CALL_MS * calls


def _noisy_metric(old: float, new: float, share: float, floor: float) -> Json:
    tolerance = round(float(max(share * max(old, new), floor)), 3)
    return _metric(old, new, tolerance) | {"tolerance": tolerance}


def _metric(old: float, new: float, tolerance: float = 0) -> Json:
    change = float(new - old)
    verdict = _verdict(0 if abs(change) <= tolerance else change)
    return {"baseline": float(old), "current": float(new), "change": change, "verdict": verdict}


def _success(old: bool, new: bool) -> Json:
    return {"baseline": old, "current": new, "change": None, "verdict": _verdict(old - new)}


def _verdict(growth: float) -> str:
    return "degraded" if growth > 0 else "improved" if growth < 0 else "unchanged"
