"""The reply of queryMetrics."""

import math
from dataclasses import dataclass

from logsluice._logs.operations.metrics import Metrics
from logsluice._logs.replies.document import Json, document, labels_json
from logsluice._logs.replies.figures import clock, finite, fit_masked, number, peaks, trend
from logsluice._logs.replies.frame import Frame, cut, loss_mark, own_lines, plural, quote, word
from logsluice._logs.sources.base import Series
from logsluice._logs.time import MINUTE, SECOND, Window, format_duration, format_time

_MOST_SERIES = 50
_TREND_STEPS = 24
_MOST_LISTED_VALUES = 130
_LONGEST_VALUE = 120
_LONGEST_NAME = 400


@dataclass(frozen=True)
class Line:
    """One series, ready to be written or drawn."""

    name: str
    figures: str
    values: list[float | None]
    """One for each time of evaluation."""
    masked: int


class MetricTable:
    def __init__(self, result: Metrics) -> None:
        self._result = result
        self._frame = Frame(result.connection, result.caveats, secrets=result.secrets)
        times = result.times
        self._write_time = clock(
            Window(times[0], times[-1] + 1),
            result.connection.zone,
            seconds=times.step % MINUTE != 0,
        )
        self.time_span = self._write_time(times[0]), self._write_time(times[-1])
        first, *rest = [each.labels.items() for each in result.series] or [{}.items()]
        self._shared = dict(set(first).intersection(*rest)) if rest else {}
        self._shared_name = _name(self._frame, self._shared)
        ranked = sorted(result.series, key=_rank)
        self.lines = [self._line(each) for each in ranked[:_MOST_SERIES]]

    def _line(self, series: Series) -> Line:
        own = {name: value for name, value in series.labels.items() if name not in self._shared}
        frame = Frame(self._result.connection, secrets=self._result.secrets)
        name = _name(frame, own)
        numbers = [point for point in series.points if not math.isnan(point[1])] or series.points
        peak_time, peak = max(numbers, key=lambda point: point[1])
        values = [value for _, value in numbers]
        figures = (
            f"min={number(min(values))} max={number(peak)} at {self._write_time(peak_time)} "
            f"avg={number(sum(values) / len(values))} last={number(series.points[-1][1])}"
        )
        if (last_time := series.points[-1][0]) != self._result.times[-1]:
            figures += f" at {self._write_time(last_time)}"
        by_time = dict(series.points)
        return Line(name, figures, [by_time.get(at) for at in self._result.times], frame.masked)

    def header(self) -> list[str]:
        result, times = self._result, self._result.times
        title = (
            f"{len(result.series)} series; {plural(len(times), 'point')} "
            f"from {' to '.join(self.time_span)}, "
            f"step {format_duration(times.step)}. Each looks back over its [range]"
            f"{'; the last reaches past the end' if times[-1] > result.window.end else ''}."
        )
        if result.is_instant:
            at = format_time(times[0], result.connection.zone)
            title = f"{len(result.series)} series at {at}. Each looks back over its [range]."
        title = title.removesuffix(".") + loss_mark(result.caveats) + "."
        shared = [f"all have {self._shared_name}"] if self._shared else []
        return [*self._frame.scope(result.window, result.query), *own_lines([title, *shared])]

    def footer(self, shown: int) -> list[str]:
        if not self.lines:
            return ["No series has a value. Try a wider window or a looser filter."]
        if hidden := len(self._result.series) - shown:
            return [f"Shortened: {hidden} series with a lower max are hidden. Aggregate with sum."]
        return []

    def closing(self) -> list[str]:
        """What follows a chart of all `lines`."""
        self._frame.masked += sum(line.masked for line in self.lines)
        return [*own_lines(self.footer(len(self.lines))), *self._frame.remarks()]

    def text(self) -> str:
        if self._result.is_instant:
            values = [(f"{it.name} {number(it.values[0] or 0)}", it.masked) for it in self.lines]
            return fit_masked(self._frame, self.header(), values, self.footer)
        legend = "trend: 0 = min, 9 = max; . = no value, which min and avg leave out"
        header = [*self.header(), *own_lines([legend] if self.lines else [])]
        listed = len(self.lines) * len(self._result.times)
        # A value takes up to a dozen bytes, and must not crowd out a series.
        lists_values = listed <= min(_MOST_LISTED_VALUES, self._frame.budget // 48)
        rows = [(_row(line, lists_values=lists_values), line.masked) for line in self.lines]
        return fit_masked(self._frame, header, rows, self.footer)


def _rank(series: Series) -> tuple[float, list[tuple[str, str]]]:
    numbers = (value for _, value in series.points if not math.isnan(value))
    return -max(numbers, default=-math.inf), sorted(series.labels.items())


def _name(frame: Frame, labels: dict[str, str]) -> str:
    pairs = (
        f"{word(frame.mask(name))}={quote(cut(frame.mask(value, name), _LONGEST_VALUE))}"
        for name, value in sorted(labels.items())
    )
    return "{" + cut(", ".join(pairs), _LONGEST_NAME) + "}"


def _row(line: Line, *, lists_values: bool) -> str:
    known = finite(line.values) or [0]
    shape = trend(peaks(line.values, _TREND_STEPS), min(known), max(known))
    row = f"{line.name} {line.figures} trend={shape}"
    if lists_values:
        row += "\n  values: " + " ".join("." if it is None else number(it) for it in line.values)
    return row


def metrics_json(result: Metrics) -> Json:
    connection = result.connection
    series = [
        {
            "labels": labels_json(connection, each.labels, result.secrets),
            "points": [
                # JSON has no such numbers, so they are spelled as Loki spells them.
                [format_time(at, connection.zone), value if math.isfinite(value) else number(value)]
                for at, value in each.points
            ],
        }
        for each in sorted(result.series, key=_rank)
    ]
    step = None if result.is_instant else result.times.step // SECOND
    scope = connection, result.query, result.window, result.caveats
    return document(*scope, stepSeconds=step, series=series)
