"""What an export says about itself, in the form that the Python API returns."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Difference:
    """A window whose lines do not match Loki's own count. Times are epoch nanoseconds."""

    start: int
    end: int
    counted: int | None
    """None when lines are known to be missing, but not how many."""
    received: int
    cause: str

    @property
    def is_shortfall(self) -> bool:
        return self.counted is None or self.counted > self.received

    def describe(self) -> str:
        # Imported here, so that importing the package stays quick.
        from logsluice._logs.replies.caveats import describe_mismatch

        return describe_mismatch(self.counted, self.received, self.cause)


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
