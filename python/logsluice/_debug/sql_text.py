"""SQL as tokens. Nothing is parsed, so any dialect and any broken statement keeps its words."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""
      (?P<space>\s+)
    | (?P<comment>--[^\r\n]*|/\*.*?(?:\*/|\Z))
    | (?P<string>'(?:[^'\\]++|\\.?|'')*+'?)
    | (?P<quoted>"(?:[^"]++|"")*+"?|`(?:[^`]++|``)*+`?|\[(?:[^\]]++|\]\])*+\]?)
    | (?P<number>(?>(?:\d+(?:\.\d*)?|(?<![\w$])\.\d+)(?:[eE][+-]?\d+)?)(?![\w$]))
    | (?P<word>[\w$]+)
    | (?P<symbol>.)
    """,
    re.VERBOSE | re.DOTALL,
)
BLANK = frozenset({"space", "comment"})


def tokens(sql: str, start: int = 0) -> Iterator[re.Match[str]]:
    """Every character belongs to one token, whose kind is its `lastgroup`."""
    return _TOKEN.finditer(sql, start)


def compress(sql: str) -> str:
    """One line without comments. Quoted text stays as it is."""
    return _squeeze(sql, frozenset())


def normalize(sql: str) -> str:
    """The statement's shape: compressed, with `?` for each string and number."""
    return _squeeze(sql, frozenset({"string", "number"}))


def _squeeze(sql: str, replaced_kinds: frozenset[str]) -> str:
    pieces: list[str] = []
    for token in tokens(sql):
        if token.lastgroup not in BLANK:
            pieces.append("?" if token.lastgroup in replaced_kinds else token[0])
        elif pieces and pieces[-1] != " ":
            pieces.append(" ")
    return "".join(pieces).rstrip(" ")
