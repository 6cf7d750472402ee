"""The arguments that `gauge check` invents for a read-only tool."""

import pytest
from jsonschema import validate

from logsluice._gauge.check.examples import example_arguments


def requiring(**properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "string", "minLength": 3}, "111"),
        ({"type": "string", "format": "date"}, "2025-01-01"),
        ({"type": "string", "description": "A zone (e.g., 'Asia/Tokyo')."}, "Asia/Tokyo"),
        ({"enum": ["b", "a"], "default": "a"}, "a"),
        ({"anyOf": [{"type": "null"}, {"type": "integer", "exclusiveMinimum": 9}]}, 10),
        ({"type": "array", "items": requiring(on={"type": "boolean"})}, [{"on": False}]),
    ],
)
def test_an_invented_value_fits_its_schema(schema, value):
    assert example_arguments(requiring(zip=schema)) == {"zip": value}
    validate(value, schema)


@pytest.mark.parametrize(
    "schema",
    [
        *(requiring(**{name: {"type": "string"}}) for name in ("baseUrl", "hosts", "target_ip")),
        requiring(page={"type": "string", "format": "uri"}),
        requiring(options=requiring(address={"type": "string"})),
        requiring(child={"$ref": "#"}),
    ],
)
def test_no_address_and_no_endless_value_is_invented(schema):
    assert example_arguments(schema) is None
