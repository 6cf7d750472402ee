"""Metric queries, on numbers small enough to check by eye."""

import pytest

from logsluice._core import EngineCall
from logsluice._errors import LogsluiceError
from logsluice._logs.time import SECOND
from tests.engine.queries import engine_of

ENGINE = engine_of(["k=x n=1 t=1s b=1KB", "k=x n=3 t=2s b=1KB", "k=y n=8 t=1m b=2KB", "k=x"])
LOGS = '{app="a"} | logfmt'
N = f"{LOGS} | unwrap n [4s]"
BY_K = f"sum by (k) (count_over_time({LOGS} [4s]))"
TOTAL = 'sum(count_over_time({app="a"}[4s]))'


def evaluate(query, first=4, last=4):
    return ENGINE.metrics(EngineCall(), query, (first * SECOND, last * SECOND), SECOND)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('count_over_time({app="a"}[4s])', {"a": 4}),
        ('count_over_time({app="a"}[3s])', {"a": 3}),
        ('count_over_time({app="a"}[4s] offset 3s)', {"a": 1}),
        ('count_over_time({app="a"}[4s] |= "k=y")', {"a": 1}),
        ('rate({app="a"}[8s])', {"a": 0.5}),
        ('bytes_over_time({app="a"}[2s])', {"a": 21}),
        ('bytes_rate({app="a"}[2s])', {"a": 10.5}),
        ('absent_over_time({app="b"}[2s])', {"b": 1}),
        ('absent_over_time({app="a"}[2s])', {}),
        (f"sum(sum_over_time({N}))", {"": 12}),
        (f"sum(rate({N}))", {"": 3}),
        (f"avg_over_time({N}) by (k)", {"x": 2, "y": 8}),
        (f"min_over_time({N}) by ()", {"": 1}),
        (f"max_over_time({N}) without (app, t, b)", {"x": 3, "y": 8}),
        (f"first_over_time({N}) by (k)", {"x": 1, "y": 8}),
        (f"last_over_time({N}) by ()", {"": 8}),
        (f"stdvar_over_time({N}) by ()", {"": 26 / 3}),
        (f"stddev_over_time({N}) by (k)", {"x": 1, "y": 0}),
        (f"quantile_over_time(0.75, {N}) by ()", {"": 5.5}),
        (f"sum(sum_over_time({LOGS} | unwrap duration(t) [4s]))", {"": 63}),
        (f"sum(sum_over_time({LOGS} | unwrap bytes(b) [4s]))", {"": 4000}),
        (f'sum(sum_over_time({LOGS} | unwrap k | __error__="" [4s]))', {}),
        (BY_K, {"x": 3, "y": 1}),
        (f"count({BY_K})", {"": 2}),
        (f"avg({BY_K})", {"": 2}),
        (f"min({BY_K})", {"": 1}),
        (f"max({BY_K})", {"": 3}),
        (f"stddev({BY_K})", {"": 1}),
        (f"topk(1, {BY_K})", {"x": 3}),
        (f"bottomk(1, {BY_K})", {"y": 1}),
        (f"sort({BY_K})", {"y": 1, "x": 3}),
        (f"sort_desc({BY_K})", {"x": 3, "y": 1}),
        (f"{BY_K} > 1", {"x": 3}),
        (f"{BY_K} > bool 1", {"x": 1, "y": 0}),
        (f"10 - {BY_K} * 2 ^ 2 % 5", {"x": 8, "y": 6}),
        (f"{BY_K} / on () group_left {TOTAL}", {"x": 0.75, "y": 0.25}),
        (f"{TOTAL} / ignoring (k) group_right {BY_K}", {"x": 4 / 3, "y": 4}),
        (f"{BY_K} and ({BY_K} > 1)", {"x": 3}),
        (f"{BY_K} unless ({BY_K} > 1)", {"y": 1}),
        (f"({TOTAL} > 9) or vector(0)", {"": 0}),
    ],
)
def test_values(query, expected):
    found = {"".join(labels.values()): value for labels, [(_, value)] in evaluate(query)}
    assert found == pytest.approx(expected)
    assert list(found) == list(expected)


def test_a_step_covers_its_own_time_and_not_the_start_of_its_range():
    [(_, points)] = evaluate('count_over_time({app="a"}[2s])', first=0, last=7)
    assert [(ts // SECOND, n) for ts, n in points] == [(1, 1), (2, 2), (3, 2), (4, 2), (5, 1)]


def test_a_line_that_a_stage_cannot_read_fails_the_query_without_being_quoted():
    with pytest.raises(LogsluiceError, match=r"SampleExtractionErr.*__error__=") as raised:
        evaluate(f"sum(sum_over_time({LOGS} | unwrap t [4s]))")
    assert "1s" not in raised.value.message


def test_an_ambiguous_match_is_refused():
    with pytest.raises(LogsluiceError, match="group_left or group_right"):
        evaluate(f"{BY_K} / on () {TOTAL}")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('"to", "<$1>", "k", "(x)"', [{"k": "x", "to": "<x>"}, {"k": "y"}]),
        ('"k", "${name}2", "k", "(?P<name>y)"', [{"k": "x"}, {"k": "y2"}]),
        ('"k", "", "k", "x"', [{}, {"k": "y"}]),
        ('"to", "all", "absent", ""', [{"k": "x", "to": "all"}, {"k": "y", "to": "all"}]),
        ('"k", "whole", "k", ""', [{"k": "x"}, {"k": "y"}]),
    ],
)
def test_label_replace(arguments, expected):
    assert [labels for labels, _ in evaluate(f"label_replace({BY_K}, {arguments})")] == expected


def test_series_that_label_replace_makes_alike_add_up():
    alike = f'label_replace({BY_K}, "k", "all", "k", ".*")'
    for query in (f"sum by (k) ({alike})", f"sum by (k) ({alike} or {alike})"):
        assert evaluate(query) == [({"k": "all"}, [(4 * SECOND, 4)])]
