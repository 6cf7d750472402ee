"""Sums up several traces."""

from collections.abc import Sequence

from logsluice._gauge.store.database import Store, now
from logsluice._gauge.traces.lookup import finished
from logsluice._gauge.wire import Json

_MEANS = {
    "aggregated_calls": "total_calls",
    "aggregated_errors": "error_count",
    "aggregated_redundant": "redundant_calls",
    "aggregated_response_tokens": "response_tokens",
}


def report(store: Store, trace_ids: Sequence[str]) -> Json:
    summaries = [finished(store, trace_id)[1] for trace_id in trace_ids]
    totals = {
        figure: sum(summary[figure] for summary in summaries)
        for figure in (*_MEANS.values(), "recovery_steps")
    }
    count = len(summaries) or 1
    return {
        "trace_ids": list(trace_ids),
        "generated_at": now(),
        "sessions": summaries,
        **{key: round(totals[figure] / count, 2) for key, figure in _MEANS.items()},
        "recommendations": _recommendations(totals, count) if summaries else [],
    }


def _recommendations(totals: Json, traces: int) -> list[str]:
    calls = totals["total_calls"] or 1
    errors, redundant = totals["error_count"] / calls, totals["redundant_calls"] / calls
    recovery = totals["recovery_steps"] / traces
    advice = []
    if errors > 0.3:
        advice.append(f"{errors:.0%} of calls failed: improve the tool descriptions.")
    elif errors > 0.1:
        advice.append(f"{errors:.0%} of calls failed: improve the parameter descriptions.")
    if redundant > 0.2:
        advice.append(f"{redundant:.0%} of calls were redundant: make the return values clearer.")
    if recovery > 2:
        advice.append(f"Recovery took {recovery:.1f} calls a trace: improve the error messages.")
    return advice or ["Nothing was found that needs improvement."]
