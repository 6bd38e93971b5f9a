"""Streams the sound records of an event file, and steps over the rest."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
import numpy.typing as npt

from scoped_summary.events import records
from scoped_summary.events.block import Block
from scoped_summary.events.records import FOOTER, HEADER, OVERHEAD

BLOCK_BYTES = 1 << 20
_SHORT_BLOCK_BYTES = 1 << 14

# Given an offset and a size, returns up to that many bytes of one file.
Read = Callable[[int, int], bytes]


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
    """Verified records, in order.

    Attributes:
        data: Bytes that hold them.
        starts: Where each one's payload starts in those.
        lengths: Each payload's length.
        offset: Where the bytes start in their file.
    """

    data: bytes
    starts: npt.NDArray[Any]
    lengths: npt.NDArray[Any]
    offset: int = 0

    def payloads(self) -> Iterator[bytes]:
        """Yields each payload."""
        spans = zip(self.starts.tolist(), self.lengths.tolist(), strict=True)
        return (self.data[start : start + length] for start, length in spans)


class Scanner:
    """Reads one file, from the start of a record up to the size that it had when it was listed.

    Attributes:
        position: How far the scan has come.
        damage: The offset and length of each stretch that it stepped over.
        torn_at: Where a last record starts that is only cut short, as a live run's may be.
    """

    def __init__(self, read: Read, position: int, size: int) -> None:
        self.position = position
        self.damage: list[tuple[int, int]] = []
        self.torn_at: int | None = None
        self._read_file = read
        self._size = size
        self._block, self._block_offset = Block(b""), position
        self._short_until = -1

    def scan(self) -> Iterator[Batch]:
        """Yields all sound records, those of a block together."""
        while self.position < self._size:
            self._load_block(self.position)
            if batch := self._take_from_block():
                yield batch
            if self.position == self._block_offset and (batch := self._take_large_or_skip()):
                yield batch

    def _take_from_block(self) -> Batch | None:
        """Returns the records that can be read without loading another block."""
        block, offset = self._block, self._block_offset
        starts, lengths = [], []
        while True:
            at = self.position - offset
            if chain := block.chain(at):
                sizes = np.diff(chain.bounds)
                for index in np.flatnonzero(~chain.is_sound):
                    self.damage.append((offset + int(chain.bounds[index]), int(sizes[index])))
                starts.append(chain.bounds[:-1][chain.is_sound] + HEADER.size)
                lengths.append(sizes[chain.is_sound] - OVERHEAD)
                self.position = offset + int(chain.bounds[-1])
            elif (found := block.after_damage(at)) is not None:
                self.damage.append((self.position, found - at))
                self.position = offset + found
            else:
                break
        if not starts:
            return None
        return Batch(block.data, np.concatenate(starts), np.concatenate(lengths), offset)

    def _take_large_or_skip(self) -> Batch | None:
        """Reads one record that is larger than a block, or skips one stretch of damage."""
        start = self.position
        length = self._length_at(start)
        end = start + OVERHEAD + (length or 0)
        if length is not None and end <= self._size and self._is_sound(start + HEADER.size, length):
            self.position = end
            # Another is likely to follow, and searching through it for headers would be wasted.
            self._short_until = end + _SHORT_BLOCK_BYTES if length > BLOCK_BYTES // 2 else -1
            data = self._read(start, end - start)
            return Batch(data, np.array([HEADER.size]), np.array([length]), start)
        is_whole = end == self._size or (end < self._size and self._length_at(end) is not None)
        self.position = end if length is not None and is_whole else self._next_header(start + 1)
        is_cut_short = self._size - start < HEADER.size or (length is not None and end > self._size)
        if is_cut_short and self.position == self._size:
            self.torn_at = start
        else:
            self.damage.append((start, self.position - start))
        return None

    def _length_at(self, offset: int) -> int | None:
        return records.payload_length(self._read(offset, HEADER.size))

    def _is_sound(self, offset: int, length: int) -> bool:
        """Checks a payload in pieces, so that a false length allocates nothing."""
        end, crc = offset + length, 0
        for at in range(offset, end, BLOCK_BYTES):
            crc = google_crc32c.extend(crc, self._read(at, min(BLOCK_BYTES, end - at)))
        return self._read(end, FOOTER.size) == FOOTER.pack(records.mask(crc))

    def _next_header(self, offset: int) -> int:
        """Returns where the next sound header starts, or the file's size."""
        while (found := self._block.next_header(offset - self._block_offset)) is None:
            end = self._block_offset + len(self._block.data)
            if end >= self._size:
                return self._size
            offset = end - HEADER.size + 1
            self._load_block(offset)
        return self._block_offset + found

    def _load_block(self, offset: int) -> None:
        is_short = offset < self._short_until
        size = min(
            BLOCK_BYTES, self._size - offset, _SHORT_BLOCK_BYTES if is_short else BLOCK_BYTES
        )
        self._block, self._block_offset = Block(self._read(offset, size)), offset
        if len(self._block.data) < size:  # The file has shrunk since it was listed.
            self._size = offset + len(self._block.data)

    def _read(self, offset: int, size: int) -> bytes:
        size, start = min(size, self._size - offset), offset - self._block_offset
        if 0 <= start <= len(self._block.data) - size:
            return self._block.data[start : start + size]
        return self._read_file(offset, size)


def scan_together(files: list[bytes]) -> tuple[Batch, list[int]] | None:
    """Returns all records of several small files, and where each file's begin, if all are sound."""
    block = Block(b"".join(files))
    chain = block.chain(0)
    if chain is None or not chain.is_sound.all():
        return None
    borders = np.cumsum([0, *map(len, files)])
    firsts = chain.bounds.searchsorted(borders)
    if firsts[-1] == len(chain.bounds) or (chain.bounds[firsts] != borders).any():
        return None
    starts, lengths = chain.bounds[:-1] + HEADER.size, np.diff(chain.bounds) - OVERHEAD
    return Batch(block.data, starts, lengths), firsts.tolist()
