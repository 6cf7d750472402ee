"""Reads JSON Schemas that may be malformed or circular. Nothing is ever fetched."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from logsluice._errors import quoted
from logsluice._gauge.wire import Json, as_list, as_object, as_text

COMBINERS = ("anyOf", "oneOf", "allOf")

_SINGLES = (
    *("items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
)
_LISTS = (*COMBINERS, "prefixItems", "items")
_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")


def dialect_of(schema: Json) -> type[Validator]:
    named = {"$schema": as_text(schema.get("$schema"))}
    try:
        return validator_for(named, default=Draft202012Validator)
    except ValueError:
        return Draft202012Validator


def look_up(root: Json, reference: str) -> Any:
    """What a reference within the schema points at, or None."""
    specification = specification_with(as_text(root.get("$schema")), DRAFT202012)
    try:
        resolver = Registry().resolver_with_root(specification.create_resource(root))
        return resolver.lookup(reference).contents
    # The library assumes a valid schema, and raises the others on a malformed one.
    except (Unresolvable, AttributeError, TypeError, ValueError):
        return None


def subschemas(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """`node` and every schema written inside it, with the keys that lead there."""
    yield path, node
    for key, value in as_object(node).items():
        if key in _SINGLES and isinstance(value, dict):
            yield from subschemas(value, (*path, key))
        elif key in _LISTS:
            for index, child in enumerate(as_list(value)):
                yield from subschemas(child, (*path, key, str(index)))
        elif key in _MAPS:
            for name, child in as_object(value).items():
                yield from subschemas(child, (*path, key, name))


def forms(root: Json, node: Any) -> list[Json]:
    """`node`, and the schemas that it refers to or combines."""
    found: dict[int, Json] = {}
    waiting = [node]
    for form in waiting:
        if isinstance(form, dict) and id(form) not in found:
            found[id(form)] = form
            if isinstance(form.get("$ref"), str):
                waiting.append(look_up(root, form["$ref"]))
            waiting += (option for key in COMBINERS for option in as_list(form.get(key)))
    return list(found.values())


def required_in(schema: Json) -> list[str]:
    return list(dict.fromkeys(n for n in as_list(schema.get("required")) if isinstance(n, str)))


@dataclass(frozen=True)
class Field:
    """A property, named as `filter.tags[].name`."""

    path: str
    parent: str
    required: bool
    forms: list[Json]

    @property
    def description(self) -> str:
        texts = (as_text(form.get("description")).strip() for form in self.forms)
        return next(filter(None, texts), "")

    def value_of(self, keyword: str, otherwise: Any) -> Any:
        return next((form[keyword] for form in self.forms if keyword in form), otherwise)

    def has(self, *keywords: str) -> bool:
        return any(keyword in form for form in self.forms for keyword in keywords)


def fields(root: Json, most: int = 10_000) -> list[Field]:
    """Every property, outer ones first. A circular definition is entered once on each path."""
    found: dict[str, Field] = {}
    waiting: list[tuple[str, str, Any, frozenset[int]]] = [("", "", root, frozenset())]
    for visited, (parent, prefix, node, entered) in enumerate(waiting):
        # Definitions that share definitions can spell out astronomically many paths.
        if max(visited, len(found)) >= most:
            break
        shapes = [form for form in forms(root, node) if id(form) not in entered]
        entered = entered.union(map(id, shapes))
        for shape in shapes:
            required = required_in(shape)
            for name, child in as_object(shape.get("properties")).items():
                path = f"{prefix}.{name}" if prefix else name
                found.setdefault(path, Field(path, parent, name in required, forms(root, child)))
                waiting.append((path, path, child, entered))
            if "items" in shape:
                waiting.append((parent, f"{prefix}[]", shape["items"], entered))
    return list(found.values())


def schema_faults(
    schema: Any, *, must_be_object: bool = True
) -> Iterator[tuple[tuple[str, ...], str]]:
    if not isinstance(schema, dict):
        yield (), "The schema is absent, or is not an object."
        return
    if must_be_object and schema.get("type") != "object":
        yield ("type",), 'The type at the top is not "object".'
    dialect: Any = dialect_of(schema)
    try:
        errors = list(dialect(dialect.META_SCHEMA).iter_errors(schema))
    except RecursionError:
        yield (), "The schema is nested too deeply to check."
        return
    yield from {tuple(map(str, e.absolute_path)): f"{e.message[:200]}." for e in errors}.items()
    for path, reference in references(schema):
        if reference.startswith("#") and look_up(schema, reference) is None:
            yield path, f"The reference {quoted(reference)} points at nothing."


def references(schema: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    for path, node in subschemas(schema):
        if isinstance(reference := as_object(node).get("$ref"), str):
            yield path, reference
