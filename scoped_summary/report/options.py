"""The arguments of pictures and tables, each declared once."""

import dataclasses
import math
from collections.abc import Sequence

from scoped_summary.analysis import BAND_KINDS, SEVERAL, BandKind, Declared, argument, bad_argument
from scoped_summary.values.arguments import to_count

# The arguments of `compare` that `plot` takes, to put its curves in order.
RANKING_ARGUMENTS = ("by", "at", "since", "window", "reach", "statistic")

_LEAST_INCHES, _MOST_INCHES = 1, 100


@dataclasses.dataclass
class Options(Declared):
    """The display options of `plot` and `write`, whose docstrings describe them."""

    top: int | None = argument(None, "show only the best N", metavar="N", type="count")
    columns: Sequence[str] | None = argument(None, "list these fields", metavar="KEY", **SEVERAL)
    smooth: float | None = argument(
        None, "smoothing weight, 0 to below 1; default: only noisy curves", metavar="W", type=float
    )
    log: bool = argument(False, "use a logarithmic value axis", action="store_true")
    ylim: tuple[float, float] | None = argument(
        None, "that axis's ends", metavar=("LOW", "HIGH"), type=float, nargs=2
    )
    time: bool = argument(False, "the same as --axis time", action="store_true")
    band: BandKind = argument(
        "interval", "what the bands show; default: interval", choices=BAND_KINDS
    )
    size: tuple[float, float] | None = argument(
        None, "the figure's size in inches", metavar=("WIDTH", "HEIGHT"), type=float, nargs=2
    )

    def __post_init__(self) -> None:
        self._check_choices()
        self.top = None if self.top is None else to_count(self.top, "top")
        self.columns = [self.columns] if isinstance(self.columns, str) else self.columns
        if isinstance(self.smooth, str) or not 0 <= (self.smooth or 0) < 1:
            raise bad_argument("smooth", f"must be at least 0 and below 1, but got {self.smooth}")
        if self.ylim is not None and not _is_pair(self.ylim, 0 if self.log else -math.inf):
            problem = (
                f"takes a low and a higher number{', above 0' * self.log}, but got {self.ylim}"
            )
            raise bad_argument("ylim", problem)
        if self.size is not None and not (
            isinstance(self.size, Sequence)
            and len(self.size) == 2
            and all(_LEAST_INCHES <= inches <= _MOST_INCHES for inches in self.size)
        ):
            problem = f"takes a width and a height, from {_LEAST_INCHES} to {_MOST_INCHES} inches"
            raise bad_argument("size", f"{problem}, but got {self.size}")

    def band_label(self, confidence: float) -> str:
        """Returns the caption for the lines and bands, such as "means and ranges"."""
        return {
            "interval": f"means and {100 * confidence:g}% intervals",
            "std": "means ± standard deviation",
            "sem": "means ± standard error",
            "range": "means and ranges",
        }[self.band]


def _is_pair(ends: Sequence[float], least: float) -> bool:
    return len(ends) == 2 and least < ends[0] < ends[1] < math.inf
