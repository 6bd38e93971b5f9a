"""`scoped-summary ls`."""

import argparse
from typing import Any

from scoped_summary.cli import loading, output

_COLUMNS = ("run", "tag", "kind", "points", "last_step")


def run(args: argparse.Namespace) -> int:
    """Prints a row for each tag of each run, and one for a run that has no tags."""
    rows: list[tuple[Any, ...]] = []
    for name, data in loading.load_tags(args).items():
        rows += (
            (name, tag, kind, len(track.steps), track.steps[-1])
            for tag, by_kind in sorted(data.tracks.items())
            for kind, track in by_kind.items()
        )
        if not data.tracks and not args.tags:
            rows.append((name, None, None, 0, None))
    if args.json:
        output.print_json([dict(zip(_COLUMNS, row, strict=True)) for row in rows])
    else:
        cells = [["-" if cell is None else cell for cell in row] for row in rows]
        output.print_table([column.replace("_", " ") for column in _COLUMNS], cells, right=(3, 4))
    return 0
