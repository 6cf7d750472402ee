"""Prints a statement in a capture mode. Only white space and comments ever change.

sqlparse cannot do this: its layout is not the agent's, it refuses more than 10,000 tokens, and it
drops the rest of a statement whose string ends in a backslash and is followed by `--`.
"""

import re
from dataclasses import dataclass, field

from logsluice._debug.sql_text import compress, tokens
from logsluice._debug.target import SqlMode

_CLAUSE = re.compile(
    r"(?:select(?: distinct)?|from|where|group by|order by|having|insert into|values|update|set"
    r"|delete from|returning|union(?: all)?|intersect|except|limit|offset)(?![\w$.])",
    re.IGNORECASE,
)
_CONTINUATION = re.compile(
    r"(?:and|or|(?:natural )?(?:(?:inner|cross|left|right|full)(?: outer)? )?join)(?![\w$.])",
    re.IGNORECASE,
)
_SUBQUERY = re.compile(r"\( ?(?:select|with)\b", re.IGNORECASE)
# After these, a keyword is a name or part of a phrase, as in `for update` and `is distinct from`.
_NOT_BEFORE_A_CLAUSE = frozenset({".", ":", "@", "as", "for", "distinct", "on", "character"})
_DEEPEST_INDENT = 16


def printed(sql: str, mode: SqlMode) -> str:
    text = compress(sql)
    if mode == "Pretty":
        text = _Pretty(text).text()
    return text if text.endswith(";") else text + ";"


@dataclass
class _Pretty:
    """Each clause on a line of its own, with its items indented below it."""

    sql: str
    pieces: list[str] = field(default_factory=list)
    open_brackets: list[bool] = field(default_factory=list)
    """True for a subquery. Other brackets stay on one line."""
    subqueries: int = 0
    next_indent: int | None = None
    in_between: bool = False

    def text(self) -> str:
        done, previous = 0, ""
        for token in tokens(self.sql):
            if token.start() < done:
                continue
            if token.lastgroup != "space":
                done = token.start() + len(self._place(token, previous))
                previous = token[0].lower()
            elif self.next_indent is None:
                self.pieces.append(" ")
        return "".join(self.pieces)

    def _place(self, token: re.Match[str], previous: str) -> str:
        """Writes the token, or the phrase that starts with it, and returns what it wrote."""
        text, depth = token[0], 2 * self.subqueries
        breaks = not self.open_brackets or self.open_brackets[-1]
        may_be_keyword = breaks and previous not in _NOT_BEFORE_A_CLAUSE
        if may_be_keyword and (clause := _CLAUSE.match(self.sql, token.start())):
            return self._write(clause[0], indent=depth, then=depth + 1)
        if may_be_keyword and (more := _CONTINUATION.match(self.sql, token.start())):
            ends_range, self.in_between = self.in_between, False
            return self._write(more[0], indent=None if ends_range else depth + 1)
        if text == "(":
            self.open_brackets.append(bool(_SUBQUERY.match(self.sql, token.start())))
            self.subqueries += self.open_brackets[-1]
        elif text == ")" and self.open_brackets and self.open_brackets.pop():
            self.subqueries -= 1
            return self._write(text, indent=depth - 1)
        elif breaks and text.lower() == "between":
            self.in_between = True
        return self._write(text, then=depth + 1 if breaks and text == "," else None)

    def _write(self, text: str, *, indent: int | None = None, then: int | None = None) -> str:
        indent = self.next_indent if indent is None else indent
        if indent is not None and self.pieces:
            self.pieces.append("\n" + "    " * min(indent, _DEEPEST_INDENT))
        self.pieces.append(text)
        self.next_indent = then
        return text
