"""Streams the sound records of an event file, and steps over the rest."""

import functools
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import google_crc32c
import numpy as np

from scoped_summary.events import records
from scoped_summary.events.records import FOOTER, HEADER, OVERHEAD
from scoped_summary.events.storage import Storage

_BLOCK_BYTES = 1 << 20
# No length reaches 2**32, so a header's second four bytes are zero, and its checksum is not.
_HEADER_MIDDLE = re.compile(rb"\0{4}(?!\0{4})")


class Problem(NamedTuple):
    """A stretch of a file that could not be read.

    Attributes:
        file: The file's absolute path or URL.
        offset: Where the stretch starts.
        skipped: Its length in bytes.
    """

    file: str
    offset: int
    skipped: int


class Batch(NamedTuple):
    """Records in file order: where each starts, and its verified payload."""

    offsets: Sequence[int]
    payloads: Sequence[bytes]

    def containing(self, needles: Sequence[re.Pattern[bytes]]) -> "Batch":
        """Returns the records in which any needle is found, and perhaps a few more."""
        joined = b"".join(self.payloads)
        found = [match for needle in needles for match in needle.finditer(joined)]
        # A match may straddle two records. Taking both loses no match that it overlapped.
        hits = [match.start() for match in found] + [match.end() - 1 for match in found]
        ends = np.fromiter(map(len, self.payloads), np.int64).cumsum()
        return self.take(np.unique(ends.searchsorted(hits, side="right")).tolist())

    def take(self, indices: Sequence[int]) -> "Batch":
        """Returns some of the records."""
        return Batch([self.offsets[i] for i in indices], [self.payloads[i] for i in indices])


class Scanner:
    """Reads one file, up to the size that it had when it was listed.

    Attributes:
        problems: The damage met so far.
        position: How far the scan has come.
    """

    def __init__(self, storage: Storage, path: str, size: int) -> None:
        self.problems: list[Problem] = []
        self.position = 0
        self._storage = storage
        self._path = path
        self._size = size
        self._block = b""
        self._block_offset = 0

    def scan(self, *, may_be_live: bool) -> Iterator[Batch]:
        """Yields all sound records. If the file may be live, a torn end is not damage."""
        while self.position < self._size:
            batch = self._take_from_block() or self._take_one(may_be_live)
            if batch:
                yield batch

    def report(self, offset: int, size: int) -> None:
        """Notes damage, as one stretch with any that it follows directly."""
        if self.problems and (last := self.problems[-1]).offset + last.skipped == offset:
            self.problems[-1] = last._replace(skipped=last.skipped + size)
        else:
            self.problems.append(Problem(self._storage.locate(self._path), offset, size))

    def _take_from_block(self) -> Batch | None:
        """The fast way, for records that lie in the block and are followed by a sound header."""
        payloads, stated = _split(self._block, self.position - self._block_offset)
        if not payloads:
            return None
        sizes = np.fromiter(map(len, payloads), np.int64) + OVERHEAD
        ends = self.position + sizes.cumsum()
        batch = Batch((ends - sizes).tolist(), payloads)
        self.position = int(ends[-1])
        is_sound = (
            records.mask(np.fromiter(map(google_crc32c.value, payloads), np.uint64)) == stated
        )
        if is_sound.all():
            return batch
        for index in np.flatnonzero(~is_sound).tolist():
            self.report(batch.offsets[index], int(sizes[index]))
        return batch.take(np.flatnonzero(is_sound).tolist())

    def _take_one(self, may_be_live: bool) -> Batch | None:
        """The careful way, for a block's last record, a large one, or damage."""
        start = self.position
        length = self._length_at(start)
        end = start + OVERHEAD + (length or 0)
        if length is not None and end <= self._size:
            payload = self._verified(start + HEADER.size, length)
            if payload is not None:
                self.position = end
                return Batch([start], [payload])
        is_whole = end == self._size or (end < self._size and self._length_at(end) is not None)
        self.position = end if length is not None and is_whole else self._next_header(start + 1)
        is_cut_short = self._size - start < HEADER.size or (length is not None and end > self._size)
        if not (may_be_live and is_cut_short and self.position == self._size):
            self.report(start, self.position - start)
        return None

    def _length_at(self, offset: int) -> int | None:
        return records.payload_length(self._read(offset, HEADER.size))

    def _verified(self, offset: int, length: int) -> bytes | None:
        """Returns a payload if it is sound. It is checked in pieces before it is allocated."""
        end, crc = offset + length, 0
        for at in range(offset, end, _BLOCK_BYTES):
            crc = google_crc32c.extend(crc, self._read(at, min(_BLOCK_BYTES, end - at)))
        if self._read(end, FOOTER.size) != FOOTER.pack(records.mask(crc)):
            return None
        if length > _BLOCK_BYTES:
            return self._storage.read(self._path, offset, length)
        return self._read(offset, length)

    def _next_header(self, offset: int) -> int:
        """Returns where the next sound header starts, or the file's size."""
        while len(self._read(offset, HEADER.size)) == HEADER.size:
            middle = _HEADER_MIDDLE.search(self._block, offset - self._block_offset + 4)
            if not middle:
                offset = max(offset + 1, self._block_offset + len(self._block) - HEADER.size)
                continue
            offset = self._block_offset + middle.start() - 4
            if self._length_at(offset) is not None:
                return offset
            offset += 1
        return self._size

    def _read(self, offset: int, size: int) -> bytes:
        """Returns up to a block's worth of bytes, moving the block there if need be."""
        start, left = offset - self._block_offset, self._size - offset
        if start < 0 or start + min(size, left) > len(self._block):
            self._block = self._storage.read(self._path, offset, min(_BLOCK_BYTES, left))
            self._block_offset, start = offset, 0
        return self._block[start : start + size]


def read_record(storage: Storage, path: str, offset: int, length: int) -> bytes:
    """Returns the payload of a record that an earlier scan found."""
    record = storage.read(path, offset, length + OVERHEAD)
    payload = record[HEADER.size : -FOOTER.size]
    if records.frame(payload) != record:
        raise OSError(f"{storage.locate(path)} has changed since it was read. Call read() again.")
    return payload


@functools.lru_cache(maxsize=4096)
def _layout(header: bytes) -> tuple[Any, int] | None:
    """Returns how to unpack a record and the header after it, and the record's size."""
    length = records.payload_length(header)
    if length is None or length >= 2**32:
        return None
    return struct.Struct(f"<{HEADER.size}x{length}sI{HEADER.size}s").unpack_from, length + OVERHEAD


def _split(block: bytes, position: int) -> tuple[list[bytes], list[int]]:
    """Returns the payloads from a position on, and the checksums that they state."""
    payloads: list[bytes] = []
    stated: list[int] = []
    layout = _layout(block[position : position + HEADER.size]) if position >= 0 else None
    try:
        while layout:
            unpack, size = layout
            payload, checksum, next_header = unpack(block, position)
            if layout := _layout(next_header):
                payloads.append(payload)
                stated.append(checksum)
                position += size
    except struct.error:  # The block ends here.
        pass
    return payloads, stated
