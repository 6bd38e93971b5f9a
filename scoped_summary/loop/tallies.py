"""What a `Meter` keeps for one name, in bounded memory."""

import dataclasses
import math
from typing import Any

import numpy as np

from scoped_summary.kinds import histogram
from scoped_summary.values.arrays import Array

_MAX_POINTS = 1 << 16
_FINE_BINS = 1 << 13


@dataclasses.dataclass
class Moments:
    """The weighted mean and spread of some numbers."""

    weight: float = 0.0
    total: float = 0.0
    deviation: float = 0.0  # The weighted sum of squared distances from the mean.
    min: float = 0.0
    max: float = 0.0

    @property
    def mean(self) -> float:
        """The weighted mean."""
        return self.total / self.weight

    @property
    def std(self) -> float:
        """The weighted standard deviation, of the population."""
        return math.sqrt(self.deviation / self.weight) if math.isfinite(self.total) else math.nan

    def add(self, number: float, weight: float) -> None:
        """Adds a number whose weight is above zero."""
        if self.weight:
            # Distances from the running mean keep their precision when the mean is large.
            distance = number - self.mean
            self.deviation += distance * distance * weight * self.weight / (self.weight + weight)
            self.min = float(np.minimum(self.min, number))
            self.max = float(np.maximum(self.max, number))
        else:
            self.min = self.max = number
        self.weight += weight
        self.total += number * weight

    def state(self) -> dict[str, Any]:
        """Returns the constructor's arguments for an equal object."""
        return dataclasses.asdict(self)


class Distribution:
    """The finite values of many arrays. Past a limit, close neighbours merge into their mean.

    The count, extremes and sums stay exact. Merging moves a value by 1/8192 of the range at most.
    """

    def __init__(
        self, points: Any = (), counts: Any = (), extremes: Any = (), sums: Any = (0.0, 0.0)
    ) -> None:
        self._points = [np.array(points, float)]
        self._counts = [np.array(counts, float)]
        self._size = len(points)
        self._extremes = list(extremes)
        self._sums = list(sums)

    def add(self, array: Array) -> int:
        """Adds an array's finite values, and returns how many others it had."""
        left_out = array.size
        for block in histogram.finite_blocks(array):
            if not block.size:
                continue
            left_out -= block.size
            seen = [*self._extremes, float(block.min()), float(block.max())]
            self._extremes = [min(seen), max(seen)]
            self._sums = [a + b for a, b in zip(self._sums, histogram.sums(block), strict=True)]
            self._points.append(block)
            self._counts.append(np.ones(block.size))
            self._size += block.size
            # Many tiny arrays cost more for being arrays than for their values.
            if self._size > _MAX_POINTS or len(self._points) > _FINE_BINS:
                self._compact()
        return left_out

    def histogram(self) -> histogram.Histogram:
        """Returns the histogram of everything added."""
        if not self._extremes:
            return histogram.EMPTY
        low, high = self._extremes
        buckets = histogram.Buckets(low, high, histogram.DEFAULT_BINS)
        points, weights = self._joined()
        counts = buckets.count(buckets.locate(points), weights)
        return histogram.Histogram(buckets.edges, counts, int(counts.sum()), low, high, *self._sums)

    def spread(self) -> dict[str, float]:
        """Returns the mean, the extremes and the standard deviation, if anything was added."""
        if not self._extremes:
            return {}
        points, counts = self._joined()
        mean = self._sums[0] / float(counts.sum())
        # The sum of squares would lose all precision where the mean is large.
        std = math.sqrt(np.average(np.square(points - mean), weights=counts))
        return {"mean": mean, "min": self._extremes[0], "max": self._extremes[1], "std": std}

    def state(self) -> dict[str, Any]:
        """Returns the constructor's arguments for an equal object."""
        points, counts = self._joined()
        return {
            "points": points.tolist(),
            "counts": counts.tolist(),
            "extremes": list(self._extremes),
            "sums": list(self._sums),
        }

    def _joined(self) -> tuple[Array, Array]:
        return np.concatenate(self._points), np.concatenate(self._counts)

    def _compact(self) -> None:
        points, counts = self._joined()
        if len(points) > _MAX_POINTS:
            low, high = self._extremes
            places = histogram.Buckets(low, high, _FINE_BINS).locate(points)
            totals = np.bincount(places, counts)
            means = np.bincount(places, points * (counts / totals[places]))
            points, counts = means[totals > 0].clip(low, high), totals[totals > 0]
        self._points, self._counts, self._size = [points], [counts], len(points)
