"""Recognizes fed data that a session has trained on, in the same batches or in new ones."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from scoped_summary.graph.hook import feeds
from scoped_summary.graph.hook.feeds import Ops
from scoped_summary.values.arrays import Array

Fed = dict[Ops, Array]

_MOST_HASHED_PER_FEED = 1 << 17
_MOST_HASHED_PER_EXAMPLE = 256
_MOST_EXAMPLES_CHECKED = 64
_MOST_REMEMBERED = 500_000
# Anything simpler than these could come up again by chance.
_LEAST_NUMBERS_PER_FEED = 16
_LEAST_COMPRESSED_BYTES_PER_EXAMPLE = 16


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


def is_distinctive(batch: Batch) -> bool:
    """Tells whether a batch is too varied to come up again by chance."""
    return any(sample.is_distinctive for _, sample in batch)


class TrainingData:
    """The hashes of the batches and the examples that a session has lately trained on."""

    def __init__(self) -> None:
        self._recent: set[int] = set()
        self._older: set[int] = set()
        self._last_batch: Batch = frozenset()

    def add(self, batch: Batch, fed: Fed) -> None:
        """Remembers what one training run was fed."""
        self._last_batch = batch
        if self._recent.issuperset(map(hash, batch)):
            return
        if len(self._recent) > _MOST_REMEMBERED:
            self._recent, self._older = set(), self._recent
        self._recent.update(map(hash, batch))
        self._recent.update(map(hash, _examples(_per_example(fed).values())))

    def includes(self, batch: Batch, fed: Fed) -> bool:
        """Tells whether the session has trained on a batch, or on most of its examples."""
        if is_distinctive(batch) and all(map(self._knows, batch)):
            return True
        arrays = {
            key: array[:: len(array) // _MOST_EXAMPLES_CHECKED + 1]
            for key, array in _per_example(fed).items()
        }
        examples = _examples(arrays.values())
        # A validation set may hold a few duplicates of training examples.
        if 2 * sum(map(self._knows, examples)) <= len(examples):
            return False
        # An array that both splits feed whole, such as a graph's nodes, says nothing of the split.
        shared = {key for key, _ in batch & self._last_batch}
        telling = _examples(array for key, array in arrays.items() if key not in shared)
        size = len(zlib.compress(b"".join(map(b"".join, telling)))) - len(zlib.compress(b""))
        return size >= _LEAST_COMPRESSED_BYTES_PER_EXAMPLE * len(examples)

    def _knows(self, item: object) -> bool:
        return hash(item) in self._recent or hash(item) in self._older


def _per_example(fed: Fed) -> Fed:
    """Returns the feeds that have as many rows as the largest, in a fixed order."""
    arrays = {key: array for key, array in fed.items() if array.ndim and array.size}
    count = len(max(arrays.values(), key=np.size, default=()))
    return {key: arrays[key] for key in sorted(arrays, key=hash) if len(arrays[key]) == count}


def _examples(arrays: Iterable[Array]) -> list[tuple[bytes, ...]]:
    return list(zip(*map(_rows, arrays), strict=True))


def _rows(array: Array) -> list[bytes]:
    rows = array.reshape(len(array), -1)
    picked = rows[:, :: rows.shape[1] // _MOST_HASHED_PER_EXAMPLE | 1]
    if array.dtype.kind in "OSU":  # NumPy pads text to the longest in its batch.
        return [repr(row).encode() for row in picked.tolist()]
    return [row.tobytes() for row in picked]
