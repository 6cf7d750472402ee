"""Turns a target's result into text, measures it, and checks it against the output schema."""

import hashlib
from collections.abc import Iterable
from typing import Any

from jsonschema.protocols import Validator

from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.engines.schemas import validator_of
from logsluice._gauge.store.rows import Size
from logsluice._gauge.wire import Json, as_object, as_text, dumps

MAX_RESULT_CHARACTERS = 100_000


def size_of(text: str) -> Size:
    """Tokens are an estimate: one for four ASCII characters, and one for each other character."""
    plain = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return Size(len(text.encode()), -(-plain // 4) + len(text) - plain)


def response_size(result: Json) -> Size:
    """The content or the structured content, whichever is larger: a model is shown only one."""
    content = size_of("".join(_text_in(block) or dumps(block) for block in _blocks(result)))
    structured = result.get("structuredContent")
    return content if structured is None else max(content, size_of(dumps(structured)))


def as_strings(result: Json) -> Json:
    """One string for each content block, with binary data described instead of copied."""
    plain = {"content": [*map(_describe, _blocks(result))], "is_error": bool(result.get("isError"))}
    if result.get("structuredContent") is not None:
        plain["structured_content"] = result["structuredContent"]
    return plain


def shortened(result: Json, most: int = MAX_RESULT_CHARACTERS) -> Json:
    """At most `most` characters of content, and as many of structured content. Cuts are marked."""
    content, room = [], most
    blocks = result.get("content", [])
    for index, block in enumerate(blocks):
        if len(block) > room:
            content.append(block[:room] + _cut("".join(blocks[index:])[room:]))
            break
        content.append(block)
        room -= len(block)
    short = {**result, "content": content}
    if "structured_content" in result and len(text := dumps(result["structured_content"])) > most:
        short["structured_content"] = _cut(text)
    return short if short == result else {**short, "truncated": True}


def _cut(rest: str) -> str:
    # The digest lets a replay notice a change in what was left out.
    return f"[cut: {len(rest)} characters, sha256 {_digest(rest)}]"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _blocks(result: Json) -> list[Any]:
    content = result.get("content") or []
    return content if isinstance(content, list) else [content]


def _text_in(block: Any) -> str:
    return as_text(as_object(block).get("text"))


def _describe(block: Any) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "image" | "audio" as kind, "data": str(data)}:
            return f"[{kind}: {_binary(block, data)}]"
        case {"type": "resource_link", "uri": str(uri)}:
            about = (as_text(block.get(key)) for key in ("name", "mimeType", "description"))
            return f"[resource link: {', '.join([uri, *filter(None, about)])}]"
        case {"type": "resource", "resource": {"uri": str(uri), "text": str(text)}}:
            return f"[resource: {uri}]\n{text}"
        case {"type": "resource", "resource": {"uri": str(uri), "blob": str(data)} as resource}:
            return f"[resource: {uri}, {_binary(resource, data)}]"
    return dumps(block)


def _binary(holder: Json, base64: str) -> str:
    length = len(base64.rstrip("=")) * 3 // 4
    return f"{holder.get('mimeType', 'unknown type')}, {length} bytes, sha256 {_digest(base64)}"


def tools_by_name(tools: Iterable[Any]) -> dict[str, Json]:
    return {tool["name"]: tool for tool in map(as_object, tools) if as_text(tool.get("name"))}


class ResultChecker:
    """Finds the results that a strict client would refuse."""

    def __init__(self, tools: Iterable[Any] = ()) -> None:
        self._tools = tools_by_name(tools)
        self._validators: dict[str, Validator] = {}

    def fault_in(self, tool_name: str, result: Json) -> RequestError | None:
        if not isinstance(result.get("content", []), list):
            return RequestError(Kind.PROTOCOL_ERROR, "The result's content is not a list.")
        schema = self._tools.get(tool_name, {}).get("outputSchema")
        if result.get("isError") or not isinstance(schema, dict):
            return None
        if "structuredContent" not in result:
            problem = "The tool has an output schema, but gave no structuredContent."
            return RequestError(Kind.OUTPUT_SCHEMA, problem)
        try:
            if tool_name not in self._validators:
                self._validators[tool_name] = validator_of(schema)
            errors = self._validators[tool_name].iter_errors(result["structuredContent"])
            error = next(iter(errors), None)
        except Exception:
            return None  # The schema itself is broken, which lint reports.
        if error is None:
            return None
        # The validator's own message quotes the value, which may be a secret.
        rule = f"{error.validator}: {dumps(error.validator_value)[:200]}"
        problem = f"structuredContent breaks the output schema at {error.json_path} ({rule})."
        return RequestError(Kind.OUTPUT_SCHEMA, problem)
