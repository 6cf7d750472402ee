"""Finds what makes a server's tools hard for a model or a client to use."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any

from logsluice._gauge.client.target import Target
from logsluice._gauge.connecting import connect
from logsluice._gauge.lint.issue import SEVERITIES, Issue
from logsluice._gauge.lint.likeness import Likeness
from logsluice._gauge.lint.structure import annotation_issues, name_issues, schema_issues
from logsluice._gauge.lint.wording import description_issues, parameter_issues
from logsluice._gauge.protocol.results import size_of
from logsluice._gauge.settings import Settings
from logsluice._gauge.wire import Json, as_object, as_text, dumps

_ORDER = {rule: place for place, rule in enumerate(SEVERITIES)}
_CHECKS = (description_issues, parameter_issues, name_issues, annotation_issues, schema_issues)


async def lint_server(target: Target, settings: Settings) -> Json:
    connection = await connect(target, settings)
    await connection.close()
    return await asyncio.to_thread(lint_tools, connection.tools)


def lint_tools(tools: Sequence[Any]) -> Json:
    likeness = Likeness()
    issues = [
        {
            "tool_name": as_text(as_object(tool).get("name")) or f"(tool {number})",
            "severity": SEVERITIES[issue.rule],
            "rule": issue.rule,
            "message": issue.message,
            "suggestion": issue.suggestion,
            "field": issue.field,
        }
        for number, tool in enumerate(tools, 1)
        for issue in sorted(_issues(tool, likeness), key=lambda issue: _ORDER[issue.rule])
    ]
    size = size_of(dumps(tools))
    return {
        "total_tools": len(tools),
        "total_issues": len(issues),
        "issues": issues,
        "tool_list_bytes": size.bytes,
        "tool_list_tokens": size.tokens,
    }


def _issues(tool: Any, likeness: Likeness) -> Iterator[Issue]:
    if not isinstance(tool, dict):
        advice = "List an object with name, description and inputSchema."
        yield Issue("malformed-tool", "tool", "This entry of the list is not an object.", advice)
        return
    for check in (*_CHECKS, likeness.issues):
        yield from check(tool)
