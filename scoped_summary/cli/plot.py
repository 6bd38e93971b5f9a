"""`scoped-summary plot`."""

import argparse
import math
import os
import warnings
from typing import Any

import numpy as np

from scoped_summary.analysis.findings import Hidden
from scoped_summary.analysis.smoothing import smoothed
from scoped_summary.cli import loading, output
from scoped_summary.names import printable
from scoped_summary.reader import Curve

_FORMATS = (".png", ".svg")
# With ten colours, these tell fifty curves apart.
_DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))
_LEGEND_ROWS, _LEGEND_ENTRIES = 25, 50
_LONGEST_LABEL = 60
_STYLE = {"text.usetex": False, "svg.fonttype": "none", "font.size": 9}


def run(args: argparse.Namespace) -> int:
    """Saves one chart with a curve for each run."""
    if os.path.splitext(args.output)[1].lower() not in _FORMATS:
        raise ValueError(f"--output must end in .png or .svg, but got {args.output!r}.")
    if not 0 <= args.smooth < 1:
        raise ValueError(f"--smooth must be at least 0 and below 1, but got {args.smooth}.")
    try:
        import matplotlib
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError("plot needs matplotlib: pip install matplotlib") from error

    asked = loading.question(args)
    curves = loading.load_for(args, asked).curves(args.tag, split=args.split)
    hidden = [Hidden(run, args.tag, each.hidden) for run, each in curves.items() if each.hidden]
    loading.tell_of_hidden(hidden, args)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:  # type: ignore[arg-type]
        figure = Figure(figsize=(7, 4.5))
        _draw(figure.add_subplot(), curves, args)
        figure.savefig(args.output, dpi=150, bbox_inches="tight")
    if any("Glyph" in str(warning.message) for warning in caught) and args.output.endswith("png"):
        output.complain("The font lacks some characters of the names. An .svg keeps them as text.")
    return 0


def _draw(axes: Any, curves: dict[str, Curve], args: argparse.Namespace) -> None:
    lines, left_out = [], 0
    for index, series in enumerate(curves.values()):
        is_shown = np.isfinite(series.values) & (series.values > 0 if args.log else True)
        left_out += int((~is_shown).sum())
        values = np.where(is_shown, series.values, np.nan)
        color = f"C{index % 10}"
        if args.smooth:
            axes.plot(series.steps, values, color=color, alpha=0.15, linewidth=0.8)
            values = smoothed(values, args.smooth)
        padded = np.pad(is_shown, 1)
        lines += axes.plot(
            series.steps,
            values,
            color=color,
            linestyle=_DASHES[index // 10 % len(_DASHES)],
            linewidth=1.4,
            # A point with no neighbour makes no line.
            marker="o" if (is_alone := is_shown & ~padded[:-2] & ~padded[2:]).any() else None,
            markevery=is_alone.tolist(),
            markersize=3,
        )
    if left_out:
        why = "zero, negative or not finite" if args.log else "not finite"
        output.complain(f"{left_out:,} point(s) are {why}, and show as gaps.")
    if args.log:
        axes.set_yscale("log")
    title = args.tag if args.split is None else f"{args.tag} ({args.split})"
    axes.set_title(_label(title), loc="left", parse_math=False)
    axes.set_xlabel("step")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    _add_legend(axes, lines, list(curves))


def _add_legend(axes: Any, lines: list[Any], runs: list[str]) -> None:
    shown = min(len(runs), _LEGEND_ENTRIES)
    legend = axes.legend(
        lines[:shown],
        ["run"] * shown,  # Given directly, a label that starts with "_" may be dropped.
        title=f"first {shown} of {len(runs)} runs" if shown < len(runs) else None,
        ncols=math.ceil(shown / _LEGEND_ROWS),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=7 if shown > 12 else None,
        handlelength=3,
        labelspacing=0.4,
    )
    for text, name in zip(legend.get_texts(), runs, strict=False):
        text.set(text=_label(name), parse_math=False)


def _label(name: str) -> str:
    text, half = printable(name), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
