"""Rules that hold a tool against those listed before it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from logsluice._errors import quoted
from logsluice._gauge.lint.issue import Issue
from logsluice._gauge.wire import Json, as_object, as_text

_SHARED_WORDS = 0.9
# Pairs of characters stand in for words where no spaces divide them.
_WORD = re.compile(r"([a-z0-9]+)|(?=([^\W\x00-\x7f]{2}))")


class Likeness:
    def __init__(self) -> None:
        self._names: set[str] = set()
        self._by_spelling: dict[str, str] = {}
        self._by_parameters: dict[frozenset[str], dict[frozenset[str], str]] = defaultdict(dict)

    def issues(self, tool: Json) -> Iterator[Issue]:
        if not (name := as_text(tool.get("name"))):
            return
        if name in self._names:
            message = "An earlier tool has the same name, so only one of them can be called."
            yield Issue("duplicate-name", "name", message, "Give each tool its own name.")
            return
        self._names.add(name)
        advice = "Merge the two, or say in each description when to choose it."
        if (twin := self._by_spelling.setdefault(re.sub(r"[_.-]", "", name.lower()), name)) != name:
            message = f"The name differs from {quoted(twin)} only in case or punctuation."
            yield Issue("similar-tools", "name", message, advice)
        elif twin := self._described_alike(name, tool):
            message = f"{quoted(twin)} has the same parameters and nearly the same description."
            yield Issue("similar-tools", "description", message, advice)

    def _described_alike(self, name: str, tool: Json) -> str:
        text = as_text(tool.get("description")).lower()
        words = frozenset(word or pair for word, pair in _WORD.findall(text))
        if not words:
            return ""
        parameters = frozenset(as_object(as_object(tool.get("inputSchema")).get("properties")))
        earlier = self._by_parameters[parameters]
        for others, other_name in earlier.items():
            shared = len(words & others)
            if shared >= _SHARED_WORDS * (len(words) + len(others) - shared):
                return other_name
        earlier[words] = name
        return ""
