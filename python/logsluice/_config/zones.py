"""Time zones as Java names them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache

_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])([0-9]{1,2})(?::?([0-5][0-9])(?::?([0-5][0-9]))?)?")


def canonical_zone(name: str) -> str:
    """The spelling that both Python and the Rust core read: an IANA name or `+HH:MM`."""
    if name in {"Z", "UT", "UTC", "GMT"}:
        return "UTC"
    if match := _OFFSET.fullmatch(name):
        offset = _offset(match)
        if abs(offset) <= timedelta(hours=18) and offset.seconds % 60 == 0:
            return f"{match[1]}{int(match[2]):02}:{match[3] or '00'}"
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("use an IANA zone such as Europe/Berlin, or an offset: +09:00") from None


@cache
def load_zone(canonical: str) -> tzinfo:
    if canonical == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    match = _OFFSET.fullmatch(canonical)
    return timezone(_offset(match)) if match else ZoneInfo(canonical)


def _offset(match: re.Match[str]) -> timedelta:
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
    size = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return -size if match[1] == "-" else size
