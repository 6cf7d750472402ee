"""Servers that we did not write, over all three transports."""

import asyncio
import shutil
import socket
from collections import Counter
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from tests.gauge.driving import started_by, stored_bytes
from tests.gauge.servers import everything_over_http, from_npm, from_pypi
from tests.support.outside import need


@pytest.fixture(scope="module")
def everything():
    """Gives the connection arguments for a transport, and starts its server once."""
    origins = {}

    def reach(transport):
        if transport == "stdio":
            return started_by(from_npm("everything", "stdio"))
        mode, path = {"sse": ("sse", "sse"), "streamable_http": ("streamableHttp", "mcp")}[
            transport
        ]
        if mode not in origins:
            origins[mode] = stack.enter_context(everything_over_http(mode))
        return {"server_url": f"{origins[mode]}/{path}", "transport_type": transport}

    with ExitStack() as stack:
        yield reach


async def test_the_time_server(gauge):
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    calls = ("get_current_time", {"timezone": "Tokyo"}), *[("convert_time", noon)] * 2
    trace = await gauge.record(from_pypi("time"), *calls, task_success=True)
    criteria = {"max_steps": 3, "required_tools": ["convert_time"]}
    verdict = await gauge.ask("evaluate", session_id=trace, success_criteria=criteria)
    figures = map(verdict["summary"].get, ("error_count", "redundant_calls", "recovery_steps"))
    assert (verdict["passed"], *figures) == (True, 1, 1, 1)
    assert "T21:00:00+09:00" in (await gauge.calls(trace))[1]["result"]["content"][0]


@pytest.mark.parametrize("transport", ["stdio", "streamable_http", "sse"])
async def test_the_everything_server(gauge, everything, transport):
    opened = await gauge.ask("connect", **everything(transport))
    session = opened["session_id"]
    assert len(opened["tools"]) == 13
    words = [f"日本\u2028{n}" for n in range(20)]
    echoes = await asyncio.gather(*(gauge.text(session, "echo", message=word) for word in words))
    assert echoes == [f"Echo: {word}" for word in words]
    large = await gauge.call(session, "echo", message="x " * 600_000)
    assert large["metrics"]["response_bytes"] == 1_200_006
    image = await gauge.call(session, "get-tiny-image")
    assert image["result"]["content"][1].startswith("[image: image/png, ")
    weather = await gauge.call(session, "get-structured-content", location="Chicago")
    assert weather["result"]["structured_content"]["temperature"] == 36
    assert (await gauge.call(session, "get-sum", a="one"))["result"]["is_error"]
    summary = await gauge.ask("disconnect", session_id=session)
    assert (summary["total_calls"], summary["error_count"]) == (24, 1)
    replayed = await gauge.ask("replay", trace_id=session)
    assert (replayed["passed"], replayed["counts"]["same"]) == (True, 24)


async def test_a_slow_answer_arrives_over_http_with_headers(gauge, everything):
    url = everything("streamable_http")["server_url"]
    opened = await gauge.ask("connect", server_url=url, headers={"X-Tenant": "in-a-header"})
    steps = []

    async def on_progress(done, total, _message):
        steps.append((done, total))

    given = {
        "session_id": opened["session_id"],
        "tool_name": "trigger-long-running-operation",
        "arguments": {"duration": 6, "steps": 1},  # Silent for longer than httpx's 5 s default.
    }
    reply = await gauge.client.call_tool("gauge_proxy_call", given, progress_callback=on_progress)
    assert "operation completed" in reply.content[0].text
    assert steps == [(1, 1)]
    await gauge.ask("disconnect", session_id=opened["session_id"])
    assert b"in-a-header" not in stored_bytes(gauge.product)


async def test_a_wrong_transport_is_named(gauge, everything):
    error = await gauge.refusal("lint", server_url=everything("sse")["server_url"])
    assert error["error"] == "connection_failed"
    assert "transport type" in error["message"]


@pytest.mark.parametrize("mode", ["sse", "streamableHttp"])
async def test_an_http_server_that_goes_away(gauge, mode):
    path, transport = ("sse", "sse") if mode == "sse" else ("mcp", None)
    with everything_over_http(mode) as origin:
        opened = await gauge.ask("connect", server_url=f"{origin}/{path}", transport_type=transport)
        reached = asyncio.Event()

        async def on_progress(*_):
            reached.set()

        given = {
            "session_id": opened["session_id"],
            "tool_name": "trigger-long-running-operation",
            "arguments": {"duration": 100, "steps": 1000},
        }
        call = gauge.client.call_tool("gauge_proxy_call", given, progress_callback=on_progress)
        under_way = asyncio.create_task(call)
        await reached.wait()
    # Holding the port keeps Gauge's goodbye from reaching whoever would get it next.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", urlsplit(origin).port))
        assert '"error":"connection_lost"' in (await under_way).content[0].text
        assert (await gauge.ask("disconnect", session_id=opened["session_id"]))["error_count"] == 1


# Model-labelled: each was read against the server's listing, and is a real omission there.
FINDINGS = {
    "time": {},
    "git": {
        "missing-param-description": 17,
        "undescribed-parameter": 5,
        "missing-return-description": 5,
        "description-too-short": 2,
    },
    "filesystem": {"missing-param-description": 16, "undescribed-parameter": 2},
    "memory": {"missing-param-description": 4},
    "everything": {"missing-return-description": 5},
}


@pytest.mark.parametrize("name", FINDINGS)
async def test_lint_raises_no_false_alarm(gauge, tmp_path, name):
    if name == "git":
        need(shutil.which("git"), "git is not installed")
    arguments = {"filesystem": [tmp_path], "everything": ["stdio"]}.get(name, [])
    command = from_pypi(name) if name in ("time", "git") else from_npm(name, *arguments)
    found = await gauge.ask("lint", **started_by(command))
    assert found["total_tools"] >= 2
    assert Counter(issue["rule"] for issue in found["issues"]) == FINDINGS[name]
