"""JSON as other programs write it.

This uses the standard library, because orjson refuses or rounds what real servers send: half a
surrogate pair where JavaScript cut a string, and integers beyond 64 bits.
"""

import json
import re
from typing import Any

Json = dict[str, Any]

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 128

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_decode = json.JSONDecoder(parse_constant=str).decode
dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class TooDeepError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"the JSON is nested more than {MAX_DEPTH} levels deep")


def loads(text: str) -> Any:
    """A value that is safe to walk recursively and to encode as UTF-8, or `ValueError`."""
    try:
        value = _decode(text)
    except RecursionError:
        raise TooDeepError from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        check_depth(value)
    if _SURROGATE_ESCAPE.search(text):
        return _decode(dumps(value).encode(errors="replace").decode())
    return value


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise TooDeepError


def messages_in(text: str) -> list[Json]:
    """The JSON-RPC message, or batch of them, that `text` holds. Raises only `TooDeepError`."""
    try:
        value = loads(text.lstrip("\ufeff"))
    except TooDeepError:
        raise
    except ValueError:
        return []
    return [
        message
        for message in (value if isinstance(value, list) else [value])
        if isinstance(message, dict) and ("id" in message or "method" in message)
    ]


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""
