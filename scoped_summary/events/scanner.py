"""Streams the sound records of an event file, and steps over the rest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import google_crc32c
import numpy as np

from scoped_summary.events import records
from scoped_summary.events.block import Block, Patterns
from scoped_summary.events.records import FOOTER, HEADER, OVERHEAD
from scoped_summary.events.storage import Storage

_BLOCK_BYTES = 1 << 20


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


class Scanner:
    """Reads one file, up to the size that it had when it was listed.

    Given patterns, it yields only the records that hold one. All are verified regardless.

    Attributes:
        problems: The damage met so far.
        position: How far the scan has come.
    """

    def __init__(self, storage: Storage, path: str, size: int, patterns: Patterns = ()) -> None:
        self._patterns = patterns
        self.problems: list[Problem] = []
        self.position = 0
        self._storage = storage
        self._path = path
        self._size = size
        self._block = Block(b"", 0)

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
        chain = self._block.chain(self.position)
        if chain is None:
            return None
        self.position = int(chain.bounds[-1])
        for index in np.flatnonzero(~chain.is_sound):
            self.report(int(chain.bounds[index]), len(chain.payloads[index]) + OVERHEAD)
        is_wanted = chain.is_sound
        if self._patterns:
            is_wanted = is_wanted & self._block.holding(self._patterns, chain)
        return Batch(chain.bounds[:-1][is_wanted].tolist(), chain.payloads[is_wanted].tolist())

    def _take_one(self, may_be_live: bool) -> Batch | None:
        """The careful way, for a block's last record, a large one, or damage."""
        start = self.position
        length = self._length_at(start)
        end = start + OVERHEAD + (length or 0)
        if length is not None and end <= self._size:
            payload = self._verified(start + HEADER.size, length)
            if payload is not None:
                self.position = end
                is_wanted = not self._patterns or any(p.search(payload) for p in self._patterns)
                return Batch([start], [payload]) if is_wanted else None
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
            found = self._block.next_header(offset)
            if found is not None:
                return found
            offset = self._block.offset + len(self._block.data) - HEADER.size + 1
        return self._size

    def _read(self, offset: int, size: int) -> bytes:
        """Returns up to a block's worth of bytes, moving the block there if need be."""
        start, left = offset - self._block.offset, self._size - offset
        if start < 0 or start + min(size, left) > len(self._block.data):
            data = self._storage.read(self._path, offset, min(_BLOCK_BYTES, left))
            self._block, start = Block(data, offset), 0
        return self._block.data[start : start + size]


def read_record(storage: Storage, path: str, offset: int, length: int) -> bytes:
    """Returns the payload of a record that an earlier scan found."""
    record = storage.read(path, offset, length + OVERHEAD)
    payload = record[HEADER.size : -FOOTER.size]
    if records.frame(payload) != record:
        raise OSError(f"{storage.locate(path)} has changed since it was read. Call read() again.")
    return payload
