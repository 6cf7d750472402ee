"""Text as applications send it."""

import re
from typing import Any

import orjson

_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def without_ansi(text: str) -> str:
    return _ANSI.sub("", text) if "\x1b" in text else text


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…[cut {len(text) - most} characters]"


def value_text(value: Any) -> str:
    """A string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else orjson.dumps(value).decode()
