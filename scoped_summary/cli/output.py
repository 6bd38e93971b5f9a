"""Prints tables, JSON and complaints. Names from logs stay text in all of them."""

import contextlib
import json
import math
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from scoped_summary.analysis import Caution, Table, canonical, labels
from scoped_summary.cli.spelling import as_flags
from scoped_summary.names import printable

_NARROWEST = 8
_FORMULA = re.compile(r"\s*[=+\-@]")


def complain(message: str) -> None:
    """Prints one line on standard error."""
    with contextlib.suppress(OSError):  # On a terminal, this keeps the two streams in order.
        sys.stdout.flush()
    print(printable(f"scoped-summary: {message}"), file=sys.stderr)


def print_cautions(cautions: Iterable[Caution]) -> None:
    """Prints each caution on standard error, with flags for its remedies."""
    for caution in cautions:
        complain(f"Caution: {caution.worded(as_flags)}")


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
    """Shortens headings, and the cells of some columns, until a table fits the terminal.

    In a pipe, names stay whole.
    """
    if not is_for_screen():
        return table
    widths = table.widths()
    excess = table.width() - terminal_width()
    of_cells = table._replace(headings=[""] * len(widths)).widths()
    least = [_NARROWEST if i in names else max(_NARROWEST, of_cells[i]) for i in range(len(widths))]
    wanted = list(widths)
    while excess > 0 and (spare := [i for i, width in enumerate(wanted) if width > least[i]]):
        wanted[max(spare, key=wanted.__getitem__)] -= 1
        excess -= 1
    columns = [list(column) for column in zip(table.headings, *table.rows, strict=True)]
    for index in (index for index, width in enumerate(wanted) if width < widths[index]):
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
    return (
        textwrap.fill(text, terminal_width(), break_on_hyphens=False) if is_for_screen() else text
    )


def print_json(document: Any) -> None:
    """Prints a document as strict JSON."""
    print(json.dumps(_strict(document), indent=2))


def json_number(number: float) -> float | str:
    """Returns a number, or its name where JSON has none. `float()` reads those names."""
    return number if math.isfinite(number) else json.dumps(number)


def csv_cell(cell: object) -> object:
    """Keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str) or not isinstance(canonical(cell), str):
        return cell
    return ("'" if _FORMULA.match(cell) else "") + printable(cell)


def is_for_screen() -> bool:
    """Tells whether a person reads the output, so that it should fit their terminal."""
    return sys.stdout.isatty() or "COLUMNS" in os.environ


def _strict(item: Any) -> Any:
    if hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, dict):
        return {key: _strict(value) for key, value in item.items()}
    if isinstance(item, list):
        return list(map(_strict, item))
    return json_number(item) if isinstance(item, float) else item
