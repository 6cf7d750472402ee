"""What an export says about itself."""

from dataclasses import dataclass
from pathlib import Path

from logsluice._logs.sources.base import Difference


@dataclass(frozen=True, kw_only=True)
class ExportReport:
    """Describes the whole output, earlier runs included. Times are epoch nanoseconds."""

    path: Path | None
    """None for standard output."""
    start: int
    """With `end`, the half-open window; for a shard, its share."""
    end: int
    lines: int
    size: int
    """Bytes on disk."""
    first_time: int | None
    last_time: int | None
    checked: bool
    """False when Loki would not count part of the window, so that a loss could go unseen."""
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]
    """Loki's warnings, and what was assumed."""

    @property
    def verified(self) -> bool:
        """Whether every part of the window was counted, and matches its count."""
        return self.checked and not self.differences

    @property
    def has_shortfall(self) -> bool:
        """Whether lines are known to be missing."""
        return any(difference.is_shortfall for difference in self.differences)
