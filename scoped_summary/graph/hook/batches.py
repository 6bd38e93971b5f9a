"""Recognizes data that a session was fed before, in the same batches or in new ones."""

import functools
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from scoped_summary.graph.hook import feeds
from scoped_summary.graph.hook.feeds import Ops
from scoped_summary.values.arrays import Array

Fed = dict[Ops, Array]

_MOST_HASHED_PER_FEED = 1 << 17
_MOST_REMEMBERED = 500_000
# Anything simpler than these could come up again by chance.
_LEAST_NUMBERS_PER_FEED = 16
_LEAST_DIFFERENT_NUMBERS_PER_EXAMPLE = 8
# A training set has a few examples that no batch took, and a validation set a few duplicates.
_LEAST_SHARE_KNOWN = 0.9
# Larger examples are slow to hash, and are mostly images that are augmented anyway.
_MOST_BYTES_PER_EXAMPLE = 1 << 16
_HASH_WEIGHTS = np.random.default_rng(0).integers(
    2**64, size=_MOST_BYTES_PER_EXAMPLE, dtype=np.uint64
)


class Sample(NamedTuple):
    """What a fed value is known again by.

    Attributes:
        shape: Its shape.
        digest: A hash of its numbers or, if it is large, of an even spread of them.
        is_distinctive: Whether it is too varied to come up again by chance.
    """

    shape: tuple[int, ...]
    digest: int
    is_distinctive: bool


Batch = frozenset[tuple[Ops, Sample]]


def fed_arrays(graph: tf.Graph, feed_dict: Any) -> Fed:
    """Returns the dense feeds as arrays, by the ops that they are fed to."""
    return {
        feeds.graph_elements(graph, key): np.asarray(value)
        for key, value in (feed_dict or {}).items()
        if isinstance(value, np.ndarray | list | np.generic | float | int | bytes | str)
    }


def sample_of(array: Array) -> Sample:
    """Returns what is needed to know an array again."""
    picked = array.reshape(-1)[:: array.size // _MOST_HASHED_PER_FEED | 1]
    content = repr(picked.tolist()) if array.dtype == object else picked.tobytes()
    is_varied = picked.size >= _LEAST_NUMBERS_PER_FEED and bool((picked != picked[0]).any())
    return Sample(array.shape, hash(content), is_varied)


class Examples:
    """The rows of one run's feeds, which are hashed once, and only if that is needed."""

    def __init__(self, fed: Fed) -> None:
        self._matrices = _per_example(fed)

    @functools.cached_property
    def hashes(self) -> set[int]:
        """A hash for each different example, of its bytes in all feeds and of where those go."""
        parts = []
        for key, matrix in self._matrices.items():
            words = np.ascontiguousarray(matrix).view(f"u{min(matrix.itemsize, 4)}")
            weighted = np.einsum("ij,j->i", words, _HASH_WEIGHTS[: words.shape[1]])
            parts.append(weighted * np.uint64(abs(hash(key)) | 1))
        return set(np.sum(parts, axis=0).tolist()) if parts else set()

    def are_distinctive_in(self, key: Ops) -> bool:
        """Tells whether the rows of one feed are too varied to come up again by chance."""
        matrix = self._matrices.get(key)
        if matrix is None:
            return False
        some_rows = matrix[:: len(matrix) // 8 + 1]
        return max(len(np.unique(row)) for row in some_rows) >= _LEAST_DIFFERENT_NUMBERS_PER_EXAMPLE


class SeenData:
    """The hashes of the batches and the examples that some runs were lately fed."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def add(self, batch: Batch, examples: Examples) -> None:
        """Remembers what one run was fed."""
        if not self._recent.issuperset(map(hash, batch)):
            self._remember([*map(hash, batch), *examples.hashes])

    def take_from(self, other: "SeenData") -> None:
        """Remembers all that another has seen, and empties that one."""
        self._remember([*other._older, *other._recent])
        other._older, other._recent = set(), set()

    def includes(self, batch: Batch, examples: Examples) -> bool:
        """Tells whether a batch was seen whole, or nearly all of its examples were."""
        new = [key for key, sample in batch if not self._knows(hash((key, sample)))]
        if not new:
            return any(sample.is_distinctive for _, sample in batch)
        # What was seen whole, such as a graph's nodes beside a new mask, is shared by the splits.
        if not any(map(examples.are_distinctive_in, new)):
            return False
        # Each different example counts once, so that padding cannot outvote the data.
        return sum(map(self._knows, examples.hashes)) >= _LEAST_SHARE_KNOWN * len(examples.hashes)

    def _knows(self, digest: int) -> bool:
        return digest in self._recent or digest in self._older

    def _remember(self, digests: list[int]) -> None:
        if len(self._recent) > _MOST_REMEMBERED:
            self._recent, self._older = set(), self._recent
        self._recent.update(digests)


def _per_example(fed: Fed) -> Fed:
    """Returns the feeds with as many rows as the largest, as matrices, if all can be hashed."""
    arrays = {key: array for key, array in fed.items() if array.ndim and array.size}
    count = len(max(arrays.values(), key=np.size, default=()))
    matrices = {key: each.reshape(count, -1) for key, each in arrays.items() if len(each) == count}
    for matrix in matrices.values():
        if matrix.dtype.kind not in "biuf" or matrix[0].nbytes > _MOST_BYTES_PER_EXAMPLE:
            return {}
    return matrices
