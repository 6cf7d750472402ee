"""`aggregate_sql_statements` on an agent that only writes history files."""

import os
import shutil
from datetime import datetime

import pytest

from logsluice._config.debug import AgentSettings, DebugToolsSettings
from logsluice._debug.doctor import check_targets
from logsluice._debug.history import aggregate
from logsluice._debug.history.layout import HistoryFolders
from tests.debug.session import notices, serving

TOOL = "aggregate_sql_statements"
TODAY, YESTERDAY = "shop-1/billing-app/2027-03-09.sql", "shop-1/billing-app/2027-03-08.sql"
IDLE = "blog-1/billing-app/2027-03-01.sql"


def record(time, millis, sql):
    return f"-- 2027-03-{time} | postgresql | {millis}ms\n{sql};;\n\n"


FILES = {
    IDLE: record("01 10:00:00", 99, "select of_another_project"),
    YESTERDAY: record("08 23:59:59", 4, "select a from b where c = 1"),
    TODAY: record("09 10:00:00", 2, "select\n    a \nfrom\n    b \nwhere\n    c = 'é'")
    + record("09 10:00:05", 30, "update t set n = 'x\n-- 2027-03-09 10:00:06 | mysql | 1ms\ny'"),
}


def write(root, files):
    for age, (history_id, content) in enumerate(files.items()):
        (root / history_id).parent.mkdir(parents=True, exist_ok=True)
        (root / history_id).write_bytes(content.encode())
        os.utime(root / history_id, (age, age))


@pytest.fixture(scope="module")
async def debug(agent_server, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    async with serving(home, agents={"billing": {"url": agent_server.url}}) as session:
        yield session


@pytest.fixture
def root(debug, agent):
    agent.restart("5.0.1")
    folder = debug.product.home / ".debugTools" / "sql"
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def groups(data):
    return [(each["normalizedSql"], each["count"], each["totalMillis"]) for each in data["groups"]]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n"])
async def test_the_files_of_the_running_application_are_grouped(debug, root, line_end):
    write(root, {name: text.replace("\n", line_end) for name, text in FILES.items()})
    reply = await debug.aggregate()
    update, select = ("update t set n = ?;", 1, 30), ("select a from b where c = ?;", 2, 6)
    assert groups(reply["data"]) == [update, select]
    assert (reply["data"]["scope"], reply["data"]["historyIds"]) == (
        "SQL_HISTORY_FILES",
        [TODAY, YESTERDAY],
    )
    assert set(notices(reply)) == {"NO_INVOCATION_IDS"}
    assert groups((await debug.aggregate(sortBy="COUNT", limit=1))["data"]) == [select]
    since = int(datetime(2027, 3, 9, 10, 0, 5).timestamp() * 1000) + 400
    assert groups((await debug.aggregate(since=since))["data"]) == [update]
    assert groups((await debug.aggregate(since=2**63))["data"]) == []


async def test_a_folder_of_another_name_is_offered_and_never_guessed(debug, root):
    write(root, {"Main/2027-03-09.sql": "notes\n;\n\n" + FILES[YESTERDAY]})
    error = await debug.error(TOOL)
    assert error["code"] == "CAPABILITY_UNAVAILABLE"
    [option] = error["availableOptions"]
    reply = await debug.aggregate(historyId=option["id"])
    assert groups(reply["data"]) == [("select a from b where c = ?;", 1, 4)]
    assert "NOT_HISTORY" in notices(reply)


async def test_doctor_names_the_files(agent, root):
    write(root, FILES)
    settings = DebugToolsSettings(agents={"a": AgentSettings(url=agent.url)}, sql_history_dir=root)
    [(_, is_healthy, found)] = await check_targets(settings)
    assert is_healthy
    assert "read_sql_history" in found
    assert TODAY in found


@pytest.mark.parametrize(("extra_bytes", "count"), [(-20, 1), (0, 2), (20, 2)])
def test_history_beyond_the_bound_is_named(tmp_path, monkeypatch, extra_bytes, count):
    write(tmp_path, {name: FILES[name] for name in (TODAY, YESTERDAY)})
    monkeypatch.setattr(aggregate, "_MOST_BYTES", len(FILES[TODAY].encode()) + extra_bytes)
    finding = aggregate.aggregate_files(HistoryFolders(tmp_path, tmp_path).files(), 0, 20, "TOTAL")
    assert (finding.data["sampleCount"], finding.data["notFullHistory"]) == (count, True)
    assert "HISTORY_CUT" in [notice.code for notice in finding.notices]
