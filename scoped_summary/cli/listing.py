"""`scoped-summary ls`."""

import argparse
from typing import Any

from scoped_summary import analysis
from scoped_summary.cli import loading, output

_COLUMNS = ("run", "tag", "kind", "points", "last_step")


def run(args: argparse.Namespace) -> int:
    """Prints a row for each tag of each run, and one for a run that has no tags."""
    rows: list[dict[str, Any]] = []
    logs = loading.load_tags(args)
    for name in logs.runs:
        listings = logs.contents(name)
        for listing in listings:
            cells = name, listing.tag, listing.kind, listing.points, listing.last_step
            rows.append(dict(zip(_COLUMNS, cells, strict=True)))
            rows[-1] |= {"hidden": listing.hidden} if listing.hidden else {}
        if not listings and not args.tags:
            rows.append(dict(zip(_COLUMNS, (name, None, None, 0, None), strict=True)))
    has_hidden = any("hidden" in row for row in rows)
    if args.json:
        output.print_json(rows)
    else:
        columns = (*_COLUMNS, "hidden") if has_hidden else _COLUMNS
        table = [["-" if row.get(key) is None else row[key] for key in columns] for row in rows]
        output.print_table(
            [key.replace("_", " ") for key in columns], table, right=(3, 4, 5), names=(0, 1)
        )
    if has_hidden:
        output.print_cautions(analysis.about_hidden(logs, analysis.hidden_series(logs)))
    return 0
