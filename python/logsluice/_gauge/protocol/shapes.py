"""Checks messages against the protocol's own schema, as the SDK's `mcp_types` publishes it.

That package is slow to load, so it is imported only for a message that needs it.
"""

import base64
from collections.abc import Iterator
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from logsluice._gauge.client.declaration import HANDSHAKE_REVISION
from logsluice._gauge.protocol.methods import TOOL_CALL
from logsluice._gauge.wire import Json, as_list, as_object, dumps

_Location = tuple[int | str, ...]


def known_revisions() -> tuple[str, ...]:
    from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

    return KNOWN_PROTOCOL_VERSIONS


def load_shapes() -> None:
    """Does now what the first result that is more than plain text would otherwise wait for."""
    result_fault(TOOL_CALL, {"content": []}, HANDSHAKE_REVISION)


def content_fault(method: str, result: Json) -> str | None:
    """A fault in the part of a call's result that all revisions share."""
    if method == TOOL_CALL:
        if result.get("structuredContent") is not None:
            result = {"content": [], **result, "structuredContent": None}
        if _is_plain_text(result):
            return None
    return result_fault(method, result, HANDSHAKE_REVISION, allow_nulls=True)


def result_fault(
    method: str, result: Json, revision: str, *, allow_nulls: bool = False
) -> str | None:
    from mcp_types.methods import SERVER_RESULTS

    shape = SERVER_RESULTS.get((method, revision))
    shape = shape or SERVER_RESULTS.get((method, HANDSHAKE_REVISION))
    fault = _fault(shape, result, allow_nulls=allow_nulls) or next(_bad_base64(result), None)
    return fault and f"The result of {method} breaks the protocol at {fault}."


def message_fault(message: Json, revision: str) -> str | None:
    """A fault in a request or notification of the server. One of its own invention has none."""
    from mcp_types.methods import SERVER_NOTIFICATIONS, SERVER_REQUESTS

    shapes = SERVER_REQUESTS if "id" in message else SERVER_NOTIFICATIONS
    fault = _fault(shapes.get((message["method"], revision)), message)
    return fault and f"{message['method']} breaks the protocol at {fault}."


def _is_plain_text(result: Json) -> bool:
    content = result.get("content")
    return (
        isinstance(content, list)
        and isinstance(result.get("isError", False), bool)
        and all(
            len(block) == 2 and block.get("type") == "text" and isinstance(block.get("text"), str)
            for block in map(as_object, content)
        )
    )


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _fault(shape: Any, value: Json, *, allow_nulls: bool = False) -> str | None:
    if shape is None:
        return None
    try:
        read = _adapter(shape).validate_json(
            dumps(value), strict=True, by_alias=True, by_name=False
        )
    except ValidationError as error:
        return _likeliest(error.errors(include_input=False))
    if not allow_nulls and (location := next(_nulls(read), None)):
        return f"{_path(location)}: it is null, which the TypeScript SDK refuses. Leave the key out"
    return None


def _nulls(read: Any, location: _Location = ()) -> Iterator[_Location]:
    """The Python models take null for any optional key. The protocol allows only its absence."""
    if isinstance(read, list):
        for index, item in enumerate(read):
            yield from _nulls(item, (*location, index))
    elif isinstance(read, BaseModel):
        for name, field in type(read).model_fields.items():
            value, here = getattr(read, name), (*location, field.alias or name)
            is_typed = not field.is_required() and Any not in get_args(field.annotation)
            if value is None and name in read.model_fields_set and is_typed:
                yield here
            yield from _nulls(value, here)


def _likeliest(errors: list[ErrorDetails]) -> str:
    """A content block fails once for each kind. Only the kind that its `type` names matters."""
    wrong_kinds = [e["loc"][:-1] for e in errors if e["loc"][-1:] == ("type",) and _is_kind(e)]
    for error in errors:
        if not any(error["loc"][: len(kind)] == kind for kind in wrong_kinds):
            return f"{_path(error['loc'])}: {error['msg']}"
    return f"{_path(wrong_kinds[0])}.type: this is no type of content block"


def _is_kind(error: ErrorDetails) -> bool:
    return len(error["loc"]) > 1 and _names_a_class(error["loc"][-2])


def _names_a_class(step: int | str) -> bool:
    """Pydantic puts the class of each alternative into a location. The protocol's keys differ."""
    return isinstance(step, str) and step[:1].isupper()


def _path(location: _Location) -> str:
    steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in location if not _names_a_class(s))
    return "".join(steps).removeprefix(".") or "its top"


def _bad_base64(result: Json) -> Iterator[str]:
    for key in ("content", "contents", "messages"):
        for index, part in enumerate(map(as_object, as_list(result.get(key)))):
            block = as_object(part.get("content")) if key == "messages" else part
            data = as_object(block.get("resource", block)).get("blob")
            if block.get("type") in ("image", "audio"):
                data = block.get("data")
            text = "".join(str(data or "").split())
            try:
                base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
            except ValueError:
                yield f"{key}[{index}]: the data is not base64"
