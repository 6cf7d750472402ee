"""Every secret here holds `SECRET`, which no reply may show."""

import json
import re

import pytest

from tests.investigate.world import FIRST_HOUR, SOURCES, open_world, record, rows_of

# Letters only, so that the miner takes it for a fixed word that a filter could use.
SECRET = "hunter" + "SecretWord"
LINES = [
    f"ERROR login failed password={SECRET} for bob",
    f"WARN cannot reach postgres://app:{SECRET}@db/shop",
    f"INFO header Authorization: Bearer {SECRET}Abc123",
    json.dumps({"level": "error", "msg": "refused", "err": f"bad password={SECRET}"}),
    json.dumps({"msg": "config", "db": {"password": SECRET}, "member": SECRET}),
    json.dumps({"msg": f"sent password={SECRET}"}).replace("=", "\\u003d"),
    f'level=info msg="token renewed" api_key={SECRET}',
    f"ERROR broke\njava.sql.SQLException: password={SECRET}\n\tat com.acme.Db.open(Db.java:1)",
    f"INFO {'padding ' * 23}password={SECRET}",
    f"INFO tinted \x1b[1mpassword\x1b[0m={SECRET}",
    "ERROR job broke",
    "Traceback (most recent call last):",
    '  File "/app/db.py", line 1, in open',
    f"OSError: cannot open redis://:{SECRET}@cache",
]
QUERY = '{app="vault"}'
CALLS = {
    "summary": ("summarizeLogs", {"query": QUERY, "compareTo": "previous", **FIRST_HOUR}),
    "context": ("getLogContext", {"selector": QUERY, "time": "2026-12-01T10:00:01Z", "after": 30}),
    "metrics": ("queryMetrics", {"query": f"rate({QUERY}[10m])", **FIRST_HOUR}),
    "fields": ("discoverLogs", {"match": QUERY, "fields": True, **FIRST_HOUR}),
    "streams": ("discoverLogs", {"match": QUERY, **FIRST_HOUR}),
    "counts": ("countLogs", {"query": QUERY, "groupBy": "password", **FIRST_HOUR}),
    "lines": ("queryLogs", {"query": QUERY, **FIRST_HOUR}),
    "raw": ("queryLogs", {"query": QUERY, "raw": True, **FIRST_HOUR}),
}


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    records = [
        record(1.01 + n / 100, line, app="vault", password=SECRET) for n, line in enumerate(LINES)
    ]
    variants = {
        "custom": {"masking": {"patterns": [r'"member": "(\w+)"']}},
        "off": {"masking": {"enabled": False}},
    }
    async with open_world(tmp_path_factory.mktemp("home"), records, **variants) as world:
        yield world


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("call", CALLS)
async def test_secrets_are_masked_and_counted(world, source, call):
    tool, arguments = CALLS[call]
    reply = await world.text(tool, f"{source}-custom", **arguments)
    assert SECRET[:5] not in reply
    said = int(re.search(r"^# (\d+) secrets? masked\.$", reply, re.MULTILINE)[1])
    assert said == reply.count("[masked]") if call in {"summary", "metrics", "fields"} else said


@pytest.mark.parametrize("call", CALLS)
async def test_masking_can_be_turned_off(world, call):
    tool, arguments = CALLS[call]
    reply = await world.text(tool, "files-off", **arguments)
    assert SECRET in reply
    assert "masked" not in reply


async def test_filters_work_without_the_secret(world):
    rows = rows_of(await world.text("summarizeLogs", "files-custom", query=QUERY, **FIRST_HOUR))
    counts = [await world.count("files", f"{QUERY} {row.filter}", **FIRST_HOUR) for row in rows]
    assert counts == [1] * 11


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "stages",
    [
        '|= "postgres" | regexp "app:(?P<part>[^@]+)"',
        '|= "Bearer" | pattern "<_> Bearer <part>"',
        '|= "renewed" | logfmt | api_key > 5',
    ],
)
async def test_a_stage_that_copies_a_secret_does_not_show_it(world, source, raw, stages):
    reply = await world.text("queryLogs", source, query=f"{QUERY} {stages}", raw=raw, **FIRST_HOUR)
    assert "1 line, complete" in reply
    assert SECRET[:5] not in reply
