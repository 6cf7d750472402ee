"""Finds, lists and shows traces, and recovers those whose process has gone."""

from dataclasses import asdict, replace

from logsluice._errors import quoted
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.masking import Secrets
from logsluice._gauge.protocol.results import shortened
from logsluice._gauge.store.database import Store
from logsluice._gauge.store.rows import Call, Trace
from logsluice._gauge.traces.metrics import steps_of, summarize
from logsluice._gauge.wire import Json


def recover(store: Store) -> None:
    """Closes each trace whose process has gone, at its last call, and gives it a summary."""
    for trace in filter(None, map(store.trace, store.abandoned())):
        ended = replace(
            trace,
            status="failed" if trace.status == "running" else trace.status,
            finished_at=trace.finished_at
            or store.tally(trace.id).last_timestamp
            or trace.started_at,
        )
        store.finish(ended, _measure(store, ended))


def find_trace(store: Store, trace_id: str) -> Trace:
    if trace := store.trace(trace_id.strip()):
        return trace
    advice = "gauge_traces, or `logsluice gauge list`, shows the traces in this database."
    raise GaugeError("trace_not_found", f"No trace has the id {quoted(trace_id)}.", advice)


def finished(store: Store, trace_id: str) -> tuple[Trace, Json]:
    """A trace with its summary."""
    trace = find_trace(store, trace_id)
    if (summary := store.summary(trace.id)) is None:
        recover(store)
        summary = store.summary(trace.id)
    if summary is None:
        advice = "End it first: call gauge_disconnect, or close the proxy's client."
        raise GaugeError("trace_not_found", f"The trace {trace.id} is still open.", advice)
    trace = find_trace(store, trace.id)
    if "tool_latency" not in summary:
        # Written by MCP Gauge 0.1.0. Its figures stand, and the newer ones are added once.
        summary = _measure(store, trace) | summary
        store.finish(trace, summary)
    return trace, summary


def list_traces(store: Store, scenario_id: str | None, offset: int, limit: int) -> Json:
    recover(store)
    found = store.traces(scenario_id, offset, limit + 1)
    return {
        "traces": [describe_trace(store, trace) for trace in found[:limit]],
        "next_offset": offset + limit if len(found) > limit else None,
    }


def show_trace(store: Store, trace_id: str, offset: int, limit: int, result_chars: int) -> Json:
    recover(store)
    trace = find_trace(store, trace_id)
    found = store.calls(trace.id, offset, limit + 1)
    calls = [
        replace(call, result=shortened(call.result, result_chars))
        for call in map(masked_call, found[:limit])
    ]
    return {
        "trace": describe_trace(store, trace),
        "calls": [asdict(call) for call in calls],
        "next_offset": offset + limit if len(found) > limit else None,
    }


def describe_trace(store: Store, trace: Trace) -> Json:
    tally = store.tally(trace.id)
    target = Secrets().target(trace.target)
    return {
        "trace_id": trace.id,
        "scenario_id": trace.scenario_id,
        "status": trace.status,
        "task_success": trace.task_success,
        "started_at": trace.started_at,
        "finished_at": trace.finished_at,
        "server_name": trace.server_name,
        "transport_type": target.transport,
        "server_command": target.command or None,
        "server_args": target.arguments,
        "server_url": target.url,
        "total_calls": tally.tool_calls,
        "error_count": tally.failed_tool_calls,
        "total_reads": tally.reads,
        "replay_of": trace.replay_of,
    }


def masked_call(call: Call) -> Call:
    """For showing: MCP Gauge 0.1.0 stored secrets in clear."""
    secrets = Secrets()
    arguments = secrets.value(call.arguments)
    return replace(
        call,
        arguments=arguments,
        arguments_masked=call.arguments_masked or arguments != call.arguments,
        result=secrets.value(call.result),
    )


def _measure(store: Store, trace: Trace) -> Json:
    steps = store.steps(trace.id)
    return summarize(trace, steps_of(store.calls(trace.id)) if steps is None else steps)
