"""Student's t intervals, and which candidates a t test rules out.

SciPy is imported only where there are repeats, since that takes longer than a plain ranking.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoped_summary.values.arrays import Array


class Sample(NamedTuple):
    """Some repeats' mean, their standard deviation (NaN for one), and their number."""

    mean: float
    std: float
    size: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Sample":
        """Sums up some values. Equal ones have exactly that mean, and no spread."""
        size, first = len(values), values[0]
        if not all(map(math.isfinite, values)):
            return cls(sum(values), math.nan, size)
        if size == 1 or all(each == first for each in values):
            return cls(first, 0.0 if size > 1 else math.nan, size)
        mean = statistics.mean(values)  # It is exact, so equal sums tie and none overflows.
        return cls(mean, math.hypot(*(each - mean for each in values)) / math.sqrt(size - 1), size)


def margins(stds: Array, sizes: Array, confidence: float) -> Array:
    """Returns half the width of each mean's interval, which is NaN for a single value."""
    if not (sizes > 1).any():
        return np.full(len(sizes), math.nan)
    from scipy import special

    distinct, places = np.unique(sizes, return_inverse=True)
    quantiles = special.stdtrit(
        np.where(distinct > 1, distinct - 1, math.nan), (1 + confidence) / 2
    )
    found: Array = quantiles[places] * stds / np.sqrt(sizes)
    return found


def ruled_out(
    samples: Sequence[Sample], sign: int, confidence: float, paired: Array | None = None
) -> Array:
    """Tells for each candidate whether another beats it in a one-sided test.

    Args:
        samples: The candidates, best mean first.
        sign: 1 if lower is better, or -1.
        confidence: The chance to keep a true best, which Bonferroni's rule shares among its rivals.
        paired: For the paired test, a row of values for each, with the seeds in one order.
    """
    means, stds, sizes = (np.array(column, float) for column in zip(*samples, strict=True))
    is_out: Array = ~np.isfinite(means)
    testable = np.flatnonzero(~is_out & (sizes > 1))
    if len(testable) < 2:
        return is_out
    from scipy import special

    level = (1 - confidence) / (len(samples) - 1)
    least_t = -special.ndtri(level)  # Nothing below it passes, whatever its degrees of freedom.
    waiting = testable
    for rival in testable:
        waiting = waiting[(waiting > rival) & ~is_out[waiting]]
        if not len(waiting):
            break
        with np.errstate(all="ignore"):
            if paired is None:
                errors, freedom = _welch(stds[rival], sizes[rival], stds[waiting], sizes[waiting])
            else:
                spread = (paired[waiting] - paired[rival]).std(axis=1, ddof=1)
                errors, freedom = spread / np.sqrt(sizes[waiting]), sizes[waiting] - 1
            t = sign * (means[waiting] - means[rival]) / errors
        near = np.flatnonzero(t > least_t)
        is_out[waiting[near]] = np.isinf(t[near]) | (special.stdtr(freedom[near], -t[near]) < level)
    return is_out


def _welch(std: float, size: float, stds: Array, sizes: Array) -> tuple[Array, Array]:
    """Returns the standard error of each difference of means, and its degrees of freedom."""
    one, others = std / math.sqrt(size), stds / np.sqrt(sizes)
    errors = np.hypot(one, others)
    return errors, 1 / ((one / errors) ** 4 / (size - 1) + (others / errors) ** 4 / (sizes - 1))
