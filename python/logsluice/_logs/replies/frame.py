"""The lines around a reply's rows, and the budget that they share.

A reply's own lines begin with `# `. Text from logs never begins a line unquoted with it.
"""

import re
from collections.abc import Callable, Container, Iterable, Sequence

from logsluice import _core
from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, Kind, lacks_lines
from logsluice._logs.connection import LogConnection
from logsluice._logs.replies.caveats import sentences
from logsluice._logs.time import Window, format_window
from logsluice._logs.units import format_bytes

MASK = "[masked]"
_SLOW_MASKING = " masking.patterns ran out of time, so some text is hidden whole: simplify them."
_BARE_WORD = re.compile(r"[^\s\"\\#(][^\s\"\\]*")
_LONGEST_QUERY_ECHO = 1000
_SHORTEST_NOTE = 24
_COSTLY_BYTES = 100_000_000


def size(text: str) -> int:
    return len(text.encode())


def cut(text: str, most_bytes: int) -> str:
    if size(text) <= most_bytes:
        return text
    return text.encode()[: max(most_bytes - size("…"), 0)].decode(errors="ignore") + "…"


def visible(text: str) -> str:
    """Escapes line breaks, control characters and invisible formatting."""
    return _core.visible(text)


def quote(text: str) -> str:
    """A LogQL string that can be pasted into a query."""
    return _core.quote(text)


def word(text: str) -> str:
    """`text` as it is where that cannot be misread, and quoted otherwise."""
    return text if text.isprintable() and _BARE_WORD.fullmatch(text) else quote(text)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def budget_exceeded() -> LogsluiceError:
    advice = "No useful reply fits. Raise limits.maxResponseBytes for this connection."
    return LogsluiceError("RESPONSE_BUDGET_EXCEEDED", advice)


def needs_fine_times(caveats: Iterable[Caveat]) -> bool:
    """The lines of a file with no times are nanoseconds apart, which getLogContext must know."""
    return any(each.kind is Kind.NO_TIMES for each in caveats)


def loss_mark(caveats: Iterable[Caveat], otherwise: str = "") -> str:
    """Follows a number in a header, so that it is not read as the whole truth."""
    return ", but lines may be missing (see below)" if lacks_lines(caveats) else otherwise


def own_lines(texts: Iterable[str]) -> list[str]:
    return [f"# {visible(text)}" for text in texts]


def fit_rows(
    header: Sequence[str], rows: Sequence[str], footer: Callable[[int], Sequence[str]], budget: int
) -> str:
    """Joins as many leading rows as fit. `footer` gets their number, to say what is hidden."""
    used = sum(size(line) + 1 for line in (*header, *rows))
    for shown in range(len(rows), -1, -1):
        if used <= budget + 1:
            closing = footer(shown)
            if used + sum(size(line) + 1 for line in closing) <= budget + 1:
                return "\n".join([*header, *rows[:shown], *closing])
        if shown <= 1:
            break
        used -= size(rows[shown - 1]) + 1
    raise budget_exceeded()


def _cost(connection: LogConnection) -> list[str]:
    scanned = connection.backend.scanned_bytes or 0
    is_costly = scanned >= min(_COSTLY_BYTES, connection.limits.max_scan_bytes / 10)
    return [f"Loki scanned {format_bytes(scanned)} for this call."] if is_costly else []


class Frame:
    """Builds one reply about one connection, and counts the secrets masked in it."""

    def __init__(
        self,
        connection: LogConnection,
        caveats: Iterable[Caveat] = (),
        remarks: Sequence[str] = (),
        *,
        secrets: Container[tuple[str, str]] = (),
    ) -> None:
        """`remarks` are the reply's own sentences, which follow those of the caveats.

        `secrets` are labels, as names and values, that are known to hold one.
        """
        self._secrets = secrets
        self.budget = connection.limits.text_budget
        self.masked = 0
        self._connection = connection
        self._notes = [*sentences(caveats, connection.zone), *remarks, *_cost(connection)]

    def mask(self, text: str, name: str = "") -> str:
        """`name` is the label or field that holds `text`, which may be all that marks a secret."""
        if (name, text) in self._secrets:
            self.masked += 1
            return MASK
        if masker := self._connection.masker:
            text, found = masker.mask_value(name, text) if name else masker.mask(text)
            self.masked += found
        return text

    def scope(self, window: Window, query: str | None = None) -> list[str]:
        """The opening lines: connection, window, and the query, cut if it is very long."""
        name = self._connection.name
        if scope := self._connection.settings.scope:
            name += f" (only {cut(self.mask(scope.strip()), self.budget // 8)})"
        lines = [f"{name}, {format_window(window, self._connection.zone)}"]
        if query:
            masker = self._connection.masker
            echo = visible(masker.mask(query)[0] if masker else query)
            lines.append(cut(echo, min(_LONGEST_QUERY_ECHO, self.budget // 8)))
        return own_lines(lines)

    def remarks(self) -> list[str]:
        """The notes, in at most a quarter of the budget, and how many secrets were masked."""
        room, lines = self.budget // 4, own_lines(self._notes)
        # Short notes leave their share to long ones. None is dropped, for it may tell of a loss.
        for done, place in enumerate(sorted(range(len(lines)), key=lambda at: size(lines[at]))):
            lines[place] = cut(lines[place], max(room // (len(lines) - done) - 1, _SHORTEST_NOTE))
            room -= size(lines[place]) + 1
        if self.masked:
            masker = self._connection.masker
            warning = _SLOW_MASKING if masker and masker.ran_out_of_time else ""
            lines.append(f"# {plural(self.masked, 'secret')} masked.{warning}")
        return lines

    def fit(
        self, header: Sequence[str], rows: Sequence[str], footer: Callable[[int], Sequence[str]]
    ) -> str:
        """`footer` gives plain sentences; they and the remarks close the reply."""
        return fit_rows(
            header, rows, lambda shown: [*own_lines(footer(shown)), *self.remarks()], self.budget
        )
