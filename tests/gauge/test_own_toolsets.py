"""Gauge, turned on logsluice itself."""

import json
from pathlib import Path

from tests.support.process import EXECUTABLE

# Recorded with `logsluice gauge proxy -- logsluice serve`, and saved by `gauge show latest --json`.
INVESTIGATION = Path(__file__).parents[1] / "data/gauge/demo-investigation.json"
BUDGET = {
    "max_steps": 5,
    "max_errors": 0,
    "max_response_tokens": 2000,
    "max_tool_list_tokens": 2000,
}


def test_our_three_toolsets_lint_clean(product):
    server = [EXECUTABLE, "serve", "logs", "debug", "gauge"]
    done = product.run("gauge", "lint", "--fail-on", "info", "--json", "--", *server)
    found = json.loads(done.stdout)
    assert (found["issues"], done.returncode) == ([], 0)
    assert found["total_tools"] == 10 + 11 + 9


def test_an_investigation_of_the_demo_replays_within_its_budget(product, store):
    # The sample moves with the clock, so the results differ, but must show the same cause.
    flags = ["--ignore-results", "--criteria", json.dumps(BUDGET), "--json"]
    done = product.run("gauge", "replay", INVESTIGATION, *flags, "--", EXECUTABLE, "serve")
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)
    assert (found["counts"]["same"], found["breaking_changes"]) == (5, [])
    replies = {call.tool_name: call.result["content"][0] for call in store.calls(found["trace_id"])}
    for tool in ("summarizeLogs", "queryLogs"):
        assert "java.net.ConnectException: Connection refused" in replies[tool]
        assert "PaymentRepository.reserve" in replies[tool]
