"""`scoped-summary report`."""

import argparse

from scoped_summary import analysis
from scoped_summary.analysis import sentences
from scoped_summary.cli import loading, output
from scoped_summary.cli.spelling import as_flags, command_line
from scoped_summary.report import outputs, page


def run(args: argparse.Namespace) -> int:
    """Saves the page, and prints its verdict."""
    page.check_path(args.output)
    options = loading.options(args)
    comparison = analysis.answer(*loading.open_request(args, all_tags=True))
    outputs.save(
        args.output, page.render(comparison, options, command_line(args.argv), as_flags).encode()
    )
    print(output.wrapped(comparison.verdict.sentence))
    output.print_cautions(comparison.verdict.checks)
    print(output.wrapped(sentences.advice(comparison.verdict, as_flags)))
    return 0
