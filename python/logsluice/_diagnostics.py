"""The server's diagnostic log: stderr, and a file that is rotated, compressed and pruned."""

import gzip
import logging
import shutil
import time
from contextlib import suppress
from datetime import date, datetime
from logging.handlers import WatchedFileHandler
from pathlib import Path

from logsluice._config.paths import data_dir

_ROTATE_AT_BYTES = 10 * 1024 * 1024
_KEEP_BYTES = 100 * 1024 * 1024
_KEEP_SECONDS = 7 * 86_400


def start_diagnostics() -> None:
    """Records logsluice's own messages only: those of libraries may hold URLs."""
    logger = logging.getLogger("logsluice")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    problem = None
    try:
        handlers.append(_RotatingFile(data_dir() / "logs" / "loki-mcp-server.log"))
    except OSError as error:
        problem = error.strerror
    for handler in handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logger.addHandler(handler)
    if problem:
        logger.warning("diagnostics go to stderr only; the data directory is unusable: %s", problem)


class _RotatingFile(WatchedFileHandler):
    """Several servers may share the file. Each notices when another has rotated it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(path, encoding="utf-8", errors="backslashreplace")
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        # A diagnostic that cannot be written must not fail the call that it describes.
        with suppress(OSError):
            self._rotate_if_due()
        with suppress(OSError):
            super().emit(record)

    def _rotate_if_due(self) -> None:
        status = self._path.stat()
        written = datetime.fromtimestamp(status.st_mtime)
        if not status.st_size or (
            status.st_size < _ROTATE_AT_BYTES and written.date() == date.today()
        ):
            return
        # Windows cannot rename an open file.
        if self.stream:
            self.stream.close()
        try:
            plain = self._path.rename(self._path.with_suffix(f".{written:%Y-%m-%d-%H%M%S-%f}.log"))
        finally:
            self.stream = self._open()
        with plain.open("rb") as source, gzip.open(f"{plain}.gz", "wb", compresslevel=3) as archive:
            shutil.copyfileobj(source, archive)
        plain.unlink()
        self._prune()

    def _prune(self) -> None:
        kept = 0
        for archive in sorted(self._path.parent.glob(f"{self._path.stem}.*.gz"), reverse=True):
            status = archive.stat()
            kept += status.st_size
            if kept > _KEEP_BYTES or status.st_mtime < time.time() - _KEEP_SECONDS:
                archive.unlink()
