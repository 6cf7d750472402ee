"""What could not be read, or had to be assumed, as values that travel with a result.

To add a kind, give it a line in `Kind` and its words in `replies/caveats.py`.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Self

from logsluice._logs.time import Window


class Effect(Enum):
    LOSS = auto()
    """Lines are missing from the result, or may be."""
    DOUBT = auto()
    """None is known to be missing, but a check failed or could not be made."""
    NONE = auto()


class Kind(StrEnum):
    """The values are stored in manifests and printed by `--json`, so they never change."""

    effect: Effect

    def __new__(cls, value: str, effect: Effect = Effect.NONE) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.effect = value, effect
        return kind

    # Lines held against a count.
    LINES_MISSING = "lines_missing", Effect.LOSS
    LINES_EXTRA = "lines_extra", Effect.DOUBT
    UNCOUNTED = "uncounted", Effect.DOUBT

    # Loki.
    LOKI_WARNING = "loki_warning"
    WINDOW_NOT_ENDED = "window_not_ended"
    BEYOND_LOOKBACK = "beyond_lookback", Effect.LOSS
    LOOKBACK_UNKNOWN = "lookback_unknown", Effect.DOUBT
    FROM_CACHE = "from_cache", Effect.DOUBT
    CHUNKS_UNREAD = "chunks_unread", Effect.LOSS
    INDEX_GAP = "index_gap", Effect.LOSS
    STREAMS_LOST = "streams_lost", Effect.LOSS
    STREAMS_QUIET = "streams_quiet"
    STARTS_LATE = "starts_late"
    ENDS_EARLY = "ends_early"
    READ_IN_SLICES = "read_in_slices"
    ORDER_UNKNOWN = "order_unknown"
    SCAN_UNMETERED = "scan_unmetered"

    # Files. The Rust core names these.
    FORBIDDEN = "forbidden", Effect.LOSS
    TRUNCATED = "truncated", Effect.LOSS
    CHANGED = "changed", Effect.LOSS
    DAMAGED = "damaged", Effect.LOSS
    NOT_TEXT = "not_text", Effect.LOSS
    PACKED = "packed", Effect.LOSS
    PARQUET = "parquet", Effect.LOSS
    PIPE = "pipe", Effect.LOSS
    BANNER = "banner", Effect.LOSS
    NO_MATCH = "no_match"
    NOT_NAMED_LIKE_LOG = "not_named_like_log"
    MANIFEST = "manifest"
    NO_TIMES = "no_times"
    NO_YEAR = "no_year"
    NO_DATE = "no_date"
    AHEAD_OF_FILE = "ahead_of_file"
    UNKNOWN_ZONE = "unknown_zone"
    FORMAT_UNUSED = "format_unused"
    STRAY_LINES = "stray_lines"
    REPLACED_BYTES = "replaced_bytes", Effect.DOUBT
    ASSUMED_ZONE = "assumed_zone"
    OWN_LABELS = "own_labels"

    # Commands.
    COMMAND_TOO_LARGE = "command_too_large", Effect.LOSS
    COMMAND_TOO_SLOW = "command_too_slow", Effect.LOSS
    COMMAND_PART_FAILED = "command_part_failed", Effect.LOSS
    COMMAND_LEFT_OUTPUT_OPEN = "command_left_output_open", Effect.DOUBT
    COMMAND_STDERR = "command_stderr"
    COMMAND_PRINTED_NOTHING = "command_printed_nothing"
    CONTAINER_NOT_STARTED = "container_not_started"

    # Following.
    LOST_TRACK = "lost_track", Effect.LOSS
    NOT_FOLLOWED = "not_followed", Effect.LOSS
    NOT_ANSWERING = "not_answering", Effect.LOSS
    ANSWERING_AGAIN = "answering_again", Effect.DOUBT
    CURSOR_EXPIRED = "cursor_expired", Effect.LOSS
    CAME_TOO_LATE = "came_too_late", Effect.LOSS
    NOT_CAUGHT_UP = "not_caught_up", Effect.DOUBT
    COMMAND_STILL_SILENT = "command_still_silent", Effect.DOUBT
    COMMAND_TOO_BUSY = "command_too_busy", Effect.LOSS
    COMMAND_UNTIMED = "command_untimed", Effect.DOUBT
    TIMED_ON_ARRIVAL = "timed_on_arrival"
    UNFINISHED_LINE = "unfinished_line"

    # Operations.
    OUT_OF_TIME = "out_of_time", Effect.LOSS
    RARE_UNREAD = "rare_unread", Effect.LOSS
    SEARCH_OUT_OF_TIME = "search_out_of_time", Effect.LOSS
    SEARCH_FAILED = "search_failed", Effect.LOSS
    SEARCH_CUT = "search_cut", Effect.LOSS
    NEIGHBOURS_UNSEEN = "neighbours_unseen"
    EXTENT = "extent"
    STRAY_TIMES = "stray_times"
    LINES_OUTSIDE = "lines_outside"
    NOT_A_STREAM_LABEL = "not_a_stream_label"
    NOT_A_CONTEXT_LABEL = "not_a_context_label"
    NO_LEVEL_LABEL = "no_level_label"
    BASELINE_EMPTY = "baseline_empty"
    BASELINE_OVERLAPS = "baseline_overlaps"
    BASELINE_NOT_COVERED = "baseline_not_covered"
    STEP_SKIPS_LINES = "step_skips_lines"
    VALUES_PASSED_OVER = "values_passed_over"
    PIPELINE_IGNORED = "pipeline_ignored"
    NO_EARLIER_LINES = "no_earlier_lines"
    NO_LATER_LINES = "no_later_lines"
    CROWDED_MOMENT = "crowded_moment"
    CROWDED_TIMESTAMP = "crowded_timestamp"
    SAMPLED_REQUESTS = "sampled_requests"
    TOO_MANY_PATTERNS = "too_many_patterns"
    SLOW_PATTERN = "slow_pattern"
    SOURCE_CHANGED = "source_changed", Effect.LOSS
    EARLIER_NOTE = "earlier_note"


MISMATCHES = {Kind.LINES_MISSING, Kind.LINES_EXTRA}


@dataclass(frozen=True)
class Caveat:
    kind: Kind
    window: Window | None = None
    file: str | None = None
    lines: int | None = None
    """How many lines are missing, extra or otherwise concerned, where that is known."""
    facts: Mapping[str, str | int] = field(default_factory=dict, hash=False)
    """Whatever else its words need."""

    @property
    def is_loss(self) -> bool:
        return self.kind.effect is Effect.LOSS

    def figure(self, name: str) -> int:
        value = self.facts.get(name)
        return value if isinstance(value, int) else 0

    @property
    def counted(self) -> int | None:
        """For a `mismatch`, the count that the lines were held against."""
        if self.lines is None or "received" not in self.facts:
            return None
        return self.figure("received") + (self.lines if self.is_loss else -self.lines)


def mismatch(window: Window, counted: int | None, received: int, *causes: str) -> Caveat:
    """With `counted` None, lines are missing but not how many. `causes` are the likely ones."""
    is_short = counted is None or counted > received
    return Caveat(
        Kind.LINES_MISSING if is_short else Kind.LINES_EXTRA,
        window,
        lines=None if counted is None else abs(counted - received),
        facts={"received": received, "causes": "|".join(causes)},
    )


def lacks_lines(caveats: Iterable[Caveat]) -> bool:
    """Decides "complete", "all read" and the exit code, for every operation."""
    return any(each.is_loss for each in caveats)


def is_verified(caveats: Iterable[Caveat]) -> bool:
    return all(each.kind.effect is Effect.NONE for each in caveats)


class Caveats:
    """Collects each caveat once, in order, and drops none."""

    def __init__(self, caveats: Iterable[Caveat] = ()) -> None:
        self._all = dict.fromkeys(caveats)
        self._fresh = list(self._all)

    def __iter__(self) -> Iterator[Caveat]:
        # A copy, because a reply may be decoded, and so add to them, in another thread.
        return iter(list(self._all))

    def __len__(self) -> int:
        return len(self._all)

    def add(self, *caveats: Caveat) -> None:
        for caveat in caveats:
            if caveat not in self._all:
                self._all[caveat] = None
                self._fresh.append(caveat)

    def take_fresh(self) -> list[Caveat]:
        """Those that were added since this was last called."""
        fresh, self._fresh = self._fresh, []
        return fresh


def by_kind(caveats: Iterable[Caveat]) -> dict[Kind, list[Caveat]]:
    """Losses come first, then doubts."""
    groups: dict[Kind, list[Caveat]] = {}
    for caveat in sorted(dict.fromkeys(caveats), key=lambda each: each.kind.effect.value):
        groups.setdefault(caveat.kind, []).append(caveat)
    return groups


def folded(caveats: Iterable[Caveat], most: int) -> list[Caveat]:
    """At most `most` of each kind. The last stands for all the rest, so that no loss is dropped."""
    kept = []
    for group in by_kind(caveats).values():
        kept += group if len(group) <= most else [*group[: most - 1], _joined(group[most - 1 :])]
    return kept


def _joined(group: list[Caveat]) -> Caveat:
    windows = [each.window for each in group if each.window]
    lines = [each.lines for each in group if each.lines is not None]
    facts = dict(group[0].facts)
    if "received" in facts:
        facts["received"] = sum(each.figure("received") for each in group)
    return Caveat(
        group[0].kind,
        Window(min(each.start for each in windows), max(each.end for each in windows))
        if len(windows) == len(group)
        else None,
        lines=sum(lines) if len(lines) == len(group) else None,
        facts=facts,
    )
