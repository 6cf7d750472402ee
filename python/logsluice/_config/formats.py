"""The format file, which tells how to read lines that the built-in formats do not cover."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from logsluice._config.document import configuration_error, read_document
from logsluice._config.section import (
    NO_CONTROL,
    NOT_BLANK,
    Bounds,
    Section,
    rule,
)
from logsluice._core import Formats, Pattern
from logsluice._errors import LogsluiceError

_Id = Annotated[
    str,
    rule(
        re.compile(r"[a-z0-9][a-z0-9-]{0,63}").fullmatch,
        "use 1 to 64 lower-case letters, digits and dashes, with no dash first",
    ),
]
_Text = Annotated[str, Bounds(max_length=200), NOT_BLANK]
_FieldPath = Annotated[_Text, NO_CONTROL]
_FieldPaths = Annotated[list[_FieldPath], Bounds(min_length=1, max_length=16)]
_Regex = Annotated[str, Bounds(max_length=1000), NOT_BLANK]


class _Fields(Section):
    level: _FieldPaths | None = None
    service: _FieldPaths | None = None
    logger: _FieldPaths | None = None
    message: _FieldPaths | None = None
    trace_id: _FieldPaths | None = None
    stack: _FieldPaths | None = None


class _JsonFormat(Section):
    id: _Id
    required_fields: Annotated[list[_FieldPath], Bounds(max_length=16)] = []
    field_equals: Annotated[dict[_FieldPath, _Text], Bounds(max_length=16)] = {}
    fields: _Fields | None = None

    def check(self) -> None:
        if not (self.required_fields or self.field_equals):
            raise ValueError("add requiredFields or fieldEquals, to tell which lines it is for")


class _TextFormat(Section):
    id: _Id
    pattern: _Regex


class _FormatFile(Section):
    json_formats: Annotated[list[_JsonFormat], Bounds(max_length=32)] = []
    formats: Annotated[list[_TextFormat], Bounds(max_length=32)] = []
    frame_pattern: _Regex | None = None


def load_formats(path: Path | None, service_labels: Sequence[str]) -> Formats:
    if path is None:
        return Formats(service_labels)
    file = read_document(path, _FormatFile)
    for key, formats in (("jsonFormats", file.json_formats), ("formats", file.formats)):
        ids = [entry.id for entry in formats]
        for index, name in enumerate(ids):
            if name in ids[:index]:
                raise configuration_error(path, f"{key}.{index}.id: {name} is taken; rename it")

    def compiled(key: str, kind: Callable[[str], Pattern], java: str) -> Pattern:
        try:
            return kind(java)
        except LogsluiceError as error:
            raise configuration_error(path, f"{key}: {error.message}") from None

    return Formats(
        service_labels,
        [json.dumps(entry, default=Section.document) for entry in file.json_formats],
        [
            (entry.id, compiled(f"formats.{index}.pattern", Pattern.line, entry.pattern))
            for index, entry in enumerate(file.formats)
        ],
        compiled("framePattern", Pattern.frame, file.frame_pattern) if file.frame_pattern else None,
    )
