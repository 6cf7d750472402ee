"""Lines are written, rotated and delayed at random while a client follows them."""

import gzip
import random
import re
import shutil
import time
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from logsluice._config.settings import load_settings
from logsluice._logs.catalog import Catalog
from logsluice._logs.reading.bookmarks import Bookmark
from logsluice._logs.reading.following import Following
from logsluice._logs.sources.following import polling
from logsluice._logs.sources.following.base import LATENESS, Watch
from logsluice._logs.time import MILLISECOND, MINUTE, SECOND, now
from tests.live.following import Tail, append, stamped
from tests.sources.programs import eventually
from tests.stand import VERSIONS, Faults, Stand
from tests.support.process import call_text


class Log:
    """A program's log, and all that logrotate may do to it."""

    def __init__(self, folder, seed):
        self.path, self.chance = folder / "app.log", random.Random(seed)
        self.written, self._rest, self._rotations = [], "", 0
        append(self.path, stamped("before"))

    def write(self):
        text = self._rest
        for _ in range(self.chance.randint(1, 30)):
            self.written.append(f"event-{len(self.written)}.")
            text += stamped(self.written[-1])
            if self.chance.random() < 0.1:
                text += "java.io.IOException: no\n\tat a.B.c(B.java:1)\n"
        cut = len(text) - self.chance.choice([0, 0, 3, 20])
        append(self.path, text[:cut])
        self._rest = text[cut:]

    def finish_line(self):
        append(self.path, self._rest)
        self._rest = ""

    def act(self):
        if self.chance.random() < 0.75:
            self.write()
            return
        self.finish_line()
        self._rotations += 1
        old = self.path.with_name(f"app.log-2027{self._rotations:04}")
        way = self.chance.choice(["rename", "copytruncate", "compress"])
        if way == "copytruncate":
            shutil.copy(self.path, old)
            self.path.write_bytes(b"")
            return
        self.path.rename(old)
        self.path.touch()
        if way == "compress":
            old.with_name(f"{old.name}.gz").write_bytes(gzip.compress(old.read_bytes()))
            old.unlink()


def events(text):
    return re.findall(r"event-\d+\.", text)


class Client:
    """Follows in this process, and at times hands over to a new follower as a cursor does."""

    def __init__(self, connection, watch, chance):
        self._connection, self._watch, self._chance = connection, watch, chance
        self.following = Following(connection, watch)
        self.lines, self.caveats = [], []

    async def poll(self, *, flush=False):
        while True:
            arrival = await self.following.poll(flush=flush)
            self.lines += [line for _, _, line, _ in arrival.batch.entries()]
            self.caveats += arrival.caveats
            if self._chance.random() < 0.3:
                await self._hand_over()
            if arrival.pause:
                return

    async def _hand_over(self):
        async with self.following as old:
            name = Bookmark(self._watch, old.save(), old.held).store(self._connection)
        kept = Bookmark.load(name)
        self.lines += [line for _, _, line, _ in kept.batch.entries()]
        self.following = Following(self._connection, kept.watch, kept.saved)


@pytest.fixture
def client_of(product, monkeypatch):
    monkeypatch.setenv("LOKI_MCP_DATA_DIR", str(product.data_dir))

    @asynccontextmanager
    async def follow(settings, watch, chance):
        path = product.configure({"connections": {"app": settings}})
        async with Catalog(load_settings(path)) as catalog:
            client = Client(catalog.get("app"), watch, chance)
            await client.poll()
            yield client
            await client.following.__aexit__()

    return follow


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("seed", range(12))
async def test_files(client_of, tmp_path, seed, pattern):
    log = Log(tmp_path, seed)
    settings = {"files": [str(tmp_path / pattern)]}
    async with client_of(settings, Watch("{}", now()), log.chance) as client:
        for _ in range(60):
            log.act()
            if log.chance.random() < 0.5:
                await client.poll()
        log.finish_line()
        await client.poll()
        await client.poll(flush=True)
    assert Counter(events("\n".join(client.lines))) == Counter(log.written)
    assert "before" not in "".join(client.lines)
    assert [each for each in client.caveats if each.is_loss] == []


@pytest.mark.parametrize(("seed", "version"), [*enumerate(VERSIONS, 1)])
async def test_loki_with_late_lines_and_outages(client_of, monkeypatch, seed, version):
    """Minutes pass on a clock of the test's own, so that stretches of time grow old."""
    chance, clock = random.Random(seed), now() - 30 * MINUTE
    monkeypatch.setattr(polling, "now", lambda: clock)
    written, on_their_way = [], []
    with Stand(version=version, faults=Faults.real(version)) as stand:
        settings = {"url": stand.url, "limits": {"maxEntries": 40}}
        async with client_of(settings, Watch('{app="a"}', clock), chance) as client:
            for step in range(60):
                for _ in range(chance.choice([0, 3, 60]) if step < 40 else 0):
                    ts = clock + chance.choice([0, 0, chance.randrange(900) * MILLISECOND])
                    written.append(f"event-{len(written)}.")
                    labels = {"app": "a", "pod": chance.choice("xy")}
                    delay = chance.choice([0, 0, chance.randrange(LATENESS - 4 * SECOND)])
                    on_their_way.append(
                        (ts + delay, {"ts": ts, "labels": labels, "line": written[-1]})
                    )
                clock += chance.randint(1, 3) * SECOND
                stand.add([each for due, each in on_their_way if due <= clock])
                on_their_way = [each for each in on_their_way if each[0] > clock]
                if not 15 < step < 35:
                    await client.poll()
    assert Counter(client.lines) == Counter(written)


def test_tail_while_the_log_rotates(product, tmp_path):
    log = Log(tmp_path, 0)
    with Tail(product, log.path, "--json") as tail:
        tail.see("before")
        for _ in range(80):
            log.act()
            time.sleep(log.chance.choice([0, 0, 0.05]))
        log.finish_line()
        append(log.path, stamped("the end"))
        tail.see("the end")
        eventually(lambda: set(events("".join(tail.lines))) >= set(log.written), 20)
    assert Counter(events("".join(each["line"] for each in tail.entries))) == Counter(log.written)


async def test_the_cursor_of_a_wait_while_the_log_rotates(product, tmp_path):
    log, shown = Log(tmp_path, 1), []
    limits = {"maxResponseBytes": 2048}
    product.configure({"connections": {"app": {"files": [str(log.path)], "limits": limits}}})
    asked = {"connection": "app", "query": '{filename=~".+"}', "wait": "1ms"}
    async with product.serve() as client:

        async def call():
            reply = await call_text(client, "queryLogs", **asked)
            asked["cursor"] = re.search(r'cursor="(.+)"\Z', reply)[1]
            shown.extend(events(reply))
            return reply

        await call()
        for _ in range(4):
            for _ in range(6):
                log.act()
            await call()
        log.finish_line()
        while "No matching line" not in await call():
            pass
    assert Counter(shown) == Counter(log.written)
