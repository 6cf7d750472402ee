"""How the benchmarks measure a command or a function."""

import subprocess
import sys
import time
from dataclasses import dataclass

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads resource use as Linux does")

# A child inherits its parent's peak of memory, so the parent must be small.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
wall = time.perf_counter() - start
print(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(order=True)
class Run:
    wall: float
    cpu: float
    megabytes: float | None
    output: str | None


def run_command(command, *, stdout=subprocess.PIPE, **options):
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, stdout=stdout, stderr=subprocess.PIPE, text=True, **options)
    assert done.returncode == 0, done.stderr
    return Run(*map(float, done.stderr.split()[-3:]), done.stdout)


def best_cpu_seconds(work, rounds):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(rounds))
