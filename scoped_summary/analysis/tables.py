"""Tables as plain text. Names from logs stay text in all of them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from scoped_summary.names import printable

GAP = "  "


class Table(NamedTuple):
    """Headings and rows of text, and which columns hold numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Collection[int] = ()

    def widths(self) -> list[int]:
        """Returns how wide each column is."""
        columns = zip(self.headings, *self.rows, strict=True)
        return [max(cell_len(printable(cell)) for cell in column) for column in columns]

    def __str__(self) -> str:
        widths, lines = self.widths(), []
        for row in (self.headings, *self.rows):
            cells = []
            for index, cell in enumerate(map(printable, row)):
                padding = " " * (widths[index] - cell_len(cell))
                cells.append(padding + cell if index in self.right else cell + padding)
            lines.append(GAP.join(cells).rstrip())
        return "\n".join(lines)
