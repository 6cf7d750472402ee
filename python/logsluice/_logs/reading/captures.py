"""Which of the values that a count or metric groups by were taken from a secret.

`| regexp "app:(?P<part>[^@]+)"` parts a password from the text that marks it as one. A count has
no lines to judge such a label by, so some are read for it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from logsluice._core import Masker
from logsluice._errors import LogsluiceError
from logsluice._logs import logql
from logsluice._logs.connection import LogConnection
from logsluice._logs.threads import to_thread
from logsluice._logs.time import Window

# A shorter value may be part of a secret by chance, and the masker passes it.
_LEAST_SECRET_BYTES = 4
_ROUNDS = 3
_LINES = 500
# Loki takes 5,120 bytes before 3.0.
_LONGEST_QUERY = 5000

Secrets = frozenset[tuple[str, str]]
"""Labels, each as its name and its value."""


async def captured_secrets(
    connection: LogConnection,
    queries: Iterable[str],
    window: Window,
    groups: Iterable[Mapping[str, str]],
) -> Secrets:
    """`queries` are the log queries whose lines gave the labels of `groups`."""
    masker = connection.masker
    queries = [query for query in dict.fromkeys(queries) if logql.extracts_labels(query)]
    if not (masker and queries):
        return frozenset()
    values = defaultdict[str, set[str]](set)
    for labels in groups:
        for name, value in labels.items():
            if len(value.encode()) >= _LEAST_SECRET_BYTES:
                values[name].add(value)
    secrets: set[tuple[str, str]] = set()
    for query in queries:
        for name in (name for name in values if _hides_origin(query, name)):
            hidden = await _judge(connection, masker, query, window, name, values[name])
            secrets |= {(name, value) for value in hidden}
    return frozenset(secrets)


def _hides_origin(query: str, name: str) -> bool:
    """Whether the label's name does not tell what the line called its value."""
    name = name.removesuffix("_extracted")
    renaming = rf"\|\s*(?:json|logfmt|label_format)\b[^|]*\b{re.escape(name)}\s*="
    return (
        f"<{name}>" in query
        or re.search(renaming, logql.syntax(query)) is not None
        # As in {"name": "DB_PASSWORD", "value": "…"}.
        or name.lower().endswith("value")
        or name == "__error_details__"
    )


async def _judge(
    connection: LogConnection,
    masker: Masker,
    query: str,
    window: Window,
    name: str,
    values: set[str],
) -> set[str]:
    """Once one value proves secret, or no line can be had, only those seen in the open are shown.

    Each round asks for lines with other values than the last. Only harmless ones are named in a
    query, since Loki logs its queries.
    """
    source = connection.source(metadata_apart=False)
    limit = min(_LINES, connection.limits.max_entries)
    harmless: set[str] = set()
    for _ in range(_ROUNDS):
        others = "".join(f" | {name}!={logql.literal(value)}" for value in ["", *sorted(harmless)])
        rest = logql.with_stage(query, others)
        if values <= harmless or (harmless and len(rest.encode()) > _LONGEST_QUERY):
            break
        try:
            batch = (await source.sample(rest, window, limit=limit)).batch
        except LogsluiceError:
            return values - harmless
        verdicts = await to_thread(partial(masker.judge_label, batch, name))
        harmless |= {value for value, is_secret in verdicts.items() if not is_secret}
        if any(verdicts.values()):
            return values - harmless
        if not verdicts:
            break
    return set()
