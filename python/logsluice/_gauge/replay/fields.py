"""Names the places in a result, and matches them against what the user wants ignored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from logsluice._errors import invalid_argument

_INDEX = r"\[\d+\]"
_LEADING_INDEXES = re.compile(r"^(?:\[[\d*]*\])+\.?")
_TOKEN = re.compile(r"\[[\d*]*\]|\*+|.", re.DOTALL)
_WILDCARDS = {"[]": r"\[\d*\]", "[*]": r"\[\d*\]", ".": rf"(?:{_INDEX})*\."}
# Under these keys, the SDKs and the official servers repeat a whole text as structured content.
_WRAPPERS = ("result", "content")


@dataclass(frozen=True)
class Place:
    root: str
    """`@content[0]`, `@structuredContent` or `@error`."""
    steps: str = ""
    """Within the JSON there, such as `.items[2].id`."""
    key: str = ""
    """The last key among the steps."""

    def at_key(self, key: str) -> Self:
        return type(self)(self.root, f"{self.steps}.{key}", key)

    def at_index(self, index: int) -> Self:
        return type(self)(self.root, f"{self.steps}[{index}]", self.key)

    @property
    def field(self) -> str:
        return self.steps.removeprefix(".") if self.key else self.root + self.steps

    def flag(self, subject: str, *, is_absent: bool) -> str:
        """The narrowest plain pattern that covers this place, in a result of `subject`."""
        path = re.sub(_INDEX, "[]", _LEADING_INDEXES.sub("", self.field))
        mark = "?" if is_absent else ""
        flag = f"{subject}:{path}{mark}" if path in _WRAPPERS else path + mark
        # A key can be spelt so that no pattern names it.
        is_plain = self.key and _names_something(flag)
        if is_plain and IgnoredFields([flag]).cover(subject, self, is_absent=is_absent):
            return flag
        return f"{subject}:{self.root}{mark}"


class IgnoredFields:
    """Patterns written as `[TOOL:]PATH[?]`. The `?` lets the field be absent as well."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._patterns = [pattern.strip() for pattern in patterns]
        if not all(map(_names_something, self._patterns)):
            raise invalid_argument("Name a field to ignore, such as created_at or items[].id.")

    def cover(self, subject: str, place: Place, *, is_absent: bool) -> bool:
        for pattern in self._patterns:
            path = pattern.removeprefix(f"{subject}:")
            found = _expression(path).search(place.root + place.steps)
            # What lies within an ignored value may come and go. The field itself must stay.
            if found and (not is_absent or path.endswith("?") or found.end() < found.endpos):
                return True
        return False


def _names_something(pattern: str) -> bool:
    return bool(pattern.strip("$.?[] "))


def _expression(path: str) -> re.Pattern[str]:
    """Matches the end of a place, or of one that holds it. `re` keeps the compiled form."""
    start = r"(?:^|\.)"
    if path.startswith(("$.", "$[")):
        start, path = r"^@[^.]*\.", path[1:].removeprefix(".")
    body = "".join(
        r"[^.]*" if token[0] == "*" else _WILDCARDS.get(token) or re.escape(token)
        for token in _TOKEN.findall(_LEADING_INDEXES.sub("", path).removesuffix("?"))
    )
    return re.compile(rf"{start}{body}\??(?=[.\[]|\Z)")
