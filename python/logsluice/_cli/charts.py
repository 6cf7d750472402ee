"""Charts for a terminal."""

from rich.bar import Bar
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from logsluice._logs.replies.figures import finite, number, peaks, share
from logsluice._logs.replies.metrics import Line

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS_WIDTH = 10
_TALL = 6
_MOST_TALL_CHARTS = 3


def draw_counts(rows: list[tuple[str, int]]) -> str:
    """Each row's name and count, with a bar in proportion."""
    console = Console()
    largest = max((count for _, count in rows), default=0)
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(overflow="fold", max_width=console.width // 2)
    table.add_column(justify="right", no_wrap=True)
    table.add_column(ratio=1)
    for name, count in rows:
        # The smallest count still gets a sliver, so that it differs from none.
        length = max(count, largest / (4 * console.width) * 2) if count else 0
        table.add_row(Text(name), f"{count:,}", Bar(largest or 1, 0, length, color="cyan"))
    return _rendered(console, [table])


def draw_series(lines: list[Line], time_span: tuple[str, str]) -> str:
    """Each series as columns, on a scale of its own. Many series get one row each."""
    console = Console()
    height = _TALL if len(lines) <= _MOST_TALL_CHARTS else 1
    rows: list[RenderableType] = []
    for line in lines:
        known = finite(line.values)
        low, high = min([0, *known]), max([0, *known])
        values = peaks(line.values, max(console.width - _AXIS_WIDTH - 2, 1))
        repeat = min(max((console.width - _AXIS_WIDTH - 2) // len(values), 1), 4)
        rows.append(
            Text.assemble("\n" if height > 1 else "", (line.name, "bold"), " ", line.figures)
        )
        for row in reversed(range(height)):
            cells = "".join(_cell(value, low, high, row, height) * repeat for value in values)
            mark = number(high) if row == height - 1 else "" if row else number(low)
            rows.append(Text.assemble(f"{mark:>{_AXIS_WIDTH}} │", (cells, "cyan"), no_wrap=True))
        if height > 1 or line is lines[-1]:
            first, last = time_span
            width = max(len(values) * repeat - len(first) - 1, 0)
            rows.append(Text(f"{'':{_AXIS_WIDTH}}  {first} {last:>{width}}"))
    return _rendered(console, rows)


def _rendered(console: Console, rows: list[RenderableType]) -> str:
    with console.capture() as captured:
        console.print(Group(*rows))
    return captured.get().rstrip("\n")


def _cell(value: float | None, low: float, high: float, row: int, height: int) -> str:
    if value is None:
        return " "
    # The lowest value still gets a sliver, so that it differs from none.
    eighths = max(round(share(value, low, high) * 8 * height), 1)
    return _EIGHTHS[min(max(eighths - 8 * row, 0), 8)]
