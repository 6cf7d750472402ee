"""Caveats in words, and as JSON."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from typing import Any

from logsluice._logs.caveats import Caveat, Kind, by_kind
from logsluice._logs.time import format_time, format_window

_MOST_FILES = 3
_MOST_WINDOWS = 2
_MOST_OTHERS = 8

# {files} names the files of all caveats of that kind. {window}, {first}, {last} and {lines} come
# from the caveat's own fields, and any other name from its facts.
WORDS = {
    Kind.LINES_MISSING: "{window}: {mismatch}.",
    Kind.LINES_EXTRA: "{window}: {mismatch}.",
    Kind.UNCOUNTED: "Loki would not count, so lines were not verified. {detail}",
    Kind.LOKI_WARNING: "Loki warns: {detail}",
    Kind.WINDOW_NOT_ENDED: "The window had not ended at {first}. Later lines are not in it.",
    Kind.BEYOND_LOOKBACK: (
        "The window is cut: Loki hides lines older than {lookback} (max_query_lookback), so "
        "nothing is known about {window}."
    ),
    Kind.LOOKBACK_UNKNOWN: "Loki would not tell whether max_query_lookback hides old lines.",
    Kind.FROM_CACHE: "Loki answered from its result cache, which can hide lines that came late.",
    Kind.SCAN_UNMETERED: (
        "Loki gave no estimate and no statistics, so limits.maxScanBytes could not be applied."
    ),
    Kind.CHUNKS_UNREAD: (
        "Loki skipped chunks that it could not load, so lines and counts may be short in {window}. "
        "Repeat the call, and tell Loki's operator if this stays."
    ),
    Kind.INDEX_GAP: (
        "Loki's index has about {indexed} lines in {window}, but {read} came. Chunks may be lost, "
        "or lines were deleted."
    ),
    Kind.STREAMS_LOST: (
        "No line came from {streams} of the streams that Loki's index has inside the window, such "
        "as {example}. Their chunks may be lost, or their lines were deleted."
    ),
    Kind.STREAMS_QUIET: (
        "No line came from {streams} of the streams that Loki lists, such as {example}. Either "
        "they were quiet in the window, or their chunks are lost."
    ),
    Kind.STARTS_LATE: (
        "The first line lies far inside the window: there is none in {window}. If there should "
        "be, check Loki's retention."
    ),
    Kind.ENDS_EARLY: "The last line lies far inside the window: there is none in {window}.",
    Kind.READ_IN_SLICES: (
        "This Loki's operator lets one query read {limit}, so the export went on in smaller slices."
    ),
    Kind.ORDER_UNKNOWN: (
        "More lines lie in {window} than one reply of Loki holds, so it cannot show the order of "
        "those that share a timestamp. They are sorted by text."
    ),
    Kind.FORBIDDEN: "No permission to read: {files}.",
    Kind.TRUNCATED: (
        "Truncated while it was being read, so lines may be missing (repeat the call): {files}."
    ),
    Kind.CHANGED: (
        "Truncated, rewritten or removed since it was last read, so a result that spans both "
        "readings may lack lines: {files}."
    ),
    Kind.DAMAGED: "Damaged or cut off, so only what could be decoded is read: {files}.",
    Kind.NOT_TEXT: "Not UTF-8 text, nor UTF-16 with a byte order mark, so not read: {files}.",
    Kind.PACKED: "An archive of this type is not read (unpack it first): {files}.",
    Kind.PARQUET: "Parquet that is no logsluice export is not read (DuckDB can query it): {files}.",
    Kind.PIPE: "A pipe or device is not read (save its output to a file): {files}.",
    Kind.BANNER: "An earlier version left out the text above the first time: {files}.",
    Kind.NO_MATCH: "No log file matches: {files}.",
    Kind.NOT_NAMED_LIKE_LOG: (
        "Not read, as a folder stands only for the files in it that are named like logs: {files}."
    ),
    Kind.MANIFEST: "An export's manifest is not read (name the export itself): {files}.",
    Kind.NO_TIMES: (
        "No times found (set timeFormat if there are), so each line is given its file's "
        "modification time, in line order: {files}."
    ),
    Kind.NO_YEAR: (
        "Times have no year, so it is taken from their file's modification time: {files}."
    ),
    Kind.NO_DATE: (
        "Times have no date, so days are counted from lines that have one, or back from their "
        "file's modification time: {files}."
    ),
    Kind.AHEAD_OF_FILE: (
        "Times are later than their file's modification time, so timezone may be wrong: {files}."
    ),
    Kind.UNKNOWN_ZONE: "Times name an unknown zone, so they are read in timezone: {files}.",
    Kind.FORMAT_UNUSED: "timeFormat fits none of the first lines, so it is not used for: {files}.",
    Kind.STRAY_LINES: (
        "Some lines are not whole records, and are read as text with the time of the record "
        "above: {files}."
    ),
    Kind.REPLACED_BYTES: (
        "Bytes that are not UTF-8 are replaced by U+FFFD (convert the file with iconv to keep "
        "them): {files}."
    ),
    Kind.ASSUMED_ZONE: (
        "Times name no zone, so one is assumed (set timezone if it is wrong): {files}."
    ),
    Kind.OWN_LABELS: (
        "An export has only its own labels, with no filename, and the selector matches none of "
        "them: {files}."
    ),
    Kind.COMMAND_TOO_LARGE: (
        "The command was stopped after {bytes} bytes (limits.maxCommandBytes), so the rest of its "
        "lines are missing. Use a shorter window."
    ),
    Kind.COMMAND_TOO_SLOW: (
        "The command was stopped after {limit} (limits.requestTimeoutMs), so lines may be missing."
    ),
    Kind.COMMAND_PART_FAILED: "Some logs could not be fetched, so lines are missing. {detail}",
    Kind.COMMAND_LEFT_OUTPUT_OPEN: (
        "The command ended, but left a process that could still print. That was stopped after "
        "{limit} of silence. If it prints logs, make the command wait for it."
    ),
    Kind.COMMAND_PRINTED_NOTHING: (
        "The command printed nothing at all. If it should have, check the names in it."
    ),
    Kind.CONTAINER_NOT_STARTED: "A container has no log yet. {detail}",
    Kind.COMMAND_STDERR: "The command wrote to stderr. {detail}",
    Kind.LOST_TRACK: (
        "Truncated, rewritten or removed, so lines written just before {last} may be missing: "
        "{files}."
    ),
    Kind.NOT_FOLLOWED: "Parquet, or a zip of several files, is not followed (query it): {files}.",
    Kind.NOT_ANSWERING: "The source has not answered since {first}. {detail}",
    Kind.ANSWERING_AGAIN: (
        "The source did not answer from {window}. That time is read now, but lines that it lost, "
        "or gets over {lateness} from now, are missed."
    ),
    Kind.CURSOR_EXPIRED: (
        "The cursor's place is no longer kept, so reading went on from {first} by the lines' "
        "times. Some may be repeated or missing."
    ),
    Kind.CAME_TOO_LATE: (
        "Lines came too late to be followed, and were missed: {lines} in {window}. "
        "Query that window for them."
    ),
    Kind.UNFINISHED_LINE: (
        "A last line with no line ending is shown as it is, and again if more of it comes: {files}."
    ),
    Kind.NOT_CAUGHT_UP: "Time ran out before all lines were searched. The cursor goes on there.",
    Kind.COMMAND_STILL_SILENT: (
        "The command had neither printed nor ended. If it is slow to start, wait longer."
    ),
    Kind.COMMAND_TOO_BUSY: (
        "The command printed too many lines to remember, and was started again from {first}. "
        "Earlier lines that it had not printed yet are missed: query for them."
    ),
    Kind.COMMAND_UNTIMED: (
        "The command prints no times, so a line that equals an earlier one may be taken for it and "
        "left out. Make it print times."
    ),
    Kind.TIMED_ON_ARRIVAL: (
        "No times found (set timeFormat if there are), so each line is given the time at which it "
        "was read: {files}."
    ),
    Kind.OUT_OF_TIME: (
        "Not read in time, so counts are too low: {window}. The source is slow: ask for that part "
        "alone, or for a shorter window or a tighter selector."
    ),
    Kind.RARE_UNREAD: (
        "Rare lines, errors among them, may be missing in {window}: Loki could not count or send "
        "them all in time. Ask for that part alone, or use a tighter selector."
    ),
    Kind.SEARCH_OUT_OF_TIME: "Time ran out before {window} was searched for {ids}.",
    Kind.SEARCH_FAILED: "{window} could not be searched. {detail} Not searched for: {ids}.",
    Kind.SEARCH_CUT: "Too many lines matched, so {window} was not searched for {ids}.",
    Kind.NEIGHBOURS_UNSEEN: "Lines with no id were not looked for in all of {window}.",
    Kind.STRAY_TIMES: (
        "Lines far in time from all others are left out: {lines} in {window}. "
        "Give start and end to include them."
    ),
    Kind.EXTENT: "These logs cover {first} to {last}.",
    Kind.LINES_OUTSIDE: (
        "Only the default hour was read, and the files have lines outside it: they cover {first} "
        "to {last}. Give start and end to read those."
    ),
    Kind.NOT_A_STREAM_LABEL: (
        "{label} is not a stream label here. If it is structured metadata or a field, "
        'filter after the selector: {{...}} | {label}="..."'
    ),
    Kind.NOT_A_CONTEXT_LABEL: (
        "{label} is not a stream label here. "
        "Leave out of the selector what a parser stage or metadata gave."
    ),
    Kind.NO_LEVEL_LABEL: (
        "Loki cannot see the level that these replies read from a line: to it, {label} is only a "
        "label, metadata or a parsed field. Try {instead}a parser stage such as | json or | logfmt "
        "(discoverLogs with fields names the field), or the levels and filters of summarizeLogs."
    ),
    Kind.BASELINE_EMPTY: (
        "The baseline is empty, so nothing is compared with it. Give compareTo a time with lines."
    ),
    Kind.BASELINE_OVERLAPS: "The baseline overlaps the window, which hides changes: {window}.",
    Kind.BASELINE_NOT_COVERED: (
        "These logs begin at {first} and end at {last}, so they do not cover the compared window."
    ),
    Kind.STEP_SKIPS_LINES: (
        "The step is longer than the range [{range}], so lines between the ranges are not seen."
    ),
    Kind.VALUES_PASSED_OVER: "{values} values were passed over: too many fields, or unfit names.",
    Kind.PIPELINE_IGNORED: "What follows the selector was left out.",
    Kind.NO_EARLIER_LINES: "No earlier lines{within}.",
    Kind.NO_LATER_LINES: "No later lines{within}.",
    Kind.CROWDED_MOMENT: (
        "More than {lines} lines are at this time, so later ones are not shown. "
        "Narrow the selector, or page through them with queryLogs."
    ),
    Kind.CROWDED_TIMESTAMP: (
        "Over {lines} lines share one timestamp; those shown may not be adjacent."
    ),
    Kind.SAMPLED_REQUESTS: (
        "1 request in {every} was analysed, beside the rare lines. ~ marks estimates."
    ),
    Kind.TOO_MANY_PATTERNS: (
        "Too many kinds of line: {lines} rare ones were not analysed. Narrow the query."
    ),
    Kind.SLOW_PATTERN: "{detail}",
    Kind.SOURCE_CHANGED: (
        "The source now has {found} lines in {window}, where {written} were exported. It has "
        "changed since, so lines may be missing. Export it again."
    ),
    Kind.EARLIER_NOTE: "{detail}",
}

# The likely causes of a `mismatch`. One that is not listed is shown as it is.
_CAUSES = {
    "crowd": "more lines on one nanosecond than one reply can hold, which no filter tells apart",
    "count_behind": "Loki's count is behind its lines, or old lines were deleted during the read",
    "line_format": "Loki merges lines that line_format made equal on one timestamp",
    "merged": "Loki merges lines with the same stream, timestamp and text",
    "split_boundary": "omits a line that lies exactly on one of its split boundaries",
    "vanished": "Loki counted more lines before it stopped answering; export this window again",
    "late": "late lines are still arriving",
    "rewritten": (
        "the lines on this nanosecond changed between two runs, so all were written again"
    ),
}


def sentences(caveats: Iterable[Caveat], zone: tzinfo) -> list[str]:
    """A few for each kind, losses first. Every kind is told, however many caveats it has."""
    told = []
    for kind, group in by_kind(caveats).items():
        if "{files}" in WORDS[kind]:
            told.append(_sentence(group, zone))
            continue
        most = _MOST_WINDOWS if "{window}" in WORDS[kind] else _MOST_OTHERS
        told += [describe(each, zone) for each in group[:most]]
        if more := len(group[most:]):
            told[-1] += f" ({more} more like this.)"
    return told


def describe(caveat: Caveat, zone: tzinfo) -> str:
    return _sentence([caveat], zone)


def caveats_json(caveats: Iterable[Caveat], zone: tzinfo) -> list[dict[str, Any]]:
    """Every caveat, losses first. All keys are always there; what is not known is null."""
    return [
        {
            "kind": each.kind.value,
            "loss": each.is_loss,
            "start": each.window and format_time(each.window.start, zone),
            "end": each.window and format_time(each.window.end, zone),
            "file": each.file,
            "lines": each.lines,
            "facts": dict(each.facts),
            "message": describe(each, zone),
        }
        for group in by_kind(caveats).values()
        for each in group
    ]


def likely_cause(caveat: Caveat) -> str:
    names = str(caveat.facts.get("causes", "")).split("|")
    return ", or ".join(_CAUSES.get(name, name) for name in names)


def describe_mismatch(counted: int | None, received: int, cause: str) -> str:
    if counted is None:
        return f"lines may be missing (likely cause: {cause.rstrip('.')})"
    gap = f"{abs(counted - received)} {'missing' if counted > received else 'extra'}"
    return f"{counted} counted, {received} read, {gap} (likely cause: {cause})"


def _sentence(group: list[Caveat], zone: tzinfo) -> str:
    caveat = group[0]
    # A manifest may have been edited, so a fact can be absent.
    values = defaultdict[str, object](str, caveat.facts)
    values["lines"], values["files"] = caveat.lines, _files(group)
    values["mismatch"] = describe_mismatch(
        caveat.counted, caveat.figure("received"), likely_cause(caveat)
    )
    if reach := caveat.facts.get("reach"):
        values["within"] = f" within {reach}"
    if window := caveat.window:
        values["window"] = format_window(window, zone)
        values["first"], values["last"] = (
            format_time(at, zone) for at in (window.start, window.end - 1)
        )
    return WORDS[caveat.kind].format_map(values).rstrip()


def _files(group: list[Caveat]) -> str:
    names = [*dict.fromkeys(map(_file, group))]
    more = len(names[_MOST_FILES:])
    return ", ".join(names[:_MOST_FILES]) + (f" and {more} more" if more else "")


def _file(caveat: Caveat) -> str:
    # A file's name must not start a line of the reply.
    name = "".join(it if it.isprintable() else "\ufffd" for it in caveat.file or "other files")
    lines = caveat.lines and f"{caveat.lines} line{'s' * (caveat.lines > 1)}"
    asides = "; ".join(str(each) for each in (lines, caveat.facts.get("detail")) if each)
    return f"{name} ({asides})" if asides else name
