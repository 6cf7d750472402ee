"""Repeats a recorded trace against a build, and says what changed."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from logsluice._gauge.client.failure import Kind
from logsluice._gauge.client.mcp_client import OnProgress
from logsluice._gauge.client.target import Target
from logsluice._gauge.masking import Secrets
from logsluice._gauge.protocol.results import shortened, tools_by_name
from logsluice._gauge.recording.session import Session
from logsluice._gauge.replay.baseline import Baseline
from logsluice._gauge.replay.schema_changes import breaking_changes, is_read_only
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
from logsluice._gauge.store.rows import Call
from logsluice._gauge.wire import Json, dumps, loads

EVERY_TOOL = "*"

_STATUSES = ("same", "changed", "broken", "fixed", "skipped")
_LEAD, _EXCERPT = 40, 200


async def replay(
    store: Store,
    settings: Settings,
    baseline: Baseline,
    target: Target,
    *,
    allow_tools: Collection[str] = (),
    ignore_results: bool = False,
    on_progress: OnProgress | None = None,
) -> Json:
    """Sends the calls one at a time, in their recorded order, and records a new trace."""
    session = await Session.open(store, settings, target, baseline.scenario_id)
    secrets = Secrets(target)
    tools = tools_by_name(session.tools)
    entries: list[Json] = []
    try:
        for call in baseline.calls:
            entry = _withheld(call, tools.get(call.tool_name), allow_tools)
            if entry is None:
                outcome = await session.call(call.tool_name, call.arguments)
                entry = _difference(call, outcome.recorded, secrets, ignore_results)
            entries.append({"sequence": call.sequence, "tool_name": call.tool_name, **entry})
            if on_progress:
                await on_progress(len(entries), len(baseline.calls), call.tool_name)
    except BaseException:
        await session.close(completed=False)
        raise
    counts = Counter(entry["status"] for entry in entries)
    # The task went as it did before only if every call did.
    success = baseline.task_success if counts["same"] == len(entries) else None
    summary = await session.close(completed=True, task_success=success)
    changes = None
    if baseline.tools is not None:
        changes = breaking_changes(baseline.tools, secrets.listing(session.tools))
    return {
        "baseline_trace_id": baseline.trace_id,
        "trace_id": session.id,
        "passed": not (changes or counts["changed"] or counts["broken"]),
        "complete": not counts["skipped"],
        "counts": {status: counts[status] for status in _STATUSES},
        "breaking_changes": changes,
        "calls": entries,
        "summary": summary,
    }


def _withheld(call: Call, tool: Json | None, allowed: Collection[str]) -> Json | None:
    """The entry of a call that is not sent."""
    if tool is None and not call.is_error:
        return {"status": "broken", "reason": "tool_removed"}
    if call.arguments_masked:
        reason = "masked_arguments"
    elif call.result.get("failure", {}).get("kind") == Kind.CANCELLED:
        reason = "cancelled"
    elif is_read_only(tool or {}) or call.tool_name in allowed or EVERY_TOOL in allowed:
        return None
    else:
        reason = "not_read_only"
    return {"status": "skipped", "reason": reason}


def _difference(old: Call, new: Call, secrets: Secrets, ignore_results: bool) -> Json:
    old_result = old.result if "truncated" in old.result else shortened(secrets.value(old.result))
    # MCP Gauge 0.1.0 kept no structured content, so only its loss or change counts.
    structured = "structured_content" in old_result
    was, now = (_comparable(result, structured) for result in (old_result, new.result))
    if old.is_error != new.is_error:
        status = "broken" if new.is_error else "fixed"
    elif _failure_kind(new) not in (None, _failure_kind(old)):
        status = "broken"  # Such as a tidy error that has become a crash.
    elif ignore_results or was == now:
        return {"status": "same"}
    else:
        status = "changed"
    start = max(_first_difference(was, now) - _LEAD, 0) if status == "changed" else 0
    return {"status": status, "baseline": _excerpt(was, start), "current": _excerpt(now, start)}


def _failure_kind(call: Call) -> Any:
    return call.result.get("failure", {}).get("kind")


def _comparable(result: Json, structured: bool) -> str:
    parts = [result["failure"].get("message", "")] if result.get("failure") else []
    parts += map(_canonical_text, result["content"])
    if structured:
        parts.append(dumps(_sorted(result.get("structured_content"))))
    return "\n".join(map(str, parts))


def _canonical_text(text: str) -> str:
    """JSON means the same whatever its spacing and the order of its keys."""
    try:
        return dumps(_sorted(loads(text))) if text.lstrip().startswith(("{", "[")) else text
    except ValueError:
        return text


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [*map(_sorted, value)] if isinstance(value, list) else value


def _first_difference(was: str, now: str) -> int:
    places = (place for place, (a, b) in enumerate(zip(was, now, strict=False)) if a != b)
    return next(places, min(len(was), len(now)))


def _excerpt(text: str, start: int) -> str:
    end = start + _EXCERPT
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
