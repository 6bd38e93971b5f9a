"""Simpler shapes for a curve."""

import math
from collections.abc import Sequence

import numpy as np

from scoped_summary.kinds.histogram import Buckets
from scoped_summary.values.arrays import Array

_MOST_LOG_GROWTH = 200
# A curve is noisy if its usual step up or down is this share of its range.
_NOISY_JUMP, _LEAST_NOISY, _MOST_JUDGED = 0.05, 50, 12


def smoothed(values: Array, weight: float) -> Array:
    """Returns TensorBoard's moving average of a curve. Gaps, which are NaN, stay."""
    is_point = ~np.isnan(values)
    points, result = values[is_point], values.copy()
    # Each total is a running sum of ever larger terms, so the blocks must be short enough to fit.
    length = max(1, min(int(_MOST_LOG_GROWTH / -math.log(weight)), len(points)))
    decays = weight ** np.arange(length)
    totals, carried = np.empty(len(points)), 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(points), length):
            block = points[start : start + length]
            own = decays[: len(block)]
            totals[start : start + length] = own * (weight * carried + np.cumsum(block / own))
            carried = totals[start + len(block) - 1]
    result[is_point] = totals * (1 - weight) / (1 - weight ** np.arange(1, len(points) + 1))
    return result


def usual_weight(curves: Sequence[Array]) -> float:
    """Returns a smoothing weight that makes noisy curves readable, or 0 if they need none."""
    long = [
        finite
        for values in curves[:_MOST_JUDGED]
        if len(finite := values[np.isfinite(values)]) >= _LEAST_NOISY
    ]
    with np.errstate(all="ignore"):
        jumps = [
            np.median(abs(np.diff(each))) / np.ptp(np.quantile(each, [0.05, 0.95])) for each in long
        ]
    if not long or not np.median(np.nan_to_num(jumps)) > _NOISY_JUMP:
        return 0.0
    points = np.median(list(map(len, long)))
    return next(weight for weight, least in ((0.98, 2000), (0.9, 200), (0.6, 0)) if points >= least)


def levels(values: Array, width: int, height: int) -> list[int | None]:
    """Returns the means of equal stretches, from 0 to below `height`. `None` is not finite."""
    parts = np.array_split(values, min(len(values), width))
    with np.errstate(all="ignore"):
        means = np.array([part.mean() for part in parts])
    finite = means[np.isfinite(means)]
    if not finite.size:
        return [None] * len(means)
    buckets = Buckets(float(finite.min()), float(finite.max()), height)
    found = iter(buckets.locate(finite).clip(max=height - 1).tolist())
    return [next(found) if np.isfinite(mean) else None for mean in means]
