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
