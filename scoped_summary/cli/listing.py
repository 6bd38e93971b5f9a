"""`scoped-summary ls`."""

import argparse
from typing import Any

from scoped_summary.cli import loading, output

_COLUMNS = ("run", "tag", "kind", "points", "last_step")


def run(args: argparse.Namespace) -> int:
    """Prints a row for each tag of each run, and one for a run that has no tags."""
    rows: list[tuple[Any, ...]] = []
    logs = loading.load_tags(args)
    for name in logs.runs:
        listings = logs.contents(name)
        rows += ((name, each.tag, each.kind, each.points, each.last_step) for each in listings)
        if not listings and not args.tags:
            rows.append((name, None, None, 0, None))
    if args.json:
        output.print_json([dict(zip(_COLUMNS, row, strict=True)) for row in rows])
    else:
        cells = [["-" if cell is None else cell for cell in row] for row in rows]
        output.print_table([column.replace("_", " ") for column in _COLUMNS], cells, right=(3, 4))
    return 0
