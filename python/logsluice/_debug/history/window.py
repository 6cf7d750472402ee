"""Cuts a page from a history file without splitting a character or exposing a secret."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from logsluice._debug.budget import Masked
from logsluice._debug.findings import DebugError
from logsluice._debug.masking import Secrets
from logsluice._errors import invalid_argument

# Read on both sides of a page, so that a secret is recognised wherever the page starts or ends.
_CONTEXT_BYTES = 256 * 1024
_RECORD_END = re.compile(r";\r?\n\r?\n(?=-- \d{4}-\d\d-\d\d \d\d:\d\d:\d\d \| )")
_WIDE_CHARACTER = re.compile(
    rb"[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}"
)


@contextmanager
def open_history(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        # Read as UTF-8, such a file would show its secrets with a NUL after each letter, where no
        # masking rule finds them.
        if b"\0" in file.read(4):
            message = "This file is not UTF-8, but probably UTF-16. Save it again as UTF-8."
            raise DebugError("SQL_HISTORY_UNAVAILABLE", message)
        yield file


@dataclass(frozen=True)
class Window:
    """A stretch of a file. Positions count from the start of the file."""

    first: int
    content: bytes
    file_size: int

    @classmethod
    def around(cls, path: Path, offset: int, length: int) -> "Window":
        with open_history(path) as file:
            size = file.seek(0, os.SEEK_END)
            if offset > size:
                raise invalid_argument(f"offset {offset} is past the end of the file, at {size}.")
            first = file.seek(max(0, offset - _CONTEXT_BYTES))
            return cls(first, file.read(min(size, offset + length + _CONTEXT_BYTES) - first), size)

    def page(self, offset: int, length: int) -> tuple[int, int]:
        """Whole characters within `length` bytes, but at least one, so that paging advances."""
        start = self._character_at(offset)[0]
        end = self._character_at(min(start + length, self.file_size))[0]
        return start, max(end, self._character_at(start)[1])

    def _character_at(self, position: int) -> tuple[int, int]:
        """Its start and end. A byte that belongs to no character stands alone."""
        index = position - self.first
        for found in _WIDE_CHARACTER.finditer(self.content, max(0, index - 3), index + 4):
            if found.start() <= index < found.end():
                return self.first + found.start(), self.first + found.end()
        return position, min(position + 1, self.file_size)

    def masked(self, start: int, end: int, secrets: Secrets) -> Masked:
        cuts = (0, start - self.first, end - self.first, len(self.content))
        before, page, after = (
            self.content[low:high].decode("utf-8-sig", "replace") for low, high in pairwise(cuts)
        )
        text, start, end = before + page + after, len(before), len(before) + len(page)
        edges = [0, *(found.end() for found in _RECORD_END.finditer(text)), len(text)]
        records = [
            secrets.mask_part(text[low:high], start - low, end - low)
            for low, high in pairwise(edges)
            if low < end and high > start
        ]
        shown = "".join(text for text, _ in records)
        return Masked(shown, sum(count for _, count in records))
