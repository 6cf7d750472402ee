"""docs/gauge.md names what the product really offers."""

import re
from pathlib import Path

from logsluice._gauge.lint.issue import SEVERITIES
from logsluice._gauge.traces.evaluate import Criteria
from logsluice._mcp.gauge.prompts import PROMPTS

MANUAL = (Path(__file__).parents[2] / "docs/gauge.md").read_text(encoding="utf-8")
SERVER = "`server_command` `server_args` `server_url` `transport_type` `headers`"


def table(heading):
    rows = MANUAL.partition(f"\n| {heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in row.split("|")[1:]] for row in rows]


def names(cell):
    return re.findall(r"`(.+?)`", cell.replace("*server*", SERVER))


async def test_tools(gauge):
    tools = (await gauge.client.list_tools()).tools
    assert {names(row[0])[0]: set(names(row[1])) for row in table("Tool")} == {
        tool.name: set(tool.input_schema["properties"]) for tool in tools
    }


def test_rules_and_their_recipes():
    assert {names(row[0])[0]: row[1] for row in table("Rule")} == SEVERITIES
    [recipes] = (each.render({}) for each in PROMPTS if each.name == "fix-quality-issues")
    assert [rule for rule in SEVERITIES if rule not in recipes] == []


def test_criteria():
    assert {name for row in table("Criterion") for name in names(row[0])} == {
        *Criteria.model_fields
    }
