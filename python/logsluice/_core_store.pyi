from collections.abc import Sequence

from logsluice._core import Batch

_Window = tuple[int, int]

class EngineCall:
    """What one request to an `Engine` shares with the code that waits for it."""

    def cancel(self) -> None:
        """Makes the request fail soon with `OPERATION_CANCELLED`."""
    @property
    def notes(self) -> list[str]:
        """What the backend wants the reply to say."""

class Engine:
    """LogQL over a `Store` or over files. A window is (start, end) in epoch ns, without `end`."""

    def label_names(self, call: EngineCall, window: _Window) -> list[str]: ...
    def label_values(self, call: EngineCall, name: str, window: _Window) -> list[str]: ...
    def series(self, call: EngineCall, selector: str, window: _Window) -> list[dict[str, str]]: ...
    def count(
        self, call: EngineCall, query: str, window: _Window, by: Sequence[str], step: int | None
    ) -> list[dict[tuple[str, ...], int]]:
        """Lines by label values, for each part of the window between multiples of `step`."""
    def metrics(
        self, call: EngineCall, query: str, window: _Window, step: int
    ) -> list[tuple[dict[str, str], list[tuple[int, float]]]]:
        """Evaluates at the window's start and every `step`, up to and including its end."""
    def page(
        self,
        call: EngineCall,
        query: str,
        window: _Window,
        *,
        limit: int,
        newest: bool,
        skip: int = 0,
    ) -> Batch:
        """The oldest or newest `limit` entries after `skip` at that end, in time order."""
    def slice(self, call: EngineCall, query: str, window: _Window) -> tuple[Batch, int]:
        """Every entry from the window's start up to the returned time, in bounded memory."""
    def extent(self, call: EngineCall) -> _Window | None: ...

class Store:
    """Entries in memory."""

    def add(self, batch: Batch) -> None: ...
    def add_sample(self, now: int) -> None:
        """Adds the logs of the sample shop, for the hours up to `now`."""
    def engine(self) -> Engine:
        """An engine over this store, which also sees what is added later."""
