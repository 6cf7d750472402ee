"""Lists history files and reads them in pages of bytes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from logsluice._debug.findings import DebugError, Finding, Json, Notice, Parts, page_of
from logsluice._debug.history.aggregate import aggregate_files
from logsluice._debug.history.layout import HistoryFile, HistoryFolders, folder_name
from logsluice._debug.history.window import Window
from logsluice._debug.masking import Secrets
from logsluice._debug.target import SortKey
from logsluice._errors import quoted

_NOT_UTF8 = Notice("NOT_UTF8", "Bytes that are not UTF-8 are shown as U+FFFD.")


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
            # Unlike pathlib, os.path raises nothing for an unknown ~user or a NUL in the path.
            project = os.path.expanduser(project_path)  # noqa: PTH111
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
            file = self._file(history_id)
            window = Window.around(file.path, offset, max_bytes)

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
        page = keep(count)
        notices = [_NOT_UTF8] if "\N{REPLACEMENT CHARACTER}" in page["content"].text else []
        return Finding(page, notices, Parts(count, keep, advice))

    def aggregate(self, history_id: str, since: int, limit: int, sort_by: SortKey) -> Finding:
        with _reporting_file_errors():
            return aggregate_files([self._file(history_id)], since, limit, sort_by)

    def aggregate_application(
        self, application: str, since: int, limit: int, sort_by: SortKey
    ) -> Finding | None:
        """None when the application has no files."""
        with _reporting_file_errors():
            files = self.files_of(application)
            return aggregate_files(files, since, limit, sort_by) if files else None

    def files_of(self, application: str) -> list[HistoryFile]:
        """Newest first. Of several folders with that name, the one last written to is in use."""
        wanted = HistoryFilter(True, application, "")
        files = [file for file in self.files() if file.application and _matches(file, wanted)]
        if not application or not files:
            return []
        folder = max(files, key=lambda file: file.path.stat().st_mtime).path.parent
        return [file for file in files if file.path.parent == folder]

    def files(self) -> list[HistoryFile]:
        with _reporting_file_errors():
            return [f for f in self._folders.files() if not f.project or self._is_ours(f.project)]

    def _file(self, history_id: str) -> HistoryFile:
        # The id is looked up and never made into a path, so it cannot lead anywhere else.
        for file in self._folders.files():
            if file.history_id == history_id:
                return file
        hint = "List the files with read_sql_history, and keep the same projectPath."
        message = f"No history file has the id {quoted(history_id)}."
        raise DebugError("INVALID_ARGUMENT", message, hint=hint)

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
