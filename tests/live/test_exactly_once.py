"""Lines are written, rotated and delayed at random while a client follows them."""

import gzip
import random
import re
import shutil
import time
from collections import Counter
from datetime import UTC

import anyio
import pytest

from logsluice._logs.sources.command import following as command_following
from logsluice._logs.sources.following import polling
from logsluice._logs.sources.following.base import LATENESS, USUAL_LATENESS, Watch
from logsluice._logs.time import HOUR, MILLISECOND, MINUTE, SECOND, format_time, now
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


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("seed", range(12))
async def test_files(client_of, tmp_path, seed, pattern):
    log = Log(tmp_path, seed)
    settings = {"files": [str(tmp_path / pattern)]}
    async with client_of(settings, Watch("{}", now()), 0.3, log.chance) as client:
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
        async with client_of(settings, Watch('{app="a"}', clock), 0.3, chance) as client:
            for step in range(34):
                for _ in range(chance.choice([0, 3, 60]) if step < 24 else 0):
                    ts = clock + chance.choice([0, 0, chance.randrange(900) * MILLISECOND])
                    written.append(f"event-{len(written)}.")
                    labels = {"app": "a", "pod": chance.choice("xy")}
                    delay = chance.randrange(
                        chance.choice([1] * 99 + [USUAL_LATENESS] * 50 + [LATENESS])
                    )
                    on_their_way.append(
                        (ts + delay, {"ts": ts, "labels": labels, "line": written[-1]})
                    )
                clock += (chance.randint(1, 3) if step < 28 else 60) * SECOND
                stand.add([each for due, each in on_their_way if due <= clock])
                on_their_way = [each for each in on_their_way if each[0] > clock]
                if not 5 < step < 22:
                    await client.poll()
    assert on_their_way == []
    assert Counter(client.lines) == Counter(written)
    assert [each for each in client.caveats if each.is_loss] == []


@pytest.mark.parametrize("there_before", [0, 60])
async def test_a_line_too_late_to_deliver_is_told_as_missed(client_of, monkeypatch, there_before):
    """With more lines there than a page holds, it is not known which of them are new."""
    clock = began = now() - 30 * MINUTE
    monkeypatch.setattr(polling, "now", lambda: clock)

    def line(ts, text):
        return {"ts": ts, "labels": {"app": "a"}, "line": text}

    with Stand([line(began - n * SECOND - 1, f"old {n}") for n in range(there_before)]) as stand:
        settings = {"url": stand.url, "limits": {"maxEntries": 40}}
        async with client_of(settings, Watch('{app="a"}', clock), 0.3, random.Random(0)) as client:
            stand.add([line(began - 2 * MINUTE, "in time")])
            for _ in range(20):
                clock += MINUTE
                if clock == began + 10 * MINUTE:
                    stand.add([line(began + MINUTE, "too late")])
                await client.poll()
    missed = [each for each in client.caveats if each.is_loss]
    assert client.lines == ([] if there_before else ["in time"])
    assert [(it.kind, it.lines) for it in missed] == [("came_too_late", 1)] * (
        2 - len(client.lines)
    )
    assert missed[-1].window.start <= began + MINUTE < missed[-1].window.end


async def test_a_command_that_is_stopped_amid_more_old_lines_than_are_remembered(
    client_of, monkeypatch, tmp_path
):
    monkeypatch.setattr(command_following, "MOST_REMEMBERED", 10)
    began, log = now(), tmp_path / "app.log"
    times = [began - (100 - number) * MINUTE for number in range(100)]
    lines = [f"{format_time(ts, UTC)} INFO event-{number}.\n" for number, ts in enumerate(times)]
    append(log, "".join(lines[:50]))

    async def see(client, words):
        with anyio.fail_after(40):
            while words not in events("".join(client.lines)):
                await client.poll()
                await anyio.sleep(0.05)

    settings = {"command": ["tail", "-n", "+1", "-f", str(log)]}
    async with client_of(settings, Watch("{}", began, began - 2 * HOUR)) as client:
        await see(client, "event-49.")
        await client.hand_over()
        append(log, "".join(lines[50:]))
        await see(client, "event-99.")
    assert events("".join(client.lines)) == events("".join(lines))
    assert [each.kind for each in client.caveats if each.is_loss] == ["command_too_busy"]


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
