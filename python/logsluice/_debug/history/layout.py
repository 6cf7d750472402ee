"""Where history files are, and what they are called."""

import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from logsluice._config.debug import DebugToolsSettings

_SEPARATORS = re.compile(r'[-\s\\/:*?"<>|\x00-\x1f]+')
_DAY_FILE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].sql"
_IDE_FOLDER = Path(".idea", "DebugTools", "sql")

Layout = Literal["PROJECT", "LEGACY", "OLDEST"]


def folder_name(name: str) -> str:
    """Cleans a name as the agent does. The result can never be `..` or hold a separator."""
    return _SEPARATORS.sub("-", name).strip("-._") or "application"


@dataclass(frozen=True)
class HistoryFile:
    history_id: str
    path: Path
    layout: Layout
    project: str | None
    application: str | None

    @property
    def date(self) -> str:
        return self.path.stem


@dataclass(frozen=True)
class HistoryFolders:
    root: Path
    project: Path

    @classmethod
    def of(cls, settings: DebugToolsSettings) -> Self:
        root = settings.sql_history_dir or Path.home() / ".debugTools" / "sql"
        return cls(root, settings.project_path or Path.cwd())

    def application_folder(self, application: str) -> Path:
        """Where logsluice itself saves an application's statements."""
        path_hash = zlib.crc32(bytes(self.project))
        project = f"{folder_name(self.project.name)}-{path_hash:08x}"
        return self.root / project / folder_name(application)

    def files(self) -> list[HistoryFile]:
        """Every history file, newest day first."""
        found = []
        for path in _files_inside(self.root.resolve(), f"*/*/{_DAY_FILE}"):
            project, application, _ = parts = path.parts[-3:]
            found.append(HistoryFile("/".join(parts), path, "PROJECT", project, application))
        for path in _files_inside(self.root.resolve(), f"*/{_DAY_FILE}"):
            application, _ = parts = path.parts[-2:]
            found.append(HistoryFile("/".join(parts), path, "LEGACY", None, application))
        for path in _files_inside(self.project.resolve() / _IDE_FOLDER, _DAY_FILE):
            found.append(HistoryFile(f".idea/{path.name}", path, "OLDEST", None, None))
        found.sort(key=lambda file: file.history_id)
        return sorted(found, key=lambda file: file.date, reverse=True)

    def count_closed(self) -> int:
        """Folders that `files` has to pass over, as when the JVM runs under another user."""
        paths = (self.root, *self.root.glob("*"), *self.root.glob("*/*"))
        return sum(path.is_dir() and not os.access(path, os.R_OK | os.X_OK) for path in paths)


def _files_inside(folder: Path, pattern: str) -> list[Path]:
    """Leaves out links that lead anywhere else."""
    matches = folder.glob(pattern)
    return [path for path in matches if path.is_file() and path.resolve().is_relative_to(folder)]
