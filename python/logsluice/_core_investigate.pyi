from collections.abc import Sequence

from logsluice._core import Batch, Formats

class Masker:
    """Replaces secrets with `[masked]`.

    `patterns` are regular expressions added to the built-in rules. One with groups hides its
    first group that matched; one without hides its whole match.
    """

    def __init__(self, patterns: Sequence[str] = ...) -> None: ...
    def mask(self, text: str) -> tuple[str, int]:
        """The masked text, and how many secrets it held. Masking it again changes nothing."""
    def mask_value(self, name: str, value: str) -> tuple[str, int]:
        """Like `mask`, for a label or field whose name may be all that marks it as a secret."""

def group_lines(lines: Sequence[str]) -> list[int]:
    """The pattern of each log message, numbered from zero in order of first appearance.

    Messages written by the same statement get the same number, whatever values they hold:

    >>> group_lines(["took 5 ms", "disk full", "took 1.2 s"])
    [0, 1, 0]
    """

class PatternTally:
    """How often a pattern occurs in one window. An event is a line with its stack trace."""

    seen: int
    """Events that were read. With none, `first` and `last` mean nothing."""
    count: float
    """Events that those stand for."""
    is_estimate: bool
    first: int
    last: int

class LogPattern:
    """Its texts come from one event, and are masked and cut."""

    index: int
    severity: str | None
    """TRACE, DEBUG, INFO, WARN, ERROR or FATAL. A trace without a level is an ERROR."""
    level: str
    service: str
    message: str
    exception: str
    root_cause: str
    top_frame: str
    masked: int
    current: PatternTally
    baseline: PatternTally
    trend: list[float]
    """`current.count` by equal parts of the window."""

class ErrorsApart:
    """Two sets of lines, with none in common, that hold the errors which a sample would miss."""

    stages: list[str]
    """For each set, the LogQL stages that select it."""

class PatternCounter:
    """Counts the patterns of a window, and of a baseline to compare with, in bounded memory."""

    def __init__(self, formats: Formats, masker: Masker | None, start: int, end: int) -> None: ...
    def add(self, batch: Batch, is_baseline: bool) -> None:
        """Adds entries, oldest first. A trace may go on in the next batch."""
    def end_run(self) -> None:
        """Tells that the next batch does not continue the last one."""
    def add_sample(
        self,
        batch: Batch,
        is_baseline: bool,
        weight: float,
        apart: tuple[ErrorsApart, Sequence[int]] | None = None,
    ) -> None:
        """Counts each entry `weight` times, but for those of a set before that set's time."""
    def errors_apart(self) -> ErrorsApart:
        """The sets to read apart, if what was added is a sample."""
    def patterns(self) -> list[LogPattern]: ...
    def line_filter(self, index: int) -> tuple[str, bool]:
        """Stages that fetch one of the last `patterns()`, and whether they fetch others too."""
    def ungrouped(self) -> tuple[float, float] | None:
        """If patterns were dropped for room: their events in the window, and the errors in them."""
    def notice(self) -> str | None:
        """What to say if a pattern of the format file had to be given up."""

class LogField:
    stage: str
    """What to put after the selector. Empty for a label or structured metadata."""
    is_metadata: bool
    label: str
    kind: str
    """Empty if every value is."""
    lines: int
    distinct: int
    examples: list[str]
    masked: int
    services: list[str]

def find_fields(
    batches: Sequence[Batch], formats: Formats, masker: Masker | None
) -> tuple[list[LogField], int]:
    """The fields in order of first appearance, and how many values were passed over."""
