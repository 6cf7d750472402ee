"""The database: files of MCP Gauge 0.1.0, sharing between processes, and recovery."""

import asyncio
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from pathlib import Path
from subprocess import PIPE

import pytest

from logsluice._errors import LogsluiceError
from logsluice._gauge.client.target import Target
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.recording.recorder import Recorder
from logsluice._gauge.recording.sessions import Sessions
from logsluice._gauge.replay.baseline import Baseline, export_trace
from logsluice._gauge.settings import Settings
from logsluice._gauge.store.database import Store
from logsluice._gauge.traces.lookup import list_traces, show_trace
from logsluice._gauge.traces.report import report
from tests.gauge.driving import Gauge, Wire, started_by, store_trace, survivors
from tests.gauge.servers import unruly

DATA = Path(__file__).parents[1] / "data/gauge"
INTERRUPTED = "a8c04e5c-d056-47e6-992a-8052f1f5e091"


@pytest.fixture
def old_file(tmp_path):
    return shutil.copyfile(DATA / "gauge-0.1.0.db", tmp_path / "old.db")


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def restricted_to(expected, actual):
    """`actual` without the keys that were added since `expected` was written."""
    if isinstance(expected, dict):
        return {k: restricted_to(expected[k], v) for k, v in actual.items() if k in expected}
    if isinstance(expected, list):
        return [restricted_to(*pair) for pair in zip(expected, actual, strict=True)]
    return actual


async def test_a_file_of_mcp_gauge_gives_the_same_replies(product, old_file):
    records = execute(old_file, "SELECT * FROM trace_records")
    product.env["MCP_GAUGE_DB_PATH"] = str(old_file)
    async with product.serve("gauge") as client:
        gauge = Gauge(client, product)
        for old in json.loads((DATA / "gauge-0.1.0-replies.json").read_bytes()):
            new = await gauge.ask(old["tool"].removeprefix("gauge_"), **old["arguments"])
            # As text, so that the order of keys and 5.0 against 5 count too.
            assert json.dumps(restricted_to(old["reply"], new)) == json.dumps(old["reply"])
        [summary] = (await gauge.ask("report", trace_ids=[INTERRUPTED]))["sessions"]
        traces = (await gauge.ask("traces"))["traces"]
    assert summary["tool_call_sequence"] == ["get_current_time"]
    assert (summary["response_bytes"], summary["tool_list_bytes"]) == (112, None)
    assert [(trace["status"], trace["total_calls"]) for trace in traces] == [
        ("failed", 1),
        ("completed", 2),
        ("completed", 5),
    ]
    assert [row[:9] for row in execute(old_file, "SELECT * FROM trace_records")] == records
    assert execute(old_file, "PRAGMA user_version") == [(2,)]


@pytest.mark.parametrize("version", [1, 0], ids=["as released", "restored from a dump"])
def test_a_file_of_format_1_is_migrated_whole(tmp_path, version):
    path = shutil.copyfile(DATA.parents[1] / "released/0.1.0/gauge.db", tmp_path / "gauge.db")
    assert execute(path, "PRAGMA user_version") == [(1,)]
    execute(path, f"PRAGMA user_version = {version}")
    queries = [f"SELECT * FROM trace_{table}" for table in ("sessions", "records", "summaries")]
    before = [execute(path, query) for query in queries]
    with closing(Store(path)) as store:
        for trace in list_traces(store, None, 0, 9)["traces"]:
            baseline = Baseline.from_store(store, trace["trace_id"])
            assert {call.method for call in baseline.calls} == {"tools/call"}
            assert (baseline.client, baseline.listings, baseline.exchanges) == (None, {}, [])
    for old, query in zip(before, queries, strict=True):
        assert [row[: len(old[0])] for row in execute(path, query)] == old
    assert execute(path, "PRAGMA user_version") == [(2,)]


def test_the_metrics_of_old_calls_are_those_that_mcp_gauge_stored(old_file):
    query = "SELECT * FROM trace_summaries ORDER BY session_id"
    stored = execute(old_file, query)
    execute(old_file, "DELETE FROM trace_summaries")
    with closing(Store(old_file)) as store:
        report(store, [row[0] for row in stored])
    ours = {row[0]: row for row in execute(old_file, query)}
    for row in stored:
        assert ours[row[0]][1:7] == pytest.approx(row[1:7])


def test_secrets_in_an_old_file_are_masked_when_shown(old_file):
    execute(old_file, "UPDATE trace_sessions SET server_args = ?", '["--token", "hunter2"]')
    result = json.dumps({"content": ["password=hunter2"], "is_error": False})
    update = "UPDATE trace_records SET arguments = ?, result = ?"
    execute(old_file, update, '{"password": "hunter2"}', result)
    with closing(Store(old_file)) as store:
        shown = [show_trace(store, INTERRUPTED, 0, 9, 99), export_trace(store, INTERRUPTED)]
    assert "hunter2" not in json.dumps(shown)
    assert shown[1]["calls"][0]["arguments_masked"]


def test_a_file_from_before_http_targets_takes_one(tmp_path):
    path = tmp_path / "older.db"
    execute(
        path,
        """CREATE TABLE trace_sessions (id TEXT PRIMARY KEY, server_command TEXT NOT NULL,
            server_args TEXT, scenario_id TEXT, status TEXT NOT NULL DEFAULT 'running',
            started_at TEXT NOT NULL, finished_at TEXT, task_success INTEGER)""",
    )
    row = "'t', 'server', NULL, NULL, 'failed', '2020-01-01T00:00:00+00:00', NULL, NULL"
    execute(path, f"INSERT INTO trace_sessions VALUES ({row})")
    with closing(Store(path)) as store:
        Recorder(store, Target("sse", url="https://shop.test/sse"), None).finish(completed=True)
        new, old = list_traces(store, None, 0, 9)["traces"]
    assert (new["transport_type"], new["server_url"]) == ("sse", "https://shop.test/sse")
    assert (old["transport_type"], old["server_args"]) == ("stdio", [])


def test_a_newer_or_foreign_file_is_refused_untouched(old_file, tmp_path):
    execute(old_file, "PRAGMA user_version = 3")
    foreign = tmp_path / "notes.txt"
    foreign.write_text("These are not traces. " * 20)
    for path, said in ((old_file, "Upgrade logsluice"), (foreign, "not a database")):
        before = path.read_bytes()
        with closing(Store(path)) as store, pytest.raises(GaugeError, match=said):
            list_traces(store, None, 0, 9)
        assert path.read_bytes() == before


def test_rivals_create_and_fill_one_file(tmp_path):
    path = tmp_path / "new/folder/gauge.db"

    def record(_):
        with closing(Store(path)) as store:
            list_traces(store, None, 0, 9)
            return store_trace(store, "A B " * 25)

    with ThreadPoolExecutor(6) as pool:
        ids = list(pool.map(record, range(6)))
    with closing(Store(path)) as store:
        assert [each["total_calls"] for each in report(store, ids)["sessions"]] == [50] * 6
    assert execute(path, "SELECT DISTINCT status FROM trace_sessions") == [("completed",)]


def test_recovery_after_kill_9_touches_only_the_dead_process(product, store):
    def statuses():
        return [trace["status"] for trace in reversed(list_traces(store, None, 0, 9)["traces"])]

    def open_session(process, fault):
        wire = Wire(process)
        session = wire.call("gauge_connect", **started_by(unruly("--fault", fault)))["session_id"]
        reply = wire.call("gauge_proxy_call", session_id=session, tool_name="spawn", arguments={})
        return session, json.loads(reply["result"]["content"][0])

    pipes = {"stdin": PIPE, "stdout": PIPE}
    with product.start("serve", "gauge", **pipes) as victim:
        killed, killed_pids = open_session(victim, "stays")
        with product.start("serve", "gauge", **pipes) as other:
            left_open, other_pids = open_session(other, "")
            assert statuses() == ["running", "running"]

            victim.kill()
            victim.wait()
            assert statuses() == ["failed", "running"]
            assert report(store, [killed])["sessions"][0]["tool_call_sequence"] == ["spawn"]
            assert survivors(killed_pids, seconds=30) == []
            assert survivors(other_pids) == other_pids

    # A clean exit leaves nothing to recover.
    assert other.returncode == 0
    assert (store.trace(left_open).status, store.summary(left_open)["total_calls"]) == ("failed", 1)
    assert survivors(other_pids) == []


async def test_a_locked_database_holds_up_only_the_call_that_writes(product, store):
    program, *arguments = unruly()
    async with aclosing(Sessions(store, Settings(None, 60, 60))) as sessions:
        session = (await sessions.connect(Target("stdio", program, arguments), None))["session_id"]
        answered = asyncio.Event()

        async def on_progress(*_):
            answered.set()

        with closing(sqlite3.connect(product.home / ".mcp-gauge/gauge.db")) as rival:
            rival.execute("BEGIN IMMEDIATE")
            call = asyncio.create_task(sessions.call(session, "steps", {}, on_progress))
            await answered.wait()
            # A write on the event loop would stop this timer until SQLite gave up.
            await asyncio.sleep(0.1)
            assert not call.done()
        assert (await call)["metrics"]["sequence"] == 1


def test_settings(monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("DB_PATH", "TIMEOUT", "TOOL_TIMEOUT"):
        monkeypatch.setenv(f"MCP_GAUGE_{name}", "")
    assert Settings.from_environment() == Settings(tmp_path / ".mcp-gauge/gauge.db", 30, 300)
    monkeypatch.setenv("MCP_GAUGE_DB_PATH", "~/traces.db")
    monkeypatch.setenv("MCP_GAUGE_TIMEOUT", " 5 ")
    assert Settings.from_environment() == Settings(tmp_path / "traces.db", 5, 300)
    for wrong in ("30s", "0", "nan"):
        monkeypatch.setenv("MCP_GAUGE_TOOL_TIMEOUT", wrong)
        with pytest.raises(LogsluiceError, match="MCP_GAUGE_TOOL_TIMEOUT"):
            Settings.from_environment()
