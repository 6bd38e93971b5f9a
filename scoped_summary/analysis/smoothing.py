"""Simpler shapes for a curve."""

import math

import numpy as np

from scoped_summary.kinds.histogram import Buckets
from scoped_summary.values.arrays import Array


def smoothed(values: Array, weight: float) -> Array:
    """Returns TensorBoard's moving average of a curve. Gaps, which are NaN, stay."""
    result, total, norm = values.copy(), 0.0, 0.0
    for index, value in enumerate(values.tolist()):
        if not math.isnan(value):
            total, norm = value + weight * total, 1 + weight * norm
            result[index] = total / norm
    return result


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
