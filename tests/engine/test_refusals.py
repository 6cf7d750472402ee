"""What the engine does not take gets an error that names it, and no query runs away."""

import re

import pytest

from logsluice._core import EngineCall
from logsluice._errors import LogsluiceError
from tests.engine.queries import ALWAYS, engine_of, entries

ALL = '{app="a"} '
COUNT = 'count_over_time({app="a"}[1m])'
ENGINE = engine_of(["x"])


def refusal(ask, *arguments):
    with pytest.raises(LogsluiceError) as raised:
        ask(*arguments)
    assert raised.value.code == "INVALID_ARGUMENT"
    assert len(raised.value.message) < 300
    return raised.value.message


def metrics(query, engine=ENGINE, last=0):
    return engine.metrics(EngineCall(), query, (0, last), 10**9)


@pytest.mark.parametrize(
    ("stages", "part"),
    [
        ("| distinct a", "the stage distinct"),
        ("| limit 5", "the stage limit"),
        ('|= ip("192.0.2.0/24")', "the ip() filter"),
        ('| addr = ip("192.0.2.1")', "the ip() filter"),
        ('| line_format "{{.a | upper}}"', "the template action {{.a | upper}}"),
        ('| line_format "{{if .a}}x{{end}}"', "the template action {{if .a}}"),
        ('| label_format a="{{__timestamp__}}"', "the template action {{__timestamp__}}"),
    ],
)
def test_an_unsupported_stage_is_named(stages, part):
    assert re.search(
        f"{re.escape(part)}.* is not supported", refusal(entries, ENGINE, ALL + stages)
    )


@pytest.mark.parametrize(
    ("query", "part"),
    [
        (f"approx_topk(3, {COUNT})", "the function approx_topk"),
        ('rate_counter({app="a"} | unwrap n [1m])', "the function rate_counter"),
        ('sum_over_time({app="a"} | unwrap hex(n) [1m])', "the conversion hex"),
    ],
)
def test_an_unsupported_function_is_named(query, part):
    assert f"{part} is not supported" in refusal(metrics, query)


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("", "expected a selector"),
        (ALL + '|> "<a> b"', "a pattern filter takes <_>, and not <a>"),
        ("{}", "at least one regexp or equality"),
        ('{app=~".*"}', "at least one regexp or equality"),
        ("{app='a'}", "col 6: expected a string in double quotes"),
        ('{app="a"', "expected a comma or }, but the query ends"),
        (ALL + "\n  |= error", "line 2, col 6: expected a string"),
        (ALL + '|= "open', "no closing quote"),
        (ALL + r'|~ "\d"', "double the backslash, or use backticks"),
        (ALL + '|~ "("', "error parsing regexp: unclosed group"),
        (ALL + '|~ "(?=a)"', "look-around"),
        (ALL + r"|~ `(a)\1`", "backreferences"),
        ('{app=~"a)(b"}', "error parsing regexp"),
        (ALL + '| json | log.level="x"', "has _ where the field's name has ."),
        (ALL + "| json | level=error", "double quotes"),
        (ALL + '| json a="b..c"', "expected a JSON path"),
        (ALL + "| logfmt --loose", "--strict or --keep-empty"),
        (ALL + '| regexp "(a)"', "needs a named group"),
        (ALL + '| pattern "<a><b>"', "some text after <a>"),
        (ALL + '| line_format "{{.a"', "{{ with no }}"),
    ],
)
def test_a_mistake_gets_advice(query, advice):
    assert advice in refusal(entries, ENGINE, query)


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        (ALL, "expected a metric query"),
        ('rate({app="a"})', "a range such as [5m]"),
        ('avg_over_time({app="a"}[1m])', "needs | unwrap"),
        ('count_over_time({app="a"} | unwrap n [1m])', "takes no unwrap"),
        (f"{COUNT} by (app)", "takes no grouping"),
        (f"{COUNT} or 0", "vector(0)"),
    ],
)
def test_a_mistake_in_a_metric_query_gets_advice(query, advice):
    assert advice in refusal(metrics, query)


@pytest.mark.parametrize(
    ("make", "most", "limit"),
    [
        (lambda n: ALL.ljust(n), 131_072, "the limit is 131072"),
        (lambda n: "(" * n + ALL + ")" * n, 64, "deeper than 64"),
        (lambda n: ALL + "| " + "(" * n + 'b=""' + ")" * n, 64, "deeper than 64"),
        (lambda n: ALL + '|= "x"' * n, 1000, "1000 stages"),
        (lambda n: ALL + '|~ "x"' * n, 100, "100 regular expressions"),
    ],
)
def test_a_query_may_reach_a_limit_but_not_pass_it(make, most, limit):
    assert len(entries(ENGINE, make(most))) == 1
    assert limit in refusal(entries, ENGINE, make(most + 1))


@pytest.mark.parametrize("query", ["(" * 50_000, "sum(" * 30_000, "vector(1)+" * 10_000 + "1"])
def test_a_deep_metric_query_does_not_overflow_the_stack(query):
    assert "deeper than 64" in refusal(metrics, query)


def test_too_many_steps_or_series_are_refused():
    assert "100000 steps" in refusal(metrics, COUNT, ENGINE, 10**14)
    assert "100000 steps" in refusal(ENGINE.count, EngineCall(), ALL, ALWAYS, [], 1)
    engine, query = engine_of(f"id={n}" for n in range(100_001)), ALL + "| logfmt"
    assert "100000 series" in refusal(engine.count, EngineCall(), query, ALWAYS, ["id"], None)
    many_values = f"count_over_time({query} | id < 100 [1y])"
    assert "4000000 values" in refusal(metrics, many_values, engine, 50_000 * 10**9)


@pytest.mark.parametrize("pattern", ["^(a+)+$", "^(a|aa)*$", "(.*)*b", "(a*)*(a*)*(a*)*c"])
def test_a_pattern_that_would_backtrack_for_ever_finishes(pattern):
    engine = engine_of(["a" * 200_000 + "!"])
    assert entries(engine, f"{ALL}|~ `{pattern}`") == []
    assert entries(engine, f'{ALL}| regexp `(?P<all>{pattern})` | all != ""') == []


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [("((a{1000}){1000}){1000}", "too large"), ("(" * 300 + ")" * 300, "nested")],
)
def test_a_huge_pattern_is_refused(pattern, advice):
    assert advice in refusal(entries, ENGINE, f"{ALL}|~ `{pattern}`")


def test_a_template_cannot_double_a_line_without_end():
    [(_, labels, line, _)] = entries(ENGINE, ALL + '| line_format "{{__line__}}{{__line__}}"' * 40)
    assert labels["__error__"] == "TemplateFormatErr"
    assert len(line) == 32 << 20


def test_a_cancelled_call_stops():
    call = EngineCall()
    call.cancel()
    with pytest.raises(LogsluiceError) as raised:
        ENGINE.count(call, ALL, ALWAYS, [], None)
    assert raised.value.code == "OPERATION_CANCELLED"
