from collections.abc import Sequence
from pathlib import Path

from logsluice._core_store import Engine

def open_files(
    patterns: Sequence[Path], labels: dict[str, str], zone: str, time_format: str | None
) -> Engine:
    """An engine over the files that the absolute `patterns` name at the time of each request."""
