"""Invents the least arguments that a tool's schema allows."""

import math
import re
from typing import Any

from logsluice._gauge.protocol.schemas import forms, required_in
from logsluice._gauge.wire import Json, as_list, as_object, as_text

EXAMPLE_TEXT = "1"
"""It also passes where a number or an id is wanted as text."""

_MOST_VALUES = 200
_LONGEST = 1000
_FORMATTED = {
    "date": "2025-01-01",
    "date-time": "2025-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "PT1S",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "email": "name@example.invalid",
}
_QUOTED_EXAMPLE = re.compile(r"""(?:e\.g\.|such as|example)[,: ]+(['"`])([^'"`:]{1,100})\1""")
# Given one of these, even a read-only tool would contact someone.
_ADDRESS = re.compile(
    r"(?:url|uri|iri|link|host|hostname|server|domain|endpoint|addr|address|ipv[46]|(?:^|_)ip)s?$",
    re.IGNORECASE,
)


class _CannotInventError(Exception):
    pass


def example_arguments(schema: Json) -> Json | None:
    """The required ones, or None if they hold an address or have no end."""
    try:
        return _Inventor(schema).members(forms(schema, schema))
    except _CannotInventError:
        return None


class _Inventor:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._values = 0

    def members(self, shapes: list[Json]) -> Json:
        properties: Json = {}
        for shape in reversed(shapes):
            properties |= as_object(shape.get("properties"))
        required = next(filter(None, map(required_in, shapes)), [])
        return {name: self._value(name, properties.get(name)) for name in required}

    def _value(self, name: str, node: Any) -> Any:
        shapes = forms(self._root, node)
        told: Json = {}
        for shape in reversed(shapes):
            if shape.get("type") != "null":
                told |= shape
        self._values += 1
        is_address = _ADDRESS.search(name) or _ADDRESS.search(as_text(told.get("format")))
        if is_address or self._values > _MOST_VALUES:
            raise _CannotInventError
        stated = [told[key] for key in ("const", "default") if told.get(key) is not None]
        if stated := stated + as_list(told.get("examples")) + as_list(told.get("enum")):
            return stated[0]
        match next(iter(as_list(told.get("type"))), told.get("type")):
            case "object":
                return self.members(shapes)
            case "array":
                count = _size(told.get("minItems"))
                return [self._value(name, told.get("items")) for _ in range(count)]
            case "integer" | "number":
                return _number(told)
            case "boolean":
                return False
        if shown := _QUOTED_EXAMPLE.search(as_text(told.get("description"))):
            return shown[2]
        text = EXAMPLE_TEXT * _size(told.get("minLength"))
        return _FORMATTED.get(as_text(told.get("format")), text)


def _size(least: Any) -> int:
    return min(max(least, 1), _LONGEST) if isinstance(least, int) else 1


def _number(told: Json) -> float:
    """1, or the nearest number to it within the bounds."""
    value: float = 1
    for keyword, nearest, margin in (
        ("minimum", max, 0),
        ("exclusiveMinimum", max, 1),
        ("maximum", min, 0),
        ("exclusiveMaximum", min, -1),
    ):
        bound = told.get(keyword)
        if type(bound) is int or (type(bound) is float and math.isfinite(bound)):
            value = nearest(value, bound + margin)
    return value
