from collections.abc import Sequence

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
