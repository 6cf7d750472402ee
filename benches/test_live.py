"""`logsluice tail`: how soon a line shows, what waiting costs, and how many lines it keeps up with.

The peer is `tail -F`, which only copies bytes. LOGSLUICE_BENCH_SECONDS shortens the runs.
"""

import os
import random
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager

import psutil
import pytest

from benches.measuring import linux_only
from tests.live.following import append, record, stamped
from tests.stand import Stand
from tests.support.process import EXECUTABLE
from tests.support.shop_logs import records

SECONDS = int(os.environ.get("LOGSLUICE_BENCH_SECONDS", "20"))
LINES_A_SECOND = 100_000
WRITES_A_SECOND = 20

pytestmark = linux_only


@contextmanager
def following(product, command):
    """The process, once it has shown the line that was there."""
    with subprocess.Popen(command, env=product.env, stdout=subprocess.PIPE) as process:
        try:
            read_until(process, b"opening")
            yield process
        finally:
            process.kill()


def read_until(process, marker):
    seen = b""
    while marker not in seen:
        chunk = os.read(process.stdout.fileno(), 1 << 20)
        assert chunk
        seen = seen[-100:] + chunk


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def delays_and_idle_share(process, write):
    delays, chance = [], random.Random(0)
    for number in range(SECONDS):
        time.sleep(chance.random())
        began = time.perf_counter()
        write(f"marker-{number}")
        read_until(process, f"marker-{number}".encode())
        delays.append(time.perf_counter() - began)
    time.sleep(2)
    before = cpu_seconds(process)
    time.sleep(SECONDS)
    return statistics.median(delays), max(delays), (cpu_seconds(process) - before) / SECONDS


def test_delay_and_idling(product):
    path, found = product.home / "app.log", {}
    for name, command in {
        "tail -F": ["tail", "-F", path],
        "file": [EXECUTABLE, "tail", path],
    }.items():
        path.write_text(stamped("opening"))
        with following(product, command) as process:
            found[name] = delays_and_idle_share(process, lambda text: append(path, stamped(text)))
    with Stand([record("opening", ago=1, app="a")]) as stand:
        product.configure({"connections": {"loki": {"url": stand.url}}})
        with following(product, [EXECUTABLE, "tail", "loki", '{app="a"}']) as process:
            found["Loki"] = delays_and_idle_share(
                process, lambda it: stand.add([record(it, app="a")])
            )
    print("\n         median s  longest s  idle share of a core")
    for name, (median, longest, share) in found.items():
        print(f"{name:<8} {median:8.3f} {longest:10.3f} {share:10.2%}")


@pytest.mark.parametrize("options", [[], ["--json"]], ids=["rows", "json"])
def test_keeping_up(product, options):
    path = product.home / "app.log"
    lines = [each["line"] for each in records(60_000, 13) if each["line"].startswith("{")]
    block = "".join(f"{line}\n" for line in lines[: LINES_A_SECOND // WRITES_A_SECOND]).encode()
    assert block.count(b"\n") * WRITES_A_SECOND == LINES_A_SECOND
    megabytes = len(block) * WRITES_A_SECOND / 1e6
    print(f"\n{megabytes:.0f} MB/s  behind s  CPU share  MB early, late")
    ours = [EXECUTABLE, "tail", path, *options]
    for name, command in {"tail -F": ["tail", "-F", path], "logsluice": ours}.items():
        path.write_text('{"time":"2026-12-01T00:00:00Z","msg":"opening"}\n')
        with following(product, command) as process:
            reader = threading.Thread(target=read_until, args=(process, b"the-last-line"))
            reader.start()
            began, before, memory = time.perf_counter(), cpu_seconds(process), []
            with path.open("ab", buffering=0) as file:
                for number in range(SECONDS * WRITES_A_SECOND):
                    time.sleep(max(began + number / WRITES_A_SECOND - time.perf_counter(), 0))
                    file.write(block)
                    memory.append(psutil.Process(process.pid).memory_info().rss / 1e6)
                file.write(b'{"time":"2026-12-02T00:00:00Z","msg":"the-last-line"}\n')
            written = time.perf_counter()
            reader.join()
            behind, share = time.perf_counter() - written, (cpu_seconds(process) - before) / SECONDS
        early, late = memory[len(memory) // 4], memory[-1]
        print(f"{name:<9} {behind:7.2f} {share:10.0%} {early:9.0f} {late:5.0f}")
    path.unlink()
