"""Fetches the values that stay in their files until they are asked for."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from scoped_summary.events import records
from scoped_summary.events.protos import Event
from scoped_summary.events.records import HEADER, OVERHEAD
from scoped_summary.events.storage import Storage
from scoped_summary.kinds.kind import Kind
from scoped_summary.reader.columns import Key
from scoped_summary.reader.rundata import RunData

# In an object store, neighbouring records are worth fetching together.
_BYTES_PER_REQUEST = 16 << 20
_BYTES_WORTH_SKIPPING = 1 << 20


def fetch(
    storage: Storage, run: RunData, key: Key, kind: type[Kind]
) -> Iterator[tuple[int, float, Any]]:
    """Yields each point's step, wall time and value as a kind decodes it, few at a time."""
    files = run.files_with(key)
    counts = [len(file.columns.get(key, ())) for file in files]
    numbers, kept = np.repeat(np.arange(len(counts)), counts), run.history(key).kept
    paths = [files[number].path for number in (numbers if kept is None else numbers[kept])]
    points = list(zip(paths, run.rows(key).tolist(), strict=True))
    return _decoded(storage, points, kind)


def _decoded(
    storage: Storage, points: list[Any], kind: type[Kind]
) -> Iterator[tuple[int, float, Any]]:
    for request in _requests(points, together=storage.concurrency > 1):
        path, start = request.path, request.start
        data = storage.read(path, start, request.end - start)
        for step, wall_time, checksum, offset, length, place in request.rows:
            at = offset - start + HEADER.size
            payload = data[at : at + length]
            if records.checksum(payload) != checksum:
                raise OSError(
                    f"{storage.locate(path)} has changed since it was read. Call read() again."
                )
            for item in kind.decode(Event.FromString(payload).summary.value[place]):
                yield step, wall_time, item


@dataclasses.dataclass
class _Request:
    path: str
    start: int
    end: int
    rows: list[tuple[Any, ...]]

    def can_take(self, path: str, start: int, end: int) -> bool:
        is_near = 0 <= start - self.end <= _BYTES_WORTH_SKIPPING
        return path == self.path and is_near and end - self.start <= _BYTES_PER_REQUEST


def _requests(points: list[Any], *, together: bool) -> list[_Request]:
    requests: list[_Request] = []
    for path, row in points:
        *_, start, length, _ = row
        end = start + length + OVERHEAD
        if together and requests and requests[-1].can_take(path, start, end):
            requests[-1].end = end
            requests[-1].rows.append(row)
        else:
            requests.append(_Request(path, start, end, [row]))
    return requests
