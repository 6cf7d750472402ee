"""Ways to drive Gauge, and to see what it left behind."""

import json
import time

import psutil

from logsluice._gauge.client.target import Target
from logsluice._gauge.recording.recorder import Recorder
from tests.support.process import call_error, call_text


class Gauge:
    """The tools of a running `logsluice serve gauge`, with their replies parsed."""

    def __init__(self, client, product):
        self.client = client
        self.product = product

    async def ask(self, tool, /, **arguments):
        return json.loads(await call_text(self.client, f"gauge_{tool}", **arguments))

    async def refusal(self, tool, /, **arguments):
        error = json.loads(await call_error(self.client, f"gauge_{tool}", **arguments))
        assert all(isinstance(error[key], str) for key in ("error", "message", "suggestion"))
        return error

    async def connect(self, command, **rest):
        return (await self.ask("connect", **started_by(command), **rest))["session_id"]

    async def call(self, session, tool, /, **arguments):
        return await self.ask("proxy_call", session_id=session, tool_name=tool, arguments=arguments)

    async def text(self, session, tool, /, **arguments):
        [text] = (await self.call(session, tool, **arguments))["result"]["content"]
        return text

    async def failed_call(self, session, tool, /, **arguments):
        given = {"session_id": session, "tool_name": tool, "arguments": arguments}
        return await self.refusal("proxy_call", **given)

    async def calls(self, trace):
        return (await self.ask("traces", trace_id=trace, limit=1000))["calls"]

    async def record(self, command, *calls, **ending):
        """The id of an ended trace of `calls`, each a tool's name with its arguments."""
        session = await self.connect(command)
        for tool, arguments in calls:
            await self.call(session, tool, **arguments)
        await self.ask("disconnect", session_id=session, **ending)
        return session


def started_by(command):
    return {"server_command": command[0], "server_args": command[1:]}


def store_trace(store, calls, *, success=True, ms=1.0, text="ok", tools=None):
    """Stores calls written as `A A2 B!`: a digit marks other arguments, and `!` a failure."""
    recorder = Recorder(store, Target("stdio", "server"), None)
    if tools is not None:
        recorder.note_tools(tools)
    for index, call in enumerate(calls.split()):
        result = {"content": [{"type": "text", "text": text}], "isError": call.endswith("!")}
        duration = ms[index] if isinstance(ms, list) else ms
        recorder.record(call[0], {"n": call[1:].rstrip("!")}, result, duration)
    recorder.finish(completed=True, task_success=success)
    return recorder.trace_id


def stored_bytes(product):
    """All of the default database, with its journal."""
    files = (product.home / ".mcp-gauge").glob("gauge.db*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


def survivors(pids, seconds=0):
    """Those of `pids` that still run after at most `seconds`."""
    deadline = time.monotonic() + seconds
    while (alive := list(filter(_runs, pids))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive


def _runs(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Wire:
    """A client made of bare lines, for a process that the test means to kill or starve."""

    def __init__(self, process):
        self.process = process
        hello = {"name": "test", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=hello)
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(as_line(**message))
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def request(self, method, /, **params):
        self.send(id=0, method=method, params=params)
        return self.receive()

    def call(self, tool, /, **arguments):
        """The result of a tool whose text is JSON."""
        result = self.request("tools/call", name=tool, arguments=arguments)["result"]
        assert not result.get("isError"), result
        return json.loads(result["content"][0]["text"])


def as_line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
