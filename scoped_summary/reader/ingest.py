"""Reads the bytes of event files that have not been read yet."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scoped_summary.events import scanner
from scoped_summary.events.prefetch import Prefetcher
from scoped_summary.events.records import FOOTER
from scoped_summary.events.storage import FileInfo, Storage
from scoped_summary.reader.columns import FileData
from scoped_summary.reader.parser import Parser, Part

# Called with the bytes read so far, and their total.
Progress = Callable[[int, int], None]

# A record's end is its checksum, so these bytes all but identify it.
_LAST_BYTES = 16
_SCRATCH_BYTES = 6 * scanner.BLOCK_BYTES
_SMALL_BYTES = scanner.BLOCK_BYTES // 4


class Job(NamedTuple):
    """A file to read on from its position, and how it was just listed."""

    file: FileData
    info: FileInfo

    @property
    def start(self) -> int:
        """Where the bytes that are needed begin."""
        return self.file.position - len(self.file.last_bytes)


def ingest(
    storage: Storage, parser: Parser, jobs: list[Job], progress: Progress | None
) -> list[Job]:
    """Reads the new bytes of each file. Returns the jobs whose files were replaced or removed."""
    spans = [(job.info.path, job.start, job.info.size) for job in jobs]
    total = sum(end - start for _, start, end in spans)
    if total > _SMALL_BYTES // 2:
        # Having freed this much at once, glibc reuses each block's scratch arrays instead of giving
        # them back to the system. Faulting them in again can take longer than the work on them.
        np.empty(_SCRATCH_BYTES, np.uint8)
    with Prefetcher(storage, spans) as source:
        reading = _Reading(source, parser, progress, total)
        for job in jobs:
            try:
                reading.add(job)
            except FileNotFoundError:  # It was deleted after it was listed.
                reading.replaced.append(job)
            source.release(job.info.path)
        reading.finish_small_files()
    return reading.replaced


class _Reading:
    """One pass over the files. Small ones are parsed together, to save calls of NumPy."""

    def __init__(
        self, source: Prefetcher, parser: Parser, progress: Progress | None, total: int
    ) -> None:
        self.replaced: list[Job] = []
        self._source = source
        self._parser = parser
        self._progress = progress or (lambda done, total: None)
        self._done, self._total = 0, total
        self._small: list[tuple[Job, bytes]] = []
        self._small_bytes = 0

    def add(self, job: Job) -> None:
        read = functools.partial(self._source.read, job.info.path)
        size, known = job.info.size - job.start, job.file.last_bytes
        is_small = size <= _SMALL_BYTES
        wanted = size if is_small else len(known)
        head = read(job.start, wanted) if wanted else b""
        if not head.startswith(known):
            self.replaced.append(job)
        elif is_small:
            self._small.append((job, head[len(known) :]))
            self._small_bytes += size
            if self._small_bytes >= scanner.BLOCK_BYTES:
                self.finish_small_files()
        else:
            self.finish_small_files()
            self._scan(job, read)

    def finish_small_files(self) -> None:
        small, self._small, self._small_bytes = self._small, [], 0
        together = scanner.scan_together([data for _, data in small])
        if together is None:
            for job, data in small:
                self._scan(job, functools.partial(_read_from, data, job.file.position))
            return
        batch, firsts = together
        parts, start = [], 0
        for (job, data), first, stop in zip(small, firsts, firsts[1:], strict=False):
            parts.append(Part(job.file, range(first, stop), job.file.position - start))
            start += len(data)
        self._parser.add(batch, parts)
        for job, data in small:
            file = job.file
            file.last_bytes = data[-_LAST_BYTES:] or file.last_bytes
            file.position += len(data)
            file.info, file.is_torn = job.info, False
        self._done += start
        self._progress(self._done, self._total)

    def _scan(self, job: Job, read: scanner.Read) -> None:
        file, start = job.file, job.file.position
        scan = scanner.Scanner(read, start, job.info.size)
        for batch in scan.scan():
            if count := len(batch.starts):
                self._parser.add(batch, [Part(file, range(count), batch.offset)])
                end = batch.starts.item(-1) + batch.lengths.item(-1) + FOOTER.size
                file.last_bytes = batch.data[end - _LAST_BYTES : end]
            self._source.release(file.path, scan.position)
            self._progress(self._done + scan.position - start, self._total)
        file.damage += scan.damage
        file.is_torn = scan.torn_at is not None
        file.position = scan.position if scan.torn_at is None else scan.torn_at
        file.info = job.info
        self._done += job.info.size - start


def _read_from(data: bytes, start: int, offset: int, size: int) -> bytes:
    return data[offset - start : offset - start + size]
