"""What an operator has decided holds: Loki's own byte limit, maxScanBytes and scope."""

import json
import random
import re

import pytest

from logsluice._errors import LogsluiceError
from logsluice._logs import logql
from logsluice._logs.sources.loki.scope import Scope
from tests.stand import VERSIONS, Faults, Stand
from tests.support.process import call_error, call_text
from tests.support.records import MINUTE, T0, record, steady, window

READING = ["queryLogs", "countLogs", "summarizeLogs", "explainLogs"]


def filtered(loki):
    return {"query": f'{loki.selector} |= "7x"', **window()}


@pytest.mark.parametrize("tool", READING)
def test_a_tool_call_does_not_split_around_the_byte_limit(newest_loki, tool):
    newest_loki.push(steady(300, width=100))
    newest_loki.stand.limits.max_bytes_read = 10_240
    message = newest_loki.error(tool, **filtered(newest_loki))
    assert "10.0 KiB (max_query_bytes_read)" in message
    assert "shorter window or more labels" in message
    assert [each.status for each in newest_loki.stand.requests].count(400) == 1


def test_an_export_goes_on_in_slices_and_says_so(newest_loki, export):
    newest_loki.push(steady(300, width=100))
    newest_loki.stand.limits.max_bytes_read = 10_240
    report = export(newest_loki)
    assert (report.lines, report.verified) == (300, True)
    assert "10.0 KiB (max_query_bytes_read), so the export went on in" in " ".join(report.notes)


@pytest.fixture
def frugal(newest_loki):
    newest_loki.use("frugal")
    newest_loki.push(steady(1000, streams=10, width=300))
    return newest_loki


@pytest.mark.parametrize("tool", [*READING, "exportLogs", "queryMetrics", "traceLogs"])
def test_a_wide_call_is_refused_before_it_scans(frugal, tool):
    own = {
        "queryMetrics": {"query": f"sum(rate({frugal.selector}[5m]))"},
        "traceLogs": {"id": "order-12345"},
    }
    message = frugal.error(tool, **filtered(frugal) | own.get(tool, {}))
    assert re.search(r"SCAN_LIMIT: .*about 5\d\d kB.*maxScanBytes allows 150 kB", message)
    assert frugal.stand.scanned_bytes == 0


def test_the_narrower_queries_that_a_refusal_offers_fit(frugal):
    message = frugal.error("countLogs", **window())
    matcher = re.search(r'pod="p\d"', message)[0]
    narrower = f"{frugal.selector[:-1]}, {matcher}}}"
    assert "total: 100 lines" in frugal.call("countLogs", **window(), query=narrower)
    bounds = dict(re.findall(r'\b(start|end)="(.+?)"', message))
    assert "total: " in frugal.call("countLogs", **bounds)


def test_a_page_with_no_filter_is_not_refused_for_its_window(frugal):
    assert "more newer lines" in frugal.call("queryLogs", **window(), limit=5, order="oldest")


def test_without_an_index_a_call_stops_at_what_loki_reports(frugal):
    frugal.stand.faults.no_index_stats = True
    message = frugal.error("countLogs", **window(), groupBy="time")
    assert "SCAN_LIMIT: Loki has scanned" in message
    assert "total: " in frugal.call("countLogs", **window(0, MINUTE)), "each call starts anew"


def test_an_export_outside_a_tool_call_has_no_limit(frugal, export):
    assert export(frugal, limits={"maxScanBytes": 1000}).verified


def test_a_costly_reply_says_what_it_scanned(frugal):
    reply = frugal.call("countLogs", **window(0, 5 * MINUTE))
    scanned = float(re.search(r"# Loki scanned ([\d.]+) kB for this call", reply)[1]) * 1000
    assert scanned == pytest.approx(frugal.stand.scanned_bytes, rel=0.01)
    frugal.use("default")
    assert "scanned" not in frugal.call("countLogs", **window())


def test_json_always_says_what_was_scanned(newest_loki):
    newest_loki.push(steady(10))
    flags = [f"--{name}={value}" for name, value in window().items()]
    command = ["count", newest_loki.connection, newest_loki.selector, *flags, "--json"]
    document = json.loads(newest_loki.lab.product.run(*command).stdout)
    assert document["scannedBytes"] == newest_loki.stand.scanned_bytes > 0


SCOPE = '{team="ours"}'
ANY = '{app=~".+"}'


@pytest.mark.parametrize("version", VERSIONS)
async def test_no_tool_sees_outside_the_scope(product, version):
    ours = [record(n * MINUTE + 5, "ERROR order-12345 ours", team="ours") for n in range(9)]
    theirs = [
        record(n * MINUTE + 6, "ERROR order-12345 private=1", team="private", private="private")
        for n in range(20)
    ]
    metric = f"sum by (team) (rate({ANY}[1m]) # {{\n) or sum by (team) (rate({ANY} != `}}` [1m]))"
    calls = [
        ("discoverLogs", {}),
        ("discoverLogs", {"label": "team"}),
        ("discoverLogs", {"match": ANY}),
        ("discoverLogs", {"match": ANY, "fields": True}),
        ("queryLogs", {"query": ANY}),
        ("countLogs", {"query": ANY, "groupBy": "team,time", "step": "1m"}),
        ("summarizeLogs", {"query": ANY, "compareTo": "previous"}),
        ("explainLogs", {"query": ANY}),
        ("traceLogs", {"query": ANY, "id": "order-12345"}),
        ("queryMetrics", {"query": metric}),
        ("exportLogs", {"query": ANY, "format": "jsonl"}),
    ]
    with Stand(ours + theirs, version=version, faults=Faults.real(version)) as stand:
        product.configure({"connections": {"prod": {"url": stand.url, "scope": SCOPE}}})
        async with product.serve() as client:
            said = [
                await call_text(client, tool, connection="prod", **window(), **arguments)
                for tool, arguments in calls
            ]
            moment = {"selector": ANY, "time": str(T0 + MINUTE + 5)}
            said.append(await call_text(client, "getLogContext", connection="prod", **moment))
            waiting = {"query": ANY, "start": str(T0), "wait": "1s"}
            said.append(await call_text(client, "queryLogs", connection="prod", **waiting))
            assert SCOPE in await call_text(client, "listConnections")
            usual = {"connection": "prod", **window()}
            other = await call_text(client, "countLogs", query='{team="private"}', **usual)
            hidden = f'sum(rate({ANY}[1m])) /* " */ or sum(rate({ANY}[1m])) /* " */'
            assert "stray /*" in await call_error(client, "queryMetrics", query=hidden, **usual)
    assert "total: 0 lines" in other
    assert all(SCOPE in reply.partition("\n")[0] for reply in [*said, other])
    (exported,) = product.data_dir.glob("exports/*.jsonl")
    assert exported.read_text().count("\n") == 9
    assert "private" not in "".join([*said, exported.read_text()])
    for request in stand.requests:
        query = request.params.get("match[]", request.query)
        assert query or request.endpoint == "status/buildinfo"
        assert all(SCOPE[1:-1] in query[span] for span in logql.selector_spans(query))


def test_no_text_opens_a_selector_without_the_scope():
    """Read here as Loki reads it, with Go's comments."""
    token = re.compile(r'"(?:[^"\\\n]|\\.)*"|`[^`]*`|\'[^\'\n]*\'|(?:#|//)[^\n]*|/\*.*?\*/|.', re.S)
    parts = ["{", "}", '"', "`", "'", "#", "\n", "\\", "/", "*", "/*", "*/", "a=", '"{"', " "]
    draw, scope, opened = random.Random(1), Scope(SCOPE), 0
    for _ in range(20_000):
        try:
            sent = scope.confine("".join(draw.choices(parts, k=draw.randint(1, 9))))
        except LogsluiceError:
            continue
        for found in token.finditer(sent):
            if found[0] == '"':
                break
            if found[0] == "{":
                opened += 1
                assert sent.startswith(SCOPE[:-1], found.start()), sent
    assert opened > 500


@pytest.mark.parametrize("scope", ["", "{}", 'a="b"', '{a="b"} |= "c"', '{a="b"} or {c="d"}'])
def test_a_scope_that_is_no_selector_is_refused(product, scope):
    product.configure({"connections": {"prod": {"url": "http://127.0.0.1:1", "scope": scope}}})
    assert "connections.prod.scope: write one" in product.run("connections").stderr


def test_an_export_is_not_resumed_under_another_scope(newest_loki, export):
    newest_loki.push(steady(9))
    report = export(newest_loki, scope='{pod="p1"}')
    assert (report.lines, report.verified) == (3, True)
    manifest = json.loads(report.path.with_name("0.jsonl.manifest.json").read_text())
    assert manifest["request"]["scope"] == '{pod="p1"}'
    with pytest.raises(LogsluiceError, match="its scope is another"):
        export(newest_loki, output=report.path, resume=True)
