"""Hides secrets with the core's rules, plus what only SQL can tell: which column a value is for."""

import re
from collections.abc import Iterator

from logsluice._config.connection import Masking
from logsluice._core import Masker
from logsluice._debug.sql_text import tokens

MASK = "[masked]"
_INSERT = re.compile(
    r"\b(?:into|insert)\s[^();]{1,300}\((?P<columns>[^()]{1,8000})\)\s*values?\s*(?=\()",
    re.IGNORECASE,
)
_IDENTIFIED_BY = re.compile(
    r"""\bidentified\s+(?:with\s+\w+\s+)?by\s+(?:'((?:[^'\\]++|\\.|'')++)|"([^"]+))""",
    re.IGNORECASE,
)
_MASK_WITH_QUOTES = re.compile(rf"""[\\"']{{0,8}}{re.escape(MASK)}[\\"']{{0,8}}""")
_Span = tuple[int, int]


class Secrets:
    """Each method returns the masked text and how many secrets it held."""

    def __init__(self, settings: Masking) -> None:
        self._masker = Masker(settings.patterns) if settings.enabled else None

    def mask(self, text: str, name: str = "") -> tuple[str, int]:
        """`name` is the field that holds the text, which may be all that marks it as secret."""
        if self._masker is None:
            return text, 0
        spans = sorted([*_inserted_secrets(text, self._masker), *_account_passwords(text)])
        text, in_sql = _hide(text, spans, 0, len(text))
        text, elsewhere = self._masker.mask_value(name, text)
        return text, in_sql + elsewhere

    def mask_part(self, text: str, start: int, end: int) -> tuple[str, int]:
        """Masks `text[start:end]`, also where a secret's name or other half lies outside it."""
        masked, count = self.mask(text)
        if start <= 0 and end >= len(text):
            return masked, count
        spans = _hidden_spans(text, masked) if count else []
        return _hide(text, spans, max(start, 0), end)


def _account_passwords(text: str) -> Iterator[_Span]:
    return (found.span(1 if found[1] else 2) for found in _IDENTIFIED_BY.finditer(text))


def _inserted_secrets(text: str, masker: Masker) -> Iterator[_Span]:
    """The secret values of `insert into users (name, password) values ('a', 'b')`."""
    done = 0
    while insert := _INSERT.search(text, done):
        columns, done = insert["columns"].split(","), insert.end()
        depth = position = 0
        for token in tokens(text, done):
            if depth == 0 and token[0] not in {"(", ","} and token.lastgroup != "space":
                break
            done = token.end()
            depth += (token[0] == "(") - (token[0] == ")")
            position = 0 if depth == 0 else position + (depth == 1 and token[0] == ",")
            if token.lastgroup in {"string", "quoted", "number"} and position < len(columns):
                quote = token.lastgroup != "number"
                start = token.start() + quote
                end = token.end() - (quote and token[0][-1] in "'\"`]")
                if start < end and masker.mask_value(columns[position], text[start:end])[0] == MASK:
                    yield start, end


def _hide(text: str, spans: list[_Span], start: int, end: int) -> tuple[str, int]:
    pieces, copied = [], start
    for first, last in spans:
        if first < end and last > copied:
            pieces += [text[copied:first], MASK]
            copied = last
    return "".join([*pieces, text[copied:end]]), len(pieces) // 2


def _hidden_spans(text: str, masked: str) -> list[_Span]:
    """Where the masks stand in `text`. Where that is ambiguous, a span covers every reading."""
    # The masker puts quotes around a masked JSON number, and `text` does not have those.
    for kept in (masked.split(MASK), _MASK_WITH_QUOTES.split(masked)):
        starts = _earliest_ends(text, kept)
        ends = _earliest_ends(text[::-1], [piece[::-1] for piece in reversed(kept)])
        if starts and ends:
            return [(start, len(text) - end) for start, end in zip(starts, ends[::-1], strict=True)]
    return [(0, len(text))]


def _earliest_ends(text: str, kept: list[str]) -> list[int] | None:
    """For each piece but the last, the first place where it can end."""
    if not text.startswith(kept[0]):
        return None
    ends = [len(kept[0])]
    for piece in kept[1:-1]:
        if (found := text.find(piece, ends[-1] + 1)) < 0:
            return None
        ends.append(found + len(piece))
    return ends
