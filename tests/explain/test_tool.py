"""explainLogs over stdio and on the command line, on every kind of source."""

import json
import re
from dataclasses import replace

import pytest

from tests.explain.shop import ONSET, Log, bad_release, shop
from tests.investigate.world import FIRST_HOUR, SECOND_HOUR, SOURCES, open_world

pytestmark = pytest.mark.anyio

SHOP = '{env="prod", app=~"gateway|orders|payments"}'
NEW_LOKI = SOURCES[1]
SECRET = "hunter" + "SecretWord"


def records():
    log = Log()
    log.write(ONSET - 5, "vault", f"INFO config reloaded password={SECRET}0\n2. errors in billing")
    for at in log.arrivals(1200):
        key = log.randrange(4)
        outcome = ("error", "quota check failed") if key == 1 and at > ONSET else ("info", "ok")
        log.say(at, "vault", *outcome, api_key=f"{SECRET}{key}")
    for number in range(9):
        for at in log.arrivals(300):
            fails = at > 400 + number * 330 and log.random() < 0.5
            text = " ".join([f"word{'abcdefghi'[number]}é"] * 60)
            log.write(at, f"wide{number}", f"ERROR {text}" if fails else "INFO done")
    return shop(bad_release).records + log.records


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    variants = {"hasty": {"limits": {"maxExportDurationMs": 1000}}}
    async with open_world(tmp_path_factory.mktemp("home"), records(), **variants) as world:
        yield world


async def explain(world, source, query=SHOP, **arguments):
    return await world.text("explainLogs", source, query=query, **FIRST_HOUR | arguments)


@pytest.mark.parametrize("source", SOURCES)
async def test_one_call_finds_the_cause_and_its_check_fetches_it(world, source):
    reply = await explain(world, source)
    (failed,) = re.findall(r"^\d\. errors in payments since 10:3\d:\d\d: (\d+) errors", reply, re.M)
    assert f": {failed} of {failed} requests, against 0 of " in reply
    assert "\n2. " not in reply
    assert await world.count(source, re.search(r"check: (.*)", reply)[1], **FIRST_HOUR) == int(
        failed
    )
    story = await world.text(
        "traceLogs", source, query=SHOP, id=re.search(r"in request (\w+)", reply)[1], **FIRST_HOUR
    )
    assert "unknown currency code" in story


async def test_loki_is_read_once(world):
    stand, sent = world.stands[NEW_LOKI], []

    def count_lines(request):
        response = stand.answer(request)
        if request.endpoint.startswith("query"):
            data = json.loads(response.body)["data"]
            assert data["resultType"] == "streams" or not data["result"]
            sent.extend(len(stream["values"]) for stream in data["result"])
        return response

    lines = await world.count(NEW_LOKI, SHOP, **FIRST_HOUR)
    stand.hook = count_lines
    try:
        reply = await explain(world, NEW_LOKI)
    finally:
        stand.hook = None
    assert f"# {lines} lines read" in reply
    assert sum(sent) == lines


async def test_a_slow_loki_gives_a_reply_that_names_what_was_not_read(world):
    stand = world.stands[NEW_LOKI]
    usual, stand.faults = stand.faults, replace(stand.faults, latency=1.5)
    try:
        reply = await explain(world, f"{NEW_LOKI}-hasty")
    finally:
        stand.faults = usual
    assert "Nothing could be read in time" in reply
    assert "No findings" not in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_an_empty_baseline_makes_nothing_new(world, source):
    window = {"start": "2026-12-01T10:00:00Z", "end": "2026-12-01T10:25:00Z"}
    reply = await explain(world, source, **window, compareTo="previous")
    assert "The baseline is empty" in reply
    assert "No findings" in reply


@pytest.mark.parametrize("source", SOURCES)
async def test_an_empty_window_is_not_called_calm(world, source):
    reply = await explain(world, source, **SECOND_HOUR)
    assert "No lines matched" in reply
    assert "No findings" not in reply


@pytest.mark.parametrize("query", ['{app="vault"}', '{app="vault"} | json'])
@pytest.mark.parametrize("focus", [{}, {"focus": '|= "quota"'}])
async def test_secrets_stay_out_of_findings_and_no_line_can_forge_one(world, query, focus):
    reply = await explain(world, "files", query, **focus)
    assert "who: api_key=" in reply
    assert SECRET not in reply
    assert "\n2. " not in reply


async def test_many_long_findings_fit_the_budget(world):
    reply = await explain(world, "files", '{app=~"wide.*"}')
    assert len(reply.encode()) < 6000
    shown = len(re.findall(r"^\d\. errors", reply, re.M))
    assert shown + int(re.search(r"(\d+) weaker findings not shown", reply)[1]) == 9


@pytest.mark.parametrize("focus", ['{app="x"}', "| json | ms >", "timeout"])
async def test_a_bad_focus_is_refused_before_anything_is_read(world, focus):
    requests = len(world.stands[NEW_LOKI].requests)
    error = await world.error("explainLogs", NEW_LOKI, query=SHOP, focus=focus, **FIRST_HOUR)
    assert "focus" in error
    assert len(world.stands[NEW_LOKI].requests) == requests


async def test_the_command_reads_a_pipe_and_writes_json(world):
    text = (world.product.home / "all.jsonl").read_text(encoding="utf-8")
    done = world.product.run("explain", "-", '{app=~"vault|payments"}', "--json", input=text)
    assert done.returncode == 0, done.stderr
    assert SECRET not in done.stdout
    findings = json.loads(done.stdout)["findings"]
    assert {each["service"] for each in findings} == {"vault", "payments"}
    assert all({"kind", "since", "summary", "query"} <= each.keys() for each in findings)
