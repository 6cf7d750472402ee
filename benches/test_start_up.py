"""How long a command takes to start, beside Python alone and beside importing the MCP SDK."""

import json
import statistics
import subprocess
import sys
import time

import pytest

from tests.support.process import EXECUTABLE

ROUNDS = 21
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}
LIST_TOOLS = [
    {"id": 1, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]


def seconds_until(product, command, marker, messages=()):
    """Until the output holds `marker`, or with none until the process has ended."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    with subprocess.Popen(command, env=product.env, cwd=product.home, text=True, **pipes) as run:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=run.stdin, flush=True)
        if marker:
            assert any(marker in line for line in run.stdout)
        else:
            run.communicate()
            assert run.returncode == 0
        return time.perf_counter() - start


def compare(product, contestants):
    """They take turns. The first is the peer."""
    rounds = [[seconds_until(product, *it) for it in contestants.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print()
    for name, median in zip(contestants, medians, strict=True):
        print(f"{name:<32}{median * 1000:7.0f} ms {median / medians[0]:6.2f} times")


def test_commands(product):
    (product.home / "app.log").write_text("2026-03-04T10:00:01Z ERROR ramp stuck\n")
    contestants = {
        "python -c pass": ([sys.executable, "-c", "pass"], None),
        "logsluice --version": ([EXECUTABLE, "--version"], None),
        "logsluice count, of one line": ([EXECUTABLE, "count", "app.log"], None),
    }
    compare(product, contestants)


@pytest.mark.parametrize("has_loki", [False, True])
def test_the_server_up_to_its_tool_list(product, has_loki):
    if has_loki:
        product.configure({"connections": {"prod": {"url": "http://127.0.0.1:9"}}})
    name = f"logsluice serve, with {'a' if has_loki else 'no'} Loki"
    contestants = {
        "import mcp": ([sys.executable, "-c", "import mcp; print('done', flush=True)"], "done"),
        name: ([EXECUTABLE, "serve"], '"inputSchema"', LIST_TOOLS),
    }
    compare(product, contestants)
