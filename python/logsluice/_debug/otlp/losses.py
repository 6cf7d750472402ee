"""Records that were sent but not kept: how many, why, and when that last happened."""

import time
from dataclasses import replace

from logsluice._debug.findings import Notice


def now_millis() -> int:
    return time.time_ns() // 1_000_000


class Losses:
    def __init__(self) -> None:
        self._by_code: dict[str, tuple[Notice, int]] = {}

    def note(self, code: str, message: str, count: int = 1) -> None:
        """Keeps a running count, and the latest message, for each code."""
        earlier = self._by_code[code][0].count if code in self._by_code else None
        self._by_code[code] = Notice(code, message, (earlier or 0) + count), now_millis()

    def notices(self, since: int = 0) -> list[Notice]:
        """Those that last happened at or after `since`, in epoch milliseconds."""
        return [
            replace(notice, message=f"{(now_millis() - at) // 1000} s ago: {notice.message}")
            for notice, at in self._by_code.values()
            if at >= since
        ]
