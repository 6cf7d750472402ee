"""The servers that the tests measure, each as a command."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.outside import need

HERE = Path(__file__).parent
TOOLS = HERE.parents[1] / ".tools"
_INSTALL = "run .ci/install-mcp-servers"


def unruly(*arguments):
    return [sys.executable, "-S", str(HERE / "unruly_server.py"), *map(str, arguments)]


def shop(*arguments):
    return [sys.executable, "-S", str(HERE / "shop_server.py"), *arguments]


def listing(folder, tools, *arguments):
    """A server that lists `tools`."""
    path = folder / f"tools-{len(list(folder.iterdir()))}.json"
    path.write_text(json.dumps(tools), encoding="utf-8")
    return unruly("--tools", path, *arguments)


def from_pypi(name):
    scripts = TOOLS / "python" / ("Scripts" if os.name == "nt" else "bin")
    program = shutil.which(f"mcp-server-{name}", path=scripts)
    return [need(program, f"mcp-server-{name} is not installed: {_INSTALL}")]


def node_package(name):
    """Node, and the folder of one of the official packages."""
    node = need(shutil.which("node"), "Node is not installed")
    folder = TOOLS / "node/node_modules/@modelcontextprotocol" / name
    need(folder.exists(), f"@modelcontextprotocol/{name} is not installed: {_INSTALL}")
    return node, folder


def from_npm(name, *arguments):
    node, folder = node_package(f"server-{name}")
    return [node, str(folder / "dist/index.js"), *map(str, arguments)]


def everything_over_http(mode):
    node, *rest = from_npm("everything", mode)
    return over_http([node, "--import", (HERE / "loopback.mjs").as_uri(), *rest])


@contextmanager
def over_http(command):
    """The origin of a server that prints its port. It gets almost no environment."""
    env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=env, text=True, **streams) as server:
        try:
            port = next(line for line in server.stdout if line.startswith("port ")).split()[1]
            sockets = psutil.Process(server.pid).net_connections()
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
