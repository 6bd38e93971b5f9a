"""Prints tables, JSON and complaints. Names from logs stay text in all of them."""

import json
import math
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from rich.cells import cell_len

from scoped_summary.names import printable

_FORMULA = re.compile(r"\s*[=+\-@]")


def complain(message: str) -> None:
    """Prints one line on standard error."""
    print(printable(f"scoped-summary: {message}"), file=sys.stderr)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, right: Collection[int] = ()
) -> None:
    """Prints aligned columns, never cut or wrapped. `right` lists those that hold numbers."""
    lines = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (
            gap + cell if index in right else cell + gap
            for index, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        )
        print("  ".join(cells).rstrip())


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


def _strict(item: Any) -> Any:
    if hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, dict):
        return {key: _strict(value) for key, value in item.items()}
    if isinstance(item, list):
        return list(map(_strict, item))
    return json_number(item) if isinstance(item, float) else item
