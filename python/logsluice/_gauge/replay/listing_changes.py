"""Compares a server's lists with their recording, and says which changes break callers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from logsluice._gauge.protocol.methods import PROMPTS, RESOURCES, TOOLS, Listing
from logsluice._gauge.protocol.results import by_name, is_read_only
from logsluice._gauge.replay.differences import ABSENT, shown_pair
from logsluice._gauge.replay.schema_changes import input_changes, output_changes, paired
from logsluice._gauge.wire import Json, as_list, as_object


class Change(NamedTuple):
    name: str
    field: str
    message: str
    breaks: bool

    def as_json(self) -> Json:
        return {"tool_name": self.name, "field": self.field, "message": self.message}


def listing_changes(listing: Listing, old: list[Any], new: list[Any]) -> list[Change]:
    before, after = by_name(old, listing.identity), by_name(new, listing.identity)
    return [
        Change(name, *change)
        for name in before | after
        for change in _entry_changes(listing, before.get(name), after.get(name))
    ]


def _entry_changes(
    listing: Listing, old: Json | None, new: Json | None
) -> Iterator[tuple[str, str, bool]]:
    if old is None:
        yield listing.identity, f"The {listing.noun} was added.", False
    elif new is None:
        # Resources are data, such as files, and come and go without a new build.
        yield listing.identity, f"The {listing.noun} was removed.", listing is not RESOURCES
    else:
        for key in ("title", "description", "mimeType"):
            for message in _reworded(key, old.get(key, ABSENT), new.get(key, ABSENT)):
                yield key, message, False
        if listing is TOOLS:
            yield from _tool_changes(old, new)
        elif listing is PROMPTS:
            yield from _schema_changes("arguments", _as_schema(old), _as_schema(new))


def _tool_changes(old: Json, new: Json) -> Iterator[tuple[str, str, bool]]:
    if is_read_only(old) and not is_read_only(new):
        yield "annotations", "The tool is no longer marked read-only.", True
    else:
        before, after = as_object(old.get("annotations")), as_object(new.get("annotations"))
        for hint in before | after:
            for message in _reworded(hint, before.get(hint, ABSENT), after.get(hint, ABSENT)):
                yield "annotations", message, False
    inputs = as_object(old.get("inputSchema")), as_object(new.get("inputSchema"))
    yield from _schema_changes("parameters", *inputs)
    outputs = as_object(old.get("outputSchema")), as_object(new.get("outputSchema"))
    if outputs[0] and not outputs[1]:
        yield "output", "The output schema was removed.", True
    else:
        yield from _schema_changes("output", *outputs)


def _schema_changes(part: str, old: Json, new: Json) -> Iterator[tuple[str, str, bool]]:
    is_output = part == "output"
    for path, message in (output_changes if is_output else input_changes)(old, new):
        yield f"{part}.{path}", message, True
    for path, was, now in paired(old, new):
        field = f"{part}.{path}"
        if was and now:
            for keyword in ("default", "description"):
                values = (each.value_of(keyword, ABSENT) for each in (was, now))
                yield from ((field, message, False) for message in _reworded(keyword, *values))
        elif now and (is_output or not now.required):
            yield field, f"The {'field' if is_output else 'parameter'} was added.", False


def _reworded(what: str, old: Any, new: Any) -> Iterator[str]:
    was, now = shown_pair(old, new)
    if was != now:
        yield f"Its {what} changed from {was} to {now}."


def _as_schema(prompt: Json) -> Json:
    arguments = by_name(as_list(prompt.get("arguments")))
    return {
        "properties": {
            name: {"description": a.get("description")} for name, a in arguments.items()
        },
        "required": [name for name, argument in arguments.items() if argument.get("required")],
    }
