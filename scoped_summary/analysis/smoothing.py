"""Simpler shapes for a curve."""

import math
from collections.abc import Sequence

import numpy as np

from scoped_summary.kinds.histogram import Buckets
from scoped_summary.values.arrays import Array

_MOST_LOG_GROWTH = 200
# A curve is noisy if its usual step up or down is this share of its range.
_NOISY_JUMP, _LEAST_NOISY, _MOST_JUDGED = 0.05, 50, 12
_LEAST_TURNS = 5
# Each weight, with the number of points from which it is taken.
_WEIGHTS = ((0.98, 2000), (0.9, 200), (0.8, 100), (0.6, 0))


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
    if not long or np.median(list(map(_usual_jump, long))) <= _NOISY_JUMP:
        return 0.0
    points = np.median(list(map(len, long)))
    return next(weight for weight, least in _WEIGHTS if points >= least)


def _usual_jump(values: Array) -> float:
    """Returns a curve's usual step up or down, for its range, unless it hardly ever turns."""
    with np.errstate(all="ignore"):
        jumps = np.diff(values)
        jumps = jumps[jumps != 0]
        turns = np.count_nonzero(np.sign(jumps[1:]) != np.sign(jumps[:-1]))
        if turns < _LEAST_TURNS:
            return 0.0
        height = np.ptp(np.quantile(values, [0.05, 0.95])) or np.ptp(values)
        return float(np.nan_to_num(np.median(abs(jumps)) / height))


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
