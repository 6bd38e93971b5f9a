"""How candidates and endings look. The page and the plot share it."""

import math
from typing import NamedTuple

from scoped_summary import names
from scoped_summary.analysis import Run

# Okabe and Ito's colours, which stay apart under colour blindness, without their pale yellow.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
FAINT = "#b4b4b4"
# The lengths of dashes and gaps, in widths of the line.
DASHES = ((), (4, 2), (1, 1.6), (6, 1.6, 1, 1.6), (6, 1, 1, 1, 1, 1), (9, 2), (1, 4), (3, 4))
USUALLY_NAMED, MOST_NAMED = 2 * len(COLORS), 50

ENDINGS = {
    "pruned": "pruned: stopped early on purpose",
    "failed": "failed",
    "diverged": "diverged: NaN or infinite",
}


class Style(NamedTuple):
    """A candidate's line style, as indices into `COLORS` and `DASHES`."""

    color: int
    dashes: int


def styles_for(ranked: list[str], count: int | None) -> dict[str, Style]:
    """Gives the top `count` candidates a style each. The rest are faint, with no legend."""
    named = ranked[: min(count or USUALLY_NAMED, MOST_NAMED)]
    if len(ranked) <= len(COLORS):  # Then each keeps its colour, whichever leads.
        in_order = sorted(named, key=names.natural_key)
        return {name: Style(in_order.index(name), 0) for name in named}
    return {name: Style(*divmod(place, len(COLORS))[::-1]) for place, name in enumerate(named)}


def ending_of(run: Run) -> str | None:
    """Returns a run's key in `ENDINGS`, if it did not end well."""
    if not math.isfinite(run.curve.values[-1]):
        return "diverged"
    return run.status if run.status in ENDINGS else None
