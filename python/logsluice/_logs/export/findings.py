"""The caveats of an export, over all its runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo

from logsluice._logs.caveats import MISMATCHES, Caveat, Caveats, folded, is_verified
from logsluice._logs.export.report import Difference
from logsluice._logs.replies.caveats import describe, likely_cause, sentences
from logsluice._logs.time import Window

# So that a manifest stays small enough to be read back.
_MOST_OF_A_KIND = 100


class Findings:
    def __init__(self, earlier: Iterable[Caveat] = ()) -> None:
        self._caveats = Caveats(earlier)
        self._earlier_mismatches = [each for each in self._caveats if each.kind in MISMATCHES]

    def add(self, *found: Caveat) -> None:
        for caveat in found:
            if not any(_is_found_again(earlier, caveat) for earlier in self._earlier_mismatches):
                self._caveats.add(caveat)

    def before(self, moment: int) -> list[Caveat]:
        """Later mismatches are left out: a resumed run reads those windows again."""
        reached = (
            each
            for each in self._caveats
            if each.kind not in MISMATCHES or not each.window or each.window.start < moment
        )
        in_order = sorted(reached, key=lambda each: each.window.start if each.window else 0)
        return folded(in_order, _MOST_OF_A_KIND)


def _is_found_again(earlier: Caveat, found: Caveat) -> bool:
    """A run that stopped inside a window leaves the rest of it to be counted a second time."""
    if not (earlier.window and found.window and found.lines):
        return False
    is_inside = earlier.window.start <= found.window.start <= found.window.end <= earlier.window.end
    return is_inside and (earlier.kind, earlier.lines) == (found.kind, found.lines)


@dataclass(frozen=True)
class Reported:
    """Caveats as the three fields that `ExportReport` has for them."""

    caveats: list[Caveat]
    window: Window
    zone: tzinfo

    @property
    def checked(self) -> bool:
        return is_verified(each for each in self.caveats if not _is_difference(each))

    @property
    def differences(self) -> tuple[Difference, ...]:
        found = map(self._difference, filter(_is_difference, self.caveats))
        return tuple(sorted(found, key=lambda each: (each.start, each.end)))

    @property
    def notes(self) -> tuple[str, ...]:
        others = (each for each in self.caveats if each.kind not in MISMATCHES)
        return tuple(sentences(others, self.zone))

    def _difference(self, caveat: Caveat) -> Difference:
        window = caveat.window or self.window
        cause = likely_cause(caveat) if caveat.kind in MISMATCHES else describe(caveat, self.zone)
        received = caveat.figure("received")
        return Difference(window.start, window.end, caveat.counted, received, cause)


def _is_difference(caveat: Caveat) -> bool:
    return caveat.kind in MISMATCHES or caveat.is_loss
