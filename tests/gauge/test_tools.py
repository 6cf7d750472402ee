"""What callers of MCP Gauge rely on, and the tools added to it, over stdio."""

import asyncio
import json
import os
import uuid
from pathlib import Path

import pytest
from mcp import MCPError

from tests.gauge.driving import started_by, stored_bytes
from tests.gauge.servers import listing, unruly

ENVIRONMENT = {"SHOP_REGION": "north", "SHOP_API_KEY": "from-the-environment"}
CONNECTION = {"server_command", "server_args", "server_url", "transport_type", "headers"}


@pytest.fixture(scope="module")
async def session(gauge):
    return await gauge.connect(unruly())


async def test_the_original_tools_keep_their_arguments(gauge):
    tools = {tool.name: tool.input_schema for tool in (await gauge.client.list_tools()).tools}
    expected = {
        "gauge_lint": (set(), CONNECTION | {"ignore"}),
        "gauge_connect": (set(), CONNECTION | {"scenario_id"}),
        "gauge_proxy_call": ({"session_id", "tool_name", "arguments"}, {"method"}),
        "gauge_disconnect": ({"session_id"}, {"task_success"}),
        "gauge_evaluate": ({"session_id", "success_criteria"}, {"task_success"}),
        "gauge_compare": ({"baseline_trace_id", "current_trace_id"}, set()),
        "gauge_report": ({"trace_ids"}, set()),
    }
    assert gauge.client.server_info.name == "mcp-gauge"
    assert list(tools) == [*expected, "gauge_traces", "gauge_replay"]
    for name, (required, optional) in expected.items():
        assert set(tools[name].get("required", [])) == required
        assert set(tools[name]["properties"]) == required | optional


async def test_a_session_from_connect_to_disconnect(gauge):
    opened = await gauge.ask("connect", **started_by(unruly()), scenario_id="walk")
    session = opened["session_id"]
    assert uuid.UUID(session).version == 4
    assert len(opened["tools"]) == 17, "they come five to a page"
    assert opened["tools"][0] == {
        "name": "echo",
        "description": "Returns whatever echo leads to.",
        "input_schema": {"type": "object"},
    }
    first = await gauge.call(session, "echo", word="日本語")
    assert first["result"] == {"content": ["日本語"], "is_error": False}
    second = await gauge.call(session, "fail")
    assert second["result"] == {"content": ["no such thing"], "is_error": True}
    durations = [reply["metrics"].pop("duration_ms") for reply in (first, second)]
    assert second["metrics"] == {
        "sequence": 2,
        "tool_name": "fail",
        "is_error": True,
        "response_bytes": 13,
        "response_tokens": 4,
    }
    still_open = await gauge.refusal("report", trace_ids=[session])
    assert still_open["error"] == "trace_not_found"
    assert "still open" in still_open["message"]

    summary = await gauge.ask("disconnect", session_id=session, task_success=True)
    assert summary["tool_call_sequence"] == ["echo", "fail"]
    assert (summary["total_calls"], summary["unique_tools"], summary["error_count"]) == (2, 2, 1)
    assert (summary["response_bytes"], summary["response_tokens"]) == (9 + 13, 3 + 4)
    assert summary["total_duration_ms"] == sum(durations) < summary["elapsed_ms"]
    assert summary["tool_list_bytes"] > 17 * 100
    assert (await gauge.ask("report", trace_ids=[session]))["sessions"] == [summary]
    assert (await gauge.refusal("disconnect", session_id=session))["error"] == "session_not_found"


async def test_a_reply_is_one_block_of_unescaped_json(gauge, session):
    given = {"session_id": session, "tool_name": "echo", "arguments": {"word": "東京"}}
    reply = await gauge.client.call_tool("gauge_proxy_call", given)
    [block] = reply.content
    assert "東京" in block.text
    assert reply.structured_content is None


async def test_objects_and_lists_may_be_json_text_and_unknown_names_are_ignored(gauge):
    program, *arguments = unruly()
    opened = await gauge.ask(
        "connect", server_command=program, server_args=json.dumps(arguments), headers=None, x=1
    )
    session = opened["session_id"]
    given = {"session_id": session, "tool_name": "echo", "arguments": '{"half": "\\ud83d"}'}
    assert (await gauge.ask("proxy_call", **given))["result"]["content"] == ["?"]
    await gauge.ask("disconnect", session_id=session)
    verdict = await gauge.ask(
        "evaluate", session_id=session, success_criteria='{"max_steps": 1}', task_success=True
    )
    assert verdict["passed"]
    assert (await gauge.ask("report", trace_ids=f'["{session}"]'))["aggregated_calls"] == 1.0


async def test_a_target_inherits_the_environment_and_the_folder(gauge, session):
    assert await gauge.text(session, "getenv", name="SHOP_REGION") == "north"
    folder, _ = json.loads(await gauge.text(session, "whereabouts"))
    assert Path(folder) == gauge.product.home


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "said"),
    [
        ("lint", {}, "invalid_scenario", "No server"),
        ("connect", {"transport_type": "sse", "server_command": "x"}, "invalid_scenario", "URL"),
        (
            "connect",
            {"transport_type": "stdio", "server_url": "x"},
            "invalid_scenario",
            "No server",
        ),
        ("connect", {"server_command": "x", "server_url": "x"}, "invalid_scenario", "streamable"),
        ("connect", {"transport_type": "pigeon"}, "gauge_error", "'stdio'"),
        ("connect", {"server_command": "x", "server_args": "-v"}, "gauge_error", "give JSON"),
        ("disconnect", {"session_id": "x"}, "session_not_found", "'x'"),
        (
            "proxy_call",
            {"session_id": "x", "tool_name": "t", "arguments": {}},
            "session_not_found",
            "'x'",
        ),
        ("evaluate", {"session_id": "x", "success_criteria": {}}, "trace_not_found", "'x'"),
        (
            "evaluate",
            {"session_id": "x", "success_criteria": {"max_step": 1}},
            "gauge_error",
            "did you mean max_steps",
        ),
        ("compare", {"baseline_trace_id": "x", "current_trace_id": "y"}, "trace_not_found", "'x'"),
        ("report", {"trace_ids": ["' OR 1=1 --"]}, "trace_not_found", "1=1"),
        ("traces", {"trace_id": "x"}, "trace_not_found", "'x'"),
        ("traces", {"session": "x"}, "gauge_error", "trace_id"),
        ("replay", {"trace_id": "x"}, "trace_not_found", "'x'"),
    ],
)
async def test_errors(gauge, tool, arguments, code, said):
    error = await gauge.refusal(tool, **arguments)
    assert error["error"] == code
    assert said in error["message"]


async def test_arguments_nested_too_deeply_are_not_sent(gauge, session):
    deep = json.loads("[" * 140 + "]" * 140)
    assert "128 levels" in (await gauge.failed_call(session, "echo", deep=deep))["message"]


async def test_broken_tools_do_not_hide_the_others(gauge, tmp_path):
    command = listing(tmp_path, [{"name": "bare"}, 7, {"name": "echo", "inputSchema": {}}])
    opened = await gauge.ask("connect", **started_by(command))
    empty = {"description": "", "input_schema": {"type": "object", "properties": {}}}
    assert opened["tools"] == [{"name": "bare", **empty}, {"name": "echo", **empty}]
    assert "gauge_lint" in opened["warning"]
    before = await gauge.ask("traces")
    found = await gauge.ask("lint", **started_by(command))
    assert found["total_tools"] == 3
    assert {issue["tool_name"] for issue in found["issues"]} == {"bare", "(tool 2)", "echo"}
    assert await gauge.ask("traces") == before, "lint stores nothing"


async def test_every_kind_of_content_becomes_a_short_string(gauge, session):
    content = [
        {"type": "image", "mimeType": "image/png", "data": "QUJD" * 1000},
        {"type": "resource_link", "uri": "file:///a.txt", "name": "a"},
        {"type": "resource", "resource": {"uri": "memo://1", "text": "buy milk"}},
        {"type": "resource", "resource": {"uri": "memo://2", "blob": "QQ=="}},
    ]
    reply = await gauge.call(session, "give", content=content, structuredContent={"n": 2**70})
    image, link, text, blob = reply["result"]["content"]
    assert image.startswith("[image: image/png, 3000 bytes, sha256 ")
    assert link == "[resource link: file:///a.txt, a]"
    assert text == "[resource: memo://1]\nbuy milk"
    assert blob.startswith("[resource: memo://2, unknown type, 1 bytes, ")
    assert reply["result"]["structured_content"] == {"n": 2**70}


async def test_a_large_result_is_measured_whole_and_cut_with_a_mark(gauge, session):
    reply = await gauge.call(session, "big", size=3_000_000)
    [text] = reply["result"]["content"]
    assert text.startswith("x" * 100_000 + "[cut: 2900000 characters")
    assert reply["result"]["truncated"]
    assert reply["metrics"]["response_bytes"] == 3_000_000


async def test_200_concurrent_calls_over_4_traces_are_all_recorded(gauge):
    sessions = await asyncio.gather(*(gauge.connect(unruly()) for _ in range(4)))
    replies = await asyncio.gather(*(gauge.text(sessions[n % 4], "echo", n=n) for n in range(200)))
    assert replies == [str(n) for n in range(200)]
    for index, session in enumerate(sessions):
        assert (await gauge.ask("disconnect", session_id=session))["total_calls"] == 50
        calls = await gauge.calls(session)
        assert [call["sequence"] for call in calls] == list(range(1, 51))
        assert sorted(call["arguments"]["n"] for call in calls) == list(range(index, 200, 4))
        assert all(call["result"]["content"] == [str(call["arguments"]["n"])] for call in calls)


async def test_traces_lists_and_pages(gauge):
    older, newer = [await gauge.connect(unruly(), scenario_id="paging") for _ in range(2)]
    for word in ("one", "two", "three"):
        await gauge.call(older, "echo", word=word)
    await gauge.ask("disconnect", session_id=older)
    first = await gauge.ask("traces", scenario_id="paging", limit=1)
    second = await gauge.ask("traces", scenario_id="paging", offset=first["next_offset"])
    rows = [*first["traces"], *second["traces"]]
    assert [(row["trace_id"], row["status"], row["total_calls"]) for row in rows] == [
        (newer, "running", 0),
        (older, "completed", 3),
    ]
    assert second["next_offset"] is None
    shown = await gauge.ask("traces", trace_id=older, offset=1, limit=1, result_chars=2)
    [call] = shown["calls"]
    assert (call["arguments"], shown["next_offset"]) == ({"word": "two"}, 2)
    assert call["result"]["content"][0].startswith("tw[cut: 1 characters")
    assert shown["trace"]["server_name"] == "unruly 1"


async def test_no_secret_is_stored_even_where_it_recurs_without_its_name(gauge):
    session = await gauge.connect(unruly("--api-key", "on-the-command-line", "--greeting", "hi"))
    await gauge.call(session, "whereabouts")
    await gauge.call(session, "getenv", name="SHOP_API_KEY")
    assert await gauge.text(session, "echo", password="in-an-argument") == "in-an-argument"
    login = [{"type": "text", "text": '{"access_token": "in-a-result-text"}'}]
    await gauge.call(session, "give", content=login)
    await gauge.call(session, "echo", ticket="in-a-result-text", user="alice")
    error = await gauge.failed_call(session, "crash", last_words="bad key on-the-command-line")
    assert error["message"].endswith("bad key [masked]")
    await gauge.ask("disconnect", session_id=session)
    kept = stored_bytes(gauge.product)
    assert b"alice" in kept
    for secret in (b"on-the-command", b"from-the-environment", b"in-an-argument", b"in-a-result"):
        assert secret not in kept
        assert secret not in gauge.product.stderr_path.read_bytes()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
async def test_only_the_owner_can_read_the_database(gauge, session):
    files = [path for path in (gauge.product.home / ".mcp-gauge").iterdir() if path.is_file()]
    modes = {path.name: path.stat().st_mode & 0o777 for path in files}
    assert modes == dict.fromkeys(["gauge.db", "gauge.db-wal", "gauge.db-shm"], 0o600)


async def prompt(gauge, name, **arguments):
    [message] = (await gauge.client.get_prompt(name, arguments)).messages
    assert message.role == "user"
    return message.content.text


async def test_prompts_keep_their_names_and_arguments(gauge):
    server = {"server_command": False, "server_args": False, "server_url": False}
    prompts = (await gauge.client.list_prompts()).prompts
    assert {each.name: {a.name: a.required for a in each.arguments} for each in prompts} == {
        "mcp-server-dev-workflow": {"task_description": True, **server},
        "fix-quality-issues": {"lint_json": False},
        "regression-test": {"baseline_trace_id": True, **server},
    }
    with pytest.raises(MCPError, match="baseline_trace_id"):
        await prompt(gauge, "regression-test")


async def test_prompts_show_ready_connection_arguments(gauge):
    command = {"server_command": "uv", "server_args": " run, ,app.py "}
    text = await prompt(gauge, "mcp-server-dev-workflow", task_description="Add {x}", **command)
    assert "Add {x}" in text
    assert '{"server_command": "uv", "server_args": ["run", "app.py"]}' in text
    text = await prompt(gauge, "regression-test", baseline_trace_id="t1", server_url="u", **command)
    assert '{"server_url": "u"}' in text
    assert '["t1"]' in text
    assert "Neither" in await prompt(gauge, "regression-test", baseline_trace_id="t1")
    assert '````json\n["```"]\n````' in await prompt(
        gauge, "fix-quality-issues", lint_json='["```"]'
    )
