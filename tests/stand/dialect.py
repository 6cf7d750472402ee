"""How each version of Loki reads a query differently from the embedded engine."""

import re

from logsluice._logs.time import parse_duration
from tests.stand.messages import Refusal

ORIGIN = "__origin__"
"""A hidden label that numbers each stream, so that a line's stream is known after any pipeline."""

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|#[^\n]*', re.DOTALL)
_LINE_FILTER = r'(?:\|=|\|~|!=|!~)\s*"_*"'
_AFTER_2_6 = re.compile(
    rf"\|\s*(?:decolorize|drop|keep)\b|\|\s*logfmt\s+[-\w]|{_LINE_FILTER}\s*or\b"
    r"|\b(?:vector|sort|sort_desc)\s*\(|[|!]>"
)
_RANGE = re.compile(r"\[\s*(\w+)\s*\](?:\s*offset\s+(\w+))?")
_DURATION = re.compile(r"(\d+y)?(\d+w)?(\d+d)?(\d+h)?(\d+m)?(\d+s)?(\d+ms)?")


def outline(query):
    """The query with strings and comments blanked, each character still in its place."""

    def blank(match):
        length = len(match[0])
        return " " * length if match[0][0] == "#" else f'"{"_" * (length - 2)}"'

    return _STRING_OR_COMMENT.sub(blank, query)


def _rewrite(query, pattern, replace):
    """Finds `pattern` in the outline; `replace` gets the real text of the match and its groups."""
    for match in reversed(list(re.finditer(pattern, outline(query)))):
        texts = [query[slice(*span)] for span in match.regs]
        query = query[: match.start()] + replace(*texts) + query[match.end() :]
    return query


def selectors(query):
    return [query[slice(*match.span())] for match in re.finditer(r"\{[^}]*\}", outline(query))]


def has_filter(query):
    stages = outline(query).partition("}")[2]
    stages = re.sub(r"\|\s*(?:json|logfmt|label_format)\b[^|!]*(?=\||!|$)", "", stages)
    return bool(re.search(r"[=~<>]", stages))


def has_line_filter(query):
    return bool(re.search(_LINE_FILTER, re.sub(r"\{[^}]*\}", "", outline(query))))


def without_comments(query):
    return _STRING_OR_COMMENT.sub(lambda it: "" if it[0][0] == "#" else it[0], query).rstrip()


def ranges(query):
    """The length and offset of each [range]. Loki knows no unit below a millisecond."""
    found = _RANGE.findall(outline(query))
    for text in filter(None, (text for pair in found for text in pair)):
        if not _DURATION.fullmatch(text):
            raise Refusal(f'parse error : not a valid duration string: "{text}"')
    return [(parse_duration(length), parse_duration(offset) or 0) for length, offset in found]


def for_engine(query, *, old, bugs, metric):
    """The query that makes the engine answer as this Loki would."""
    if old:
        if _AFTER_2_6.search(outline(query)):
            raise Refusal("parse error : syntax error: unexpected IDENTIFIER")
        query = _rewrite(query, r"\|\s*logfmt\b", lambda stage: f"{stage} --keep-empty")
    if bugs:
        query = _rewrite(
            query, rf"(\|\s*decolorize)((?:\s*{_LINE_FILTER})+)", lambda _, a, b: f"{b} {a}"
        )
        query = _rewrite(query, r'(\|\s*\w+\s*[=!]~\s*)("_*")', _unanchored)
    if not metric:
        return _rewrite(query, r"\|\s*keep\b", lambda stage: f"{stage} {ORIGIN},")
    # Elsewhere the hidden label tells apart only series that differ anyway.
    if re.search(r"\b(?:without|ignoring|drop|label_format)\b", outline(query)):
        return _rewrite(query, r"\}(?!\s*\[)", lambda end: f"{end} | drop {ORIGIN}")
    return query


def _unanchored(whole, head, pattern):
    if re.fullmatch(r"\w+\.\*", pattern[1:-1]):
        return f'{head}".*{pattern[1:-1]}"'
    return whole
