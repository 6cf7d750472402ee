"""Hides secrets with the core's rules, plus what only SQL can tell: which column a value is for."""

import re

from logsluice._config.connection import Masking
from logsluice._core import Masker
from logsluice._debug.sql_secrets import MASK, Span, secret_literals

_MASK_WITH_QUOTES = re.compile(rf"""[\\"']{{0,8}}{re.escape(MASK)}[\\"']{{0,8}}""")


class Secrets:
    """Each method returns the masked text and how many secrets it held."""

    def __init__(self, settings: Masking) -> None:
        self._masker = Masker(settings.patterns) if settings.enabled else None

    def mask(self, text: str, name: str = "") -> tuple[str, int]:
        """`name` is the field that holds the text, which may be all that marks it as secret."""
        if self._masker is None:
            return text, 0
        masked, count = self._masker.mask_value(name, text)
        if in_sql := list(secret_literals(text, self._masker)):
            # The SQL rules read the unmasked text, since a mask can hide the quote that ends a
            # value. What they and the core found is then hidden in one pass.
            spans = in_sql + (_hidden_spans(text, masked) if count else [])
            return _hide(text, sorted(spans), 0, len(text))
        return masked, count

    def mask_part(self, text: str, start: int, end: int) -> tuple[str, int]:
        """Masks `text[start:end]`, also where a secret's name or other half lies outside it."""
        masked, count = self.mask(text)
        if start <= 0 and end >= len(text):
            return masked, count
        spans = _hidden_spans(text, masked) if count else []
        return _hide(text, spans, max(start, 0), end)


def _hide(text: str, spans: list[Span], start: int, end: int) -> tuple[str, int]:
    pieces: list[str] = []
    copied = start
    for first, last in spans:
        if first < end and last > copied:
            if first > copied or not pieces:
                pieces += [text[copied:first], MASK]
            copied = last
    return "".join([*pieces, text[copied:end]]), len(pieces) // 2


def _hidden_spans(text: str, masked: str) -> list[Span]:
    """Where the masks stand in `text`. Where that is ambiguous, a span covers every reading."""
    # The masker puts quotes around a masked JSON number, and `text` does not have those.
    for kept in (masked.split(MASK), _MASK_WITH_QUOTES.split(masked)):
        starts = _earliest_ends(text, kept)
        ends = _earliest_ends(text[::-1], [piece[::-1] for piece in reversed(kept)])
        if starts and ends:
            return [(start, len(text) - end) for start, end in zip(starts, ends[::-1], strict=True)]
    return [(0, len(text))]


def _earliest_ends(text: str, kept: list[str]) -> list[int] | None:
    """Matches the unmasked pieces to `text` in order, and gives where each but the last ends."""
    if not text.startswith(kept[0]):
        return None
    ends = [len(kept[0])]
    for piece in kept[1:-1]:
        if (found := text.find(piece, ends[-1] + 1)) < 0:
            return None
        ends.append(found + len(piece))
    return ends
