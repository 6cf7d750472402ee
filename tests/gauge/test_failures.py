"""Every way in which a call or a connection can end badly is reported and recorded."""

import asyncio
import json
from contextlib import aclosing

import pytest

from logsluice._gauge.client.failure import RequestError
from logsluice._gauge.client.target import Target
from logsluice._gauge.connecting import connect
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.protocol.methods import TOOLS
from logsluice._gauge.recording.recorder import Recorder
from logsluice._gauge.recording.sessions import Sessions
from logsluice._gauge.settings import Settings
from tests.gauge.driving import started_by, survivors
from tests.gauge.servers import unruly

ENVIRONMENT = {"MCP_GAUGE_TOOL_TIMEOUT": "4"}


async def kinds(gauge, session):
    return [call["result"].get("failure", {}).get("kind") for call in await gauge.calls(session)]


async def hanging_call(gauge, session):
    """A task whose call has reached the target, as its forwarded progress shows."""
    progress = asyncio.Queue()

    async def on_progress(*step):
        progress.put_nowait(step)

    given = {"session_id": session, "tool_name": "hang", "arguments": {}}
    call = gauge.client.call_tool("gauge_proxy_call", given, progress_callback=on_progress)
    task = asyncio.create_task(call)
    assert await progress.get() == (1, 1, "working")
    return task


async def test_a_hang_a_protocol_error_and_a_crash_count_as_failed_calls(gauge):
    session = await gauge.connect(unruly())
    assert (await gauge.failed_call(session, "hang"))["error"] == "tool_call_timeout"
    assert await gauge.text(session, "cancellations") == "1", "the target is told, and still works"

    refused = await gauge.failed_call(session, "refuse")
    assert (refused["error"], refused["failure"]["rpc_code"]) == ("gauge_error", -32050)

    for tool in ("crash", "echo"):
        lost = await gauge.failed_call(session, tool)
        assert (lost["error"], lost["failure"]["exit_code"]) == ("connection_lost", 7)
        assert lost["message"].endswith("out of cheese")

    lost = "connection_lost"
    assert await kinds(gauge, session) == ["timeout", None, "protocol_error", lost, lost]
    stored = (await gauge.calls(session))[3]["result"]["failure"]
    assert stored["exit_code"] == 7
    assert stored["stderr"].endswith("out of cheese")
    assert len(stored["stderr"]) == 2000

    await gauge.ask("disconnect", session_id=session, task_success=True)
    criteria = {"max_steps": 0, "forbidden_tools": ["crash"]}
    verdict = await gauge.ask("evaluate", session_id=session, success_criteria=criteria)
    assert (verdict["summary"]["total_calls"], verdict["summary"]["error_count"]) == (5, 4)
    assert verdict["criteria_evaluation"]["forbidden_tools"]["violated"] == ["crash"]
    assert not verdict["passed"]


async def test_a_result_that_breaks_the_output_schema_is_a_failed_call(gauge):
    session = await gauge.connect(unruly())
    await gauge.call(session, "count", structuredContent={"count": 1})
    wrong = await gauge.failed_call(session, "count", structuredContent={"count": "one"})
    assert "$.count" in wrong["message"]
    assert wrong["result"]["structured_content"] == {"count": "one"}
    assert "no structuredContent" in (await gauge.failed_call(session, "count"))["message"]
    assert await kinds(gauge, session) == [None, "output_schema", "output_schema"]


PATHOLOGICAL, ALMOST = "^(a+)+$", "a" * 64 + "!"


@pytest.mark.parametrize(
    ("schema", "value", "is_refused"),
    [
        ({"properties": {"x": {"pattern": PATHOLOGICAL}}}, {"x": ALMOST}, True),
        ({"properties": {"x": {"pattern": r"\d-\/"}}}, {"x": "no 1-/ yes"}, False),
        ({"propertyNames": {"pattern": PATHOLOGICAL}}, {ALMOST: 1}, True),
        ({"pattern": PATHOLOGICAL, "properties": {"x": {"$ref": "#"}}}, {"x": ALMOST}, True),
        ({"properties": {"x": {"pattern": "^(?!b)(a+)+$"}}}, {"x": ALMOST}, False),
        ({"properties": {"x": {"pattern": "(?!b)"}}, "required": ["y"]}, {"x": "a"}, True),
        (
            {"additionalProperties": False, "patternProperties": {PATHOLOGICAL: {}}},
            {ALMOST: 1},
            False,
        ),
    ],
)
def test_no_pattern_in_an_output_schema_stalls_a_call(store, schema, value, is_refused):
    recorder = Recorder(store, Target("stdio", "server"), None)
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    recorder.note_listing(TOOLS, [{"name": "tool", "outputSchema": dialect | schema}])
    call, _ = recorder.record("tool", {}, {"structuredContent": value}, 1)
    assert call.is_error == is_refused


async def test_cancellation_is_passed_on_and_recorded(gauge):
    session = await gauge.connect(unruly())
    (await hanging_call(gauge, session)).cancel()
    while await gauge.text(session, "cancellations") == "0":
        pass
    assert "cancelled" in await kinds(gauge, session)


async def test_a_call_under_way_at_disconnect_is_in_the_summary(gauge):
    session = await gauge.connect(unruly())
    call = await hanging_call(gauge, session)
    summary = await gauge.ask("disconnect", session_id=session)
    assert (summary["tool_call_sequence"], summary["error_count"]) == (["hang"], 1)
    assert json.loads((await call).content[0].text)["error"] == "connection_lost"


def answer(result, request_id="$ID"):
    return f'{{"jsonrpc":"2.0","id":{request_id},"result":{result}}}\n'


def saying(text):
    return f'{{"content":[{{"type":"text","text":"{text}"}}]}}'


@pytest.fixture(scope="module")
async def chatty(gauge):
    return await gauge.connect(unruly("--fault", "chatty"))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a log line\n{broken\n[]\n" + answer(saying("ok")), "ok"),
        (answer(saying("ok")).replace("\n", "\r\n"), "ok"),
        ("\xef\xbb\xbf" + answer(saying("ok")), "ok"),
        (answer(saying("caf\xe9")), "caf\ufffd"),
        (answer(saying("cut \\ud83d")), "cut ?"),
        (answer(saying("ok"), '"$ID"'), "ok"),
        (answer(saying("stray"), 99999) + answer(saying("ok")) + answer(saying("again")), "ok"),
        ('{"jsonrpc":"2.0","id":"p","method":"ping"}\n' + answer(saying("ok")), "ok"),
    ],
)
async def test_untidy_output_is_understood(gauge, chatty, line, expected):
    assert await gauge.text(chatty, "raw", line=line) == expected


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (answer("null"), "no result"),
        (answer('{"content":"text"}'), "content: Input should be a valid array"),
        (answer("{}"), "content: Field required"),
        (answer('{"content":[{"type":"hologram"}]}'), "content[0].type: this is no type"),
        (answer('{"content":[{"type":"text","text":5}]}'), "content[0].text: Input should be"),
        (answer('{"content":["text"]}'), "content[0]: Input should be an object"),
        (answer('{"content":[],"isError":"no"}'), "isError: Input should be a valid boolean"),
        (answer('{"resultType":"input_required"}'), "holds no inputRequests"),
        ('{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}\n', "Parse"),
        ('{"jsonrpc":"2.0","id":$ID,"error":"oops"}\n', "oops"),
    ],
)
async def test_a_malformed_answer_is_a_protocol_error(gauge, chatty, line, said):
    error = await gauge.failed_call(chatty, "raw", line=line)
    assert said in error["message"]
    assert (await kinds(gauge, chatty))[-1] == "protocol_error"


async def test_a_request_for_input_is_no_success(gauge, chatty):
    asked = {"a": {"method": "elicitation/create", "params": {}}}
    error = await gauge.failed_call(
        chatty, "give", resultType="input_required", inputRequests=asked
    )
    assert "asked for elicitation/create" in error["message"]
    assert (await kinds(gauge, chatty))[-1] == "input_required"


async def test_an_answer_nested_too_deeply_is_refused(gauge):
    session = await gauge.connect(unruly())
    error = await gauge.failed_call(session, "raw", line=answer("[" * 5000 + "]" * 5000))
    assert "128 levels" in error["message"]


async def test_an_answer_that_is_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("logsluice._gauge.client.stdio.MAX_MESSAGE_BYTES", 1 << 20)
    program, *arguments = unruly()
    connection = await connect(Target("stdio", program, arguments), Settings(None, 60, 60))
    with pytest.raises(RequestError) as raised:
        await connection.call("big", {"size": 2 << 20}, 60)
    await connection.close()
    assert "more than 1 MiB" in raised.value.message


@pytest.mark.parametrize(
    ("command", "exit_code", "said"),
    [
        (unruly("--fault", "dies-at-start"), 7, "cannot read config.toml"),
        (["./no-such-server --verbose"], 127, "Give its arguments apart"),
        (unruly("--fault", "circular-pages"), None, "repeats its nextCursor"),
    ],
)
async def test_a_failed_connection_names_its_cause(gauge, command, exit_code, said):
    error = await gauge.refusal("connect", **started_by(command))
    assert (error["error"], error["failure"].get("exit_code")) == ("connection_failed", exit_code)
    assert said in error["message"]


async def test_a_mute_server_runs_into_the_connect_timeout():
    program, *arguments = unruly("--fault", "mute")
    with pytest.raises(GaugeError, match=r"handshake within 0.3 s.\n.*MCP_GAUGE_TIMEOUT") as raised:
        await connect(Target("stdio", program, arguments), Settings(None, 0.3, 60))
    assert raised.value.code == "connection_failed"


@pytest.mark.parametrize("fault", ["", "stays"])
async def test_disconnect_ends_the_target_and_its_children(gauge, fault):
    session = await gauge.connect(unruly("--fault", fault))
    pids = json.loads(await gauge.text(session, "spawn"))
    assert survivors(pids) == pids
    await gauge.ask("disconnect", session_id=session)
    assert survivors(pids) == []


async def test_a_crashed_target_leaves_no_children(gauge):
    session = await gauge.connect(unruly())
    pids = json.loads(await gauge.text(session, "spawn"))
    assert (await gauge.failed_call(session, "crash"))["failure"]["exit_code"] == 7
    assert survivors(pids, seconds=30) == []


@pytest.mark.parametrize(
    ("limit", "most", "said"),
    [
        ("client.mcp_client.MAX_TOOLS", 16, "lists over 16 tools"),
        ("recording.sessions.MAX_SESSIONS", 1, "which is the limit"),
    ],
)
async def test_limits_on_connecting(monkeypatch, store, limit, most, said):
    program, *arguments = unruly()
    target = Target("stdio", program, arguments)
    async with aclosing(Sessions(store, Settings(None, 60, 60))) as sessions:
        await sessions.connect(target, None)
        monkeypatch.setattr(f"logsluice._gauge.{limit}", most)
        with pytest.raises(GaugeError, match=said):
            await sessions.connect(target, None)
