"""Frames many events at once with NumPy, where they differ only in their step and numbers."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import google_crc32c
import numpy as np
import numpy.typing as npt

from scoped_summary.events import records, wire
from scoped_summary.events.records import FOOTER, HEADER

_Array = npt.NDArray[Any]

_BYTES_AT_A_TIME = 256 << 10
# The least step that takes each number of bytes. As unsigned, a negative one takes ten.
_STEP_LIMITS = np.array([1 << 7 * place for place in range(10)], np.uint64)
_STEP_START = HEADER.size + 10


def frame_rows(
    wall_time: float, steps: _Array, prefixes: Sequence[bytes], numbers: _Array
) -> Iterator[bytes]:
    """Yields chunks of framed scalar events, one for each step. `prefixes` encode the tags.

    Args:
        wall_time: That of all.
        steps: int64.
        prefixes: A summary's bytes before each of its float32 numbers.
        numbers: Shaped (steps, prefixes).
    """
    summary = b"".join(prefix + bytes(4) for prefix in prefixes)
    ends = np.cumsum([len(prefix) + 4 for prefix in prefixes])
    # Counted from the record's end, since the step before them varies in length.
    places = (ends[:, None] + np.arange(-4, 0)).ravel() - len(summary) - FOOTER.size
    count = max(1, _BYTES_AT_A_TIME // (len(summary) + 48))
    for start in range(0, len(steps), count):
        some = steps[start : start + count]
        lengths = _STEP_LIMITS.searchsorted(some.view(np.uint64), side="right")
        borders = [0, *(np.flatnonzero(np.diff(lengths)) + 1).tolist(), len(some)]
        with np.errstate(over="ignore"):
            packed = numbers[start : start + count].astype("<f4", order="C").view(np.uint8)
        yield b"".join(
            _frame(wall_time, some[a:b], int(lengths[a]), summary, places, packed[a:b])
            for a, b in itertools.pairwise(borders)
        )


def _frame(
    wall_time: float, steps: _Array, step_bytes: int, summary: bytes, places: _Array, packed: _Array
) -> bytes:
    first = records.frame(wire.event(wall_time, int(steps[0]), summary))
    rows = np.tile(np.frombuffer(first, np.uint8), (len(steps), 1))
    for place in range(step_bytes):
        digits = steps.view(np.uint64) >> np.uint64(7 * place) & np.uint64(0x7F)
        rows[:, _STEP_START + place] = digits | np.uint64(0x80 * (place < step_bytes - 1))
    rows[:, places] = packed
    length = len(first) - records.OVERHEAD
    payloads = np.ndarray(len(rows), f"V{length}", rows, HEADER.size, (len(first),)).tolist()
    crcs = np.fromiter(map(google_crc32c.value, payloads), np.uint32, len(rows))
    footers = np.ndarray(len(rows), "<u4", rows, len(first) - FOOTER.size, (len(first),))
    footers[:] = records.mask(crcs)
    return rows.tobytes()
