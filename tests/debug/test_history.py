import os
import random

import pytest

from logsluice._config.connection import Masking
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.history.reader import History, HistoryFilter
from logsluice._debug.masking import Secrets
from logsluice._errors import LogsluiceError
from tests.debug.session import notices, serving

TOOL = "read_sql_history"
HEADER = "-- 2027-03-09 16:41:07 | postgresql | 8ms\n"
RECORD = HEADER + "update invoice set note = 'é€😀' where id = 731;;\n\n"
NEWEST, OLDER = "shop-1a2b3c4d/billing/2027-03-09.sql", "shop-1a2b3c4d/my-app/2027-03-08.sql"
FOREIGN, LEGACY = "blog-local/web/2027-03-07.sql", "billing/2027-03-06.sql"
OLDEST = ".idea/2027-03-05.sql"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture(scope="module")
async def debug(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    root = home / ".debugTools" / "sql"
    for history_id in (OLDER, FOREIGN, LEGACY):
        write(root / history_id, RECORD)
    write(root / NEWEST, RECORD * 2000)
    write(home / "shop/.idea/DebugTools/sql/2027-03-05.sql", HEADER + "select 1;\n\n")
    write(home / "private/2027-03-09.sql", "private")
    write(root / "billing/notes.txt", "private")
    (root / "linked").symlink_to(home / "private")
    (root / "billing/2027-01-01.sql").symlink_to(home / "private/2027-03-09.sql")
    async with serving(home) as session:
        session.shop = str(home / "shop")
        yield session


def ids(reply):
    return [item["historyId"] for item in reply["data"]["items"]]


async def test_all_three_layouts_are_listed_newest_first_and_read(debug):
    reply = await debug.history()
    assert ids(reply) == [NEWEST, OLDER, FOREIGN]
    assert notices(reply)["LEGACY_FILES"]["count"] == 1
    reply = await debug.history(includeLegacy=True, projectPath=debug.shop + "/")
    assert ids(reply) == [NEWEST, OLDER, LEGACY, OLDEST]
    assert notices(reply)["OTHER_PROJECTS"]["count"] == 1
    for history_id in ids(reply):
        page = await debug.history(historyId=history_id, projectPath=debug.shop)
        assert page["data"]["content"].startswith(HEADER)


async def test_the_list_is_filtered_and_paged(debug):
    assert ids(await debug.history(applicationName="My App")) == [OLDER]
    assert ids(await debug.history(date="2027-03-07")) == [FOREIGN]
    page = await debug.history(offset=1, limit=1)
    assert (ids(page), page["data"]["total"], page["data"]["nextOffset"]) == ([OLDER], 3, 2)


async def test_pages_cut_by_the_reply_budget_still_join_up(debug):
    content, offset = "", 0
    while offset is not None:
        reply = await debug.history(historyId=NEWEST, offset=offset, maxBytes=65_536)
        assert offset or "REPLY_CUT" in notices(reply)
        content, offset = content + reply["data"]["content"], reply["data"]["nextByteOffset"]
    assert content == RECORD * 2000


@pytest.mark.parametrize(
    "history_id",
    [
        "../../private/2027-03-09.sql",
        "{home}/private/2027-03-09.sql",
        "linked/2027-03-09.sql",
        "billing/2027-01-01.sql",
        "billing/notes.txt",
        "billing/\0.sql",
    ],
)
async def test_nothing_outside_the_history_can_be_read(debug, history_id):
    error = await debug.error(TOOL, historyId=history_id.format(home=debug.product.home))
    assert error["code"] == "INVALID_ARGUMENT"


async def test_wrong_places_are_errors(debug):
    assert (await debug.error(TOOL, projectPath="/no/such\0"))["code"] == "NO_PROJECT"
    assert (await debug.error(TOOL, connectionId="x"))["code"] == "CONNECTION_NOT_FOUND"
    assert "past the end" in (await debug.error(TOOL, historyId=OLDER, offset=999))["message"]
    at_end = (await debug.history(historyId=OLDER, offset=len(RECORD.encode())))["data"]
    assert (at_end["content"], at_end["nextByteOffset"]) == ("", None)


def history_in(folder):
    return History(HistoryFolders(folder, folder), Secrets(Masking()), "")


def pages(folder, content, max_bytes, offset=0):
    write(folder / LEGACY, content)
    history = history_in(folder)
    while offset is not None:
        page = history.read(LEGACY, offset, max_bytes).data
        yield page["content"].text
        assert page["nextByteOffset"] is None or page["nextByteOffset"] > offset
        offset = page["nextByteOffset"]


@pytest.mark.parametrize("max_bytes", [1, 2, 3, 4, 5, 7, 64])
def test_no_page_splits_a_character(tmp_path, max_bytes):
    content = "".join(random.Random(max_bytes).choices("a\né€😀", k=120))
    found = list(pages(tmp_path, content, max_bytes))
    assert "".join(found) == content
    assert all(len(page.encode()) <= max_bytes or len(page) == 1 for page in found)


def test_an_offset_inside_a_character_starts_at_that_character(tmp_path):
    assert list(pages(tmp_path, "a😀b", 99, offset=3)) == ["😀b"]


def test_bytes_that_are_not_utf8_do_not_stop_the_paging(tmp_path):
    assert "".join(pages(tmp_path, b"a" + b"\x80" * 9 + b"z", 2)) == "a" + "\ufffd" * 9 + "z"


@pytest.mark.parametrize("max_bytes", [1, 3, 11, 50, 170, 4096])
def test_no_page_size_shows_any_part_of_a_secret(tmp_path, max_bytes):
    statements = [
        "insert into users (name, password) values ('é', 'QXZ'',QX'), ('bo', 'ZZQ');",
        "update users set password = 'QXZQX', api_key = 'XQZ' where name = 'ann';",
        """update users set doc = '{"password": 5555, "name": "cy"}';""",
    ]
    content = "".join(f"{HEADER}{statement};\n\n" for statement in statements)
    shown = "".join(pages(tmp_path, content, max_bytes))
    assert not set("QXZ5") & set(shown)
    assert all(word in shown for word in ("'é'", "'bo'", "where name = 'ann'", '"name": "cy"'))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    content = (RECORD * 2).replace("\n", "\r\n")
    assert "".join(pages(tmp_path, content.encode("utf-8-sig"), 7)) == content


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_utf16_is_refused_because_its_secrets_would_show(tmp_path, encoding):
    with pytest.raises(LogsluiceError, match="UTF-16"):
        list(pages(tmp_path, RECORD.encode(encoding), 64))


def test_a_page_in_another_encoding_says_so(tmp_path):
    write(tmp_path / LEGACY, "select 'é';".encode("latin-1"))
    assert [notice.code for notice in history_in(tmp_path).read(LEGACY, 0, 64).notices] == [
        "NOT_UTF8"
    ]


def test_a_folder_of_another_user_is_not_taken_for_an_empty_one(tmp_path, monkeypatch):
    # Permissions do not bind root, who often runs the tests.
    monkeypatch.setattr(os, "access", lambda path, _mode: path.name != "billing")
    (tmp_path / "billing").mkdir()
    listing = history_in(tmp_path).list_files(HistoryFilter(True, "", ""), 0, 50)
    assert [(notice.code, notice.count) for notice in listing.notices] == [
        ("FOLDERS_UNREADABLE", 1)
    ]
