"""Pydantic's errors in words, for every toolset. They name a place and a fix, never a value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic_core import ValidationError

_MOST_PROBLEMS = 5
_REWORDED = {
    "missing": "add this key, which is required",
    "int_type": "write a whole number, without quotes",
    "model_type": "write a JSON object, in braces",
}


@dataclass(frozen=True)
class Problem:
    place: str
    """Keys and positions joined by dots. Empty for the document as a whole."""
    fix: str
    is_unknown_key: bool


def problems(error: ValidationError) -> Iterator[Problem]:
    for found in error.errors(include_input=False)[:_MOST_PROBLEMS]:
        place = ".".join(shown_key(str(part)) for part in found["loc"] if part != "[key]")
        fix = _REWORDED.get(found["type"], found["msg"].removeprefix("Value error, "))
        yield Problem(place, fix, found["type"] == "extra_forbidden")


def describe(error: ValidationError) -> str:
    return "; ".join(f"{each.place or 'the top level'}: {each.fix}" for each in problems(error))


def shown_key(key: str) -> str:
    """A URL or a credential may have been typed where a key belongs."""
    return key if re.fullmatch(r"[\w.$ -]{0,64}", key) else "<malformed name>"
