"""Which point of a curve decides its place."""

import math

import numpy as np

from scoped_summary.values.arrays import Array


def sign_for(mode: str, by: str) -> int:
    """Checks both arguments, and returns the factor that makes the best value the lowest."""
    if mode not in ("min", "max"):
        raise ValueError(f"mode must be 'min' or 'max', but got {mode!r}.")
    if by not in ("last", "best"):
        raise ValueError(f"by must be 'last' or 'best', but got {by!r}.")
    return 1 if mode == "min" else -1


def deciding_point(steps: Array, values: Array, sign: int, by: str) -> tuple[float, int]:
    """Returns the last value, or the best finite one, with its step."""
    if by == "last":
        return float(values[-1]), int(steps[-1])
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return math.nan, int(steps[-1])
    index = np.where(is_finite, sign * values, np.inf).argmin()
    return float(values[index]), int(steps[index])
