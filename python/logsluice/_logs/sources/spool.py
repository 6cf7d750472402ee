"""A private temporary file that holds a stream, so that it can be read as any file is."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logsluice._errors import LogsluiceError

_PREFIX = "logsluice-spool-"
_FOLDER = re.compile(rf"\S*{_PREFIX}\w+[/\\]")


class Spool:
    """The file goes when this is closed or collected. `name` is its `filename` label."""

    def __init__(self, name: str) -> None:
        import tempfile

        self.name = name
        self.size = 0
        with _writing():
            self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
            self.path = Path(self._folder.name, name)
            self.path.touch()

    def write(self, data: bytes) -> None:
        with _writing(), self.path.open("ab") as file:
            file.write(data)
        self.size += len(data)

    def date(self, moment: int) -> None:
        """Lines with no time, year or date are placed by their file's modification time."""
        os.utime(self.path, ns=(moment, moment))

    def close(self) -> None:
        self._folder.cleanup()


def without_spool_folder(text: str) -> str:
    """Calls a spool by its name, for its path means nothing to the reader."""
    return _FOLDER.sub("", text) if _PREFIX in text else text


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot write a temporary file: {error.strerror}. Free space, or set TMPDIR."
        raise LogsluiceError("FILE_ERROR", problem) from None
