"""Charts for a terminal."""

from rich.bar import Bar
from rich.console import Console
from rich.table import Table
from rich.text import Text


def draw_counts(rows: list[tuple[str, int]]) -> None:
    """Prints each row's name and count, with a bar in proportion."""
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
    console.print(table)
