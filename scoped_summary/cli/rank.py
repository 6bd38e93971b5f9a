"""`scoped-summary rank`."""

import argparse
import sys

from scoped_summary.analysis import smoothing
from scoped_summary.cli import loading, output
from scoped_summary.reader import Series, Standing

_BARS, _PLAIN_BARS = "▁▂▃▄▅▆▇█", "_.-~=+*#"
_SPARKLINE_WIDTH = 16


def run(args: argparse.Namespace) -> int:
    """Prints the leaderboard."""
    if args.top is not None and args.top < 1:
        raise ValueError(f"--top must be at least 1, but got {args.top}.")
    logs, curves = loading.load_curves(args)
    by = "best" if args.best else "last"
    standings = logs.leaderboard(args.tag, mode=args.mode, by=by, split=args.split)
    shown = list(enumerate(standings[: args.top], start=1))
    if args.json:
        output.print_json([{"rank": rank, **standing._asdict()} for rank, standing in shown])
        return 0
    keys = _differing_keys(standings)
    rows = [
        (
            *(rank, each.run, f"{each.value:.6g}", each.step, _sparkline(curves[each.run])),
            *(each.hparams.get(key, "-") for key in keys),
        )
        for rank, each in shown
    ]
    output.print_table(("#", "run", args.tag, "step", "history", *keys), rows, right=(0, 2, 3))
    return 0


def _differing_keys(standings: list[Standing]) -> list[str]:
    keys = sorted({key for standing in standings for key in standing.hparams})
    return [key for key in keys if len({repr(each.hparams.get(key)) for each in standings}) > 1]


def _sparkline(series: Series) -> str:
    """Draws the means of equal stretches, on the run's own scale. `!` is not finite."""
    bars = _BARS if "utf" in (sys.stdout.encoding or "utf").lower() else _PLAIN_BARS
    levels = smoothing.levels(series.values, _SPARKLINE_WIDTH, len(bars))
    return "".join("!" if level is None else bars[level] for level in levels)
