"""Strict JSON files, read into models. Errors name the file, the key and the fix, never a value."""

import difflib
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from logsluice._errors import LogsluiceError
from logsluice._validation import describe, shown_key

MAX_FILE_BYTES = 1024 * 1024
LABEL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
CONNECTION_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_VARIABLE = re.compile(rf"\$\{{({LABEL_NAME.pattern})\}}")


class Section(BaseModel):
    """A JSON object with camelCase keys, in which `null` equals leaving a key out."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        strict=True,
        frozen=True,
        defer_build=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                close = difflib.get_close_matches(key, known, n=1)
                fix = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
                raise ValueError(f"unknown key {shown_key(key)!r}; {fix}")
        return {key: value for key, value in given.items() if value is not None}


def rule(holds: Callable[[str], object], fix: str) -> AfterValidator:
    """A validator for a string that reports `fix`, and never the string."""

    def check(value: str) -> str:
        if not holds(value):
            raise ValueError(fix)
        return value

    return AfterValidator(check)


def substitute(text: str) -> str:
    def value_of(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"set the environment variable {match[1]}")
        return os.environ[match[1]]

    result = _VARIABLE.sub(value_of, text)
    if "${" in result:
        raise ValueError("'${' remains after substitution; write ${NAME}, with no default value")
    return result


def values_in(text: str) -> list[str]:
    """What `substitute` puts into `text`."""
    return [os.environ.get(name, "") for name in _VARIABLE.findall(text)]


def _resolve_path(given: Any, info: ValidationInfo) -> Path:
    if not isinstance(given, str) or not (text := substitute(given)).strip() or "\0" in text:
        raise ValueError("give a path, as a string that is not blank")
    return Path(os.path.normpath(Path(info.context or Path.cwd()) / text))


NOT_BLANK = rule(str.strip, "must not be blank")
NO_CONTROL = rule(lambda text: not CONTROL_CHARACTER.search(text), "remove control characters")

Substituted = Annotated[str, AfterValidator(substitute)]
ConfiguredPath = Annotated[Path, BeforeValidator(_resolve_path)]
LabelName = Annotated[
    str, rule(LABEL_NAME.fullmatch, "use ASCII letters, digits and _, and no digit first")
]
ConnectionName = Annotated[
    str,
    rule(
        CONNECTION_NAME.fullmatch,
        "use 1 to 64 ASCII letters, digits, '.', '_' or '-', with a letter or digit first",
    ),
]

_SectionT = TypeVar("_SectionT", bound=Section)


def configuration_error(origin: Path | str, problem: str) -> LogsluiceError:
    return LogsluiceError("CONFIGURATION_ERROR", f"{origin}: {problem}")


def read_document(path: Path, model: type[_SectionT]) -> _SectionT:
    """Reads `path` as `model`. Relative paths inside it start from its folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError("the file is larger than 1 MiB")
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise configuration_error(path, f"cannot read it: {error.strerror}") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        fix = "write strict JSON: double quotes, \\\\ for a backslash, no comment or trailing comma"
        raise configuration_error(path, f"{place}: {error.msg}; {fix}") from None
    except UnicodeError:
        raise configuration_error(path, "the text is not Unicode; save it as UTF-8") from None
    except RecursionError:
        raise configuration_error(path, "the JSON is nested too deeply") from None
    except ValueError as error:
        raise configuration_error(path, str(error)) from None
    return validate(document, model, origin=path, folder=path.parent)


def validate(
    document: object, model: type[_SectionT], *, origin: Path | str, folder: Path | None = None
) -> _SectionT:
    try:
        return model.model_validate(document, context=folder)
    except ValidationError as error:
        raise configuration_error(origin, describe(error)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {shown_key(key)!r} appears twice in one object; keep one")
        members[key] = value
    return members
