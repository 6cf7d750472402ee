"""The server's diagnostic log: stderr, and a file that is rotated, compressed and pruned."""

import logging
import time
from datetime import date
from pathlib import Path

from concurrent_log_handler import ConcurrentRotatingFileHandler

from logsluice._config.paths import data_dir

_ROTATE_AT_BYTES = 10 * 1024 * 1024
_KEEP_BYTES = 100 * 1024 * 1024
_KEEP_SECONDS = 7 * 86_400
_MOST_ARCHIVES = 1000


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


class _RotatingFile(ConcurrentRotatingFileHandler):
    """Several servers may share the file. The library rotates by size; this adds the age."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The library opens the file at the first record, which is too late to report a failure.
        path.open("a").close()
        super().__init__(
            path,
            maxBytes=_ROTATE_AT_BYTES,
            backupCount=_MOST_ARCHIVES,
            encoding="utf-8",
            use_gzip=True,
        )
        self._path = path

    def shouldRollover(self, record: logging.LogRecord) -> bool:
        status = self._path.stat()
        is_old = status.st_size > 0 and date.fromtimestamp(status.st_mtime) != date.today()
        return is_old or super().shouldRollover(record)

    def doRollover(self) -> None:
        super().doRollover()
        archives = {path: path.stat() for path in self._path.parent.glob(f"{self._path.stem}.*.gz")}
        kept = 0
        for path, status in sorted(archives.items(), key=lambda each: -each[1].st_mtime):
            kept += status.st_size
            if kept > _KEEP_BYTES or status.st_mtime < time.time() - _KEEP_SECONDS:
                path.unlink()
