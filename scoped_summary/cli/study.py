"""`scoped-summary study`."""

import argparse
import shlex

from scoped_summary.analysis import overview
from scoped_summary.analysis.guessing.guess import guess
from scoped_summary.cli import loading, output
from scoped_summary.cli.spelling import as_flags

_LEAST_WIDTH, _MOST_WIDTH = 70, 100


def run(args: argparse.Namespace) -> int:
    """Prints what the logs seem to mean, and last the `rank` command for that."""
    found = guess(loading.load_study(args, None))
    reading, layout, question = overview.arguments_of(found)
    place, flags = (
        shlex.join([args.logdir, found.question["tag"]]),
        as_flags(question | layout | reading),
    )
    is_like_flag = "-" in (args.logdir[:1], found.question["tag"][:1])
    width = output.terminal_width() if output.is_for_screen() else _MOST_WIDTH
    last_line = "scoped-summary rank " + (
        f"{flags} -- {place}" if is_like_flag else f"{place} {flags}"
    )
    print(overview.screen(found, as_flags, last_line, min(max(width, _LEAST_WIDTH), _MOST_WIDTH)))
    return 0
