"""`scoped-summary report`."""

import argparse
import shlex

from scoped_summary.cli import loading, output
from scoped_summary.report import page


def run(args: argparse.Namespace) -> int:
    """Saves the page, and prints its verdict."""
    page.check_path(args.output)
    asked, options = loading.question(args), loading.drawing_options(args)
    logs = loading.load_for(args, asked, all_tags=True)
    command = shlex.join(["scoped-summary", *args.argv])
    verdict = page.save(
        logs, asked, args.output, command, options, top=args.top, columns=args.columns
    )
    print(output.wrapped(verdict.sentence))
    for caution in verdict.cautions:
        output.complain(f"Caution: {caution}")
    return 0
