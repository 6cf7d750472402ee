"""Servers that we did not write, over all three transports."""

import asyncio
import json
import shutil
import socket
import subprocess
from collections import Counter
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from mcp import Client, StdioServerParameters, types

from tests.gauge.driving import STRICT, started_by, stored_bytes
from tests.gauge.servers import everything_over_http, from_npm, from_pypi
from tests.support.outside import need
from tests.support.process import EXECUTABLE, call_text

TRANSPORTS = ("stdio", "streamable_http", "sse")


def as_flags(server):
    if "server_url" in server:
        return ["--url", server["server_url"], "--transport", server["transport_type"]]
    return ["--", server["server_command"], *server["server_args"]]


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


@pytest.fixture(scope="module")
async def slow_call(gauge, everything):
    """A task that an early test starts and the last one awaits, so that nobody waits idle."""
    url = everything("streamable_http")["server_url"]
    opened = await gauge.ask("connect", server_url=url, headers={"X-Tenant": "in-a-header"})
    given = {
        "session_id": opened["session_id"],
        "tool_name": "trigger-long-running-operation",
        "arguments": {"duration": 6, "steps": 1},  # Silent for longer than httpx's 5 s default.
    }
    steps = []

    async def on_progress(done, total, _message):
        steps.append((done, total))

    async def call():
        reply = await gauge.client.call_tool(
            "gauge_proxy_call", given, progress_callback=on_progress
        )
        return reply, steps

    task = asyncio.create_task(call())
    yield task
    task.cancel()


async def test_the_time_server(gauge):
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    calls = ("get_current_time", {"timezone": "Tokyo"}), *[("convert_time", noon)] * 2
    calls += (("get_current_time", {"timezone": "UTC"}),)
    trace = await gauge.record(from_pypi("time"), *calls, task_success=True)
    criteria = {"max_steps": 4, "required_tools": ["convert_time"]}
    verdict = await gauge.ask("evaluate", session_id=trace, success_criteria=criteria)
    figures = map(verdict["summary"].get, ("error_count", "redundant_calls", "recovery_steps"))
    assert (verdict["passed"], *figures) == (True, 1, 1, 1)
    assert "T21:00:00+09:00" in (await gauge.calls(trace))[1]["result"]["content"][0]
    replayed = await gauge.ask("replay", trace_id=trace, ignore_fields=["datetime", "day_of_week"])
    assert (replayed["passed"], replayed["counts"]["same"]) == (True, 4)


async def test_a_client_that_offers_everything_is_replayed(product, commands, everything):
    async def sample(*_):
        words = types.TextContent(text="Forty-two")
        return types.CreateMessageResult(role="assistant", content=words, model="none")

    async def elicit(*_):
        return types.ElicitResult(action="accept", content={"name": "Ann"})

    async def roots(*_):
        return types.ListRootsResult(roots=[types.Root(uri="file:///shop", name="shop")])

    arguments = ["gauge", "proxy", "--", *from_npm("everything", "stdio")]
    proxy = StdioServerParameters(command=EXECUTABLE, args=arguments, env=product.env)
    offers = {"sampling": sample, "elicitation": elicit, "list_roots": roots}
    async with Client(
        proxy, **{f"{name}_callback": each for name, each in offers.items()}
    ) as client:
        await client.list_tools()
        await client.list_prompts()
        resources = (await client.list_resources()).resources
        assert "Forty-two" in await call_text(client, "trigger-sampling-request", prompt="Why?")
        await call_text(client, "trigger-elicitation-request")
        assert "file:///shop" in await call_text(client, "get-roots-list")
        await client.get_prompt("args-prompt", {"city": "Oslo"})
        await client.read_resource(resources[0].uri)
    trace = commands.trace_file()
    flags = [f"--allow-tool=trigger-{name}-request" for name in ("sampling", "elicitation")]
    for transport in TRANSPORTS:
        done = commands.run("replay", trace, *flags, "--json", *as_flags(everything(transport)))
        found = json.loads(done.stdout)
        assert (done.exit_code, found["counts"]["same"], found["other_changes"]) == (0, 5, [])

    # As the first release stored it: the tool list alone shows that the client offered more.
    old = json.loads(trace.read_bytes())
    calls = [{k: v for k, v in call.items() if k != "method"} for call in old["calls"][:1]]
    trace.write_text(
        json.dumps({"format": 1, "trace": old["trace"], "tools": old["tools"], "calls": calls})
    )
    done = commands.run("replay", trace, *flags, "--json", *as_flags(everything("sse")))
    found = json.loads(done.stdout)
    assert (found["breaking_changes"], found["calls"][0]["reason"]) == ([], "unrecorded_answer")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_everything_server_passes_check(commands, everything, transport):
    quick = 'trigger-long-running-operation={"duration": 0}'
    flags = ["--arguments", quick, *STRICT]
    done = commands.judge("check", *flags, *as_flags(everything(transport)))
    # A real fault: over HTTP it answers a page of any origin.
    assert [*done.failures] == ([] if transport == "stdio" else ["origin"])
    assert not {"tool get-structured-content", "prompts", "resources"} & done.skips.keys()


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.usefixtures("slow_call")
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
        "error missing-param-description": 1,
        "warning missing-param-description": 5,
        "warning undescribed-parameter": 3,
        "warning missing-return-description": 5,
        "info description-too-short": 2,
    },
    "filesystem": {"warning missing-param-description": 5, "warning undescribed-parameter": 1},
    "memory": {},
    "everything": {"warning missing-return-description": 7},
}


@pytest.mark.parametrize("name", FINDINGS)
async def test_an_unchanged_server_passes(gauge, commands, tmp_path, name):
    """Lint raises no false alarm, `check` finds no fault, and a replay finds no change."""
    calls = {
        "git": [("git_status", {"repo_path": str(tmp_path)})],
        "filesystem": [("list_directory", {"path": str(tmp_path)})],
        "memory": [("search_nodes", {"query": "shop"})],
    }.get(name)
    if name == "git":
        git = need(shutil.which("git"), "git is not installed")
        await asyncio.to_thread(subprocess.run, [git, "init", "--quiet", tmp_path], check=True)
    arguments = {"filesystem": [tmp_path], "everything": ["stdio"]}.get(name, [])
    command = from_pypi(name) if name in ("time", "git") else from_npm(name, *arguments)
    found = await gauge.ask("lint", **started_by(command))
    findings = Counter(f"{issue['severity']} {issue['rule']}" for issue in found["issues"])
    assert findings == FINDINGS[name]
    if name == "everything":
        assert found["total_tools"] == 16
        return
    checked = commands.judge("check", *STRICT, "--", *command)
    assert (checked.exit_code, checked.failures) == (0, {})
    if calls:
        replayed = await gauge.ask("replay", trace_id=await gauge.record(command, *calls))
        assert (replayed["passed"], replayed["counts"]["same"]) == (True, 1)


async def test_a_slow_answer_arrives_over_http_with_headers(gauge, slow_call):
    reply, steps = await slow_call
    assert "operation completed" in reply.content[0].text
    assert steps == [(1, 1)]
    assert b"in-a-header" not in stored_bytes(gauge.product)
