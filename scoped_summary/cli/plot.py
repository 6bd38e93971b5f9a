"""`scoped-summary plot`."""

import argparse
import os
import warnings

from scoped_summary.cli import loading, output
from scoped_summary.report import drawing, plotting

_FORMATS = (".png", ".svg")


def run(args: argparse.Namespace) -> int:
    """Saves one chart with a curve for each candidate."""
    extension = os.path.splitext(args.output)[1].lower()
    if extension not in _FORMATS:
        raise ValueError(f"--output must end in .png or .svg, but got {args.output!r}.")
    asked, options = loading.question(args), loading.drawing_options(args)
    with drawing.styled(), warnings.catch_warnings(record=True) as caught:
        logs = loading.load_for(args, asked)
        figure = plotting.figure(logs, asked, options, is_ranked=bool(args.mode), top=args.top)
        figure.savefig(args.output, dpi=150)
    for message in dict.fromkeys(str(each.message) for each in caught):
        if not message.startswith(("Glyph", "Matplotlib currently")):
            output.complain(message)
    if extension == ".png" and any("Glyph" in str(each.message) for each in caught):
        output.complain("The font lacks some characters of the names. An .svg keeps them as text.")
    return 0
