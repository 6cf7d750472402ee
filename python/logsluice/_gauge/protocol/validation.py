"""Checks a result against the protocol and the tool's output schema."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import lru_cache
from typing import Any

from jsonschema import ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import extend
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry

from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.protocol.methods import TOOL_CALL
from logsluice._gauge.protocol.results import by_name
from logsluice._gauge.protocol.schemas import dialect_of, subschemas
from logsluice._gauge.protocol.shapes import content_fault, result_fault
from logsluice._gauge.wire import Json, as_object, dumps


class ResultChecker:
    """Finds the results that a strict client would refuse."""

    def __init__(self, tools: Iterable[Any] = ()) -> None:
        self._tools = by_name(tools)
        self._validators: dict[str, Validator] = {}

    def fault_in(
        self, name: str, result: Json, method: str = TOOL_CALL, revision: str | None = None
    ) -> RequestError | None:
        """Without a `revision`, only what every revision and every common client demands."""
        if revision:
            fault = result_fault(method, result, revision)
        else:
            fault = content_fault(method, result)
        if fault:
            return RequestError(Kind.PROTOCOL_ERROR, fault)
        return self._output_fault(name, result) if method == TOOL_CALL else None

    def _output_fault(self, tool_name: str, result: Json) -> RequestError | None:
        schema = self._tools.get(tool_name, {}).get("outputSchema")
        if result.get("isError") or not isinstance(schema, dict):
            return None
        if "structuredContent" not in result:
            problem = "The tool has an output schema, but gave no structuredContent."
            return RequestError(Kind.OUTPUT_SCHEMA, problem)
        try:
            if tool_name not in self._validators:
                self._validators[tool_name] = _validator_of(schema)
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


def _validator_of(schema: Json) -> Validator:
    """It keeps the server's patterns from Python's `re`, which can take years over one."""
    dialect = extend(dialect_of(schema), {"pattern": _check_pattern})  # type: ignore[no-untyped-call]
    schema = deepcopy(schema)
    for _, node in list(subschemas(schema)):
        # At a `$schema`, jsonschema would go back to its own validator.
        as_object(node).pop("$schema", None)
        # additionalProperties and unevaluatedProperties would run these patterns too.
        if as_object(node).pop("patternProperties", None):
            node["additionalProperties"] = True
    # An empty registry stops jsonschema from downloading what a `$ref` names.
    validator: Validator = dialect(schema, registry=Registry())
    return validator


def _check_pattern(_: Validator, pattern: str, value: Any, _schema: Json) -> Iterator[Exception]:
    if isinstance(value, str) and not _matcher(pattern)(value):
        yield ValidationError("does not match")


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Matches in linear time. A pattern that needs backtracking accepts everything."""
    try:
        text = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(text).isinstance_python
    except SchemaError:
        return lambda _: True
