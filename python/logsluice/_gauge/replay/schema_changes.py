"""Finds the changes to a schema that break existing callers."""

from collections.abc import Iterable, Iterator

from logsluice._gauge.protocol.schemas import COMBINERS, Field, fields, forms
from logsluice._gauge.wire import Json, as_list, dumps

_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_ANY_TYPE = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})


def paired(old: Json, new: Json) -> Iterator[tuple[str, Field | None, Field | None]]:
    """Each property as it was and is. What lies within an added or removed one is passed over."""
    before, after = ({field.path: field for field in fields(schema)} for schema in (old, new))
    for path, field in (before | after).items():
        if not field.parent or (field.parent in before and field.parent in after):
            yield path, before.get(path), after.get(path)


def input_changes(old: Json, new: Json) -> Iterator[tuple[str, str]]:
    for path, was, now in paired(old, new):
        if now is None:
            yield path, "The parameter was removed."
        elif now.required and not (was and was.required):
            yield path, "The parameter is now required."
        if was and now:
            for suffix, before, after in _with_items(old, was, new, now):
                if lost := _lost(before, after):
                    yield path + suffix, f"It no longer accepts {lost}."
                for message in _tightened(before, after):
                    yield path + suffix, message


def output_changes(old: Json, new: Json) -> Iterator[tuple[str, str]]:
    for path, was, now in paired(old, new):
        if now is None:
            yield path, "The field was removed."
        elif was:
            if was.required and not now.required:
                yield path, "The field may now be absent."
            for suffix, before, after in _with_items(old, was, new, now):
                if gained := _lost(after, before):
                    yield path + suffix, f"It may now hold {gained}."


def _with_items(
    old: Json, was: Field, new: Json, now: Field
) -> Iterator[tuple[str, list[Json], list[Json]]]:
    """The forms of a property, then those of its items if it was and is a list."""
    yield "", was.forms, now.forms
    before, after = (
        [item for form in field.forms for item in forms(root, form.get("items"))]
        for root, field in ((old, was), (new, now))
    )
    if before and after:
        yield "[]", before, after


def _lost(before: list[Json], after: list[Json]) -> str:
    """Names what `before` allows and `after` does not."""
    if types := _types(before) - _types(after):
        return _joined(types - {"integer"} if "number" in types else types)
    was, now = _choices(before), _choices(after)
    if now is None:
        return ""
    return f"values other than {_joined(now)}" if was is None else _joined(was - now)


def _joined(values: Iterable[str]) -> str:
    return ", ".join(sorted(values))


def _types(shapes: list[Json]) -> frozenset[str]:
    names = {
        str(name)
        for shape in shapes
        if "type" in shape
        for name in as_list(shape["type"]) or [shape["type"]]
    }
    return frozenset(names | {"integer"} if "number" in names else names) or _ANY_TYPE


def _choices(shapes: list[Json]) -> set[str] | None:
    """The only values allowed, as JSON, or None if any value of the type will do."""
    choices: set[str] = set()
    for shape in shapes:
        if "enum" in shape or "const" in shape:
            choices.update(map(dumps, as_list(shape.get("enum")) or [shape.get("const")]))
        elif shape.get("type") != "null" and not shape.keys() & {"$ref", *COMBINERS}:
            return None
    return choices or None


def _tightened(before: list[Json], after: list[Json]) -> Iterator[str]:
    for keyword in (*_UPPER_BOUNDS, *_LOWER_BOUNDS):
        loosest = max if keyword in _UPPER_BOUNDS else min
        was, now = (
            [shape[keyword] for shape in shapes if isinstance(shape.get(keyword), int | float)]
            for shapes in (before, after)
        )
        if now and (not was or loosest(*was, *now) != loosest(now)):
            yield f"Its {keyword} is now {loosest(now)}."
    old, new = ({dumps(s["pattern"]) for s in each if "pattern" in s} for each in (before, after))
    if new - old:
        yield f"It must now match {_joined(new)}."
