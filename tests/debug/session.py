"""A client of `logsluice serve debug` that opens the envelope."""

import json
import socket
from contextlib import asynccontextmanager
from functools import partial

import anyio
import psutil

from tests.support.process import Product, call_error, call_text


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def server_process(home):
    children = psutil.Process().children()
    return next(each for each in children if each.as_dict(["cwd"])["cwd"] == str(home))


def notices(reply):
    return {notice["code"]: notice for notice in reply.get("notices", [])}


def column(reply, field):
    return [record[field] for record in reply["data"]]


def items(reply, field):
    return [item.get(field) for item in reply["data"]["items"]]


async def eventually(attempt, holds, seconds=90):
    """Exporters send when they choose to."""
    with anyio.move_on_after(seconds):
        while not holds(result := await attempt()):  # noqa: ASYNC110 (another process)
            await anyio.sleep(0.1)
        return result
    raise AssertionError(f"it never held; the last result was {result}")


class Session:
    def __init__(self, client, product, port=None, **defaults):
        self.client, self.product, self.port, self._defaults = client, product, port, defaults
        self.requests = partial(self.call, "read_requests")
        self.logs = partial(self.call, "read_target_application_logs")
        self.sql = partial(self.call, "get_last_sql_statements")
        self.aggregate = partial(self.call, "aggregate_sql_statements")
        self.capture = partial(self.call, "manage_business_log_capture")
        self.mode = partial(self.call, "manage_sql_capture")
        self.history = partial(self.call, "read_sql_history")

    def on(self, connection_id):
        return Session(self.client, self.product, self.port, connectionId=connection_id)

    async def text(self, tool, **arguments):
        return await call_text(self.client, tool, **self._defaults | arguments)

    async def call(self, tool, **arguments):
        reply = json.loads(await self.text(tool, **arguments))
        assert reply["success"] is True
        return reply

    async def error(self, tool, **arguments):
        reply = json.loads(await call_error(self.client, tool, **self._defaults | arguments))
        assert reply["success"] is False
        assert reply["requestId"]
        return reply["error"]

    async def listing(self):
        return json.loads(await call_text(self.client, "list_debug_tools_connections"))

    async def connections(self):
        return {entry["connectionId"]: entry for entry in (await self.listing())["connections"]}


@asynccontextmanager
async def serving(home, **debug_tools):
    """With `otlp`, the receiver gets a free port unless one is named."""
    product, port = Product(home), None
    if "otlp" in debug_tools:
        debug_tools["otlp"] = {"listen": f"127.0.0.1:{free_port()}"} | debug_tools["otlp"]
        port = int(debug_tools["otlp"]["listen"].rpartition(":")[2])
    if debug_tools:
        product.configure({"debugTools": debug_tools})
    async with product.serve("debug") as client:
        yield Session(client, product, port)
