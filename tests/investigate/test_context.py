import re

import pytest

from tests.investigate.world import FIRST_HOUR, SOURCES, open_world, record

WORDS = ["zulu", "alfa", "mike", "echo", "xray", "golf", "kilo", "papa", "lima"]
STEPS = '{app="steps"}'


def records():
    for n in range(100):
        level = "ERROR" if n == 50 else "INFO"
        yield record(n + 0.250_123, f"{level} step <{n}> of the long march", app="steps", pod="a")
        yield record(n + 0.5, f"INFO other <{n + 1000}>", app="steps", pod="b")
    for index, word in enumerate(WORDS):
        yield record(1 + index // 3, f"INFO {word} <{index}>", app="ties")
    for n, at in enumerate([-7200.5, 0.5, 7200.5, 200_000.5]):
        yield record(at, f"INFO sparse <{n}>", app="sparse")
    for n in range(300):
        yield record(5, f"INFO crowd <{n}>", app="crowd")


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    variants = {
        "small": {"limits": {"maxResponseBytes": 1536}},
        "tokyo": {"timezone": "Asia/Tokyo"},
    }
    async with open_world(tmp_path_factory.mktemp("home"), records(), **variants) as world:
        yield world


def numbers(reply):
    return [int(number) for number in re.findall(r"<(\d+)>", reply)]


def marked(reply):
    return numbers(re.search(r"^>>> .*", reply, re.MULTILINE)[0])[0]


async def context(world, source, selector, time, before, after):
    arguments = {"selector": selector, "time": time, "before": before, "after": after}
    return await world.text("getLogContext", source, **arguments)


@pytest.mark.parametrize("source", [*SOURCES, "files-tokyo"])
async def test_a_reply_of_query_logs_is_enough(world, source):
    hit = await world.text("queryLogs", source, query=f'{STEPS} |= "ERROR"', **FIRST_HOUR)
    date, time = re.search(r"--- (\S+) ---\n(\S+)", hit).groups()
    selector = re.search(r"^[^#].*: (\{.*\})$", hit, re.MULTILINE)[1]
    reply = await context(world, source, selector, f"{date}T{time}", 2, 3)
    assert numbers(reply) == [48, 49, 50, 51, 52, 53]
    assert marked(reply) == 50


@pytest.mark.parametrize("source", SOURCES)
async def test_the_filter_is_left_out(world, source):
    reply = await context(world, source, f'{STEPS} |= "ERROR"', "2026-12-01T10:00:50.250Z", 1, 1)
    assert numbers(reply) == [1049, 50, 1050]
    assert "What follows the selector was left out" in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_neighbours_on_whole_seconds_are_the_adjacent_ones(world, source):
    for count in (1, 2):
        reply = await context(world, source, '{app="ties"}', "2026-12-01T10:00:02Z", count, count)
        assert numbers(reply) == list(range(3 - count, 6 + count))
        assert f"{count} before, 3 at 2026-12-01T10:00:02Z, {count} after" in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_far_neighbours_are_found_within_the_limit(world, source):
    reply = await context(world, source, '{app="sparse"}', "2026-12-01T10:00:00.500Z", 5, 5)
    assert numbers(reply) == ([0, 1, 2, 3] if source == "files" else [0, 1, 2])
    assert ("No later lines within 12h." in reply) == (source != "files")


@pytest.mark.parametrize("source", SOURCES)
async def test_a_crowded_time_is_cut_and_says_so(world, source):
    reply = await context(world, source, '{app="crowd"}', "2026-12-01T10:00:05Z", 1, 1)
    assert numbers(reply) == list(range(200))
    assert "More than 200 lines are at this time" in reply


async def test_a_time_with_no_line_marks_the_next(world):
    reply = await context(world, "files", STEPS, "2026-12-01T10:00:50Z", 1, 1)
    assert (numbers(reply), marked(reply)) == ([1049, 50], 50)
    assert " 0 at " in reply


async def test_a_time_of_day_is_the_last_such_time(world):
    reply = await context(world, "files", '{app="sparse"}', "17:33:20.500", 0, 0)
    assert numbers(reply) == [3]


@pytest.mark.parametrize("source", SOURCES)
async def test_the_budget_keeps_the_marked_line(world, source):
    reply = await context(world, f"{source}-small", STEPS, "2026-12-01T10:00:50.250Z", 90, 90)
    assert len(reply.encode()) <= 1024
    assert marked(reply) == 50
    assert f"the {181 - len(numbers(reply))} farthest lines did not fit" in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_no_lines(world, source):
    reply = await context(world, source, '{app="none"}', "2026-12-01T10:00:00Z", 1, 1)
    assert "No lines are near this time" in reply


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"selector": "steps"}, "must be one stream selector"),
        ({"time": "teatime"}, "is not a time"),
        ({"before": -1}, "0 or more"),
        ({"before": 500, "after": 500}, "less than 1000"),
    ],
)
async def test_bad_arguments(world, arguments, advice):
    given = {"selector": STEPS, "time": "now"} | arguments
    assert advice in await world.error("getLogContext", "files", **given)


async def test_the_command(world):
    options = ["--time", "2026-12-01 10:00:50.250", "--before", 1, "--after", 0]
    assert numbers(world.product.run("context", "all.jsonl", STEPS, *options).stdout) == [1049, 50]


@pytest.mark.parametrize("source", SOURCES)
async def test_a_capture_in_the_selector_is_named(world, source):
    reply = await context(world, source, '{app="steps", n="50"}', "2026-12-01T10:00:50Z", 1, 1)
    assert "n is not a stream label here. Leave out of the selector" in reply


def test_a_row_of_a_file_with_no_times_is_enough(product, tmp_path):
    path, every = tmp_path / "build.log", '{filename=~".+"}'
    path.write_text("".join(f"step <{n}>\n" for n in range(1000)), encoding="utf-8")
    hit = product.run("query", path, f'{every} |= "<700>"').stdout
    time = "T".join(re.search(r"--- (\S+) ---\n(\S+)", hit).groups())
    reply = product.run("context", path, every, "--time", time, "--before", 1, "--after", 1).stdout
    assert (numbers(reply), marked(reply)) == ([699, 700, 701], 700)
