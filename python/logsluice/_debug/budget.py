"""Masks a finding and fits it into a byte budget, saying what that took."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from logsluice._debug.findings import DebugError, Finding, Notice
from logsluice._debug.masking import Secrets
from logsluice._debug.text import cut

Render = Callable[[Any, list[Notice]], bytes]

# Long texts are shortened through these lengths before any record is left out, so that one
# stack trace cannot crowd out the rest.
_TEXT_LENGTHS = (None, 8192, 2048)
_LAST_RESORT_LENGTHS = (512, 128)


@dataclass(frozen=True)
class Masked:
    """Text that is masked already and must not be shortened."""

    text: str
    secrets: int


def fit(finding: Finding, secrets: Secrets, budget: int, render: Render) -> bytes:
    """The fullest rendering of `finding` that takes at most `budget` bytes."""
    mask = cache(secrets.mask)
    parts = finding.parts
    count = parts.count if parts else 0

    def attempt(kept: int, text_length: int | None) -> bytes:
        data, notices = finding.data, [*finding.notices]
        if parts and kept < count:
            data = parts.keep(kept)
            message = f"To fit maxResponseBytes, {count - kept} {parts.advice}"
            notices.append(Notice("REPLY_CUT", message, count - kept))
        cleaner = _Cleaner(mask, text_length)
        return render(cleaner.clean(data), notices + cleaner.notices())

    for length in _TEXT_LENGTHS:
        if len(reply := attempt(count, length)) <= budget:
            return reply
    for length in (_TEXT_LENGTHS[-1], *_LAST_RESORT_LENGTHS):
        most = bisect_right(range(1, count + 1), budget, key=lambda n: len(attempt(n, length)))
        if len(reply := attempt(most or count, length)) <= budget:
            return reply
    message = f"Even the shortest form of this reply takes more than {budget} bytes."
    raise DebugError("INVALID_ARGUMENT", message, hint="Raise debugTools.maxResponseBytes.")


@dataclass
class _Cleaner:
    mask: Callable[[str, str], tuple[str, int]]
    text_length: int | None
    secrets: int = 0
    shortened: int = 0

    def clean(self, value: Any, name: str = "") -> Any:
        if isinstance(value, str):
            return self._clean_text(value, name)
        if isinstance(value, dict):
            return {key: self.clean(member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self.clean(item, name) for item in value]
        if isinstance(value, Masked):
            self.secrets += value.secrets
            return value.text
        return value

    def _clean_text(self, text: str, name: str) -> str:
        # Masking comes first: half a secret is no longer recognised.
        text, secrets = self.mask(text, name)
        self.secrets += secrets
        if self.text_length is None or len(text) <= self.text_length:
            return text
        self.shortened += 1
        return cut(text, self.text_length)

    def notices(self) -> list[Notice]:
        shortened = "To fit maxResponseBytes, long texts are cut. Ask for fewer records."
        notices = [
            Notice("TEXT_CUT", shortened, self.shortened),
            Notice("SECRETS_MASKED", "Secrets are shown as [masked].", self.secrets),
        ]
        return [notice for notice in notices if notice.count]
