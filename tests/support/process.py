"""Runs the installed `logsluice` as its users do, apart from the developer's own settings."""

import json
import os
import shutil
import subprocess
import sysconfig
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters, stdio_client

EXECUTABLE = shutil.which("logsluice", path=sysconfig.get_path("scripts"))


class Product:
    """One user's installation, with a home folder of its own."""

    def __init__(self, home: Path):
        self.home = home
        self.data_dir = home / ".loki-mcp-server"
        self.stderr_path = home / "server-stderr.log"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("LOKI_", "MCP_GAUGE_")) and not name.lower().endswith("_proxy")
        } | {"HOME": str(home), "USERPROFILE": str(home)}

    def configure(self, document):
        """Writes connections.json at the default path."""
        self.data_dir.mkdir(exist_ok=True)
        path = self.data_dir / "connections.json"
        path.write_text(json.dumps(document), encoding="utf-8")
        return path

    def run(self, *arguments, **options):
        """Runs a command to its end; the result has `returncode`, `stdout` and `stderr`."""
        defaults = {"capture_output": True, "encoding": "utf-8", "timeout": 240, "cwd": self.home}
        command = [EXECUTABLE, *map(str, arguments)]
        return subprocess.run(command, env=self.env, check=False, **defaults | options)

    def start(self, *arguments, **options):
        command = [EXECUTABLE, *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, cwd=self.home, **options)

    @asynccontextmanager
    async def serve(self, *toolsets, mode="legacy"):
        """An MCP client of `logsluice serve` over stdio. `mode="auto"` skips the handshake."""
        server = StdioServerParameters(
            command=EXECUTABLE, args=["serve", *toolsets], env=self.env, cwd=self.home
        )
        with self.stderr_path.open("a", encoding="utf-8") as errors:
            async with Client(stdio_client(server, errlog=errors), mode=mode) as client:
                yield client


async def call_text(client, tool, /, **arguments):
    """The text of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.content[0].text


async def call_error(client, tool, /, **arguments):
    """The text of a call that must fail."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content[0].text
    return result.content[0].text
