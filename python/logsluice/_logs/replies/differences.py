"""The values in which the lines of one pattern differ."""

import re
from collections import Counter
from collections.abc import Sequence

from logsluice._logs.replies.frame import cut, size

_TOKEN = re.compile(r'(?:"[^"]*+"|[^\s,])++')
_SHORTEST_ITEM = 40


def differing_values(variants: Sequence[tuple[str, int]]) -> list[tuple[str, int]]:
    """For each distinct text, the words that not all share, and its number of lines."""
    counts = Counter[tuple[str, ...]]()
    for text, lines in variants:
        counts[tuple(_TOKEN.findall(text))] += lines
    if len(counts) < 2:
        return []
    if len({*map(len, counts)}) == 1:
        varies = [len({*column}) > 1 for column in zip(*counts, strict=True)]
        own = [[it for it, kept in zip(words, varies, strict=True) if kept] for words in counts]
    else:
        shared = set.intersection(*map(set, counts))
        own = [[it for it in words if it not in shared] for words in counts]
    return [(" ".join(words), lines) for words, lines in zip(own, counts.values(), strict=True)]


def list_values(values: Sequence[tuple[str, int]], most_bytes: int) -> str:
    """The rarest first. Where room is short, ids and other numbers make way for words."""
    if size(_joined(values)) > most_bytes:
        worded = Counter[str]()
        for text, lines in values:
            words = (it for it in _TOKEN.findall(text) if not any(map(str.isdigit, it)))
            worded[" ".join([*words, "…"])] += lines
        values = [*worded.items()] if len(worded) > 1 else values
    share = max(most_bytes // len(values), _SHORTEST_ITEM)
    if size(_joined(values)) > most_bytes:
        values = [(cut(text, share), lines) for text, lines in values]
    return cut(_joined(values), most_bytes)


def _joined(values: Sequence[tuple[str, int]]) -> str:
    ordered = sorted(values, key=lambda each: each[1])
    return " | ".join((text or "-") + (f" (x{n})" if n > 1 else "") for text, n in ordered)
