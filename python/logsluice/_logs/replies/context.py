"""The reply of getLogContext."""

from logsluice._core import render_page
from logsluice._logs.operations.context import LineContext
from logsluice._logs.replies.document import Json, document, entries_json
from logsluice._logs.replies.frame import (
    Frame,
    budget_exceeded,
    needs_fine_times,
    own_lines,
    plural,
    size,
)
from logsluice._logs.time import Window, format_time

# The notes on masking and shortening, which are not known until the rows are made.
_LATE_NOTES_BYTES = 110


def render_context(found: LineContext) -> str:
    connection, batch = found.connection, found.batch
    frame = Frame(connection, found.caveats)
    if not batch:
        scope = frame.scope(found.searched, found.selector)
        return frame.fit(scope, [], lambda _: ["No lines are near this time. Check the selector."])
    span = Window(batch.time_at(0), batch.time_at(len(batch) - 1) + 1)
    scope = frame.scope(span, found.selector)
    around = [*scope, _state(found, 0, len(batch)), *frame.remarks()]
    room = frame.budget - sum(size(line) + 1 for line in around) - _LATE_NOTES_BYTES
    marked = min(found.before, len(batch) - 1)
    reach = len(batch)
    # The budget takes lines from both ends, so that the marked one stays.
    while True:
        first, stop = max(marked - reach, 0), min(marked + reach + 1, len(batch))
        rows = render_page(
            batch.part(first, stop),
            formats=connection.formats,
            masker=connection.masker,
            timezone=connection.settings.timezone,
            budget=max(room, 0),
            raw=False,
            keep_newest=False,
            mark=marked - first,
            fine_times=needs_fine_times(found.caveats),
        )
        if rows.shown == stop - first:
            break
        if not reach:
            raise budget_exceeded()
        reach = min(reach, stop - first) * 3 // 4
    frame.masked += rows.masked
    hidden = len(batch) - rows.shown
    shortened = [f"Shortened: the {plural(hidden, 'farthest line')} did not fit."] if hidden else []
    closing = [*own_lines(shortened), *frame.remarks()]
    return "\n".join([*scope, _state(found, first, stop), rows.text.rstrip("\n"), *closing])


def _state(found: LineContext, first: int, stop: int) -> str:
    before = found.before - first
    at = min(found.at, stop - found.before)
    time = format_time(found.time, found.connection.zone)
    mark = {0: "the next", 1: "it"}.get(found.at, "the first")
    if found.before == len(found.batch):
        mark = "the last before"
    return (
        f"# {before} before, {at} at {time}, {stop - first - before - at} after; >>> marks {mark}"
    )


def context_json(found: LineContext) -> Json:
    entries = entries_json(found.connection, found.batch)
    later = found.before + found.at
    return document(
        found.connection,
        found.selector,
        found.searched,
        found.caveats,
        time=format_time(found.time, found.connection.zone),
        before=entries[: found.before],
        at=entries[found.before : later],
        after=entries[later:],
    )
