"""What all the sources of one call share: how much it may cost, and how long it waits."""

import time
from dataclasses import dataclass, field

from logsluice._errors import LogsluiceError
from logsluice._logs.sources.base import OnOutage
from logsluice._logs.time import Window
from logsluice._logs.units import format_bytes

_SECONDS_BETWEEN_NOTICES = 5.0


@dataclass
class Call:
    most_bytes: int | None
    """What Loki may scan for it."""
    is_export: bool = False
    on_outage: OnOutage | None = None
    """With it, an outage is sat out."""
    has_met_outage: bool = False
    scanned_bytes: int = 0
    estimated: list[tuple[str, Window]] = field(default_factory=list)
    """The selectors and windows whose cost was found bearable."""
    horizon: int | None = None
    """Where `max_query_lookback` cuts its windows, so that all its parts agree."""
    lookback_is_unknown: bool = False
    """Loki was asked, and did not tell."""
    _next_notice: float = 0.0

    def check_not_spent(self) -> None:
        if self.most_bytes is not None and self.scanned_bytes >= self.most_bytes:
            raise LogsluiceError(
                "SCAN_LIMIT",
                f"Loki has scanned {format_bytes(self.scanned_bytes)} for this call, and "
                f"limits.maxScanBytes allows {format_bytes(self.most_bytes)}. "
                "Use a shorter window, or more labels in the selector.",
            )

    def tell_of_outage(self, error: LogsluiceError, seconds_left: float) -> None:
        """Several requests wait at once, and each tries often."""
        if self.on_outage and time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + _SECONDS_BETWEEN_NOTICES
            self.on_outage(
                f"Loki is not answering ({error.code}). Trying for {seconds_left:.0f} s more."
            )
