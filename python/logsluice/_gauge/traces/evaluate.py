"""Judges a trace against success criteria."""

import difflib
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from logsluice._errors import quoted
from logsluice._gauge.store.database import Store
from logsluice._gauge.traces.lookup import finished
from logsluice._gauge.wire import Json

_LIMITED_FIGURES = {
    "max_errors": "error_count",
    "max_redundant_calls": "redundant_calls",
    "max_response_bytes": "response_bytes",
    "max_response_tokens": "response_tokens",
    "max_tool_list_bytes": "tool_list_bytes",
    "max_tool_list_tokens": "tool_list_tokens",
    "max_elapsed_ms": "elapsed_ms",
}


def _limit(on: str) -> Any:
    return Field(None, description=f"Most {on}. Default: no limit.")


_Milliseconds = Annotated[float, Field(allow_inf_nan=False)]


class Criteria(BaseModel):
    model_config = ConfigDict(frozen=True)

    max_steps: int | None = _limit("calls")
    required_tools: list[str] | None = Field(None, description="Tools that must be called.")
    forbidden_tools: list[str] | None = Field(None, description="Tools that must not be called.")
    must_succeed: bool = Field(True, description="Whether task_success must be true.")
    max_errors: int | None = _limit("failed calls")
    max_redundant_calls: int | None = _limit("redundant calls")
    max_response_bytes: int | None = _limit("bytes of all results")
    max_response_tokens: int | None = _limit("estimated tokens of all results")
    max_tool_list_bytes: int | None = _limit("bytes of the tool list")
    max_tool_list_tokens: int | None = _limit("estimated tokens of the tool list")
    max_elapsed_ms: _Milliseconds | None = _limit("time from connect to disconnect")
    max_p95_ms: _Milliseconds | None = _limit("95th-percentile latency of each tool")
    custom_assertions: list[str] | None = Field(
        None, description="Free text, which Gauge cannot check: giving any fails the evaluation."
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given.keys() - cls.model_fields.keys():
            close = difflib.get_close_matches(key, cls.model_fields, n=1)
            fix = f"did you mean {close[0]}" if close else f"use {', '.join(cls.model_fields)}"
            raise ValueError(f"unknown criterion {quoted(key)}; {fix}")
        return {key: value for key, value in given.items() if value is not None}


def evaluate(store: Store, trace_id: str, criteria: Criteria, task_success: bool | None) -> Json:
    trace, summary = finished(store, trace_id)
    success = trace.task_success if task_success is None else task_success
    checks = _original_checks(criteria, summary, success) | _added_checks(criteria, summary)
    return {
        "passed": all(check["passed"] for check in checks.values() if check),
        "task_success": success,
        "summary": summary,
        "criteria_evaluation": checks,
    }


def _original_checks(criteria: Criteria, summary: Json, success: bool | None) -> Json:
    """These four keys are always present, and null when inactive."""
    checks: Json = dict.fromkeys(("max_steps", "required_tools", "forbidden_tools", "must_succeed"))
    called = set(summary["tool_call_sequence"])
    if criteria.max_steps is not None:
        checks["max_steps"] = _at_most(criteria.max_steps, summary["total_calls"])
    if criteria.required_tools is not None:
        missing = [name for name in criteria.required_tools if name not in called]
        checks["required_tools"] = {"passed": not missing, "missing": missing}
    if criteria.forbidden_tools is not None:
        violated = [name for name in criteria.forbidden_tools if name in called]
        checks["forbidden_tools"] = {"passed": not violated, "violated": violated}
    if criteria.must_succeed:
        checks["must_succeed"] = {"passed": success is True}
    return checks


def _added_checks(criteria: Criteria, summary: Json) -> Json:
    checks = {
        name: _at_most(limit, summary[figure])
        for name, figure in _LIMITED_FIGURES.items()
        if (limit := getattr(criteria, name)) is not None
    }
    if (limit := criteria.max_p95_ms) is not None:
        p95 = {name: latency["p95_ms"] for name, latency in summary["tool_latency"].items()}
        slow = [name for name, ms in p95.items() if ms > limit]
        checks["max_p95_ms"] = _at_most(limit, max(p95.values(), default=0)) | {"violated": slow}
    if criteria.custom_assertions:
        checks["custom_assertions"] = {
            "passed": False,
            "unchecked": criteria.custom_assertions,
            "message": "Gauge uses no model. Judge these yourself, and give task_success instead.",
        }
    return checks


def _at_most(limit: float, actual: float | None) -> Json:
    """A figure that was never measured does not pass."""
    return {"passed": actual is not None and actual <= limit, "limit": limit, "actual": actual}
