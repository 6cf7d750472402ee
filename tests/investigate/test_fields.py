import json
import re

import pytest

from tests.investigate.world import FIRST_HOUR, SOURCES, open_world, record
from tests.support import shop_logs

LINES = {
    "nested": json.dumps({"app": "x", "http": {"status-code": 200}, "ok": True, "tags": ["a"]}),
    "docker": json.dumps({"log": "level=info took=5ms\n", "stream": "stdout", "time": "2026"}),
    "sentence": 'INFO finished job=17 owner="Zoë M" in time',
    "coloured": "\x1b[32mlevel\x1b[0m=info size=3KB",
}


def records():
    yield from shop_logs.records(600, hours=1)
    for app, line in LINES.items():
        yield record(1.5, line, app=app)
    for n in range(2000):
        yield record(n * 1.7 + 0.01, json.dumps({"late" if n > 1500 else "early": n}), app="drift")
    for n in range(30):
        yield record(n + 0.5, json.dumps({f"k{n}x{i}": i for i in range(10)}), app="wide")


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    small = {"limits": {"maxResponseBytes": 1536}}
    async with open_world(tmp_path_factory.mktemp("home"), records(), small=small) as world:
        yield world


async def discover(world, source, app):
    match = f'{{app="{app}"}}'
    return await world.text("discoverLogs", source, match=match, fields=True, **FIRST_HOUR)


def fields_of(reply):
    """Each field's stage, label, type and first example."""
    stage = ""
    for line in reply.splitlines():
        if found := re.match(r'  (\S+) (\w+) \S+% ?("(?:[^"\\]|\\.)*"|\S*)', line):
            label, kind, example = found.groups()
            yield stage, label, kind, json.loads(example) if example[:1] == '"' else example
        else:
            stage = line if line.startswith("|") else ""


@pytest.mark.parametrize("source", SOURCES[1:])
@pytest.mark.parametrize("app", [*shop_logs.SERVICES, *LINES])
async def test_each_stage_reaches_its_field(world, source, app):
    fields = list(fields_of(await discover(world, source, app)))
    assert any(stage for stage, *_ in fields)
    for stage, label, _, example in fields:
        if not example.endswith("…"):
            query = f'{{app="{app}"}} {stage} | {label}={json.dumps(example, ensure_ascii=False)}'
            assert await world.count(source, query, **FIRST_HOUR), query


@pytest.mark.parametrize("source", SOURCES)
async def test_types_and_names(world, source):
    worker = {field[:3] for field in fields_of(await discover(world, source, "worker"))}
    assert worker >= {
        ("", "pod", "string"),
        ("| logfmt", "job", "number"),
        ("| logfmt", "duration", "duration"),
        ("| logfmt", "size", "bytes"),
    }
    assert set(fields_of(await discover(world, source, "nested"))) >= {
        ("| json", "app_extracted", "string", "x"),
        ("| json", "http_status_code", "number", "200"),
        ("| json", "ok", "boolean", "true"),
    }


@pytest.mark.parametrize("source", SOURCES[1:])
async def test_metadata_is_told_from_labels(world, source):
    assert re.search(
        r"^metadata .*\n(  .*\n)*  trace_id", await discover(world, source, "api"), re.M
    )


@pytest.mark.parametrize("source", SOURCES)
async def test_the_sample_spans_the_window(world, source):
    labels = {label for _, label, *_ in fields_of(await discover(world, source, "drift"))}
    assert labels >= {"early", "late"}


async def test_the_budget_says_what_is_hidden(world):
    reply = await discover(world, "files-small", "wide")
    assert len(reply.encode()) <= 1024
    assert f"{301 - len(list(fields_of(reply)))} fields hidden" in reply


async def test_bad_arguments(world):
    assert "fields needs match" in await world.error("discoverLogs", SOURCES[1], fields=True)
    both = {"fields": True, "match": '{app="api"}', "label": "pod"}
    assert "Leave label out" in await world.error("discoverLogs", "files", **both)


async def test_the_command(world):
    done = world.product.run("discover", "all.jsonl", "--fields", "--match", '{app="web"}')
    assert "  res_statusCode number 100% 200" in done.stdout
