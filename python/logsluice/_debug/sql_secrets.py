"""Finds the secrets that only SQL's grammar shows, by the column that a value is for."""

import re
from collections.abc import Iterator

from logsluice._core import Masker
from logsluice._debug.sql_text import tokenizer

MASK = "[masked]"
Span = tuple[int, int]

_INSERT = re.compile(
    r"\b(?:into|insert)\s[^();]{1,300}\((?P<columns>[^()]{1,8000})\)\s*values?\s*(?=\()",
    re.IGNORECASE,
)
_COMPARISON = re.compile(
    r"""\b(?P<column>\w{1,128}+)(?P<quote>[`"\]])?\s*+(?:=|<>|!=|(?:not\s+)?(?:i?like|in)\b)\s*+"""
    r"""(?=[NE]?'|\w*+\(\s*+N?'|(?(quote)\d|(?!)))""",
    re.IGNORECASE,
)
_IDENTIFIED_BY = re.compile(
    r"""\bidentified\s+(?:with\s+\w+\s+)?by\s+(?:'((?:[^'\\]++|\\.|'')++)|"([^"]+))""",
    re.IGNORECASE,
)
_LITERALS = frozenset({"string", "quoted", "number"})
_Value = tuple[str, re.Match[str]]
"""A column's name, and a literal that is meant for it."""


def secret_literals(text: str, masker: Masker) -> Iterator[Span]:
    """`text` may hold other words around its statements, as a log message does."""
    for found in _IDENTIFIED_BY.finditer(text):
        yield found.span(1 if found[1] else 2)
    for column, literal in (*_inserted_values(text), *_compared_values(text, masker)):
        quote = literal.lastgroup != "number"
        start, end = literal.start() + quote, literal.end() - (quote and literal[0][-1] in "'\"`]")
        if start < end and masker.mask_value(column, text[start:end])[0] == MASK:
            yield start, end


def _inserted_values(text: str) -> Iterator[_Value]:
    """As in `insert into users (name, password) values ('a', 'b')`."""
    done, tokens = 0, None
    while insert := _INSERT.search(text, done):
        columns, done = insert["columns"].split(","), insert.end()
        tokens = tokens or tokenizer(text, done)
        depth = position = 0
        for token in tokens.finditer(text, done):
            if depth == 0 and token[0] not in {"(", ","} and token.lastgroup != "space":
                break
            done = token.end()
            depth += (token[0] == "(") - (token[0] == ")")
            position = 0 if depth == 0 else position + (depth == 1 and token[0] == ",")
            if token.lastgroup in _LITERALS and position < len(columns):
                yield columns[position], token


def _compared_values(text: str, masker: Masker) -> Iterator[_Value]:
    """As in `password = 'it''s'` and `token in ('a', 'b')`."""
    done, tokens = 0, None
    while comparison := _COMPARISON.search(text, done):
        column, done, depth = comparison["column"], comparison.end(), 0
        # A made-up value tests whether the column's name marks a secret. If not, the search goes
        # on inside the real value, which may itself hold a statement.
        if not masker.mask_value(column, "s4mple-Value")[1]:
            continue
        tokens = tokens or tokenizer(text, done)
        for token in tokens.finditer(text, done):
            done = token.end()
            depth += (token[0] == "(") - (token[0] == ")")
            if token.lastgroup in _LITERALS:
                yield column, token
            if depth == 0 and token.lastgroup != "word":
                break
