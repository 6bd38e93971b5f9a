"""Histograms, in the `histo` encoding, with buckets of equal width."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import PIL.Image

from scoped_summary.events.protos import HistogramProto, Summary
from scoped_summary.kinds import tensor_protos
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, blocks, to_array, to_values
from scoped_summary.values.binning import Bins

DEFAULT_BINS = 64
MAX_BINS = 1_000_000

# Beyond this length BLAS starts threads, which cost more than they save.
_ONES = np.ones(10_000)
_PLACES_PER_COUNT = 1 << 20
_WORTH_PILLOW = 50_000


@dataclasses.dataclass(frozen=True, eq=False)
class Histogram:
    """A distribution of finite values.

    Attributes:
        edges: Bucket boundaries, one more than there are buckets. Empty if there are none.
        counts: How many values fell in each bucket.
        count: How many values there were.
        min: The least value.
        max: The greatest value.
        sum: Their sum, or `None` where the encoding has none, as in TensorFlow 2's.
        sum_squares: The sum of their squares, or `None` likewise.
    """

    edges: Array
    counts: Array
    count: int
    min: float
    max: float
    sum: float | None
    sum_squares: float | None


EMPTY = Histogram(np.empty(0), np.empty(0), 0, 0.0, 0.0, 0.0, 0.0)


@dataclasses.dataclass(frozen=True)
class HistogramKind(Kind):
    """The distribution of an array, of the `Bins` made from one, or a finished `Histogram`."""

    name = "histogram"
    plugin = "histograms"
    v1_field = "histo"
    is_pooled = True

    bins: int = DEFAULT_BINS

    def combine(self, replicas: Sequence[Inputs], label: str) -> Inputs:
        """Returns all the replicas' values together."""
        if "value" not in replicas[0]:  # Only an ArraySummary bins, and it has no replicas.
            return replicas[0]
        arrays = [to_array(inputs["value"], label) for inputs in replicas]
        return {"value": arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=None)}

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        found, left_out = inputs.get("value"), 0
        if "value" not in inputs:
            fetched = {role: to_array(each, subject.label) for role, each in inputs.items()}
            found, left_out = _from_bins(Bins(**fetched))
        elif not isinstance(found, Histogram):
            found, left_out = summarize(found, self.bins, subject.label)
        assert isinstance(found, Histogram)
        if left_out:
            subject.notify("holds NaN or infinite values, which are left out")
        histo = HistogramProto(
            min=found.min,
            max=found.max,
            num=found.count,
            sum=found.sum,
            sum_squares=found.sum_squares,
            bucket_limit=found.edges[1:].tolist(),
            bucket=found.counts.tolist(),
        )
        return [Summary.Value(histo=histo)]

    @classmethod
    def check(cls, value: Summary.Value) -> None:
        if not value.HasField("histo"):
            cls.decode(value)
        elif len(value.histo.bucket) > len(value.histo.bucket_limit) + 1:
            raise ValueError("The histogram has more buckets than limits.")
        elif not math.isfinite(value.histo.num):
            raise ValueError("The histogram's count is not finite.")

    @classmethod
    def decode(cls, value: Summary.Value) -> list[Histogram]:
        if value.HasField("histo"):
            cls.check(value)
            return [_from_v1(value.histo)]
        left, right, counts = tensor_protos.to_array(value.tensor).astype(float).reshape(-1, 3).T
        edges = np.append(left, right[-1:])
        low, high = map(float, edges[[0, -1]] if len(edges) else (0, 0))
        return [Histogram(edges, counts, int(counts.sum()), low, high, None, None)]


class Buckets:
    """Up to `bins` buckets of equal width between two finite numbers."""

    def __init__(self, low: float, high: float, bins: int) -> None:
        shares = np.linspace(0, 1, bins + 1)
        width = high - low
        edges = low + width * shares if width < math.inf else low * (1 - shares) + high * shares
        edges[-1] = high
        # A range of a few representable numbers has fewer distinct edges than were asked for.
        self.edges: Array = np.unique(edges.clip(low, high)) if width else np.array([low, high])
        self.size = len(self.edges) - 1
        self._low = low
        self._scale = bins / width if width and self.size == bins else 0.0

    def position(self, values: Array) -> Array:
        """Returns each value's bucket as a number that may still have to be rounded down."""
        if not 0 < self._scale < math.inf:
            return np.searchsorted(self.edges[1:-1], values, side="right")
        positions = values - self._low
        positions *= self._scale
        return positions

    def locate(self, values: Array) -> Array:
        """Returns each float64 value's bucket, or `size` for some that equal the top edge."""
        return self.position(values).astype(np.intp)

    def count(self, places: Array, weights: Array | None = None) -> Array:
        """Returns how many located values, or how much of their weight, each bucket holds."""
        if places.dtype == np.uint8 and weights is None and len(places) >= _WORTH_PILLOW:
            counts = _count_bytes(places)[: self.size + 1]
        else:
            counts = np.bincount(places, weights, minlength=self.size + 1)
        counts[-2] += counts[-1]
        return counts[:-1]


def summarize(values: Any, bins: int, label: str) -> tuple[Histogram, int]:
    """Returns the histogram of the finite values, and how many others were left out."""
    bins = arguments.to_count(bins, f"bins of {label}", most=MAX_BINS)
    array = to_values(values, label)
    low, high, all_finite = _finite_range(array)
    if low > high:
        return EMPTY, array.size

    buckets = Buckets(low, high, bins)
    counts, total, squares = np.zeros(buckets.size), 0.0, 0.0
    places = np.empty(
        min(array.size, _PLACES_PER_COUNT), np.uint8 if buckets.size < 256 else np.intp
    )
    filled = 0
    for block in blocks(array) if all_finite else finite_blocks(array):
        if filled + len(block) > len(places):
            counts += buckets.count(places[:filled])
            filled = 0
        places[filled : filled + len(block)] = buckets.position(block)
        filled += len(block)
        block_total, block_squares = sums(block)
        total += block_total
        squares += block_squares
    counts += buckets.count(places[:filled])
    count = int(counts.sum())
    return Histogram(buckets.edges, counts, count, low, high, total, squares), array.size - count


def sums(block: Array) -> tuple[float, float]:
    """Returns the sum of a float64 vector, and of its squares."""
    total = squares = 0.0
    with np.errstate(all="ignore"):
        for start in range(0, len(block), len(_ONES)):
            part = block[start : start + len(_ONES)]
            total += part.dot(_ONES[: len(part)])
            squares += part.dot(part)
    return float(total), float(squares)


def finite_blocks(array: Array) -> Iterator[Array]:
    """Yields the finite values as short float64 vectors."""
    return (block[np.isfinite(block)] for block in blocks(array))


def _from_bins(bins: Bins) -> tuple[Histogram, int]:
    """Like `summarize`, for values that were counted on their device."""
    *counted, left_out = bins.counts.astype(float).sum(axis=0)
    counts, (low, high) = np.array(counted), bins.limits.astype(float).tolist()
    if not counts.any():
        return EMPTY, int(left_out)
    buckets = Buckets(low, high, len(counts))
    if buckets.size < len(counts):
        starts = np.linspace(low, high, len(counts), endpoint=False)
        counts = buckets.count(buckets.locate(starts), counts)
    total, squares, scale = bins.sums.astype(float).tolist()
    totals = total / scale, squares / scale / scale
    return Histogram(buckets.edges, counts, int(counts.sum()), low, high, *totals), int(left_out)


def _from_v1(histo: HistogramProto) -> Histogram:
    counts = np.array(histo.bucket)
    if not counts.any():
        return EMPTY
    # v1's outer buckets are empty and reach to infinity. TensorBoard trims them likewise.
    first, last = np.flatnonzero(counts)[[0, -1]]
    edges = np.array([histo.min, *histo.bucket_limit[first:last], histo.max])
    statistics = int(histo.num), histo.min, histo.max, histo.sum, histo.sum_squares
    return Histogram(edges, counts[first : last + 1], *statistics)


def _count_bytes(codes: Array) -> Array:
    """Like `bincount`, and twice as fast: Pillow counts four channels at once, as bytes."""
    width = len(codes) // 4
    picture = PIL.Image.frombuffer("RGBA", (width, 1), codes, "raw", "RGBA", 0, 1)
    counts: Array = np.bincount(codes[4 * width :], minlength=256)
    counts += np.reshape(picture.histogram(), (4, 256)).sum(axis=0)
    return counts


def _finite_range(array: Array) -> tuple[float, float, bool]:
    """Returns the least and greatest finite value, and whether all values are finite."""
    if array.size and array.dtype.kind != "V":
        low, high = float(array.min()), float(array.max())
        if math.isfinite(low) and math.isfinite(high):
            return low, high, True
    low, high = math.inf, -math.inf
    for block in finite_blocks(array):
        low, high = float(block.min(initial=low)), float(block.max(initial=high))
    return low, high, False
