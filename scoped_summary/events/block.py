"""A stretch of an event file in memory, and the records in it."""

import functools
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
import numpy.typing as npt

from scoped_summary.events import records
from scoped_summary.events.records import FOOTER, HEADER, OVERHEAD

_Array = npt.NDArray[Any]

# Bytes, then their CRC-32C XOR this, leave a CRC where it began.
_CRC_RESET = 0x9BE09BAB
_SHORT = 1 << 16


class Chain(NamedTuple):
    """Records that follow one another directly.

    Attributes:
        bounds: Where each starts in the block, and then where the last ends.
        is_sound: Whether each payload fits its checksum.
    """

    bounds: _Array
    is_sound: _Array


class Block:
    """A buffer of event-file bytes, in which records are found and verified.

    All headers are found at once with NumPy, which is many times faster than walking from one to
    the next, and also shows where to go on after damage.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data

    def next_header(self, offset: int) -> int | None:
        """Returns where the first sound header at or after an offset starts."""
        starts = self._headers.starts
        index = starts.searchsorted(offset)
        return int(starts[index]) if index < len(starts) else None

    def after_damage(self, offset: int) -> int | None:
        """Returns where to resume after damage, or `None` if more bytes are needed."""
        if self.next_header(offset) == offset:
            end = int(self._headers.ends[self._headers.starts.searchsorted(offset)])
            if end + HEADER.size > len(self.data):
                return None
            if self.next_header(end) == end:
                return end
        return self.next_header(offset + 1)

    def chain(self, offset: int) -> Chain | None:
        """Returns the consecutive records from an offset, or `None` if none starts there."""
        if self.next_header(offset) != offset:
            return None
        starts, ends, breaks = self._headers
        first = starts.searchsorted(offset)
        last = breaks[breaks.searchsorted(first)]
        bounds, is_sound = starts[first : last + 1], self._soundness[first:last]
        if self._is_sound(int(starts[last]), int(ends[last])):
            bounds, is_sound = np.append(bounds, ends[last]), np.append(is_sound, True)
        return Chain(bounds, is_sound) if len(is_sound) else None

    @functools.cached_property
    def _headers(self) -> "_Headers":
        # No length reaches 2**32, so a header's second word is zero. Its checksum is not, so the
        # zeros end where that starts or, if it starts with zeros, up to three bytes further on.
        is_zero = np.frombuffer(self.data, np.uint8) == 0
        four_zeros = is_zero[:-1] & is_zero[1:]
        four_zeros = four_zeros[:-2] & four_zeros[2:]
        candidates = np.flatnonzero(four_zeros[4:-1] > is_zero[8:])
        # One wide gather costs less than two narrow ones.
        headers, found, sizes = windows(self.data, f"V{HEADER.size}"), [], []
        for _ in range(4):
            fitting = candidates[: candidates.searchsorted(len(headers))]
            lengths, high, stated = headers[fitting].view("<u4").reshape(-1, 3).T
            is_header = (_length_checksums(lengths) == stated) & (high == 0)
            found.append(fitting[is_header])
            sizes.append(lengths[is_header])
            candidates = np.concatenate((fitting[~is_header], candidates[len(fitting) :]))
            # A header can start one byte earlier only if that is in the zeros too.
            candidates = candidates[(candidates > 0) & is_zero[candidates + 3]] - 1
            if not len(candidates):
                break
        starts, lengths = np.concatenate(found), np.concatenate(sizes)
        if len(starts) > len(found[0]):
            order = starts.argsort(kind="stable")
            starts, lengths = starts[order], lengths[order]
        ends = starts + lengths + OVERHEAD
        return _Headers(starts, ends, (ends != np.concatenate((starts[1:], [-1]))).nonzero()[0])

    @functools.cached_property
    def _soundness(self) -> _Array:
        """Whether each record's checksum is valid. False for one that no header follows."""
        starts, ends, breaks = self._headers
        if len(breaks) == 1 and _are_all_sound(self.data, starts):
            return np.ones(len(starts), bool)
        linked = np.delete(np.arange(len(starts)), breaks)
        footers = ends[linked] - FOOTER.size
        spans = map(slice, (starts[linked] + HEADER.size).tolist(), footers.tolist())
        crcs = map(google_crc32c.value, map(self.data.__getitem__, spans))
        is_sound = np.zeros(len(starts), bool)
        stated = windows(self.data, "<u4")[footers]
        is_sound[linked] = records.mask(np.fromiter(crcs, np.uint32, len(linked))) == stated
        return is_sound

    def _is_sound(self, start: int, end: int) -> bool:
        if end > len(self.data):
            return False
        crc = records.checksum(self.data[start + HEADER.size : end - FOOTER.size])
        return FOOTER.pack(crc) == self.data[end - FOOTER.size : end]


class _Headers(NamedTuple):
    """The starts and ends of records with valid headers, and where their sequence breaks."""

    starts: _Array
    ends: _Array
    breaks: _Array


def windows(data: Any, dtype: str) -> _Array:
    """Returns an overlapping view, whose item i is the value that starts at byte i."""
    count = max(0, len(data) - np.dtype(dtype).itemsize + 1)
    return np.ndarray(count, dtype, data, strides=(1,))


def _are_all_sound(data: bytes, bounds: _Array) -> bool:
    """Verifies adjacent records with one call, where a call for each would take most of the time.

    Each stored checksum is replaced with the four bytes that, if it is right, reset the CRC.
    """
    copy = bytearray(data)
    # A joint is one record's checksum, and the next one's header.
    joints, places = windows(copy, f"V{OVERHEAD}"), bounds[1:] - FOOTER.size
    words = joints[places].view("<u4").reshape(-1, 4)
    for column in (0, 3):
        words[:, column] = records.unmask(words[:, column]) ^ np.uint32(_CRC_RESET)
    joints[places] = words.view(joints.dtype).ravel()
    payloads = memoryview(copy)[bounds[0] + HEADER.size : bounds[-1]]
    return bool(google_crc32c.value(bytes(payloads)) == 0)


def _length_checksums(lengths: _Array) -> _Array:
    found: _Array = _short_length_checksums().take(lengths, mode="clip")
    if len(long := (lengths >= _SHORT).nonzero()[0]):
        found[long] = _compute_length_checksums(lengths[long])
    return found


@functools.cache
def _short_length_checksums() -> Any:
    return _compute_length_checksums(np.arange(_SHORT, dtype="<u4"))


def _compute_length_checksums(lengths: _Array) -> Any:
    crcs = np.full(len(lengths), _length_crc(0), np.uint32)
    for effects, column in zip(
        _byte_effects(), lengths.view(np.uint8).reshape(-1, 4).T, strict=True
    ):
        crcs ^= effects.take(column)
    return records.mask(crcs)


@functools.cache
def _byte_effects() -> _Array:
    """Returns how each byte of a length changes its CRC, which is linear in its input."""
    crcs = [[_length_crc(byte << 8 * place) for byte in range(256)] for place in range(4)]
    return np.array(crcs, np.uint32) ^ np.uint32(_length_crc(0))


def _length_crc(length: int) -> int:
    return int(google_crc32c.value(length.to_bytes(8, "little")))
