"""Connections that are small Python programs, and what is left of them afterwards."""

import subprocess
import sys
import time

_PRELUDE = """\
import json, os, subprocess, sys, time
from datetime import UTC, datetime
with open("runs.jsonl", "a") as runs:
    print(json.dumps(sys.argv[1:]), file=runs)
def log(text, ago=0):
    moment = datetime.fromtimestamp(time.time() - ago, UTC)
    print(moment.isoformat(timespec="milliseconds"), text, flush=True)
def leave_a_child():
    child = subprocess.Popen(["sleep", "600"])
    with open("pids.tmp", "w") as file:
        print(os.getpid(), child.pid, file=file)
    os.rename("pids.tmp", "pids")
"""


def configure(product, body, *arguments, **settings):
    """The connection `app`. Its program has `log` and `leave_a_child`, and records its runs."""
    connection = {"command": [sys.executable, "app.py", *arguments], **settings}
    product.configure({"connections": {"app": connection}})
    (product.data_dir / "app.py").write_text(_PRELUDE + body)


def runs(product):
    path = product.data_dir / "runs.jsonl"
    return path.read_text().splitlines() if path.exists() else []


def eventually(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def assert_all_ended(product):
    """A process that has ended may be listed until its parent, or init, collects it."""
    pids = ",".join((product.data_dir / "pids").read_text().split())

    def have_ended():
        listed = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, check=False)
        return all(state.startswith(b"Z") for state in listed.stdout.split())

    eventually(have_ended, 20)
