"""Times and numbers as Loki reads them from a request, and as it prints them."""

import re
from datetime import UTC
from decimal import Decimal

from logsluice._errors import LogsluiceError
from logsluice._logs.time import DAY, HOUR, MILLISECOND, MINUTE, SECOND, parse_duration, parse_time
from tests.stand.messages import Refusal


def read_time(params, name, default):
    text = params.get(name)
    if not text:
        return default
    if re.fullmatch(r"-?\d+", text) and abs(int(text)) < 2**63:
        return int(text) * (SECOND if len(text) <= 10 else 1)
    if re.fullmatch(r"\d+\.\d*", text):
        return round(Decimal(text) * 1000) * MILLISECOND
    try:
        if re.fullmatch(r"[-\d]{10}T[:.\d]+(Z|[-+]\d\d:\d\d)", text):
            return parse_time(text, UTC, 0, name)
    except LogsluiceError:
        pass
    raise Refusal(f"could not parse '{name}' parameter")


def read_step(params, length):
    text = params.get("step")
    if not text:
        return max(length // 250 // SECOND, 1) * SECOND
    if re.fullmatch(r"-?\d+\.?\d*", text):
        step = int(Decimal(text) * SECOND)
    elif not re.fullmatch(r"(\d+(ms|[smhdw]))+", text) or (step := parse_duration(text)) is None:
        raise Refusal(f'cannot parse "{text}" to a valid duration')
    if step <= 0:
        raise Refusal("zero or negative query resolution step widths are not accepted")
    return step


def read_limit(params):
    text = params.get("limit") or "100"
    if not re.fullmatch(r"\d+", text) or int(text) == 0:
        raise Refusal("limit must be a positive value")
    return int(text)


def is_backward(params):
    direction = (params.get("direction") or "backward").lower()
    if direction not in ("forward", "backward"):
        raise Refusal(f"invalid direction '{direction}'")
    return direction == "backward"


def go_duration(length):
    """Such as 721h0m0s."""
    hours, minutes = length // HOUR, length % HOUR // MINUTE
    seconds = format((Decimal(length % MINUTE) / SECOND).normalize(), "f")
    return (
        (f"{hours}h" if hours else "") + (f"{minutes}m" if length >= MINUTE else "") + f"{seconds}s"
    )


def short_duration(length):
    """Such as 30d1h."""
    text = ""
    for name, size in {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": MILLISECOND}.items():
        count, length = divmod(length, size)
        text += f"{count}{name}" if count else ""
    return text or "0s"
