"""The built-in sample: three hours of a web shop's logs, with a recent outage."""

from functools import lru_cache

from logsluice._core import Engine, Formats, Store
from logsluice._logs.sources.base import Backend, Source
from logsluice._logs.sources.local import LocalSource
from logsluice._logs.time import MINUTE, now

_PERIOD = 10 * MINUTE


class DemoBackend(Backend):
    def __init__(self, formats: Formats) -> None:
        self._formats = formats

    def source(self, *, metadata_apart: bool) -> Source:
        return LocalSource(demo_engine().reading(self._formats))


def demo_engine() -> Engine:
    """The sample as of now. Ask again for each call, so that a long-lived server stays current."""
    return _engine_until(now() // _PERIOD * _PERIOD + _PERIOD - 1)


@lru_cache(maxsize=1)
def _engine_until(moment: int) -> Engine:
    store = Store()
    store.add_sample(moment)
    return store.engine()
