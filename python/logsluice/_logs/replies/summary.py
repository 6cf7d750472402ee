"""The reply of summarizeLogs."""

from logsluice._core import LogPattern, PatternTally
from logsluice._logs.operations.summarize import Row, Summary, is_error, trend_steps
from logsluice._logs.reading.plan import Reading
from logsluice._logs.replies.differences import differing_values, list_values
from logsluice._logs.replies.document import Json, document, window_json
from logsluice._logs.replies.figures import clock, fit_masked, trend
from logsluice._logs.replies.frame import MASK, Frame, own_lines, plural, size, visible, word
from logsluice._logs.time import format_time, format_window

_BYTES_FOR_VALUES = 2400
_LONGEST_VALUES = 300
# With this standard error, an estimate is within 20% nine times in ten.
_MOST_RELATIVE_ERROR = 0.2 / 1.645


def render_summary(summary: Summary) -> str:
    frame = Frame(summary.connection, summary.caveats, _ungrouped(summary))
    patterns = plural(len(summary.rows) + len(summary.others), "pattern")
    header = [f"{_lines(summary.reading)}; {patterns}"]
    if summary.baseline and summary.baseline_reading:
        window = format_window(summary.baseline, summary.connection.zone)
        header.append(f"compared with {window}: {_lines(summary.baseline_reading)}")
    if summary.rows:
        change = " change," if summary.is_compared else ""
        header.append(
            f"level, service, count,{change} first-last, trend (tenths of the window, 9 = peak). "
            "Append a filter to the query for its lines."
        )

    def footer(shown: int) -> list[str]:
        if not summary.rows:
            if summary.reading.unread:
                return []
            return ["No lines matched. Try a wider window or a looser filter."]
        hidden = [row.pattern for row in (*summary.rows[shown:], *summary.others)]
        return [_hidden(hidden)] if hidden else []

    rows = [
        (_row(summary, row, values), row.pattern.masked + values.count(MASK))
        for row, values in zip(summary.rows, _values(summary.rows, frame.budget), strict=True)
    ]
    scope = frame.scope(summary.window, summary.query)
    return fit_masked(frame, [*scope, *own_lines(header)], rows, footer)


def _values(rows: list[Row], budget: int) -> list[str]:
    """For each row, what differs among its lines. The rarest patterns have the first claim."""
    room, listed = min(_BYTES_FOR_VALUES, budget // 8), [""] * len(rows)
    for index in sorted(range(len(rows)), key=lambda at: rows[at].pattern.current.count):
        if room > 0 and (values := differing_values(rows[index].variants)):
            listed[index] = list_values(values, min(_LONGEST_VALUES, budget // 8))
            room -= size(listed[index])
    return listed


def _lines(reading: Reading) -> str:
    if not reading.is_sampled:
        lines = plural(reading.lines, "line")
        return f"{lines} read, incomplete" if reading.lacks_lines else f"{lines}, all read"
    total = str(round(reading.total)) if reading.is_counted else _rounded(reading.total)
    rare = "incomplete" if reading.lacks_lines else "rare lines read in full"
    return (
        f"{total} lines, sampled to fit the time limit ({reading.lines} read; {rare}; "
        "~ marks estimates, and >= at least)"
    )


def _ungrouped(summary: Summary) -> list[str]:
    if not summary.ungrouped:
        return []
    events, errors = map(round, summary.ungrouped)
    return [
        f"Too many kinds of line: {plural(events, 'rare event')} ({errors} of them errors) "
        "are in no pattern, and small counts may be too low. Narrow the query."
    ]


def _hidden(patterns: list[LogPattern]) -> str:
    events = round(sum(pattern.current.count for pattern in patterns))
    return (
        f"Shortened: {plural(len(patterns), 'more pattern')} with {plural(events, 'event')}, "
        f"{sum(map(is_error, patterns))} of them error patterns. Narrow the query to see them."
    )


def _rounded(count: float) -> str:
    return f"~{round(float(f'{count:.2g}'))}"


def _is_vague(tally: PatternTally, reading: Reading) -> bool:
    """Whether it is an estimate that cannot keep its promise."""
    if not tally.variance:
        return False
    is_scattered = tally.variance > (_MOST_RELATIVE_ERROR * tally.count) ** 2
    unread = sum(each.length for each in reading.unread)
    return is_scattered or unread > _MOST_RELATIVE_ERROR * reading.window.length


def _is_least(tally: PatternTally, reading: Reading) -> bool:
    if tally.variance:
        return _is_vague(tally, reading)
    is_counted_by_server = round(tally.count) > tally.seen
    return bool(reading.unread or (reading.rare_unread and not is_counted_by_server))


def _figure(tally: PatternTally, reading: Reading) -> int:
    return tally.seen if _is_vague(tally, reading) else round(tally.count)


def _count(tally: PatternTally, reading: Reading) -> str:
    if _is_least(tally, reading):
        return f">={_figure(tally, reading)}"
    return _rounded(tally.count) if tally.variance else str(round(tally.count))


def _trend(summary: Summary, pattern: LogPattern) -> list[float | None]:
    """None for a tenth that was mostly not read."""
    return [
        None if 2 * sum(map(step.overlap, summary.reading.unread)) > step.length else count
        for step, count in zip(trend_steps(summary.window), pattern.trend, strict=True)
    ]


def _row(summary: Summary, row: Row, values: str) -> str:
    pattern, tally = row.pattern, row.pattern.current
    head = [
        word(pattern.level or pattern.severity or "-"),
        word(pattern.service or "-"),
        _count(tally, summary.reading),
        _change(summary, row),
    ]
    if tally.seen:
        write = clock(summary.window, summary.connection.zone)
        steps = _trend(summary, pattern)
        digits = trend([step or None for step in steps], 0, max(pattern.trend))
        head.append("-".join(dict.fromkeys([write(tally.first), write(tally.last)])))
        head.append("".join("?" if it is None else digits[at] for at, it in enumerate(steps)))
    lines = [" ".join(filter(None, head)), f"  e.g. {pattern.message}"]
    if values:
        lines.append(f"  values: {values}")
    if trace := _trace(pattern):
        lines.append(f"  {trace}")
    if row.line_filter:
        lines.append(f"  filter{' (broad)' if row.is_filter_broad else ''}: {row.line_filter}")
    elif row.is_filter_broad:
        lines.append("  no filter: these lines share no fixed text")
    return "\n".join(map(visible, lines))


def _trace(pattern: LogPattern) -> str:
    is_wrapped = pattern.exception and not pattern.root_cause.startswith(pattern.exception)
    parts = {
        "root cause: ": pattern.root_cause,
        "in ": pattern.exception if is_wrapped else "",
        "at ": pattern.top_frame.removeprefix("at "),
    }
    return "; ".join(name + text for name, text in parts.items() if text)


def _change(summary: Summary, row: Row) -> str:
    earlier = summary.baseline_reading
    if not (earlier and summary.is_compared):
        return ""
    was = f"(was {_count(row.pattern.baseline, earlier)})"
    if row.change in {"new", "gone"}:
        lacking = earlier if row.change == "new" else summary.reading
        # Absence from a sample proves little.
        doubt = "?" if lacking.is_sampled or lacking.lacks_lines or summary.ungrouped else ""
        return f"new{doubt}" if row.change == "new" else f"gone{doubt} {was}"
    if not row.change:
        return was
    factor = max(row.ratio, 1 / row.ratio)
    return f"{row.change} {factor:.{0 if factor >= 10 else 1}f}x {was}"


def summary_json(summary: Summary) -> Json:
    connection, reading, earlier = summary.connection, summary.reading, summary.baseline_reading
    baseline = None
    if summary.baseline and earlier:
        baseline = window_json(connection, summary.baseline) | _reading_json(earlier)
    events, errors = map(round, summary.ungrouped or (0, 0))
    return document(
        connection,
        summary.query,
        summary.window,
        summary.caveats,
        **_reading_json(reading),
        baseline=baseline,
        patterns=[_row_json(summary, row) for row in (*summary.rows, *summary.others)],
        ungrouped={"events": events, "errors": errors},
    )


def _reading_json(reading: Reading) -> Json:
    return {
        "lines": round(reading.total),
        "linesRead": reading.lines,
        "sampled": reading.is_sampled,
    }


def _row_json(summary: Summary, row: Row) -> Json:
    pattern, tally = row.pattern, row.pattern.current
    first, last = (
        format_time(at, summary.connection.zone) if tally.seen else None
        for at in (tally.first, tally.last)
    )
    earlier = summary.baseline_reading if summary.is_compared else None
    return {
        "level": (pattern.severity or pattern.level).lower() or None,
        "service": pattern.service or None,
        "count": _figure(tally, summary.reading),
        "estimated": tally.variance > 0,
        "atLeast": _is_least(tally, summary.reading),
        "baselineCount": _figure(pattern.baseline, earlier) if earlier else None,
        "change": row.change,
        "first": first,
        "last": last,
        "trend": [None if it is None else round(it) for it in _trend(summary, pattern)],
        "example": pattern.message,
        "values": [{"text": text, "count": n} for text, n in differing_values(row.variants)],
        "exception": pattern.exception or None,
        "rootCause": pattern.root_cause or None,
        "topFrame": pattern.top_frame or None,
        "filter": row.line_filter or None,
        "filterIsBroad": row.is_filter_broad,
    }
