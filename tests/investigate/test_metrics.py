import re

import pytest

from logsluice._cli.charts import draw_counts, draw_series
from logsluice._logs.replies.metrics import Line
from tests.investigate.world import FIRST_HOUR, SOURCES, open_world, record
from tests.stand import Response

PER_TEN_MINUTES = {"a": [1, 2, 10, 4, 0, 1], "b": [3, 3, 3, 3, 3, 3]}
BY_POD = 'sum by (app, pod) (count_over_time({app="m"}[10m]))'


def records():
    for pod, counts in PER_TEN_MINUTES.items():
        for part, count in enumerate(counts):
            for n in range(count):
                yield record(part * 600 + n + 1.5, f"level=info took={n}.5", app="m", pod=pod)
    for pod in range(60):
        for n in range(pod + 1):
            yield record(n + 0.5, "hello", app="wide", pod=f"p{pod}")


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    small = {"limits": {"maxResponseBytes": 1536}}
    async with open_world(tmp_path_factory.mktemp("home"), records(), small=small) as world:
        yield world


async def metrics(world, source, query, **arguments):
    return await world.text("queryMetrics", source, query=query, **FIRST_HOUR | arguments)


@pytest.mark.parametrize("source", SOURCES)
async def test_each_series_has_its_figures(world, source):
    lines = (await metrics(world, source, BY_POD)).splitlines()
    assert "2 series; 7 points from 10:00 to 11:00, step 10m" in lines[2]
    assert lines[3] == '# all have {app="m"}'
    assert lines[5:] == [
        '{pod="a"} min=1 max=10 at 10:30 avg=3.6 last=1 trend=.0193.0',
        "  values: . 1 2 10 4 . 1",
        '{pod="b"} min=3 max=3 at 10:10 avg=3 last=3 trend=.000000',
        "  values: . 3 3 3 3 3 3",
    ]


@pytest.mark.parametrize("source", SOURCES)
async def test_values_inside_lines(world, source):
    query = 'max(max_over_time({app="m"} | logfmt | unwrap took [$__auto]))'
    assert "values: . 9.5 3.5\n" in await metrics(world, source, query, step="30m") + "\n"


@pytest.mark.parametrize("align_with_step", [False, True])
async def test_an_uneven_window_loses_no_line(world, align_with_step):
    world.stands[SOURCES[1]].faults.align_with_step = align_with_step
    window = {"start": "2026-12-01T10:00:01Z", "end": "2026-12-01T10:51:00Z"}
    reply = await metrics(world, SOURCES[1], BY_POD, **window)
    assert "values: 1 2 10 4 . 1\n" in reply
    assert "the last reaches past the end" in reply


async def test_a_long_series_keeps_its_spike_in_the_trend(world):
    reply = await metrics(world, "files", 'sum(count_over_time({app="m"}[10s]))')
    assert re.search(r"max=12 at 10:20:10 .* trend=[.0-8]{8}9[.0-8]{15}$", reply)


async def test_a_step_that_skips_lines_is_pointed_out(world):
    assert "lines between the ranges" in await metrics(world, "files", BY_POD, step="30m")


@pytest.mark.parametrize("source", [*SOURCES, "files-small"])
async def test_the_highest_series_are_kept(world, source):
    reply = await metrics(world, source, 'sum by (pod) (count_over_time({app="wide"}[10m]))')
    pods = re.findall(r'^\{pod="p(\d+)"', reply, re.MULTILINE)
    assert pods == [str(59 - n) for n in range(len(pods))]
    assert f"Shortened: {60 - len(pods)} series" in reply
    assert len(reply.encode()) <= 1024 if "small" in source else len(pods) == 50


async def test_values_that_are_no_numbers(world):
    values = [[1796119200 + 600 * n, it] for n, it in enumerate(["NaN", "+Inf", "-1e308", "1e308"])]
    data = {"resultType": "matrix", "result": [{"metric": {}, "values": values}]}
    stand = world.stands[SOURCES[1]]
    stand.hook = lambda _: Response.json({"status": "success", "data": data})
    reply = await metrics(world, SOURCES[1], BY_POD)
    stand.hook = None
    assert "min=-1e+308 max=+Inf at 10:10" in reply
    assert "values: NaN +Inf -1e+308 1e+308 . . ." in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_no_series(world, source):
    reply = await metrics(world, source, 'sum(rate({nope="x"}[5m]))')
    assert "No series has a value" in reply
    assert "nope is not a stream label" in reply


@pytest.mark.parametrize(
    ("source", "arguments", "advice"),
    [
        ("files", {"query": '{app="m"}'}, "Log queries belong in queryLogs"),
        ("files", {"step": "fast"}, "whole seconds"),
        ("files", {"step": "1s"}, "more than 2000 points"),
        ("files", {"query": 'approx_topk(2, rate({app="m"}[1m]))'}, "approx_topk"),
        (SOURCES[0], {"query": 'rate({app="m"}[30d])'}, "maxTimeCountIntervalSeconds"),
        (SOURCES[1], {"query": "sum("}, "Loki refused the query"),
    ],
)
async def test_bad_arguments(world, source, arguments, advice):
    given = {"query": BY_POD, **FIRST_HOUR} | arguments
    assert advice in await world.error("queryMetrics", source, **given)


async def test_the_command_writes_the_table_to_a_pipe(world):
    assert "values: 1 2 10 4 . 1" in world.product.run("metrics", "all.jsonl", BY_POD).stdout


def test_series_are_drawn_as_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    chart = draw_series([Line("[bold]", "max=6", [0, 3, None, 6], 0)], ("10:00", "10:30"))
    assert [line.rstrip() for line in chart.splitlines()[1:]] == [
        "[bold] max=6",
        "         6 │            ████",
        "           │            ████",
        "           │            ████",
        "           │    ████    ████",
        "           │    ████    ████",
        "         0 │▁▁▁▁████    ████",
        "            10:00      10:30",
    ]


def test_counts_are_drawn_as_bars():
    chart = draw_counts([("a", 100), ("b", 50), ("c", 0)])
    full, half, none = (line.count("█") for line in chart.splitlines())
    assert (half, none) == (full // 2, 0)
    assert half
