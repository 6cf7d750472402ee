"""`logsluice gauge proxy` between a client and a server."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from subprocess import PIPE

import pytest
from mcp import Client, StdioServerParameters

from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.client.target import Target
from logsluice._gauge.recording.observer import Observer
from logsluice._gauge.recording.recorder import Recorder
from logsluice._gauge.traces.lookup import finished
from tests.gauge.driving import Wire, as_line, stored_bytes, survivors
from tests.gauge.servers import from_pypi, unruly
from tests.support.process import EXECUTABLE, call_error, call_text


def only_trace(store):
    [trace] = store.traces(None, 0, 9)
    return (*finished(store, trace.id), store.calls(trace.id))


def call_line(number, tool, **arguments):
    return as_line(id=number, method="tools/call", params={"name": tool, "arguments": arguments})


def start(product, *arguments):
    command = unruly(*arguments)
    return product.start("gauge", "proxy", "--", *command, stdin=PIPE, stdout=PIPE, stderr=PIPE)


async def test_a_real_client_sees_the_real_server(product, store):
    arguments = ["gauge", "proxy", "--scenario", "clock", "--", *from_pypi("time")]
    server = StdioServerParameters(command=EXECUTABLE, args=arguments, env=product.env)
    async with Client(server, mode="auto") as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert "Asia/Tokyo" in await call_text(client, "get_current_time", timezone="Asia/Tokyo")
        await call_error(client, "get_current_time")
    trace, summary, calls = only_trace(store)
    assert names == ["get_current_time", "convert_time"]
    assert [tool["name"] for tool in store.tools(trace.id)] == names
    assert (trace.status, trace.scenario_id) == ("completed", "clock")
    assert trace.server_name.startswith("mcp-time")
    assert (summary["total_calls"], summary["error_count"]) == (2, 1)
    assert calls[0].arguments == {"timezone": "Asia/Tokyo"}


def test_every_byte_passes_and_late_answers_are_awaited(product, store):
    untidy = 'caf\xe9 log\r\n{ "id": $ID, "result": {"content": []} }\r\n'
    pages = [as_line(id=f"p{n}", method="tools/list", params={"cursor": n or None}) for n in (0, 5)]
    for_echo = call_line("1", "echo", password="hunter2hunter2")
    lines = b"".join(
        [*pages, call_line(1, "slow", seconds=2), for_echo, call_line(2, "raw", line=untidy)]
    )
    with subprocess.Popen(unruly(), stdin=PIPE, stdout=PIPE) as direct, start(product) as proxy:
        direct.stdin.write(lines)
        direct.stdin.close()
        relayed, _ = proxy.communicate(lines)
        assert sorted(relayed.splitlines(keepends=True)) == sorted(direct.stdout)
    assert b"hunter2" in relayed
    assert b"hunter2" not in stored_bytes(product)
    trace, summary, calls = only_trace(store)
    assert (proxy.returncode, summary["error_count"], len(store.tools(trace.id))) == (0, 0, 10)
    assert {call.tool_name: call.result["content"] for call in calls} == {
        "slow": ["at last"],
        "echo": ["[masked]"],
        "raw": [],
    }


def test_a_crash_is_recorded_and_its_exit_code_passed_on(product, store):
    with start(product) as proxy:
        wire = Wire(proxy)
        assert wire.request("tools/call", name="refuse")["error"]["code"] == -32050
        wire.send(id=1, method="tools/call", params={"name": "hang"})
        wire.send(method="notifications/cancelled", params={"requestId": 1})
        wire.send(id=2, method="tools/call", params={"name": "crash"})
        assert b"out of cheese" in proxy.stderr.read()
        assert proxy.wait() == 7
    trace, _, calls = only_trace(store)
    failures = [call.result["failure"] for call in calls]
    assert [each["kind"] for each in failures] == ["protocol_error", "cancelled", "connection_lost"]
    assert (trace.status, failures[2]["exit_code"]) == ("failed", 7)
    assert failures[2]["stderr"].endswith("out of cheese")


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_a_signal_leaves_a_readable_trace_and_no_process(product, store, how):
    with start(product, "--fault", "stays") as proxy:
        pids = Wire(proxy).call("spawn")
        getattr(proxy, how)()
        proxy.wait()
        assert survivors(pids, seconds=30) == []
    trace, summary, _ = only_trace(store)
    assert summary["tool_call_sequence"] == ["spawn"]
    assert trace.status == ("completed" if how == "terminate" and os.name != "nt" else "failed")


def test_a_command_that_does_not_exist_fails_however_soon_the_client_leaves(product, store):
    done = product.run("gauge", "proxy", "--", "./no-such-server", input="")
    assert (done.returncode, only_trace(store)[0].status) == (127, "failed")
    assert "cannot be started" in done.stderr


def test_a_server_that_stops_reading_does_not_hang_the_proxy(product, store):
    deaf = "import os, time; os.close(0); print(os.getpid(), flush=True); time.sleep(120)"
    command = [sys.executable, "-S", "-c", deaf]
    with product.start("gauge", "proxy", "--", *command, stdin=PIPE, stdout=PIPE) as proxy:
        pid = int(proxy.stdout.readline())
        # More than a pipe holds, so the write fails even if the guard still has its copy open.
        proxy.communicate(call_line(1, "echo", text="x" * 200_000))
    trace, summary, _ = only_trace(store)
    assert (trace.status, summary["error_count"], survivors([pid])) == ("failed", 1, [])


def test_the_conversation_goes_on_when_recording_fails(product):
    with start(product) as proxy:
        wire = Wire(proxy)
        with closing(sqlite3.connect(product.home / ".mcp-gauge/gauge.db")) as db:
            db.execute("DROP TABLE trace_records")
        assert wire.call("echo", a=42) == 42
        _, errors = proxy.communicate()
    assert proxy.returncode == 3
    assert b"the trace is incomplete" in errors


def test_a_call_that_takes_several_exchanges_is_recorded_once(store):
    recorder = Recorder(store, Target("stdio", "server"), None)
    observer = Observer(recorder)
    done = {"content": [{"type": "text", "text": "done"}]}
    for method, params, result in [
        ("tools/call", {"name": "as_task"}, {"task": {"taskId": "t"}}),
        ("tasks/get", {"taskId": "t"}, {"status": "working"}),
        ("tasks/result", {"taskId": "t"}, done),
        ("tools/call", {"name": "asking"}, {"resultType": "input_required", "requestState": "s"}),
        ("tools/call", {"name": "asking", "requestState": "s"}, done),
        ("tools/call", {"name": "left"}, {"resultType": "input_required", "requestState": "s"}),
    ]:
        observer.from_client({"id": 1, "method": method, "params": params})
        observer.from_server({"id": 1, "method": "ping"})
        observer.from_server(json.loads(as_line(id=1, result=result)))
    observer.end(RequestError.exited(0))
    *answered, left = store.calls(recorder.trace_id)
    calls = [(call.tool_name, call.result["content"]) for call in answered]
    assert calls == [("as_task", ["done"]), ("asking", ["done"])]
    assert (left.tool_name, left.result["failure"]["kind"]) == ("left", "input_required")
