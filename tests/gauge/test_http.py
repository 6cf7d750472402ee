"""Streamable HTTP against a server of the Python SDK, behind a gate that can misbehave."""

import asyncio
import json
import socket
from contextlib import aclosing, asynccontextmanager, closing, suppress

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from logsluice._gauge.check import check_server
from logsluice._gauge.client.mcp_client import McpClient
from logsluice._gauge.client.target import Target
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.recording.sessions import Sessions
from logsluice._gauge.settings import Settings
from tests.test_cancelled_requests import sockets_left_by_cancelling


@pytest.fixture
async def sessions(store):
    async with aclosing(Sessions(store, Settings(None, 60, 60))) as sessions:
        yield sessions


@asynccontextmanager
async def serving(gate):
    """The URL of a server. `gate(request, message)` may give a response in its place."""
    tools = MCPServer("shop", log_level="CRITICAL")

    @tools.tool(annotations=ToolAnnotations(read_only_hint=True))
    def shout(word: str) -> str:
        return word.upper()

    inner = tools.streamable_http_app(json_response=True)

    async def app(scope, receive, send):
        if scope["type"] != "http":
            return await inner(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        unread = [{"type": "http.request", "body": body}]

        async def receive_again():
            return unread.pop() if unread else await receive()

        answer = gate(request, json.loads(body or "{}")) or inner
        return await answer(scope, receive_again, send)

    config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(config)
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            await running


async def connect(sessions, url, **headers):
    return (await sessions.connect(Target.choose(url=url, headers=headers), None))["session_id"]


async def shout(sessions, session):
    return (await sessions.call(session, "shout", {"word": "hi"}, None))["result"]["content"]


async def test_headers_go_with_every_request_and_the_session_is_ended(sessions):
    seen = []
    async with serving(lambda r, _: seen.append((r.method, r.headers.get("key")))) as url:
        session = await connect(sessions, url, key="abc")
        assert await shout(sessions, session) == ["HI"]
        await sessions.disconnect(session, None)
    assert seen == [("POST", "abc")] * 4 + [("DELETE", "abc")]


async def test_a_server_without_a_handshake(sessions, store):
    def gate(_, message):
        error = {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": -32601}}
        return JSONResponse(error, 400) if message.get("method") == "initialize" else None

    async with serving(gate) as url:
        session = await connect(sessions, url)
        assert await shout(sessions, session) == ["HI"]
    assert store.trace(session).server_name == "shop"


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_a_server_of_the_python_sdk_passes_check(revision):
    async with serving(lambda *_: None) as url:
        target = Target.choose(url=url)
        found = await check_server(target, Settings(None, 60, 60), revision=revision)
    statuses = {check["name"]: check["status"] for check in found["checks"]}
    assert {*statuses.values()} == {"passed", "untested"}, found
    assert [statuses[name] for name in ("tool shout", "version", "origin")] == ["passed"] * 3


async def test_an_answer_is_fetched_again_when_its_stream_closes_early(sessions):
    asked = []

    def gate(request, message):
        if message.get("method") == "tools/call":
            asked.append(message["id"])
            return Response("id: e1\nretry: 1\ndata:\n\n", media_type="text/event-stream")
        if request.headers.get("last-event-id") == "e1":
            result = {"content": [{"type": "text", "text": "late"}], "isError": True}
            event = json.dumps({"jsonrpc": "2.0", "id": asked[0], "result": result})
            return Response(f"data: {event}\n\n", media_type="text/event-stream")
        return None

    async with serving(gate) as url:
        session = await connect(sessions, url)
        assert await shout(sessions, session) == ["late"]
        await sessions.disconnect(session, None)


@pytest.mark.parametrize(
    ("response", "code", "said"),
    [
        (Response(status_code=401), "gauge_error", "HTTP 401. Give credentials"),
        (Response(status_code=404), "connection_lost", "ended the session"),
        (HTMLResponse("<p>Sign in</p>"), "gauge_error", "no MCP answer"),
    ],
)
async def test_an_http_failure_is_a_failed_call(sessions, response, code, said):
    async with serving(lambda _, m: response if m.get("method") == "tools/call" else None) as url:
        session = await connect(sessions, url)
        with pytest.raises(GaugeError, match=said) as raised:
            await shout(sessions, session)
        assert raised.value.code == code
        assert (await sessions.disconnect(session, None))["error_count"] == 1


async def test_headers_do_not_follow_a_redirect_to_another_origin(sessions):
    seen = []
    async with (
        serving(lambda request, _: seen.append(request)) as elsewhere,
        serving(lambda *_: RedirectResponse(elsewhere)) as url,
    ):
        with pytest.raises(GaugeError, match="another origin"):
            await connect(sessions, url, key="abc")
    assert seen == []


async def test_a_refused_connection_is_named_without_its_url(sessions):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(GaugeError, match="refused") as raised:
            await connect(sessions, f"http://127.0.0.1:{reserved.getsockname()[1]}/?key=abc")
    assert "127.0.0.1" not in str(raised.value)


@pytest.mark.parametrize("headers", [{"a": "b\r\nc: d"}, {"a b": "c"}, {"a": "é"}])
def test_a_header_stays_one_header(headers):
    with pytest.raises(GaugeError, match="header cannot be sent"):
        Target.choose(url="https://shop.test", headers=headers)


async def test_a_request_that_is_cancelled_as_it_connects_leaves_no_socket():
    async def never_answer(reader, writer):
        with closing(writer), suppress(OSError):
            await reader.read()

    async with await asyncio.start_server(never_answer, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        client = McpClient(Target.choose(url=url))
        await client.channel.transport.open()
        left = await sockets_left_by_cancelling(lambda: client.request("ping", {}), url)
        await client.close()
    assert left == 0
