"""Queries over several tenants. Loki heeds a matcher on the tenant in log queries only: counts
and the index take it for an ordinary label, and find nothing. So it moves into the header."""

import re
from dataclasses import dataclass

from logsluice._core import Batch, EngineCall, Store
from logsluice._logs import logql
from logsluice._logs.sources.loki.failures import LokiError
from logsluice._logs.time import ALL_TIME

LABEL = "__tenant_id__"
HEADER = "X-Scope-OrgID"


@dataclass(frozen=True)
class Addressed:
    query: str
    tenants: list[str] | None = None
    """None for all those of the connection."""

    @property
    def headers(self) -> dict[str, str]:
        return {HEADER: "|".join(self.tenants)} if self.tenants else {}

    @property
    def own_label(self) -> dict[str, str]:
        """Loki names no tenant when it is asked for just one."""
        return {LABEL: self.tenants[0]} if self.tenants and not self.tenants[1:] else {}

    @property
    def keeps_label(self) -> bool:
        """Whether the series of this metric query would name their tenant."""
        syntax = logql.syntax(self.query)
        if re.search(r"\bwithout\b", syntax):
            return LABEL not in syntax
        return LABEL in syntax or not re.search(r"\b(?:sum|avg|min|max|count|std\w+|by)\b", syntax)


def address(query: str, tenants: list[str]) -> Addressed:
    if LABEL not in query:
        return Addressed(query)
    rest, chosen = query, set()
    for span in reversed(logql.selector_spans(query)):
        matchers = logql.matchers_of(query[span]) or []
        own = [text for name, text in matchers if name == LABEL]
        chosen.add(_matching(own, tenants) if own else None)
        if own:
            others = ", ".join(text for name, text in matchers if name != LABEL)
            rest = f"{rest[: span.start]}{{{others}}}{rest[span.stop :]}"
    if chosen <= {None}:
        return Addressed(query)
    if len(chosen) > 1:
        advice = f"Give all selectors of a query the same matchers on {LABEL}, or group by it."
        raise LokiError("INVALID_ARGUMENT", advice)
    return Addressed(rest, list(chosen.pop() or ()))


def _matching(matchers: list[str], tenants: list[str]) -> tuple[str, ...]:
    if len(tenants) < 2:
        raise LokiError(
            "INVALID_ARGUMENT",
            f"A matcher on {LABEL} needs a connection whose tenant names several, as in a|b.",
        )
    store = Store()
    store.add(Batch([(0, {LABEL: name}, "", {}) for name in tenants]))
    selector = ", ".join([f'{LABEL}=~".+"', *matchers])
    found = store.engine().series(EngineCall(), f"{{{selector}}}", (ALL_TIME.start, ALL_TIME.end))
    return tuple(sorted(labels[LABEL] for labels in found))
