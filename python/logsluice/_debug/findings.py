"""What an operation gives back: a finding or an error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from logsluice._errors import LogsluiceError

Json = dict[str, Any]


@dataclass(frozen=True)
class Notice:
    """Something the data alone would hide, such as records that are missing from it."""

    code: str
    message: str
    count: int | None = None

    def as_json(self) -> Json:
        counted = {} if self.count is None else {"count": self.count}
        return {"code": self.code, **counted, "message": self.message}


@dataclass(frozen=True)
class Parts:
    """How to make data smaller: `keep(n)` is the data with only `n` of its `count` parts."""

    count: int
    keep: Callable[[int], Any]
    advice: str
    """Follows the number of parts that were left out."""


@dataclass(frozen=True)
class Finding:
    data: Any
    notices: list[Notice] = field(default_factory=list)
    parts: Parts | None = None


def newest_records(records: list[Json], notices: list[Notice]) -> Finding:
    advice = "older records are left out. Narrow the filters to see them."
    return Finding(records, notices, Parts(len(records), lambda n: records[-n:], advice))


def page_of(items: Sequence[Json], offset: int, limit: int, notices: list[Notice]) -> Finding:
    return page(items[offset : offset + limit], offset, len(items), notices)


def page(shown: Sequence[Json], offset: int, total: int, notices: list[Notice]) -> Finding:
    def keep(count: int) -> Json:
        next_offset = offset + count if offset + count < total else None
        return {"items": list(shown[:count]), "total": total, "nextOffset": next_offset}

    advice = "items are left out. Continue from nextOffset."
    return Finding(keep(len(shown)), notices, Parts(len(shown), keep, advice))


class DebugError(LogsluiceError):
    """An error with the optional fields of the DebugTools envelope."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        hint: str | None = None,
        retryable: bool = False,
        options: Sequence[Json] = (),
    ) -> None:
        super().__init__(code, message)
        self.hint = hint
        self.retryable = retryable
        self.options = options
