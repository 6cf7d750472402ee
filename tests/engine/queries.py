"""A small engine over given lines, and ways to ask it."""

from logsluice._core import Batch, EngineCall, Store
from logsluice._logs.time import SECOND

ALWAYS = (-(2**63), 2**63 - 1)


def engine_of(lines, labels=None, metadata=None):
    """The line at index n has the time n + 1 seconds."""
    labels, store = labels or {"app": "a"}, Store()
    timed = enumerate(lines, start=1)
    store.add(Batch([(n * SECOND, labels, line, metadata or {}) for n, line in timed]))
    return store.engine()


def entries(engine, query, window=ALWAYS):
    return engine.page(EngineCall(), query, window, limit=10**9, newest=False).entries()
