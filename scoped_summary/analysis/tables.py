"""Tables as plain text, Markdown or LaTeX. Names from logs stay text in all of them."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from scoped_summary.names import printable

GAP = "  "

_MARKDOWN_MARKUP = re.compile(r"[\\`*\[\]<>|&$~!]|(?<![^\W_])_|_(?![^\W_])")
_INTERVAL = re.compile(r"-?\d\S* to -?\d\S*")
_LATEX_SPELLINGS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # These would join into dashes and other quotation marks.
    **{char: f"{char}{{}}" for char in ("`", "'")},
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "…": r"\dots{}",
}


class Table(NamedTuple):
    """Headings and rows of text.

    Attributes:
        headings: One for each column.
        rows: The cells.
        right: The columns that hold numbers.
        bold: The row and column of each cell to stress, where the format can.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Collection[int] = ()
    bold: Collection[tuple[int, int]] = ()

    def widths(self) -> list[int]:
        """Returns how wide each column is."""
        columns = zip(self.headings, *self.rows, strict=True)
        return [max(cell_len(printable(cell)) for cell in column) for column in columns]

    def with_column(self, heading: str, cells: Iterable[str], *, right: bool = False) -> "Table":
        """Returns the table with one more column."""
        return self._replace(
            headings=[*self.headings, heading],
            rows=[[*row, cell] for row, cell in zip(self.rows, cells, strict=True)],
            right={*self.right, len(self.headings)} if right else self.right,
        )

    def only(self, columns: Sequence[int]) -> "Table":
        """Returns some of the columns."""
        places = {column: place for place, column in enumerate(columns)}
        return Table(
            [self.headings[column] for column in columns],
            [[row[column] for column in columns] for row in self.rows],
            {places[column] for column in self.right if column in places},
            {(row, places[column]) for row, column in self.bold if column in places},
        )

    def width(self) -> int:
        """Returns how many characters a row takes as plain text."""
        return sum(self.widths()) + len(GAP) * (len(self.headings) - 1)

    def divided(self, repeated: int, fits: Callable[["Table"], bool]) -> list["Table"]:
        """Divides the columns among as few tables as fit. Each has the column `repeated`."""
        parts = [list(range(repeated + 2))[: len(self.headings)]]
        for column in range(repeated + 2, len(self.headings)):
            if not fits(self.only([*parts[-1], column])):
                parts.append([repeated])
            parts[-1].append(column)
        return list(map(self.only, parts))

    def __str__(self) -> str:
        widths, lines = self.widths(), []
        for row in (self.headings, *self.rows):
            cells = []
            for index, cell in enumerate(map(printable, row)):
                padding = " " * (widths[index] - cell_len(cell))
                cells.append(padding + cell if index in self.right else cell + padding)
            lines.append(GAP.join(cells).rstrip())
        return "\n".join(lines)


def markdown(table: Table) -> str:
    """Returns a table as Markdown."""
    rule = ["---:" if index in table.right else "---" for index in range(len(table.headings))]
    rows = [
        [
            f"**{text}**" if (r, c) in table.bold else text
            for c, text in enumerate(map(markdown_text, row))
        ]
        for r, row in enumerate(table.rows)
    ]
    lines = (map(markdown_text, table.headings), rule, *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def markdown_text(text: str) -> str:
    """Escapes all that Markdown would act on."""
    return _MARKDOWN_MARKUP.sub(r"\\\g<0>", printable(text))


def latex(table: Table) -> str:
    """Returns a table as a LaTeX `tabular`, which needs the booktabs package."""

    def line(cells: Sequence[str], row: int) -> str:
        texts = []
        for column, text in enumerate(map(latex_text, cells)):
            if row >= 0 and (column in table.right or _INTERVAL.fullmatch(text)):
                text = re.sub(r"(?<![\w])-(?=\d)", "$-$", text)
            texts.append(rf"\textbf{{{text}}}" if (row, column) in table.bold else text)
        return " & ".join(texts) + r" \\"

    columns = "".join("r" if index in table.right else "l" for index in range(len(table.headings)))
    body = (line(cells, row) for row, cells in enumerate(table.rows))
    head = rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.headings, -1), r"\midrule"
    return "\n".join((*head, *body, r"\bottomrule", r"\end{tabular}"))


def latex_text(text: str) -> str:
    """Escapes all that LaTeX would act on."""
    escaped = "".join(_LATEX_SPELLINGS.get(char, char) for char in printable(text))
    return re.sub("-(?=-)", "-{}", escaped)
