"""The Rust extension. Calls that touch many lines release the GIL."""

from collections.abc import Sequence

from logsluice._core_files import *  # noqa: F403
from logsluice._core_investigate import *  # noqa: F403
from logsluice._core_store import *  # noqa: F403
from logsluice._core_view import *  # noqa: F403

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
    def part(self, start: int, stop: int) -> Batch: ...
