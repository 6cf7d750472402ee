import random
import re
from collections import Counter

import pytest

from tests.support.lab import rows
from tests.support.records import HOUR, MINUTE, MS, SECOND, record, steady, window


def total(reply):
    return int(re.search(r"^# total: (\d+) line", reply, re.MULTILINE)[1])


def table(reply):
    cells = (row.partition("  (clipped")[0].split("  ") for row in rows(reply) if row[:3] != "---")
    return {tuple(row[:-1]): int(row[-1]) for row in cells}


@pytest.mark.parametrize("seed", range(3))
def test_the_total_is_exact_for_any_window(loki, seed):
    draw = random.Random(seed)
    edges = [n * MINUTE + near for n in (1, 7, 20) for near in (-MS, -1, 0, 1, 999, MS)]
    times = edges + [draw.randrange(25 * MINUTE) for _ in range(50)]
    loki.push([record(at, f"line-{n}", pod=f"p{n % 3}") for n, at in enumerate(times)])
    for _ in range(12):
        start, end = sorted(draw.sample(edges, 2))
        expected = sum(start <= at < end for at in times)
        assert total(loki.call("countLogs", **window(start, end))) == expected, (start, end)


@pytest.mark.parametrize("offset", [0, 4321])
def test_lines_on_the_edges_of_lokis_own_splits_are_counted(loki, offset):
    loki.push([record(n * 10 * MINUTE + offset, f"line-{n}") for n in range(7)])
    assert total(loki.call("countLogs", **window(0, HOUR + offset + 1))) == 7


def test_buckets_are_clipped_and_add_up(loki):
    loki.push([record(n * 10 * SECOND, f"line-{n}") for n in range(60)])
    reply = loki.call("countLogs", **window(30 * SECOND, 200 * SECOND), groupBy="time", step="1m")
    assert total(reply) == 17
    assert list(table(reply).values()) == [3, 6, 6, 2]
    assert ["clipped" in row for row in rows(reply)] == [True, False, False, True]


def test_empty_buckets_are_listed_and_the_step_is_chosen(newest_loki):
    newest_loki.push([record(6 * MINUTE, "alone")])
    reply = newest_loki.call("countLogs", **window(), groupBy="time")
    assert "step 5m" in reply
    assert list(table(reply).values()) == [0, 1, *[0] * 10]


@pytest.mark.parametrize("group_by", ["app,pod,time", "time, app ,pod"])
def test_several_labels_and_time_in_any_order(loki, group_by):
    records = loki.push(
        [record(n * SECOND + 5, "x", app=f"a{n % 2}", pod=f"p{n % 3}") for n in range(120)]
    )
    reply = loki.call("countLogs", **window(0, 2 * MINUTE), groupBy=group_by, step="1m")
    expected = Counter(
        (f"3{n // 60}", each["labels"]["app"], each["labels"]["pod"])
        for n, each in enumerate(records)
    )
    assert {(time[-2:], *rest): n for (time, *rest), n in table(reply).items()} == expected


def test_a_label_from_a_parser_and_a_missing_one(loki):
    loki.push([record(n + 1, line) for n, line in enumerate(["code=500", "code=500 x", "none"])])
    query = loki.selector + r' | regexp "code=(?P<code>[0-9]+)"'
    reply = loki.call("countLogs", **window(), query=query, groupBy="code")
    assert table(reply) == {("500",): 2, ("(none)",): 1}


def test_hidden_values_stay_in_the_total(newest_loki):
    newest_loki.push(steady(120, streams=60))
    reply = newest_loki.call("countLogs", **window(), groupBy="pod")
    assert (total(reply), len(table(reply))) == (120, 50)
    assert "10 more values" in reply


def test_the_budget_drops_rows_and_says_so(newest_loki):
    newest_loki.use("small")
    newest_loki.push([record(n + 1, "x", pod=f"{n:02}" * 90) for n in range(40)])
    reply = newest_loki.call("countLogs", **window(), groupBy="pod")
    assert len(reply.encode()) <= 4096 - 512
    assert total(reply) == 40
    assert f"{40 - len(table(reply))} more rows" in reply


@pytest.mark.parametrize("obstacle", ["length", "timeout"])
def test_a_window_that_loki_refuses_is_split(loki, obstacle):
    loki.push(steady(300, width=100))
    if obstacle == "length":
        loki.stand.limits.max_query_length = HOUR
    else:
        loki.stand.faults.timeout_above_window = 20 * MINUTE
    reply = loki.call("countLogs", **window(-3 * HOUR, 3 * HOUR), groupBy="pod")
    assert table(reply) == {("p0",): 100, ("p1",): 100, ("p2",): 100}


def test_the_series_cap_comes_with_advice(loki):
    loki.stand.limits.max_series = 20
    loki.push(steady(30, streams=30))
    assert "label with fewer values" in loki.error("countLogs", **window(), groupBy="pod")


def test_a_query_may_end_in_a_comment(loki):
    loki.push(steady(4))
    assert total(loki.call("countLogs", **window(), query=loki.selector + " # mine")) == 4
