"""What scale an axis gets. Outliers do not get to set it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from scoped_summary.values.arrays import Array

# How far from the typical range one may lie, in widths of it.
_REACH = 4
_MARGIN = 0.05
# Beyond this, matplotlib's own arithmetic overflows.
_GREATEST = 1e100
# An axis of results is at most this many times as long as the range of their best quarter.
_FOCUS = 8


class Scale(NamedTuple):
    """An axis from `low` to `high`, which is logarithmic if `log`."""

    low: float
    high: float
    log: bool = False

    @property
    def unit(self) -> float:
        """The factor that drawn values are divided by. It is 1 unless they are enormous."""
        greatest = max(abs(self.low), abs(self.high))
        return (
            10.0 ** math.floor(math.log10(greatest))
            if greatest > _GREATEST and not self.log
            else 1.0
        )

    @property
    def limits(self) -> tuple[float, float]:
        """The axis's ends, divided by `unit`."""
        return self.low / self.unit, self.high / self.unit

    def excludes(self, values: Any) -> Any:
        """Tells which values lie beyond the ends."""
        return (values < self.low) | (values > self.high)

    def fraction(self, values: Any) -> Any:
        """Returns how far along the axis values lie, from 0 to 1 for those in view."""
        with np.errstate(all="ignore"):
            if self.log:
                return np.log(np.maximum(values, 0) / self.low) / math.log(self.high / self.low)
            return (np.divide(values, 2) - self.low / 2) / (self.high / 2 - self.low / 2)

    def placed(self, values: Any, overshoot: float = 100) -> Any:
        """Returns values in drawing units, clipped to a few axis lengths beyond each end."""
        low, high = self.limits
        if self.log:
            reach = 10 ** min(overshoot * math.log10(high / low), 30)
            return np.clip(values, low / reach, high * reach)
        reach = overshoot * (high - low)
        return np.clip(np.divide(values, self.unit), low - reach, high + reach)


def fitted(samples: Sequence[Array], *, log: bool = False, keep: Sequence[float] = ()) -> Scale:
    """Returns a scale for some curves or sets of dots, without spikes and stray ones.

    Args:
        samples: Each one's values, with NaN for gaps.
        log: Whether the axis is logarithmic.
        keep: Values that must be in view, such as the winner's.
    """

    def measured(values: Any) -> Array:  # At this size, no width overflows.
        finite = np.asarray(values, float)[np.isfinite(values)]
        return np.asarray(np.log10(finite[finite > 0]) if log else finite / 64)

    present = [each for each in map(measured, samples) if len(each)] or [np.zeros(1)]
    lows, highs = np.array(
        [np.quantile(each, [0.05, 0.95], method="nearest") for each in present]
    ).T
    kept = measured(keep).tolist()
    low = min([np.quantile(lows, 0.25, method="higher"), *kept])
    high = max([np.quantile(highs, 0.75, method="lower"), *kept])
    reach = _REACH * (high - low) if len(present) > 2 and high > low else math.inf
    low, high = min([*lows[lows >= low - reach], low]), max([*highs[highs <= high + reach], high])
    # What costs little room is shown whole.
    width = high - low or math.inf
    ends = np.concatenate([each[[each.argmin(), each.argmax()]] for each in present])
    least, greatest = (
        ends[ends >= low - width].min(initial=low),
        ends[ends <= high + width].max(initial=high),
    )
    margin = _MARGIN * (greatest - least or abs(least) or 1 / 64)
    low, high = float(least - margin), float(greatest + margin)
    if not log:
        most = float(np.finfo(float).max)
        return Scale(max(64 * low, -most), min(64 * high, most))
    if max(-low, high) > math.log10(_GREATEST):
        raise ValueError(
            "The values are too far from 1 for a logarithmic axis. Drop --log, or pass --ylim "
            f"within {1 / _GREATEST:g} and {_GREATEST:g}."
        )
    return Scale(10**low, 10**high, log)


def spanning(values: Sequence[float] | Array, *, log: bool = False) -> Scale:
    """Returns a scale that shows all of some values."""
    return fitted([np.array([value]) for value in values[:1]], log=log, keep=list(values))


def for_results(
    values: Sequence[float], sign: int, *, log: bool, keep: Sequence[float] = ()
) -> Scale:
    """Returns a scale on which the good results can be told apart, however bad the bad ones are.

    Args:
        values: The runs' results.
        sign: 1 if lower is better, or -1.
        log: Whether the axis is logarithmic. It then shows all positive values.
        keep: Values that must be in view.
    """
    distinct = np.unique([sign * value / 64 for value in values if math.isfinite(value)])
    if len(distinct) > 4 and not log:
        quarter = distinct[max(len(distinct) // 4, 3)]
        limit = distinct[0] + _FOCUS * (quarter - distinct[0])
        # Noise alone can leave the best few close together, so only far worse values are cut.
        spread = distinct[-1] - distinct[0]
        if spread > 3 * (limit - distinct[0]) and (len(distinct) > 20 or spread > abs(distinct[0])):
            distinct = distinct[distinct <= limit]
    return spanning([*(64 * sign * distinct), *keep], log=log)


def is_searched_by_ratios(numbers: Sequence[float]) -> bool:
    """Tells whether a setting's values call for a logarithmic axis, ignoring any 0."""
    positive = sorted(number for number in numbers if number > 0)
    if (
        len(positive) < 3
        or min(numbers) < 0
        or not 1 / _GREATEST < positive[0] < positive[-1] < _GREATEST
    ):
        return False
    return positive[-1] >= 30 * positive[0] and positive[len(positive) // 2] <= positive[-1] / 4
