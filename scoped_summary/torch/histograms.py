"""PyTorch's buckets for histograms."""

import numbers
from typing import Any

import numpy as np

from scoped_summary.kinds import histogram
from scoped_summary.kinds.histogram import Histogram
from scoped_summary.kinds.kind import Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_values

# TensorFlow's: each a tenth wider than the last, from 1e-12 up to 1e20, on both sides of zero.
_POSITIVE = np.cumprod([1e-12, *[1.1] * 773])
DEFAULT_EDGES = np.concatenate([-_POSITIVE[::-1], [0], _POSITIVE])


def summarize(given: Any, bins: Any, max_bins: Any, subject: Subject) -> Histogram:
    """Returns the histogram of the finite values, without its empty outer buckets."""
    if isinstance(bins, numbers.Integral):
        arguments.to_count(bins, f"bins of {subject.label}", histogram.MAX_BINS)
    arguments.check_length(bins, f"The bins of {subject.label}", histogram.MAX_BINS + 1)
    values = to_values(given, subject.label).astype(float).ravel()
    if not (is_finite := np.isfinite(values)).all():
        subject.notify("holds NaN or infinite values, which are left out")
        values = values[is_finite]
    counts, edges = np.histogram(values, bins)
    if counts.sum() < len(values):
        subject.notify("has values beyond its bins, which no bucket counts")
    if not counts.any():
        return histogram.EMPTY
    if isinstance(max_bins, float) and max_bins.is_integer():
        max_bins = int(max_bins)
    if max_bins is not None and len(counts) > arguments.to_count(max_bins, "max_bins"):
        starts = np.arange(0, len(counts), len(counts) // max_bins)
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    first, last = np.flatnonzero(counts)[[0, -1]]
    # Only right edges are stored, so an empty bucket carries the first left one.
    edges, counts = np.r_[edges[first], edges[first : last + 2]], np.r_[0, counts[first : last + 1]]
    extremes = float(values.min()), float(values.max())
    return Histogram(edges, counts, len(values), *extremes, *histogram.sums(values))
