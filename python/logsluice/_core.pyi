"""The Rust extension. Calls that touch many lines release the GIL."""

from collections.abc import Sequence
from pathlib import Path

from logsluice._core_files import *  # noqa: F403
from logsluice._core_investigate import *  # noqa: F403
from logsluice._core_store import *  # noqa: F403
from logsluice._core_view import *  # noqa: F403
from logsluice._core_view import Template

VERSION: str

_Entry = tuple[int, dict[str, str], str, dict[str, str]]

class Batch:
    """Log entries that stay in Rust. Immutable."""

    def __init__(self, entries: Sequence[_Entry] = ...) -> None: ...
    def __len__(self) -> int: ...
    def entries(self) -> list[_Entry]:
        """Each entry as (epoch ns, labels, line, metadata). Makes Python objects: not for bulk."""
    @property
    def first_time(self) -> int | None: ...
    @property
    def last_time(self) -> int | None: ...
    @property
    def line_bytes(self) -> int: ...
    def time_at(self, index: int) -> int: ...
    def count_within(self, start: int, end: int) -> int: ...
    def part(self, start: int, stop: int) -> Batch:
        """The entries at these positions, as in a slice."""
    def as_written(self) -> Batch:
        """The same entries, with those on one timestamp in the order that the source gave."""
    def divider(self) -> tuple[str | None, str] | None:
        """A label (None for the line) and a text that it contains in some entries only."""
    @staticmethod
    def merge(batches: Sequence[Batch], start: int, end: int) -> Batch:
        """The entries in [start, end), ordered by time and then by content."""

def parse_streams(body: bytes, *, newest_first: bool = False) -> tuple[Batch, list[str]]:
    """The entries of a Loki reply, ordered as by `Batch.merge`, and its warnings."""

def gunzip(body: bytes, limit: int) -> bytes:
    """Stops one byte past `limit`."""

class ExportWriter:
    """Locks and writes one output; `None` is standard output. Checkpoints are JSON."""

    def __init__(
        self, path: Path | None, format: str | Template, start: int, *, is_new: bool
    ) -> None: ...
    def restore(self, checkpoint: str) -> bool:
        """Goes on from an earlier run. False when the output is not what that run left."""
    def write(self, batch: Batch, end: int, most_lines: int, most_bytes: int) -> tuple[bool, int]:
        """Writes the entries from the position up to `end`, until a total is reached.

        Returns whether all were written, and how many of an earlier run's may now be there twice.
        """
    def notice(self) -> str | None:
        """A sentence for the user, if a pattern of the format file had to be given up."""
    def checkpoint(self) -> str:
        """Makes the full blocks durable."""
    def close(self) -> str:
        """Writes the unfinished block too. After a failure, removes what that left instead."""
    def release(self) -> None:
        """Gives up the lock. Every later call fails."""
