"""The reply of queryLogs."""

from collections.abc import Iterable

from logsluice._core import Batch, RenderedPage, render_page
from logsluice._logs.caveats import Caveat
from logsluice._logs.connection import LogConnection
from logsluice._logs.operations.query import LogPage
from logsluice._logs.replies.document import Json, document, entries_json
from logsluice._logs.replies.frame import (
    Frame,
    budget_exceeded,
    loss_mark,
    needs_fine_times,
    own_lines,
    plural,
    size,
)
from logsluice._logs.time import ALL_TIME, MILLISECOND, Window, format_time

_NOTHING_MATCHED = "No lines matched. Try a wider window or a looser filter, or see discoverLogs."
# For the note on masking and the digits of a time, which are not known until the rows are made.
_SPARE_BYTES = 36


def render_lines(page: LogPage, *, raw: bool) -> str:
    frame = Frame(page.connection, page.caveats)
    scope = frame.scope(page.position.window, page.query)
    fetched = len(page.batch)
    if not fetched:
        return frame.fit(scope, [], lambda _: [_NOTHING_MATCHED])
    # The longest that the other lines can be, whatever number of rows fits.
    around = [*scope, _state(page, fetched, shortened=True), _cursor_line(page, fetched)]
    room = room_beside(frame, around)
    rows = _rows(page, room, raw=raw)
    frame.masked += rows.masked
    is_cut = rows.shown < fetched
    closing = [_cursor_line(page, rows.shown)] if is_cut or page.has_more else []
    state = _state(page, rows.shown, shortened=is_cut)
    return "\n".join([*scope, state, rows.text.rstrip("\n"), *frame.remarks(), *closing])


def room_beside(frame: Frame, lines: Iterable[str]) -> int:
    """The bytes that these lines and the frame's remarks leave for rows."""
    return frame.budget - sum(size(line) + 1 for line in (*lines, *frame.remarks())) - _SPARE_BYTES


def rows_within(
    connection: LogConnection,
    batch: Batch,
    room: int,
    *,
    raw: bool,
    newest: bool = False,
    caveats: Iterable[Caveat] = (),
) -> RenderedPage:
    rows = render_page(
        batch,
        formats=connection.formats,
        masker=connection.masker,
        timezone=connection.settings.timezone,
        budget=max(room, 0),
        raw=raw,
        keep_newest=newest,
        fine_times=needs_fine_times(caveats),
    )
    if not rows.shown:
        raise budget_exceeded()
    return rows


def _rows(page: LogPage, room: int, *, raw: bool) -> RenderedPage:
    """Lines on one timestamp are shown as they were written, but paged in the order of their
    content. So when the budget ends among them, the page is cut in that order and made again."""
    connection, newest = page.connection, page.position.newest
    batch = page.batch
    while True:
        rows = rows_within(
            connection, batch.as_written(), room, raw=raw, newest=newest, caveats=page.caveats
        )
        boundary = len(batch) - rows.shown if newest else rows.shown
        if rows.shown == len(batch) or batch.time_at(boundary - 1) != batch.time_at(boundary):
            return rows
        batch = page.nearest(rows.shown)


def _state(page: LogPage, shown: int, *, shortened: bool) -> str:
    near, far = ("newest", "older") if page.position.newest else ("oldest", "newer")
    if shortened:
        lines = f"{shown} of {len(page.batch)} lines fetched, shortened to fit"
    elif page.has_more:
        lines = plural(shown, "line")
    else:
        return f"# {plural(shown, 'line')}{loss_mark(page.caveats, ', complete')}"
    advice = f"repeat with the cursor{_next_window(page, shown)}"
    return own_lines([f"{near} {lines}; more {far} lines exist: {advice}"])[0]


def _next_window(page: LogPage, shown: int) -> str:
    """For callers that page by time. It overlaps the last millisecond, so that nothing is lost."""
    window, zone = page.position.window, page.connection.zone
    if ALL_TIME.start == window.start or ALL_TIME.end == window.end:
        return ""
    if page.position.newest:
        reached = page.batch.time_at(len(page.batch) - shown) // MILLISECOND * MILLISECOND
        window = Window(window.start, min(reached + MILLISECOND, window.end))
    else:
        reached = page.batch.time_at(shown - 1) // MILLISECOND * MILLISECOND
        window = Window(max(reached, window.start), window.end)
    start, end = (format_time(at, zone) for at in (window.start, window.end))
    return f' (start="{start}" end="{end}" would repeat some)'


def _cursor_line(page: LogPage, shown: int) -> str:
    return f'cursor="{page.cursor_after(shown)}"'


def lines_json(page: LogPage) -> Json:
    return document(
        page.connection,
        page.query,
        page.position.window,
        page.caveats,
        entries=entries_json(page.connection, page.batch.as_written()),
        cursor=page.cursor_after(len(page.batch)) if page.has_more else None,
    )
