"""Text that comes in pieces, and how long its last entry is given to become whole."""

import time
from dataclasses import dataclass

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Batch, EngineCall, Feed, Formats, Store
from logsluice._logs.sources.following.base import Watch
from logsluice._logs.time import now

POLL_SECONDS = 0.11
# A line must show at once, but one that has begun a stack trace is worth waiting for.
TRACE_QUIET_SECONDS = 1.5
LONGEST_HOLD_SECONDS = 5.0
_ANY_TIME = -(2**63)


@dataclass(frozen=True)
class Parsers:
    """Makes the parsers of one query on one connection."""

    settings: ConnectionSettings
    formats: Formats
    watch: Watch

    def __post_init__(self) -> None:
        # A mistake in the query should not wait for the first line to be found out.
        engine = Store().engine().reading(self.formats)
        engine.page(EngineCall(), self.watch.query, (0, 1), limit=1, newest=False)

    def named(self, filename: str) -> "Parser":
        settings = self.settings
        labels = {name: value for name, value in settings.labels.items() if value}
        labels["filename"] = filename
        feed = Feed(labels, settings.timezone, settings.time_format, self.watch.query, self.formats)
        return Parser(feed, self.watch.patience)


class Parser:
    def __init__(self, feed: Feed, patience: float) -> None:
        self.feed, self._patience = feed, patience
        self._pushed_at = self._released_at = time.monotonic()

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._pushed_at

    @property
    def overtime(self) -> float:
        """Seconds until the entry that is held has waited long enough, if nothing more comes."""
        if not (held := self.feed.held):
            return 0
        quiet_at = self._pushed_at + (TRACE_QUIET_SECONDS if held == "trace" else self._patience)
        return max(min(quiet_at, self._released_at + LONGEST_HOLD_SECONDS) - time.monotonic(), 0)

    @property
    def is_due(self) -> bool:
        return self.feed.held is not None and not self.overtime

    def push(self, text: bytes) -> None:
        self._pushed_at = time.monotonic()
        if not self.feed.held:
            self._released_at = self._pushed_at
        self.feed.push(text)

    def take(self, call: EngineCall, *, flush: bool, start: int | None = None) -> Batch:
        batch = self.feed.take(
            call, now(), _ANY_TIME if start is None else start, flush or self.is_due
        )
        if batch:
            self._released_at = time.monotonic()
        return batch
