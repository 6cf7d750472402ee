"""Rules on a tool's form: its name, its annotations and its schemas."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from logsluice._errors import quoted
from logsluice._gauge.lint.issue import Issue
from logsluice._gauge.protocol.schemas import (
    COMBINERS,
    look_up,
    references,
    schema_faults,
    subschemas,
)
from logsluice._gauge.wire import Json, as_object

_LEGAL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PORTABLE_PARAMETER = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_TYPING_KEYWORDS = {"type", "$ref", "enum", "const", *COMBINERS}


def name_issues(tool: Json) -> Iterator[Issue]:
    name = tool.get("name")
    advice = "Use 1 to 64 ASCII letters, digits, '_' or '-'."
    if not isinstance(name, str):
        yield Issue("illegal-name", "name", "The name is absent, or is not a string.", advice)
    elif not _LEGAL_NAME.fullmatch(name):
        yield Issue("illegal-name", "name", f"MCP does not allow the name {quoted(name)}.", advice)
    elif not _PORTABLE_NAME.fullmatch(name):
        message = "Some clients refuse a name with a dot, or of more than 64 characters."
        yield Issue("strict-client", "name", message, advice)


def annotation_issues(tool: Json) -> Iterator[Issue]:
    hints = as_object(tool.get("annotations"))
    expected = [
        ("description", tool.get("description"), str, "a string"),
        ("annotations", tool.get("annotations"), dict, "an object"),
        *((f"annotations.{hint}", hints.get(hint), bool, "true or false") for hint in _HINTS),
    ]
    for field, value, kind, wanted in expected:
        if value is not None and not isinstance(value, kind):
            message = f"{field} has the wrong type, so clients may refuse the whole list."
            yield Issue("malformed-tool", field, message, f"Make it {wanted}.")
    if hints.get("readOnlyHint") is None and hints.get("destructiveHint") is None:
        message = "No annotation says whether the tool changes anything."
        advice = "Set readOnlyHint, and destructiveHint for a tool that writes."
        yield Issue("missing-annotations", "annotations", message, advice)


def schema_issues(tool: Json) -> Iterator[Issue]:
    for key in ("inputSchema", "outputSchema"):
        if key == "inputSchema" or tool.get(key) is not None:
            for path, message in schema_faults(tool.get(key)):
                advice = 'Publish a valid JSON Schema with "type": "object".'
                yield Issue("invalid-schema", ".".join((key, *path)), message, advice)
    for path, feature, advice in _unportable(as_object(tool.get("inputSchema"))):
        message = f"Some clients refuse {feature}."
        yield Issue("strict-client", ".".join(("inputSchema", *path)), message, advice)


def _unportable(schema: Json) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Valid JSON Schema that the function-calling APIs of models do not all accept."""
    for keyword in (*COMBINERS, "not", "enum"):
        if keyword in schema:
            yield (keyword,), f"{keyword} at the top", "Use one object, with optional properties."
    for path, reference in references(schema):
        if not reference.startswith("#"):
            yield path, "a reference to another document", "Write the schema in place."
    if _is_recursive(schema):
        yield (), "a recursive schema", "Spell out the levels that are needed."
    for name in as_object(schema.get("properties")):
        if not _PORTABLE_PARAMETER.fullmatch(name):
            advice = "Use 1 to 64 ASCII letters, digits, '_', '.' or '-'."
            yield ("properties", name), f"the parameter name {quoted(name)}", advice
    for path, node in subschemas(schema):
        shape = as_object(node)
        if _is_property(path) and not shape.keys() & _TYPING_KEYWORDS:
            yield path, "a property without a type", "Give it a schema object with a type."
        elif isinstance(shape.get("type"), list):
            yield path, "a list of types", "Give one type, and make the property optional."
        elif shape.get("type") == "array" and not isinstance(shape.get("items"), dict):
            yield path, "an array without one schema for its items", "Add items, as an object."


def _is_property(path: tuple[str, ...]) -> bool:
    """In properties.properties.items, the second key is a property's name, not the keyword."""
    run = 0
    while run < len(path) - 1 and path[-2 - run] == "properties":
        run += 1
    return run % 2 == 1


def _is_recursive(schema: Json) -> bool:
    uses = {
        reference: {inner for _, inner in references(look_up(schema, reference))}
        for reference in {reference for _, reference in references(schema)}
    }
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        return True
    return False
