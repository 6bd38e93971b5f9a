"""Prints tables, JSON and complaints. Names from logs stay text in all of them."""

import json
import math
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from scoped_summary.analysis import labels
from scoped_summary.analysis.tables import GAP, Table
from scoped_summary.names import printable

_NARROWEST = 8
_MARKUP = re.compile(r"[\\`*\[\]<>|&$~!]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"\s*[=+\-@]")


def complain(message: str) -> None:
    """Prints one line on standard error."""
    print(printable(f"scoped-summary: {message}"), file=sys.stderr)


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    right: Collection[int] = (),
    names: Sequence[int] = (),
) -> None:
    """Prints aligned columns. `right` lists those of numbers, and `names` those that may shrink."""
    table = Table(headings, [list(map(str, row)) for row in rows], right)
    print(fitted(table, names))


def terminal_width() -> int:
    """Returns how wide a table should be."""
    return shutil.get_terminal_size().columns


def fitted(table: Table, names: Sequence[int]) -> Table:
    """Shortens some columns until a table fits the terminal. In a pipe, names stay whole."""
    if not _is_narrow():
        return table
    widths = table.widths()
    excess = sum(widths) + len(GAP) * (len(widths) - 1) - terminal_width()
    wanted = list(widths)
    while (
        excess > 0 and names and wanted[widest := max(names, key=wanted.__getitem__)] > _NARROWEST
    ):
        wanted[widest] -= 1
        excess -= 1
    columns = [list(column) for column in zip(table.headings, *table.rows, strict=True)]
    for index in (index for index in names if wanted[index] < widths[index]):
        heading, *cells = columns[index]
        columns[index] = [
            labels.clipped(heading, wanted[index]),
            *labels.shortened(cells, wanted[index]),
        ]
    headings, *rows = zip(*columns, strict=True)
    return Table(headings, rows, table.right)


def wrapped(sentence: str) -> str:
    """Breaks a sentence into lines, if it goes to a terminal."""
    text = printable(sentence)
    return textwrap.fill(text, terminal_width(), break_on_hyphens=False) if _is_narrow() else text


def markdown(table: Table) -> str:
    """Returns a table as Markdown."""

    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    rule = ("---:" if index in table.right else "---" for index in range(len(table.headings)))
    heading, *rows = (line(map(markdown_text, row)) for row in (table.headings, *table.rows))
    return "\n".join((heading, line(rule), *rows))


def markdown_text(text: str) -> str:
    """Escapes all that Markdown would act on."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def print_json(document: Any) -> None:
    """Prints a document as strict JSON."""
    print(json.dumps(_strict(document), indent=2))


def json_number(number: float) -> float | str:
    """Returns a number, or its name where JSON has none. `float()` reads those names."""
    return number if math.isfinite(number) else json.dumps(number)


def csv_cell(cell: object) -> object:
    """Keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if _FORMULA.match(cell) else "") + printable(cell)


def _is_narrow() -> bool:
    return sys.stdout.isatty() or "COLUMNS" in os.environ


def _strict(item: Any) -> Any:
    if hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, dict):
        return {key: _strict(value) for key, value in item.items()}
    if isinstance(item, list):
        return list(map(_strict, item))
    return json_number(item) if isinstance(item, float) else item
