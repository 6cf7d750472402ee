"""Tells whether the process that began a trace still runs.

Each recording process holds a lock file, which the system releases however the process ends.
Unlike a process id, that means the same in another container and after a restart.
"""

import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


class Owners:
    def __init__(self, database: Path) -> None:
        self._folder = database.with_name(f"{database.name}-locks")
        self._name = uuid.uuid4().hex
        self._own = self._lock(self._name)

    def opening(self) -> FileLock:
        """Held while the file is set up: SQLite does not wait for a rival when it turns WAL on."""
        return self._lock("opening")

    def claim(self) -> str:
        """The name under which this process owns traces."""
        if not self._own.is_locked:
            self._own.acquire()
        return self._name

    def is_gone(self, name: str | None) -> bool:
        # MCP Gauge 0.1.0 named no owner.
        if name is None or not name.isalnum():
            return True
        lock = self._lock(name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        _discard(lock)
        return True

    def release(self) -> None:
        if self._own.is_locked:
            _discard(self._own)

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / name, thread_local=False)


def _discard(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
