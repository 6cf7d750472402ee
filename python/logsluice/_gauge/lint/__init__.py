"""Finds what makes a server's tools hard for a model or a client to use."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from logsluice._errors import invalid_argument, quoted
from logsluice._gauge.client.declaration import CAPABLE, decline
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


class Ignored:
    """Rules to skip, each written as `RULE` or `RULE:TOOL`."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        split = (pattern.partition(":") for pattern in patterns)
        self._pairs = {(rule.strip(), tool.strip()) for rule, _, tool in split}
        if unknown := sorted({rule for rule, _ in self._pairs} - SEVERITIES.keys()):
            raise invalid_argument(
                f"Unknown rule {quoted(unknown[0])}. Write RULE or RULE:TOOL, with one of: "
                f"{', '.join(SEVERITIES)}."
            )

    def covers(self, rule: str, tool: str = "") -> bool:
        return (rule, "") in self._pairs or (rule, tool) in self._pairs


async def lint_server(target: Target, settings: Settings, ignored: Ignored) -> Json:
    client = await connect(target, settings, CAPABLE, decline)
    await client.close()
    return await asyncio.to_thread(lint_tools, client.tools, ignored)


def lint_tools(tools: Sequence[Any], ignored: Ignored | None = None) -> Json:
    ignored = ignored or Ignored()
    issues: dict[object, Json] = {}
    for name, issue in _findings(tools):
        if ignored.covers(issue.rule, name):
            continue
        # Each name and description is its own text to mend. Parameters are usually shared.
        key = len(issues) if issue.field in ("name", "description", "tool") else issue
        if key in issues:
            issues[key].setdefault("also_in", []).append(name)
            continue
        issues[key] = {
            "tool_name": name,
            "severity": issue.severity or SEVERITIES[issue.rule],
            "rule": issue.rule,
            "message": issue.message,
            "suggestion": issue.suggestion,
            "field": issue.field,
        }
    size = size_of(dumps(tools))
    return {
        "total_tools": len(tools),
        "total_issues": len(issues),
        "issues": [*issues.values()],
        "tool_list_bytes": size.bytes,
        "tool_list_tokens": size.tokens,
    }


def _findings(tools: Sequence[Any]) -> Iterator[tuple[str, Issue]]:
    if not tools:
        advice = "Check that they are registered. If it is meant to have none, ignore this rule."
        yield "(server)", Issue("no-tools", "tools", "The server lists no tools.", advice)
    likeness = Likeness()
    for number, tool in enumerate(tools, 1):
        name = as_text(as_object(tool).get("name")) or f"(tool {number})"
        for issue in sorted(_issues(tool, likeness), key=lambda issue: _ORDER[issue.rule]):
            yield name, issue


def _issues(tool: Any, likeness: Likeness) -> Iterator[Issue]:
    if not isinstance(tool, dict):
        advice = "List an object with name, description and inputSchema."
        yield Issue("malformed-tool", "tool", "This entry of the list is not an object.", advice)
        return
    for check in (*_CHECKS, likeness.issues):
        yield from check(tool)
