"""Gauge, turned on logsluice itself."""

import json
from contextlib import closing
from pathlib import Path

from tests.debug.fake_agent import FakeAgent
from tests.gauge.driving import STRICT, Wire, through_proxy
from tests.support.process import EXECUTABLE

# Recorded with `logsluice gauge proxy -- logsluice serve`, and saved by `gauge show latest --json`.
INVESTIGATION = Path(__file__).parents[1] / "data/gauge/demo-investigation.json"
ALL_TOOLSETS = [EXECUTABLE, "serve", "logs", "debug", "gauge"]
BUDGET = {
    "max_steps": 5,
    "max_errors": 0,
    "max_response_tokens": 2000,
    "max_tool_list_tokens": 2000,
}


def test_our_three_toolsets_lint_clean(commands):
    done = commands.run("lint", "--fail-on", "info", "--json", "--", *ALL_TOOLSETS)
    found = json.loads(done.stdout)
    assert (found["issues"], done.exit_code) == ([], 0)
    assert found["total_tools"] >= 10 + 11 + 9, "all three were read"


def test_our_three_toolsets_pass_check(commands):
    given = {"connection": "demo", "query": '{service_name=~".+"}'}
    flags = [f"--arguments={tool}={json.dumps(given)}" for tool in ("queryLogs", "countLogs")]
    done = commands.run("check", *flags, *STRICT, "--json", "--", *ALL_TOOLSETS)
    statuses = {check["name"]: check["status"] for check in json.loads(done.stdout)["checks"]}
    assert done.exit_code == 0, done.stdout
    called = ("queryLogs", "list_debug_tools_connections", "gauge_traces")
    assert [statuses[f"tool {name}"] for name in called] == ["passed"] * 3


def test_the_debug_toolset_replays_once_its_times_and_ids_are_ignored(product, commands):
    with closing(FakeAgent()) as agent:
        product.configure({"debugTools": {"agents": {"billing": {"url": agent.url}}}})
        agent.execute("select 1")
        with through_proxy(product, [EXECUTABLE, "serve", "debug"]) as process:
            wire = Wire(process)
            wire.call("list_debug_tools_connections")
            wire.call("get_agent_capabilities")
            assert "select 1" in json.dumps(wire.call("get_last_sql_statements"))
        agent.restart()
        agent.execute("select 1")
        flags = [f"--ignore-field={name}" for name in ("timestamp", "agentInstanceId", "requestId")]
        done = commands.run("replay", "latest", *flags)
    assert done.exit_code == 0, done.stdout


def test_an_investigation_of_the_demo_replays_within_its_budget(commands, store):
    # The sample moves with the clock, so the results differ, but must show the same cause.
    flags = ["--ignore-results", "--criteria", json.dumps(BUDGET), "--json"]
    done = commands.run("replay", INVESTIGATION, *flags, "--", EXECUTABLE, "serve")
    assert done.exit_code == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)
    assert (found["counts"]["same"], found["breaking_changes"]) == (5, [])
    replies = {call.tool_name: call.result["content"][0] for call in store.calls(found["trace_id"])}
    for tool in ("summarizeLogs", "queryLogs"):
        assert "java.net.ConnectException: Connection refused" in replies[tool]
        assert "PaymentRepository.reserve" in replies[tool]
