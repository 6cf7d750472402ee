"""One `logsluice serve` for many tests. Each gets a connection that no other test has used."""

import itertools
import os
import re
import uuid
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import httpx
import pytest
from anyio.from_thread import start_blocking_portal

from tests.stand import VERSIONS, Faults, Stand
from tests.support.process import Product, call_error, call_text

REAL_URL = os.environ.get("LOGSLUICE_TEST_LOKI_URL")
SERVERS = ["real"] if REAL_URL else list(VERSIONS)
_PROFILES = {
    "default": {},
    "small": {"maxResponseBytes": 4096},
    "impatient": {"requestTimeoutMs": 1500},
    "frugal": {"maxScanBytes": 150_000},
    "lines": {"maxExportLines": 1000},
    "bytes": {"maxExportBytes": 20_000},
    "deadline": {"maxExportDurationMs": 2500},
}


class Lab:
    def __init__(self, home):
        self.product = Product(home)
        self._stack = ExitStack()
        self._numbers = defaultdict(itertools.count)

    def __enter__(self):
        enter = self._stack.enter_context
        self.stands = {name: enter(Stand(version=name)) for name in SERVERS if name != "real"}
        self.urls = {name: REAL_URL or self.stands[name].url for name in SERVERS}
        tenant = {"tenant": "logsluice-tests"} if REAL_URL else {}
        connections = {
            f"{server}-{profile}-{number}": {"url": url, "limits": limits, **tenant}
            for server, url in self.urls.items()
            for profile, limits in _PROFILES.items()
            for number in range(30 if limits else 400)
        }
        self.config = self.product.configure({"connections": connections})
        self.portal = enter(start_blocking_portal())
        self.client = enter(self.portal.wrap_async_context_manager(self.product.serve()))
        return self

    def __exit__(self, *_):
        self._stack.close()

    def new_connection(self, server, profile):
        return f"{server}-{profile}-{next(self._numbers[server, profile])}"


class Loki:
    """One test's streams in a Loki, and the tools aimed at them."""

    def __init__(self, lab, server):
        self.lab, self.server = lab, server
        self._run = uuid.uuid4().hex[:8]
        self.selector = f'{{run="{self._run}"}}'
        self.use("default")
        if server != "real":
            self.stand.reset()
            self.stand.faults = Faults.real(server)

    @property
    def stand(self):
        if self.server == "real":
            pytest.skip("needs a fault or a limit that only the stand can switch on")
        return self.lab.stands[self.server]

    def use(self, profile):
        self.connection = self.lab.new_connection(self.server, profile)

    def push(self, records):
        streams = defaultdict(list)
        for each in records:
            labels = tuple(sorted((each["labels"] | {"run": self._run}).items()))
            metadata = [each["metadata"]] if "metadata" in each else []
            streams[labels].append([each["ts"], each["line"], *metadata])
        url = self.lab.urls[self.server] + "/loki/api/v1/push"
        headers = {"X-Scope-OrgID": "logsluice-tests"}
        with httpx.Client(headers=headers, trust_env=False, verify=url.startswith("https")) as http:
            for labels, values in streams.items():
                for part in _in_small_pushes(values):
                    stream = {"stream": dict(labels), "values": part}
                    http.post(url, json={"streams": [stream]}).raise_for_status()
        return records

    def call(self, tool, /, **arguments):
        return self._call(call_text, tool, arguments)

    def error(self, tool, /, **arguments):
        return self._call(call_error, tool, arguments)

    def _call(self, caller, tool, arguments):
        usual = {"connection": self.connection}
        usual |= {} if tool == "discoverLogs" else {"query": self.selector}
        return self.lab.portal.call(partial(caller, self.lab.client, tool, **usual | arguments))

    def pages(self, **arguments):
        """Every reply of queryLogs, following the cursor."""
        replies = [self.call("queryLogs", **arguments)]
        while cursor := re.search(r'\ncursor="(.+)"\Z', replies[-1]):
            replies.append(self.call("queryLogs", **arguments | {"cursor": cursor[1]}))
        return replies


def _in_small_pushes(values):
    """A real Loki answers 500 to a push above 4 MiB."""
    part, size = [], 0
    for value in values:
        part.append(value)
        size += len(value[1].encode())
        if len(part) == 1000 or size > 1_000_000:
            yield part
            part, size = [], 0
    if part:
        yield part


def rows(reply):
    return [line for line in reply.split("\n") if not line.startswith(("# ", "cursor="))]
