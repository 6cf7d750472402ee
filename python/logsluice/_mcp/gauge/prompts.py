"""The three prompts."""

import json
import re
from collections.abc import Mapping

from logsluice._mcp.toolset import Prompt

_SERVER_ARGUMENTS = {
    "server_command": "Program that starts a stdio server.",
    "server_args": "The program's arguments, separated by commas.",
    "server_url": "URL of an HTTP server; it wins over server_command.",
}

_WORKFLOW = """\
Build or change an MCP server, and measure it with Gauge until it is easy for an agent to use.

## Task
{task}

## Server
{server}

## Steps
1. Do the task.
2. Call gauge_lint. Fix errors, then warnings, then the rest, and lint again.
3. Call gauge_connect. With gauge_proxy_call, and guided only by the tools' descriptions, try a
   normal call of each tool, a chain in which one result feeds the next call, edge cases, and
   calls that should fail. Keep the calls that should fail in a session of their own.
4. Call gauge_disconnect, and say honestly in task_success whether the task was achieved.
5. Call gauge_evaluate with max_steps, required_tools and max_response_tokens that fit the task.
6. Call gauge_report with the traces, and act on its recommendations.
7. Repeat until lint is clean, the evaluation passes, and no unintended error or redundant call
   remains. Connect again after each change, so that the new code runs.
"""

_FIXES = """\
Fix the issues that Gauge found in an MCP server's tools.

## Issues
{issues}

## Recipes
Take errors first, then warnings, then info. An issue's also_in names further tools that have it.

- malformed-tool, invalid-schema: correct the named field; a schema is an object of type "object".
- illegal-name, duplicate-name: give each tool its own name of letters, digits, _ and -.
- no-tools: register the tools before the server starts to answer.
- missing-description: say what the tool does, when to use it, and what it returns.
- missing-param-description, undescribed-parameter: give the meaning, the format and an example.
- ambiguous-description: replace the vague words with the cases or values that are meant.
- missing-default-value: add a default to the schema, or say what omitting the parameter does.
- missing-return-description: add a sentence on the result, or publish an output schema.
- similar-tools: merge the tools, or say in each description when to choose it.
- strict-client: use the plainer form that the suggestion names.
- missing-annotations: set readOnlyHint, and destructiveHint for a tool that writes.
- description-too-short: add when to use the tool and what it returns.
- description-too-long: move details to the parameters that they concern.

Then call gauge_lint again, and repeat until it finds nothing.
"""

_REGRESSION = """\
Check that a change has not made an MCP server worse than it was in the trace {baseline}.

## Server
{server}

## Steps
1. Call gauge_report with trace_ids [{baseline}], and gauge_traces with that trace_id to see the
   calls and their arguments.
2. Call gauge_replay with that trace_id. It repeats the read-only calls; name other tools in
   allow_tools only if repeating them is safe. Read its changed results and breaking changes.
   If only times or ids differ, replay again with those fields in ignore_fields.
3. Unless every call was the same, repeat the whole task yourself: gauge_connect,
   gauge_proxy_call for each call, and gauge_disconnect with task_success.
4. Call gauge_compare with the baseline and the new trace.
5. Fix the server and repeat until the verdict is improved or unchanged.
"""


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}json\n{text}\n{fence}"


def _server(given: Mapping[str, str]) -> str:
    connection: dict[str, object]
    if url := given.get("server_url", "").strip():
        connection = {"server_url": url}
    elif command := given.get("server_command", "").strip():
        words = (word.strip() for word in given.get("server_args", "").split(","))
        connection = {"server_command": command, "server_args": [word for word in words if word]}
    else:
        return "Neither server_command nor server_url was given. Find out how the server starts."
    return f"Use these connection arguments:\n{_fenced(json.dumps(connection, ensure_ascii=False))}"


def _workflow(given: Mapping[str, str]) -> str:
    return _WORKFLOW.format(task=given["task_description"], server=_server(given))


def _fixes(given: Mapping[str, str]) -> str:
    found = given.get("lint_json", "").strip()
    return _FIXES.format(issues=_fenced(found) if found else "Call gauge_lint to find them.")


def _regression(given: Mapping[str, str]) -> str:
    baseline = json.dumps(given["baseline_trace_id"], ensure_ascii=False)
    return _REGRESSION.format(baseline=baseline, server=_server(given))


PROMPTS = (
    Prompt(
        "mcp-server-dev-workflow",
        "Develop an MCP server by linting, tracing and evaluating it until it passes.",
        _workflow,
        required={"task_description": "What to build or change."},
        optional=_SERVER_ARGUMENTS,
    ),
    Prompt(
        "fix-quality-issues",
        "Fix the issues that gauge_lint found, the most severe first.",
        _fixes,
        optional={"lint_json": "The reply of gauge_lint."},
    ),
    Prompt(
        "regression-test",
        "Repeat a baseline trace against the changed server, and compare the two.",
        _regression,
        required={"baseline_trace_id": "The trace from before the change."},
        optional=_SERVER_ARGUMENTS,
    ),
)
