from collections.abc import Sequence

from logsluice._core import Batch, Masker

class Pattern:
    """A regular expression in Java's dialect. A bad one raises INVALID_ARGUMENT."""

    @staticmethod
    def line(java: str) -> Pattern:
        """One to search for in a line. It needs a group named `message`."""
    @staticmethod
    def frame(java: str) -> Pattern:
        """One that must match a whole entry."""

class Formats:
    """How to read a connection's lines. `profiles` hold the JSON of `jsonFormats` entries."""

    def __init__(
        self,
        service_labels: Sequence[str],
        profiles: Sequence[str] = ...,
        patterns: Sequence[tuple[str, Pattern]] = ...,
        frame_pattern: Pattern | None = None,
    ) -> None: ...

class Template:
    """An export template. A bad one raises INVALID_ARGUMENT."""

    def __init__(self, text: str, formats: Formats, timezone: str) -> None: ...
    def render(self, batch: Batch) -> list[str]:
        """The text of each entry. Makes Python objects: not for bulk."""

class RenderedPage:
    @property
    def text(self) -> str:
        """Lines that end in line feeds. None begins with `#` or `cursor=`."""
    @property
    def shown(self) -> int:
        """How many entries the text stands for; 0 if not even one fits."""
    @property
    def masked(self) -> int: ...

def render_page(
    batch: Batch,
    *,
    formats: Formats,
    masker: Masker | None,
    timezone: str,
    budget: int,
    raw: bool,
    keep_newest: bool,
    mark: int | None = None,
) -> RenderedPage:
    """The newest or oldest entries that fit `budget` bytes, with `>>>` before entry `mark`."""
