"""`scoped-summary report`."""

import argparse
import shlex

from scoped_summary.analysis import sentences
from scoped_summary.analysis.deciding.outcome import basis_of
from scoped_summary.cli import loading, output
from scoped_summary.cli.spelling import as_flags
from scoped_summary.report import page


def run(args: argparse.Namespace) -> int:
    """Saves the page, and prints its verdict."""
    page.check_path(args.output)
    question, options = loading.question(args), loading.options(args)
    selection = loading.select(args, question, all_tags=True)
    command = shlex.join(["scoped-summary", *args.argv])
    verdict = page.save(selection, question, options, args.output, command, as_flags)
    print(output.wrapped(verdict.sentence))
    output.print_cautions(basis_of(verdict).cautions)
    print(output.wrapped(sentences.advice(verdict, as_flags)))
    return 0
