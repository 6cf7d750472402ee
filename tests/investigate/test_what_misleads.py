"""Replies in which the finding is easy to overlook, or a wrong one easy to read."""

import json
import re

import pytest

from logsluice._logs import logql
from tests.investigate.world import FIRST_HOUR, SECOND_HOUR, SOURCES, open_world, record, row_with

SECRET = "hunter" + "SecretWord"
NEW_LOKI = SOURCES[1]


def records():
    for minute in range(45):
        for part in range(16):
            is_silent = {3: minute >= 30, 5: minute < 10, 9: 15 <= minute < 25}.get(part)
            for n in range(0 if is_silent else 2):
                yield record(minute * 60 + n + 1, f"INFO polled {n}", app="queue", part=f"p{part}")
        if minute in {7, 27}:
            yield record(minute * 60 + 9, "INFO polled 0", app="queue", part="rare")
        yield record(minute * 60 + 9, "2026-12-01 10:00:00 WARN slow", app="text")
    for n, size in enumerate([50, 50, 2]):
        yield record(n + 1, f"INFO pool.size set to {size} by deploy", app="config")
        line = {"msg": "connected", "host": f"db-{n}", "password": f"{SECRET}{n}"}
        yield record(n + 1, json.dumps(line), app="config")
    for n in range(200):
        yield record(n + 9, f"INFO replica answered with lag {7 if n == 150 else 0}", app="config")
    for n in range(700):
        yield record(n + 1, f"INFO job {n} ends in state done", app="vault", run=f"r{n}")
    yield record(800, f"WARN retry with Authorization: Bearer {SECRET}9", app="vault")
    yield record(801, json.dumps({"name": "DB_PASSWORD", "value": SECRET}), app="vault")


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    async with open_world(tmp_path_factory.mktemp("home"), records()) as world:
        yield world


async def summary(world, source, **arguments):
    return await world.text("summarizeLogs", source, query='{app="config"}', **arguments)


@pytest.mark.parametrize("source", SOURCES)
async def test_the_values_that_differ_are_shown(world, source):
    reply = await summary(world, source, **FIRST_HOUR)
    assert "values: 2 | 50 (x2)\n" in row_with(reply, "pool.size").text
    assert "values: host=db-0 | host=db-1 | host=db-2\n" in row_with(reply, "connected").text
    assert "values: 7 | 0 (x199)\n" in row_with(reply, "replica").text
    assert SECRET not in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_beside_an_empty_baseline_nothing_is_new(world, source):
    reply = await summary(world, source, **FIRST_HOUR, compareTo="previous")
    assert "The baseline is empty" in reply
    assert " new" not in reply


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("start", "compare_to", "change"),
    [("10:35", "2026-12-01T10:20:00Z", "0 gone (was 10)"), ("10:20", "2026-12-01 10:35", "10 new")],
)
async def test_a_baseline_may_start_at_any_time(world, source, start, compare_to, change):
    end = f"{start[:3]}{int(start[3:]) + 5}"
    window = {"start": f"2026-12-01 {start}", "end": f"2026-12-01 {end}", "compareTo": compare_to}
    query = '{app=~"queue|text", part=~"p3|"}'
    reply = await world.text("summarizeLogs", source, query=query, **window)
    assert change in row_with(reply, "polled").head
    assert "(was 5)" in row_with(reply, "slow").head


async def test_a_baseline_that_overlaps_is_pointed_out(world):
    reply = await summary(world, "files", **FIRST_HOUR, compareTo="2026-12-01T09:30:00Z")
    assert "overlaps the window, which hides changes: 2026-12-01T10:00:00Z to" in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_a_large_count_marks_the_series_that_go_quiet(world, source):
    given = {"query": '{app="queue"}', "groupBy": "part,time", "step": "5m"}
    window = {"start": FIRST_HOUR["start"], "end": "2026-12-01T10:45:00Z"}
    reply = await world.text("countLogs", source, **given, **window)
    rows = [line for line in reply.splitlines() if line[0] != "#"]
    assert rows[:4] == [
        "p5  70  STARTS in 10:10  [0 0 10 10 10 10 10 10 10]",
        "p9  70  NONE from 10:15 to 10:25  [10 10 10 0 0 10 10 10 10]",
        "p3  60  STOPS, none from 10:30  [10 10 10 10 10 10 0 0 0]",
        "p0  90  [10 10 10 10 10 10 10 10 10]",
    ]
    assert (len(rows), rows[-1]) == (17, "rare  2  [0 1 0 0 0 1 0 0 0]")
    assert "17 series, 3 marked" in reply


async def test_the_command_keeps_a_row_for_each_bucket(world):
    done = world.product.run("count", "all.jsonl", '{app="queue"}', "--group-by", "part,time")
    assert re.search(r"^10:05  p3  10$", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("span", "when"),
    [
        ("10m", {"step": "instant", "end": "2026-12-01T10:35:00Z"}),
        ("10m", {"start": "2026-12-01T10:35:00Z", "end": "2026-12-01T10:35:00Z"}),
        ("$__range", {"step": "instant", "start": "2026-12-01 10:25", "end": "2026-12-01 10:35"}),
    ],
)
async def test_a_metric_at_one_instant(world, source, span, when):
    query = f'sum by (part) (count_over_time({{part=~"p[13]"}}[{span}]))'
    reply = await world.text("queryMetrics", source, query=query, **when)
    assert reply.splitlines()[2:] == [
        "# 2 series at 2026-12-01T10:35:00Z. Each looks back over its [range].",
        '{part="p1"} 20',
        '{part="p3"} 10',
    ]


@pytest.mark.parametrize("source", SOURCES[:2])
@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ('rate({app="vault"}[1h])', "Wrap the query in sum"),
        ('sum by (run) (rate({app="vault"}[1h]))', "too many values of run"),
    ],
)
async def test_advice_at_the_cap_on_series(world, source, query, advice):
    error = await world.error("queryMetrics", source, query=query, **FIRST_HOUR)
    assert "series (500)" in error
    assert advice in error


async def test_loki_is_told_apart_where_it_cannot_see_a_level(world):
    given = {"query": '{app="text"}', "groupBy": "level", **FIRST_HOUR}
    assert "\nwarn  45" in await world.text("countLogs", "files", **given)
    assert "Try detected_level" in await world.text("countLogs", NEW_LOKI, **given)
    given = {"query": '{app="text"} | level="warn"', **FIRST_HOUR}
    assert "Try detected_level" in await world.text("queryLogs", NEW_LOKI, **given)
    assert "Loki" not in await world.text("queryLogs", "files", **given | SECOND_HOUR)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("stages", "label", "evidence"),
    [
        (r"| regexp `(?P<last>\w+)$`", "last", "done"),
        ('| pattern "<_> Bearer <rest>"', "rest", "(none)"),
        ('| json | __error__=""', "value", "[masked]"),
        ('| json | __error__="" | label_format copy=value', "copy", "[masked]"),
    ],
)
async def test_a_captured_secret_is_not_shown_as_a_group(world, source, stages, label, evidence):
    query = f'{{app="vault"}} {stages}'
    metric = f"sum by ({label}) (count_over_time({query} [1h]))"
    window = ["--start", FIRST_HOUR["start"], "--end", FIRST_HOUR["end"], "--json"]
    counted = await world.text("countLogs", source, query=query, groupBy=label, **FIRST_HOUR)
    assert f"\n{evidence}  " in counted
    for reply in (
        counted,
        await world.text("queryMetrics", source, query=metric, **FIRST_HOUR),
        world.product.run("count", source, query, "--group-by", label, *window).stdout,
    ):
        assert "[masked]" in reply
        assert SECRET not in reply
    for stand in world.stands.values():
        assert not any(SECRET in request.query for request in stand.requests)


@pytest.mark.parametrize(
    ("metric", "queries"),
    [
        ('sum(rate({a="[1]"} | (b>1 or c>2) [5m] offset 1h))', ['{a="[1]"} | (b>1 or c>2)']),
        ("rate({a=`b`}[5m] | json) != rate({c=`d`}[1m])", ["{a=`b`} | json", "{c=`d`}"]),
        ("max_over_time({a=`b`} | json | unwrap bytes(n) [5m]) by (x)", ["{a=`b`} | json"]),
        ('rate(({a=`b`} |= ")") | logfmt [5m])', ['{a=`b`} |= ")" | logfmt']),
    ],
)
def test_the_log_queries_inside_a_metric_query(metric, queries):
    assert logql.log_queries(metric) == queries
