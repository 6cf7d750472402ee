"""The reply of queryLogs with `wait`."""

from logsluice._logs.caveats import is_verified
from logsluice._logs.operations.wait import Awaited
from logsluice._logs.replies.document import Json, document, entries_json
from logsluice._logs.replies.frame import Frame, loss_mark, own_lines, plural
from logsluice._logs.replies.lines import room_beside, rows_within
from logsluice._logs.sources.following.base import LATENESS
from logsluice._logs.time import format_duration


def render_awaited(found: Awaited, *, raw: bool) -> str:
    frame = Frame(found.connection, found.caveats)
    scope, shown, text = frame.scope(found.window, found.query), 0, []
    if found.batch:
        # The longest that the other lines can be, whatever number of rows fits.
        state = _state(found, len(found.batch), has_more=True)
        room = room_beside(frame, [*scope, state, _cursor_line(found, 0)])
        rows = rows_within(found.connection, found.batch, room, raw=raw)
        frame.masked += rows.masked
        shown, text = rows.shown, [rows.text.rstrip("\n")]
    state = _state(found, shown, has_more=found.has_more or shown < len(found.batch))
    return "\n".join([*scope, state, *text, *frame.remarks(), _cursor_line(found, shown)])


def _state(found: Awaited, shown: int, *, has_more: bool) -> str:
    mark = loss_mark(found.caveats)
    if has_more:
        told = f"{plural(shown, 'new line')}{mark}; more have come: repeat with the cursor"
    elif found.has_ended:
        told = f"{plural(shown, 'new line')}{mark}; the input has ended"
    elif shown:
        told = f"{plural(shown, 'new line')}{mark}; repeat with the cursor for the next"
    else:
        within = f" in {format_duration(found.wait)}" if found.wait else ""
        verb = "came" if is_verified(found.caveats) else "was seen"
        told = f"No matching line {verb}{within}{mark}. Repeat with the cursor to go on waiting"
        if found.connection.backend.is_remote:
            told += f"; it also gets lines that reach Loki up to {format_duration(LATENESS)} late"
        told += ". For lines from before the wait, give start." if found.is_first else "."
    return own_lines([told])[0]


def _cursor_line(found: Awaited, shown: int) -> str:
    return f'cursor="{found.cursor_after(shown)}"'


def awaited_json(found: Awaited) -> Json:
    return document(
        found.connection,
        found.query,
        found.window,
        found.caveats,
        entries=entries_json(found.connection, found.batch),
        cursor=found.cursor_after(len(found.batch)),
    )
