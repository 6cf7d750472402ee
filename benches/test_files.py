"""Counting in a 1 GB file, beside `rg -c` and `logcli --stdin`.

Each command is timed whole, with its start-up, on a file in the page cache. "engine" is the same
count inside a running process, as an MCP server makes it on a file that it has not seen before.
"""

import datetime
import re
import shutil
import time

import pytest

from benches.measuring import Run, linux_only, run_command
from logsluice._core import EngineCall, open_files
from tests.support.outside import need
from tests.support.process import EXECUTABLE
from tests.support.shop_logs import SERVICES, records

FILE_BYTES = 10**9
EVERY_FILE = '{filename=~".+"}'
ROUNDS = 5

pytestmark = [linux_only, pytest.mark.timeout(1200)]


def engine_run(path, query):
    wall, cpu = time.perf_counter(), time.process_time()
    [counts] = open_files([path], {}, "UTC", None).count(EngineCall(), query, (0, 2**62), [], None)
    return Run(time.perf_counter() - wall, time.process_time() - cpu, None, str(counts[()]))


def shop_file(path, apps, size=FILE_BYTES, *, is_joined=False):
    """One day of the shop's lines, repeated under later dates. If joined, the same six hours
    repeat, as in the logs of many replicas after `cat`."""
    drawn = records(100_000, 6 if is_joined else 13)
    lines = (each["line"] for each in drawn if each["labels"]["app"] in apps)
    day = "".join(f"{line}\n" for line in lines).encode()
    with path.open("wb") as file:
        for number in range(size // len(day) + 1):
            date = datetime.date(2025, 1, 1) + datetime.timedelta(0 if is_joined else number)
            file.write(day.replace(b"2026-12-01", str(date).encode()))
    return path


@pytest.fixture
def path(tmp_path):
    yield tmp_path / "shop.log"
    (tmp_path / "shop.log").unlink(missing_ok=True)


def compare(benchmark, product, path, pipeline, peer_name, peer, lines):
    query = f"{EVERY_FILE} {pipeline}"
    benchmark.pedantic(engine_run, (path, query), rounds=ROUNDS)
    command = [EXECUTABLE, "count", path, query]
    runs = {
        peer_name: peer,
        "engine": min(engine_run(path, query) for _ in range(ROUNDS)),
        "logsluice count": min(run_command(command, env=product.env) for _ in range(ROUNDS)),
    }
    print(f"\n{pipeline:<28} wall s   CPU s  peak MB  wall / {peer_name}")
    for name, run in runs.items():
        memory = f"{run.megabytes:.0f}" if run.megabytes else ""
        print(f"{name:<28}{run.wall:7.2f}{run.cpu:8.2f}{memory:>9}  {run.wall / peer.wall:.3f}")
    assert runs["engine"].output == str(lines)
    assert re.search(rf"\b{lines}\b", runs["logsluice count"].output.replace(",", ""))


def test_line_filter(benchmark, product, path):
    rg = need(shutil.which("rg"), "ripgrep is not installed")
    shop_file(path, SERVICES)
    peer = min(run_command([rg, "-c", "ERROR", path]) for _ in range(ROUNDS))
    compare(benchmark, product, path, '|= "ERROR"', "rg -c", peer, int(peer.output))


@pytest.mark.parametrize("is_joined", [False, True], ids=["in order", "joined"])
def test_whole_commands_on_json_lines(product, path, is_joined):
    rg = need(shutil.which("rg"), "ripgrep is not installed")
    shop_file(path, {"orders", "web"}, is_joined=is_joined)
    commands = {
        "rg -c": [rg, "-c", "ERROR", path],
        "count, with a line filter": [EXECUTABLE, "count", path, '|= "ERROR"'],
        "summarize --exact": [EXECUTABLE, "summarize", path, "--exact"],
        "explain --exact": [EXECUTABLE, "explain", path, "--exact"],
    }
    runs = {
        name: min(run_command(command, env=product.env) for _ in range(ROUNDS))
        for name, command in commands.items()
    }
    peer = runs["rg -c"]
    print(f"\n{'':<28} wall s   CPU s  peak MB  wall / rg -c")
    for name, run in runs.items():
        ratio = run.wall / peer.wall
        print(f"{name:<28}{run.wall:7.2f}{run.cpu:8.2f}{run.megabytes:9.0f}  {ratio:.1f}")
    assert f"total: {int(peer.output)} lines" in runs["count, with a line filter"].output
    assert "lines, all read" in runs["summarize --exact"].output


def test_json_and_label_filter(benchmark, product, path):
    logcli = need(shutil.which("logcli"), "logcli is not installed (conda-forge: loki-logcli)")
    pipeline = '| json | log_level="ERROR"'
    command = [logcli, "--stdin", "query", "--quiet", "--limit=10000000", "--output=raw", pipeline]
    with shop_file(path, {"orders", "web"}).open("rb") as file:
        peer = run_command(command, stdin=file)
        file.seek(0)
        lines = sum(b'"log.level":"ERROR"' in line for line in file)
    compare(benchmark, product, path, pipeline, "logcli", peer, lines)
    # logcli can drop a line, so it is no witness to the count.
    printed = len(peer.output.splitlines())
    print(f"logcli printed {printed} of the {lines} lines")


@pytest.mark.parametrize("command", ["count", "query", "summarize", "export"])
def test_ten_times_the_size(product, path, command):
    print()
    for size in (FILE_BYTES // 10, FILE_BYTES):
        output = path.with_name(f"{size}.out")
        options = ["--output", output] if command == "export" else []
        arguments = [command, shop_file(path, SERVICES, size), EVERY_FILE, *options]
        run = run_command([EXECUTABLE, *arguments], env=product.env)
        output.unlink(missing_ok=True)
        print(f"{command}, {size // 10**6} MB: {run.wall:.2f} s wall, {run.megabytes:.0f} MB")
