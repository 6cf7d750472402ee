"""Lists history files and reads them in pages of bytes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from logsluice._debug.budget import Masked
from logsluice._debug.findings import DebugError, Finding, Json, Notice, Parts, page_of
from logsluice._debug.history.layout import HistoryFile, HistoryFolders, folder_name
from logsluice._debug.masking import Secrets
from logsluice._errors import invalid_argument, quoted

# Read on both sides of a page, so that a secret is recognised wherever the page starts or ends.
_CONTEXT_BYTES = 256 * 1024
_RECORD_END = re.compile(r";\r?\n\r?\n(?=-- \d{4}-\d\d-\d\d \d\d:\d\d:\d\d \| )")
_WIDE_CHARACTER = re.compile(
    rb"[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}"
)


@dataclass(frozen=True)
class HistoryFilter:
    include_legacy: bool
    application: str
    date: str


class History:
    """The history of every project, or of the one at `project_path`. Its methods block."""

    def __init__(self, folders: HistoryFolders, secrets: Secrets, project_path: str) -> None:
        self._folders = folders
        self._secrets = secrets
        self._project_prefix = ""
        if project_path:
            project = os.path.expanduser(project_path)  # noqa: PTH111 (never raises)
            if not os.path.isdir(project):  # noqa: PTH112
                raise DebugError("NO_PROJECT", f"projectPath {quoted(project_path)} is no folder.")
            self._folders = replace(folders, project=Path(os.path.abspath(project)))  # noqa: PTH100
            self._project_prefix = folder_name(self._folders.project.name) + "-"

    def list_files(self, wanted: HistoryFilter, offset: int, limit: int) -> Finding:
        with _reporting_file_errors():
            everything = self._folders.files()
            matching = [file for file in everything if _matches(file, wanted)]
            allowed = [f for f in matching if wanted.include_legacy or f.layout == "PROJECT"]
            shown = [f for f in allowed if not f.project or self._is_ours(f.project)]
            items = [_describe(file, file.path.stat().st_size) for file in shown]
            closed = self._folders.count_closed()
        notices = []
        if legacy := len(matching) - len(allowed):
            message = "Files in older layouts are left out. Pass includeLegacy to list them."
            notices.append(Notice("LEGACY_FILES", message, legacy))
        if foreign := len(allowed) - len(shown):
            message = "Files of other projects are left out. Omit projectPath to list them."
            notices.append(Notice("OTHER_PROJECTS", message, foreign))
        if closed:
            message = "This user may not open some history folders, so their files are left out."
            notices.append(Notice("FOLDERS_UNREADABLE", message, closed))
        elif not everything:
            message = (
                "There is no history file on this machine. An agent writes them on its own host "
                "when started with autoSaveSql=true; for OTLP, set debugTools.otlp.autoSaveSql."
            )
            notices.append(Notice("NO_HISTORY", message))
        return page_of(items, offset, limit, notices)

    def read(self, history_id: str, offset: int, max_bytes: int) -> Finding:
        with _reporting_file_errors():
            # The id is looked up and never made into a path, so it cannot lead anywhere else.
            file = next((f for f in self._folders.files() if f.history_id == history_id), None)
            if file is None:
                hint = "List the files without historyId, and keep the same projectPath."
                message = f"No history file has the id {quoted(history_id)}."
                raise DebugError("INVALID_ARGUMENT", message, hint=hint)
            window = _Window.around(file.path, offset, max_bytes)

        def keep(byte_count: int) -> Json:
            start, end = window.page(offset, byte_count)
            return _describe(file, window.file_size) | {
                "offset": start,
                "nextByteOffset": end if end < window.file_size else None,
                "content": window.masked(start, end, self._secrets),
            }

        first, last = window.page(offset, max_bytes)
        count = last - first
        advice = "bytes are left out. Continue from nextByteOffset."
        return Finding(keep(count), window.damage(first, last), Parts(count, keep, advice))

    def _is_ours(self, project_folder: str) -> bool:
        return project_folder.startswith(self._project_prefix)


def _matches(file: HistoryFile, wanted: HistoryFilter) -> bool:
    if wanted.date not in {"", file.date}:
        return False
    # The oldest layout does not tell applications apart, so its files may hold any of them.
    if not wanted.application or file.application is None:
        return True
    return file.application.casefold() == folder_name(wanted.application).casefold()


def _describe(file: HistoryFile, size: int) -> Json:
    return {
        "historyId": file.history_id,
        "layout": file.layout,
        "project": file.project,
        "applicationName": file.application,
        "date": file.date,
        "sizeBytes": size,
    }


@contextmanager
def _reporting_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"The history cannot be read: {error.strerror}."
        raise DebugError("SQL_HISTORY_UNAVAILABLE", message) from None


@dataclass(frozen=True)
class _Window:
    """A stretch of a file. Positions count from the start of the file."""

    first: int
    content: bytes
    file_size: int

    @classmethod
    def around(cls, path: Path, offset: int, length: int) -> "_Window":
        with path.open("rb") as file:
            # No secret would be recognised in such a file.
            if b"\0" in file.read(4):
                message = "This file is not UTF-8, but probably UTF-16. Save it again as UTF-8."
                raise DebugError("SQL_HISTORY_UNAVAILABLE", message)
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

    def damage(self, start: int, end: int) -> list[Notice]:
        try:
            self.content[start - self.first : end - self.first].decode()
        except UnicodeDecodeError:
            return [Notice("NOT_UTF8", "Bytes that are not UTF-8 are shown as U+FFFD.")]
        return []

    def masked(self, start: int, end: int, secrets: Secrets) -> Masked:
        cuts = (0, start - self.first, end - self.first, len(self.content))
        before, page, after = (
            self.content[low:high].decode(errors="replace") for low, high in pairwise(cuts)
        )
        text, start, end = before + page + after, len(before), len(before) + len(page)
        edges = [0, *(found.end() for found in _RECORD_END.finditer(text)), len(text)]
        records = [
            secrets.mask_part(text[low:high], start - low, end - low)
            for low, high in pairwise(edges)
            if low < end and high > start
        ]
        shown = "".join(text for text, _ in records)
        if not before:
            shown = shown.removeprefix("\N{BYTE ORDER MARK}")
        return Masked(shown, sum(count for _, count in records))
