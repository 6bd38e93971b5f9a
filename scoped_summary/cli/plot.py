"""`scoped-summary plot`."""

import argparse
import io
import os
import warnings

from scoped_summary.cli import loading, output
from scoped_summary.report import outputs, plotting
from scoped_summary.report.subject import Subject

_FORMATS = ("pdf", "png", "svg")


def run(args: argparse.Namespace) -> int:
    """Saves one figure with a curve for each candidate."""
    extension = os.path.splitext(args.output)[1].lower().lstrip(".")
    if extension not in _FORMATS:
        raise ValueError(f"--output must end in .pdf, .png or .svg, but got {args.output!r}.")
    options = loading.options(args)
    figure, cautions = plotting.figure(Subject.of(*loading.open_request(args)), options)
    with warnings.catch_warnings(record=True) as caught:
        figure.savefig(drawn := io.BytesIO(), format=extension, dpi=300 if options.size else 150)
    outputs.save(args.output, drawn.getvalue())
    output.print_cautions(cautions)
    messages = " ".join(str(warning.message) for warning in caught)
    if extension != "svg" and "Glyph" in messages:
        output.complain("The font lacks some characters of the names. An .svg keeps them as text.")
    if "constrained_layout" in messages:
        output.complain("The labels do not fit. Pass a greater --size, or a smaller --top.")
    return 0
