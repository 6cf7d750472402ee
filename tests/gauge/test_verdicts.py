"""Metrics, criteria, comparisons and reports, on traces whose times are given."""

import random

import pytest

from logsluice._gauge.protocol.results import size_of
from logsluice._gauge.traces.compare import compare
from logsluice._gauge.traces.evaluate import Criteria, evaluate
from logsluice._gauge.traces.metrics import Attempt, is_redundant
from logsluice._gauge.traces.report import report
from tests.gauge.driving import store_trace


@pytest.mark.parametrize(
    ("calls", "redundant", "recovery"),
    [
        ("", 0, 0),
        ("A A A", 2, 0),
        ("A B A B", 0, 0),
        ("A A!", 1, 0),
        ("A! A", 0, 1),
        ("A! B C", 0, 1),
        ("A! A! A!", 0, 0),
        ("A! B! A C", 0, 1),
        ("A! A A2 A3 A4", 0, 4),
    ],
)
def test_redundant_calls_and_recovery_steps(store, calls, redundant, recovery):
    summary = store.summary(store_trace(store, calls))
    assert (summary["redundant_calls"], summary["recovery_steps"]) == (redundant, recovery)


@pytest.mark.parametrize(
    ("first", "second", "equivalent"),
    [
        ({"a": 1, "b": 2}, {"b": 2.0, "a": True}, True),
        ({"a": None, "b": ""}, {"a": [], "b": {}}, True),
        ({"a": None}, {}, False),
        ({"a": 0}, {"a": None}, False),
        ({"a": False}, {"a": ""}, False),
        ({"a": {"b": None}}, {"a": {"b": ""}}, False),
    ],
)
def test_equivalent_arguments(first, second, equivalent):
    assert is_redundant(Attempt("A", first, False), Attempt("A", second, False)) is equivalent


def test_percentiles_are_by_tool(store):
    durations = random.Random(7).sample(range(1, 201), 200)
    latency = store.summary(store_trace(store, "A " * 200 + "B", ms=[*durations, 999]))
    assert latency["tool_latency"] == {
        "A": {"calls": 200, "p50_ms": 100, "p95_ms": 190, "p99_ms": 198, "max_ms": 200},
        "B": {"calls": 1, "p50_ms": 999, "p95_ms": 999, "p99_ms": 999, "max_ms": 999},
    }


def test_sizes():
    assert [size_of(text) for text in ("", "abcde", "abcd日本")] == [(0, 0), (5, 2), (10, 3)]


@pytest.mark.parametrize(
    ("criterion", "passing", "failing"),
    [
        ("max_steps", 3, 2),
        ("required_tools", ["A", "B"], ["C"]),
        ("forbidden_tools", ["C"], ["B"]),
        ("max_errors", 1, 0),
        ("max_redundant_calls", 1, 0),
        ("max_response_bytes", 24, 23),
        ("max_response_tokens", 6, 5),
        ("max_tool_list_bytes", 14, 13),
        ("max_tool_list_tokens", 4, 3),
        ("max_elapsed_ms", 10**6, 0),
        ("max_p95_ms", 30, 29.9),
        ("custom_assertions", [], ["the answer is polite"]),
    ],
)
def test_each_criterion(store, criterion, passing, failing):
    trace = store_trace(store, "A A B!", ms=[1, 2, 30], text="12345678", tools=[{"name": "A"}])
    assert evaluate(store, trace, Criteria(**{criterion: passing}), None)["passed"]
    verdict = evaluate(store, trace, Criteria(**{criterion: failing}), None)
    failed = [name for name, c in verdict["criteria_evaluation"].items() if c and not c["passed"]]
    assert (verdict["passed"], failed) == (False, [criterion])


def test_a_figure_that_was_not_measured_does_not_pass(store):
    trace = store_trace(store, "A")
    assert not evaluate(store, trace, Criteria(max_tool_list_tokens=10**6), None)["passed"]


@pytest.mark.parametrize(
    ("stored", "given", "effective"),
    [(True, None, True), (True, False, False), (False, True, True), (None, None, None)],
)
def test_task_success(store, stored, given, effective):
    trace = store_trace(store, "A", success=stored)
    verdict = evaluate(store, trace, Criteria(), given)
    assert (verdict["task_success"], verdict["passed"]) == (effective, bool(effective))
    assert store.trace(trace).task_success is stored
    lenient = evaluate(store, trace, Criteria(must_succeed=False), given)
    assert lenient["passed"]
    assert list(lenient["criteria_evaluation"].values()) == [None] * 4


@pytest.mark.parametrize(
    ("calls", "differences", "verdict"),
    [
        ("A B", {}, "unchanged"),
        ("A B", {"ms": 133}, "unchanged"),
        ("A B", {"ms": 134}, "degraded"),
        ("A B", {"ms": 74}, "improved"),
        ("A", {}, "improved"),
        ("A B!", {}, "degraded"),
        ("A!", {}, "mixed"),
        ("", {"success": False}, "degraded"),
        ("", {"success": None}, "degraded"),
        ("A B", {"text": "x" * 1100}, "unchanged"),
        ("A B", {"text": "x" * 2000}, "degraded"),
        ("A", {"text": "x" * 9000}, "improved"),
    ],
)
def test_overall_verdict(store, calls, differences, verdict):
    usual = {"ms": 100, "text": "x" * 1000}
    baseline = store_trace(store, "A B", **usual)
    current = store_trace(store, calls, **usual | differences)
    assert compare(store, baseline, current)["overall_verdict"] == verdict


def test_jitter_in_quick_calls_is_unchanged(store):
    rng = random.Random(7)
    runs = [store_trace(store, "A B C", ms=[rng.uniform(1, 9) for _ in "ABC"]) for _ in range(11)]
    assert {compare(store, runs[0], run)["overall_verdict"] for run in runs} == {"unchanged"}


def test_a_comparison_states_its_tolerance_and_names_the_slow_tool(store):
    baseline = store_trace(store, "A B", ms=[1, 1], tools=[])
    found = compare(store, baseline, store_trace(store, "A B", ms=[1, 41], tools=[{}]))
    assert found["metrics"]["total_duration_ms"] == {
        "baseline": 2.0,
        "current": 42.0,
        "change": 40.0,
        "verdict": "degraded",
        "tolerance": 20.0,
    }
    assert found["metrics"]["tool_list_bytes"]["change"] == 2.0
    verdicts = {tool: ranks["p95_ms"]["verdict"] for tool, ranks in found["tool_latency"].items()}
    assert verdicts == {"A": "unchanged", "B": "degraded"}


@pytest.mark.parametrize(
    ("calls", "advice"),
    [
        ("A B C D E F G H I J!", ["Nothing"]),
        ("A B C D E F G H! I! J!", ["parameter descriptions"]),
        ("A B C D E F G! H! I! J!", ["tool descriptions"]),
        ("A A B C D", ["Nothing"]),
        ("A A B C", ["return values"]),
        ("A! A A2", ["tool descriptions"]),
        ("A! A A A", ["parameter descriptions", "return values", "error messages"]),
    ],
)
def test_recommendations(store, calls, advice):
    found = report(store, [store_trace(store, calls)])["recommendations"]
    assert all(words in line for words, line in zip(advice, found, strict=True))


def test_a_report_gives_means_and_keeps_duplicates(store):
    short, long = store_trace(store, "A"), store_trace(store, "A A!")
    found = report(store, [long, short, short])
    assert [summary["total_calls"] for summary in found["sessions"]] == [2, 1, 1]
    assert (found["aggregated_calls"], found["aggregated_errors"]) == (1.33, 0.33)
    assert found["generated_at"].endswith("+00:00")
    empty = report(store, [])
    assert (empty["aggregated_calls"], empty["sessions"], empty["recommendations"]) == (0.0, [], [])
