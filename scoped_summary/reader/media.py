"""Fetches the values that stay in their files until they are asked for."""

from collections.abc import Iterator
from typing import Any

from scoped_summary.events import scanner
from scoped_summary.events.protos import Event
from scoped_summary.events.storage import Storage
from scoped_summary.kinds.kind import Kind
from scoped_summary.reader.columns import Columns


def fetch(
    storage: Storage, files: list[str], columns: Columns, kind: type[Kind]
) -> Iterator[tuple[int, float, Any]]:
    """Yields each point's step, wall time and value, reading one at a time."""
    points = zip(columns.steps, columns.wall_times, columns.locations(), strict=True)
    for step, wall_time, (file, offset, length, place) in points:
        payload = scanner.read_record(storage, files[file], offset, length)
        for item in kind.decode(Event.FromString(payload).summary.value[place]):
            yield step, wall_time, item
