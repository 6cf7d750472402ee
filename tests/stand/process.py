"""A stand in a process of its own, so that its CPU and memory are not taken for the client's."""

import subprocess
import sys
from pathlib import Path

import httpx

from tests.stand.server import COUNT_PATH, LATENCY_PATH


class StandProcess:
    """Options are those of `python -m tests.stand`: `StandProcess(lines=10**6, gzip=True)`."""

    def __init__(self, **options):
        self._command = [sys.executable, "-m", "tests.stand", "--until-eof"]
        for name, value in options.items():
            flag = f"--{name.replace('_', '-')}"
            if value is not False:
                self._command.append(flag if value is True else f"{flag}={value}")

    def __enter__(self):
        root = Path(__file__).parents[2]
        self._process = subprocess.Popen(
            self._command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.url = self._process.stdout.readline().strip()
        assert self.url, "the stand did not start"
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def request_count(self):
        return int(httpx.get(self.url + COUNT_PATH, trust_env=False).text)

    def set_latency(self, milliseconds):
        """Keeps the loaded lines and the remembered replies."""
        url = self.url + LATENCY_PATH
        httpx.post(url, params={"ms": milliseconds}, trust_env=False).raise_for_status()
