"""What the checks of an export have found, over all its runs."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from logsluice._logs.export.manifest import Manifest, RecordedDifference
from logsluice._logs.sources.base import Difference

_MOST_DIFFERENCES = 200
_MOST_NOTES = 16


class Findings:
    def __init__(self, earlier: Manifest | None = None) -> None:
        self.checked = earlier.checked if earlier else True
        self.notes = list(earlier.notes) if earlier else []
        recorded = earlier.differences if earlier else []
        self._carried = [Difference(**each.model_dump()) for each in recorded]
        self._differences = list(self._carried)

    def add_notes(self, notes: Iterable[str]) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))[:_MOST_NOTES]

    def add(self, found: Difference) -> None:
        if any(_is_found_again(earlier, found) for earlier in self._carried):
            return
        alike = (
            place
            for place in reversed(range(len(self._differences)))
            if self._differences[place].is_shortfall == found.is_shortfall
        )
        place = next(alike, None) if len(self._differences) >= _MOST_DIFFERENCES else None
        if place is None:
            self._differences.append(found)
        else:
            self._differences[place] = _joined(self._differences[place], found)

    def before(self, moment: int) -> list[Difference]:
        """Later ones are left out: a resumed run reads those windows again."""
        found = (each for each in self._differences if each.start < moment)
        return sorted(found, key=lambda each: (each.start, each.end))

    def recorded_before(self, moment: int) -> list[RecordedDifference]:
        return [RecordedDifference(**asdict(each)) for each in self.before(moment)]


def _is_found_again(earlier: Difference, found: Difference) -> bool:
    """A run that stopped inside a window leaves the rest of it to be counted a second time."""
    if earlier.counted is None or found.counted is None:
        return False
    same_gap = earlier.counted - earlier.received == found.counted - found.received
    return same_gap and earlier.start <= found.start and found.end <= earlier.end


def _joined(one: Difference, other: Difference) -> Difference:
    counted = None if one.counted is None or other.counted is None else one.counted + other.counted
    return replace(
        one,
        start=min(one.start, other.start),
        end=max(one.end, other.end),
        counted=counted,
        received=one.received + other.received,
    )
