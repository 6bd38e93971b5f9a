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
    command = shlex.join(["scoped-summary", "rank", args.logdir, found.question["tag"]])
    width = output.terminal_width() if output.is_for_screen() else _MOST_WIDTH
    last_line = f"{command} {as_flags(question | layout | reading)}"
    print(overview.screen(found, as_flags, last_line, min(max(width, _LEAST_WIDTH), _MOST_WIDTH)))
    return 0
