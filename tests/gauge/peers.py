"""Runs `gauge check`, the official conformance suite and MCP Inspector's CLI on the same servers.

    npm install --prefix FOLDER @modelcontextprotocol/conformance @modelcontextprotocol/inspector
    python -m tests.gauge.peers FOLDER [SERVER ...]

Both need Node 22 or later on the PATH. Every server listens on loopback, and the two get an empty
home folder and no keychain. Each line says what a tool reports of one server. For a broken build,
that is what it does not also report of the correct one. Inspector reports a request by exiting
with an error.
"""

import json
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.gauge.broken_builds import FOUND_BY_CHECK
from tests.gauge.servers import everything_over_http, from_npm, from_pypi, over_http, shop
from tests.support.process import EXECUTABLE

LISTS = [["tools/list", "--strict"], ["prompts/list"], ["resources/list"]]
# Inspector makes one request a run. These are all that the shop's faults can show in.
SHOP_REQUESTS = [
    *LISTS,
    ["tools/call", "--tool-name", "get_order", "--tool-arg", "id=1"],
    ["tools/call", "--tool-name", "list_orders"],
    ["tools/call", "--tool-name", "get_logo"],
    ["tools/call", "--tool-name", "open_cart"],
    ["tools/call", "--tool-name", "no_such_tool"],
    ["prompts/get", "--prompt-name", "apology", "--prompt-args", "order=1"],
    ["resources/read", "--uri", "shop://terms"],
    ["logging/setLevel", "--log-level", "info"],
]
# The suite takes only a URL, and these faults are those of a process and its streams.
STDIO_ONLY = ("dies-at-start", "crashing-tool", "dies-on-unknown-method", "logs-to-stdout")


class Peers:
    def __init__(self, folder, home):
        self._packages = Path(folder) / "node_modules/@modelcontextprotocol"
        self._home = home
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "NODE_COMPILE_CACHE": home,
            "MCP_INSPECTOR_SECRET_STORE": "memory",
        }

    def _run(self, *command):
        options = {"env": self._env, "cwd": self._home, "capture_output": True, "text": True}
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, timeout=600, check=False, **options
        )

    def gauge(self, *server):
        checks = json.loads(self._run(EXECUTABLE, "gauge", "check", "--json", *server).stdout)
        found = (each for each in checks["checks"] if each["status"] in ("failed", "warning"))
        return {f"{each['name']} ({each['status']})" for each in found}

    def conformance(self, url):
        program = self._packages / "conformance/dist/index.js"
        summary = self._run("node", program, "server", "--url", url).stdout
        assert "Total:" in summary, f"The suite did not finish: {summary[-500:]}"
        return set(re.findall(r"^✗ ([\w-]+):", summary, re.MULTILINE))

    def inspector(self, command, requests):
        servers = Path(self._home) / "servers.json"
        entry = {"command": command[0], "args": command[1:]}
        servers.write_text(json.dumps({"mcpServers": {"it": entry}}))
        program = ["node", self._packages / "inspector/clients/cli/build/index.js"]
        program += ["--config", servers, "--server", "it", "--method"]
        return {" ".join(each[:3]) for each in requests if self._run(*program, *each).returncode}

    @cache  # noqa: B019
    def on_shop(self, fault):
        suite = None
        if fault not in STDIO_ONLY:
            with over_http(shop("--http", fault)) as origin:
                suite = self.conformance(origin)
                if fault == "any-origin":
                    return self.gauge("--url", origin), suite, None
        return self.gauge("--", *shop(fault)), suite, self.inspector(shop(fault), SHOP_REQUESTS)

    def on(self, name):
        if name == "shop":
            return self.on_shop("")
        if name == "everything":
            with everything_over_http("streamableHttp") as origin:
                url = f"{origin}/mcp"
                ours, suite = self.gauge("--url", url), self.conformance(url)
            return ours, suite, self.inspector(from_npm(name, "stdio"), LISTS)
        if name in ("time", "git"):
            command = from_pypi(name)
        elif name in ("filesystem", "memory"):
            command = from_npm(name, self._home)
        elif name == "logsluice":
            command = [EXECUTABLE, "serve", "logs", "debug", "gauge"]
        else:
            pairs = zip(self.on_shop(name), self.on_shop(""), strict=True)
            return [None if found is None else found - usual for found, usual in pairs]
        return self.gauge("--", *command), None, self.inspector(command, LISTS[:1])


def main(folder, *names):
    servers = ["everything", "time", "git", "filesystem", "memory", "logsluice", "shop"]
    faults = [*(fault for fault, _, _ in FOUND_BY_CHECK), "any-origin", "broken-writer"]
    with TemporaryDirectory() as home:
        peers = Peers(Path(folder).resolve(), home)
        for name in names or [*servers, *faults]:
            print(name)
            for tool, found in zip(("gauge", "suite", "inspector"), peers.on(name), strict=True):
                said = "not run" if found is None else ", ".join(sorted(found)) or "nothing"
                print(f"  {tool}: {said}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
