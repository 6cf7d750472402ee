"""The reply of traceLogs."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from string import ascii_uppercase

from logsluice._core import JourneyId, JourneyStep, shorten
from logsluice._logs.caveats import lacks_lines
from logsluice._logs.operations.trace import Trace
from logsluice._logs.replies.document import Json, document
from logsluice._logs.replies.frame import (
    Frame,
    budget_exceeded,
    cut,
    loss_mark,
    needs_fine_times,
    own_lines,
    plural,
    size,
)
from logsluice._logs.time import HOUR, MILLISECOND, MINUTE, SECOND, format_time

_MOST_BYTES = 2950
# Rows are cut ever shorter before any is left out. Those of warnings and errors get twice as much.
_ROW_BYTES = (300, 160, 110)
_LONGEST_ID = 64
# A shorter id reads better than its letter.
_SHORTEST_REPLACED = 12
_MOST_LISTED = 4
_NO_SERVICE = "-"
_NOTABLE_PAUSE = SECOND
_SOON = 5 * MINUTE
_ERRORS = ("ERR", "FATAL", "CRIT", "PANIC", "SEVERE", "ALERT", "EMERG")


def render_trace(trace: Trace) -> str:
    frame = Frame(trace.connection, trace.caveats)
    frame.budget = min(frame.budget, _MOST_BYTES)
    scope = frame.scope(trace.window, trace.query)
    if not trace.steps:
        return frame.fit(
            scope, [], lambda _: [_nothing_found(trace), *_homonyms(trace.ids, _MOST_LISTED)]
        )
    return _Timeline(trace, frame, scope).text()


def trace_json(trace: Trace) -> Json:
    zone, ids = trace.connection.zone, trace.ids

    def line(step: JourneyStep) -> Json:
        return {
            "time": format_time(step.time, zone),
            "level": step.level or None,
            "service": None if step.service == _NO_SERVICE else step.service,
            "stream": step.stream,
            "text": " ".join(filter(None, [step.message, *step.fields])),
            "rootCause": step.root_cause or None,
            "ids": [ids[index].value for index in step.ids],
            "beside": not step.ids,
            "guess": step.guess,
        }

    def link(id: JourneyId) -> Json:
        return {
            "name": id.name or None,
            "value": id.value,
            "from": None if id.parent is None else ids[id.parent].value,
            "service": id.service or None,
            "outcome": id.outcome,
            "lines": id.count if id.outcome in {"followed", "homonym"} else None,
            "looseEnd": id.is_loose_end,
        }

    last = next((step for step in reversed(trace.steps) if step.ids), None)
    return document(
        trace.connection,
        trace.query,
        trace.window,
        trace.caveats,
        id=ids[0].value,
        lines=[*map(line, trace.steps)],
        ids=[*map(link, ids)],
        last=last and line(last),
    )


def _nothing_found(trace: Trace) -> str:
    id = _named(trace.ids[0])
    if lacks_lines(trace.caveats):
        return f"No line that was searched holds {id}."
    return (
        f"No line holds {id} as a whole token. Check its spelling and case, "
        "or try a wider window or selector."
    )


def _homonyms(ids: Sequence[JourneyId], most: int) -> list[str]:
    found = [f"{_named(id)} ({plural(id.count, 'line')})" for id in ids if id.outcome == "homonym"]
    advice = "Give the id as name=value to choose."
    return [f"Left out as another thing: {_listed(found, most)}. {advice}"] if found else []


def _named(id: JourneyId) -> str:
    value = cut(id.value, _LONGEST_ID)
    return f"{id.name}={value}" if id.name else value


def _listed(items: Sequence[str], most: int) -> str:
    more = len(items[most:])
    return ", ".join(items[:most]) + (f" and {more} more" if more else "")


def _lasting(length: int) -> str:
    if length < SECOND:
        return f"{length // MILLISECOND}ms"
    if length < 120 * SECOND:
        return f"{length / SECOND:.1f}s"
    if length < 2 * HOUR:
        return "{}m{:02}s".format(*divmod(length // SECOND, 60))
    return "{}h{:02}m".format(*divmod(length // MINUTE, 60))


def _place(service: str) -> str:
    return f" in {cut(service, _LONGEST_ID)}" if service not in {"", _NO_SERVICE} else ""


def _is_error(step: JourneyStep) -> bool:
    return step.level.startswith(_ERRORS) or bool(step.root_cause)


def _is_alarming(step: JourneyStep) -> bool:
    return _is_error(step) or step.level.startswith("WARN")


class _Timeline:
    def __init__(self, trace: Trace, frame: Frame, scope: Sequence[str]) -> None:
        self._trace, self._frame, self._steps = trace, frame, trace.steps
        self._linked = [at for at, step in enumerate(self._steps) if step.ids]
        used = sorted({index for step in self._steps for index in step.ids})
        # A journey has at most 49 followed ids.
        self._letters = dict(zip(used, ascii_uppercase + ascii_uppercase.lower(), strict=False))
        self._digits = 9 if needs_fine_times(trace.caveats) else 3
        self._opening = [*scope, *own_lines([self._headline()])]

    def text(self) -> str:
        ranked = self._by_importance()
        for width in _ROW_BYTES:
            # No row is shorter than its time.
            if len(ranked) * 12 < self._frame.budget and (text := self._fit(ranked, width)):
                return text
        best = None
        for count in range(1, len(ranked)):
            text = self._fit(ranked[:count], _ROW_BYTES[-1])
            if not text:
                break
            best = text
        if not best:
            raise budget_exceeded()
        return best

    def _fit(self, chosen: Sequence[int], width: int) -> str | None:
        shown = set(chosen)
        self._frame.masked = sum(self._steps[at].masked for at in shown)
        other_ids = self._other_ids(_MOST_LISTED if len(shown) == len(self._steps) else 1)
        closing = [*self._ending(), *other_ids, *self._left_out(shown)]
        lines = [
            *self._opening,
            *own_lines(self._legend(shown)),
            *self._rows(shown, width),
            *own_lines(closing),
            *self._frame.remarks(),
        ]
        text = "\n".join(lines)
        return text if size(text) <= self._frame.budget else None

    def _by_importance(self) -> list[int]:
        steps, linked = self._steps, self._linked
        first_of: dict[object, int] = {}
        for at, step in enumerate(steps):
            first_of.setdefault(("pattern", step.pattern), at)
            if step.ids:
                first_of.setdefault(("service", step.service), at)
                first_of.setdefault(("ids", *step.ids), at)
        pause = self._longest_pause() or ()

        def rank(at: int) -> int:
            step = steps[at]
            is_new = first_of["pattern", step.pattern] == at
            reasons = [
                at == linked[-1],
                at == linked[0],
                is_new and _is_error(step),
                is_new and _is_alarming(step),
                first_of.get(("ids", *step.ids)) == at,
                at in pause,
                first_of.get(("service", step.service)) == at,
                is_new and bool(step.ids),
                is_new or _is_alarming(step),
                bool(step.ids),
                True,
            ]
            return reasons.index(True)

        # Among equals, those near either end come first: how it began, and how it ended.
        return sorted(range(len(steps)), key=lambda at: (rank(at), min(at, len(steps) - 1.5 - at)))

    def _longest_pause(self) -> tuple[int, int] | None:
        pause = max(pairwise(self._linked), key=self._between, default=None)
        return pause if pause and self._between(pause) >= _NOTABLE_PAUSE else None

    def _between(self, ends: tuple[int, int]) -> int:
        """The least time that lies between two steps."""
        first, last = (self._steps[at] for at in ends)
        if first.is_whole_second == last.is_whole_second:
            return last.time - first.time
        return max(last.time - first.time - SECOND * first.is_whole_second, 0)

    def _when(self, at: int) -> tuple[str, str]:
        """A step's date, and its time of day."""
        text = format_time(self._steps[at].time, self._trace.connection.zone, digits=self._digits)
        return text[:10], text[11 : 19 if self._steps[at].is_whole_second else 20 + self._digits]

    def _headline(self) -> str:
        linked = self._linked
        text = plural(len(linked), "line")
        if services := {self._steps[at].service for at in linked} - {_NO_SERVICE}:
            text += f" in {plural(len(services), 'service')}"
        exact = [at for at in linked if not self._steps[at].is_whole_second] or linked
        if length := max(self._between((each[0], each[-1])) for each in (linked, exact)):
            text += f" over {_lasting(length)}"
        text += f", from {self._when(0)[0]}{loss_mark(self._trace.caveats)}"
        if guesses := sum(bool(step.guess) for step in self._steps):
            text += f"; and {guesses} marked [guess], with no id but a like time and path or text"
        if beside := len(self._steps) - len(linked) - guesses:
            text += f"; and {beside} marked [no id], next to them in a stream but perhaps unrelated"
        return text

    def _legend(self, shown: set[int]) -> list[str]:
        ids, letters = self._trace.ids, self._letters
        needed: set[int | None] = {index for at in shown for index in self._steps[at].ids}
        for index in reversed(letters):
            if index in needed:
                needed.add(ids[index].parent)
        lines = []
        for index in filter(needed.__contains__, letters):
            id, origin = ids[index], ""
            if id.parent is not None:
                origin = f", seen on a line of {letters[id.parent]}{_place(id.service)}"
                origin += f", adds {plural(id.count, 'line')}"
            lines.append(f"[{letters[index]}] {_named(id)}{origin}")
        return lines

    def _rows(self, shown: set[int], width: int) -> list[str]:
        rows, day = [], self._when(0)[0]
        for is_shown, run in groupby(range(len(self._steps)), shown.__contains__):
            if not is_shown:
                rows.append(f"… {len([*run])} more")
                continue
            for at in run:
                date, time = self._when(at)
                if date != day:
                    rows.append(f"--- {(day := date)} ---")
                rows += self._row(self._steps[at], time, width)
        return rows

    def _row(self, step: JourneyStep, time: str, width: int) -> list[str]:
        marks = ",".join(self._letters[index] for index in step.ids)
        marks = marks or ("guess" if step.guess else "no id")
        message, fields = step.message, step.fields
        for index in step.ids:
            value = self._trace.ids[index].value
            fields = [field for field in fields if field.partition("=")[2] != value]
            if len(value) >= _SHORTEST_REPLACED:
                whole = rf"(?<![0-9A-Za-z]){re.escape(value)}(?![0-9A-Za-z])"
                letter = f"[{self._letters[index]}]"
                message = re.sub(rf" [\w.]+={whole}(?= |$)", "", message)
                message, *fields = (re.sub(whole, letter, text) for text in (message, *fields))
        width *= 2 if _is_alarming(step) else 1
        text = shorten(" ".join(filter(None, [message, *fields])), width - size("…"))
        row = f"{time} {step.level or '-'} {step.service} [{marks}] {text}".rstrip()
        return (
            [row, f"    {shorten(step.root_cause, width - size('…'))}"]
            if step.root_cause
            else [row]
        )

    def _ending(self) -> list[str]:
        last = self._linked[-1]
        step, window = self._steps[last], self._trace.window
        errors = [at for at in self._linked if _is_error(self._steps[at])]
        is_partial = lacks_lines(self._trace.caveats)
        lead = "Last line found:" if is_partial else "Ends at"
        text = f"{lead} {self._when(last)[1]}{_place(step.service)} {cut(step.stream, 200)}"
        if window.end - step.time < _SOON:
            text += f", {_lasting(window.end - step.time)} before the window does"
        lines = [f"{text}."]
        if errors:
            services = " or ".join(self._services_with(errors[0], errors))
            where = f"{self._when(errors[0])[1]}{_place(cut(services, 200))}"
            lines[0] += f" First error{' found' * is_partial}: {where}."
        if pause := self._longest_pause():
            lines[0] += (
                f" Longest pause: {_lasting(self._between(pause))} after {self._when(pause[0])[1]}."
            )
        if len({self._steps[at].service for at in self._linked if self._overlap(at, last)}) > 1:
            lines[0] += " Several services have lines at that last time, perhaps in another order."
        return lines

    def _overlap(self, one: int, other: int) -> bool:
        first, last = sorted((self._steps[one], self._steps[other]), key=lambda step: step.time)
        return last.time - first.time < (SECOND if first.is_whole_second else 1)

    def _services_with(self, at: int, among: list[int]) -> list[str]:
        """Those that have a line at the same time. Whole seconds do not say which came first."""
        steps = (self._steps[each] for each in among)
        return [*dict.fromkeys(it.service for it in steps if it.time == self._steps[at].time)]

    def _other_ids(self, most: int) -> list[str]:
        ids, lines = self._trace.ids, []
        if loose := [_named(id) for id in ids if id.is_loose_end]:
            lines.append(f"Named once, and not found again: {_listed(loose, most)}.")
        shared = [
            f"{_named(id)} ({id.count}+ other {id.counted or 'line'}s)"
            for id in ids
            if id.outcome == "shared"
        ]
        if shared:
            lines.append(f"Shared, so not followed: {_listed(shared, most)}.")
        if rest := [_named(id) for id in ids if id.outcome in {"untried", "sibling"}]:
            lines.append(f"Not followed: {_listed(rest, most)}.")
        return [*lines, *_homonyms(ids, most)]

    def _left_out(self, shown: set[int]) -> list[str]:
        hidden = [step for at, step in enumerate(self._steps) if at not in shown]
        if not hidden:
            return []
        levels = Counter(step.level for step in hidden if _is_alarming(step) and step.level)
        among = ", ".join(f"{count} {level}" for level, count in levels.most_common(3))
        return [
            f"{plural(len(hidden), 'line')} did not fit{f' ({among})' if among else ''}. "
            "queryLogs with an id as its filter shows them."
        ]
