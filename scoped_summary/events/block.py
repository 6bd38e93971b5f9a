"""A stretch of an event file in memory, and the records in it."""

import functools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
import numpy.typing as npt

from scoped_summary.events import records
from scoped_summary.events.records import FOOTER, HEADER, OVERHEAD

Patterns = Sequence[re.Pattern[bytes]]

_Array = npt.NDArray[Any]


class Chain(NamedTuple):
    """Records that follow one another directly.

    Attributes:
        bounds: Where each starts, and then where the last ends.
        payloads: Their bytes, in an array of objects.
        is_sound: Whether each payload fits its checksum.
    """

    bounds: _Array
    payloads: _Array
    is_sound: _Array


class Block:
    """Some of a file's bytes. Offsets in and out count from the start of the file.

    All headers are found at once with NumPy, which is several times faster than walking from
    one to the next, and also shows where to go on after damage.
    """

    def __init__(self, data: bytes, offset: int) -> None:
        self.data = data
        self.offset = offset

    def next_header(self, offset: int) -> int | None:
        """Returns where the first sound header at or after an offset starts."""
        starts, _ = self._headers
        index = starts.searchsorted(offset - self.offset)
        return self.offset + int(starts[index]) if index < len(starts) else None

    def chain(self, offset: int) -> Chain | None:
        """Returns the records from an offset on, as long as a sound header follows each."""
        if self.next_header(offset) != offset:
            return None
        starts, breaks = self._headers
        first = starts.searchsorted(offset - self.offset)
        bounds = starts[first : breaks[breaks.searchsorted(first)] + 1]
        if len(bounds) < 2:
            return None
        payloads = self._slices(bounds[:-1] + HEADER.size, np.diff(bounds) - OVERHEAD)
        crcs = np.fromiter(map(google_crc32c.value, payloads), np.uint32, len(payloads))
        stated = self._windows("<u4")[bounds[1:] - FOOTER.size]
        return Chain(bounds + self.offset, payloads, records.mask(crcs) == stated)

    def holding(self, patterns: Patterns, chain: Chain) -> _Array:
        """Tells for each record of a chain whether any pattern is found in it."""
        bounds = chain.bounds - self.offset
        span = self.data, bounds[0], bounds[-1]
        hits = [match.start() for pattern in patterns for match in pattern.finditer(*span)]
        is_held = np.zeros(len(chain.payloads), bool)
        is_held[bounds.searchsorted(hits, side="right") - 1] = True
        return is_held

    @functools.cached_property
    def _headers(self) -> tuple[_Array, _Array]:
        """Where sound headers start, and which of them the next does not follow directly."""
        # No length reaches 2**32, so a header's second word is zero. Its checksum is not.
        is_zero = np.frombuffer(self.data, np.uint8) == 0
        is_zero = is_zero[:-1] & is_zero[1:]
        is_zero = is_zero[:-2] & is_zero[2:]
        starts, words = np.flatnonzero(is_zero[4:-4] & ~is_zero[8:]), self._windows("<u4")
        starts = starts[_length_checksums(words[starts]) == words[starts + 8]]
        ends = starts + words[starts] + OVERHEAD
        return starts, np.flatnonzero(ends != np.append(starts[1:], -1))

    def _slices(self, starts: _Array, lengths: _Array) -> _Array:
        """Cuts out payloads, all those of one length in one step."""
        slices = np.full(len(starts), b"", object)
        for length in np.unique(lengths[lengths > 0]):
            chosen = lengths == length
            slices[chosen] = self._windows(f"V{length}")[starts[chosen]]
        return slices

    def _windows(self, dtype: str) -> _Array:
        """Returns a view with the item that starts at each byte."""
        count = max(0, len(self.data) - np.dtype(dtype).itemsize + 1)
        return np.ndarray(count, dtype, self.data, strides=(1,))


def _length_checksums(lengths: _Array) -> Any:
    crcs = np.full(len(lengths), _length_crc(0), np.uint32)
    for effects, column in zip(
        _byte_effects(), lengths.view(np.uint8).reshape(-1, 4).T, strict=True
    ):
        crcs ^= effects.take(column)
    return records.mask(crcs)


@functools.cache
def _byte_effects() -> _Array:
    """A CRC is linear, so each byte of a length flips the same bits whatever the others are."""
    crcs = [[_length_crc(byte << 8 * place) for byte in range(256)] for place in range(4)]
    return np.array(crcs, np.uint32) ^ np.uint32(_length_crc(0))


def _length_crc(length: int) -> int:
    return int(google_crc32c.value(length.to_bytes(8, "little")))
