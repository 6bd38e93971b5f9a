"""Holds what each event file has, in file order. What supersedes what is decided later."""

import dataclasses
import struct
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from scoped_summary.events import filenames
from scoped_summary.events.storage import FileInfo
from scoped_summary.kinds.hparams import HParams
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.values.arrays import Array

Key = tuple[str, type[Kind]]

SCALAR_ROW = np.dtype([("step", "i8"), ("time", "f8"), ("value", "f8")])
# Another kind's value stays in the file. Its record's checksum stands for it, to tell copies by.
LOCATED_ROW = np.dtype([*SCALAR_ROW.descr, ("offset", "i8"), ("length", "u4"), ("place", "u4")])

# So many of a tag's first points in a file show its logging interval.
HEAD_POINTS = 128

_read_step = struct.Struct("=q").unpack_from


@dataclasses.dataclass(frozen=True, eq=False)
class Series:
    """A scalar's points, as read-only arrays of equal length.

    Attributes:
        steps: int64.
        values: float64.
        wall_times: float64 seconds since the epoch.
    """

    steps: npt.NDArray[np.int64]
    values: npt.NDArray[np.float64]
    wall_times: npt.NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.steps)


def row_type(kind: type[Kind]) -> np.dtype[Any]:
    """Returns what is kept for each point of a kind."""
    return SCALAR_ROW if kind is ScalarKind else LOCATED_ROW


class Columns:
    """One tag's points of one kind in one file.

    Attributes:
        data: The bytes of their rows.
        marker_places: For each of the file's restart markers, how many points came before it.
    """

    __slots__ = ("_row", "data", "marker_places")

    def __init__(self, row: np.dtype[Any], markers: int) -> None:
        self.data = bytearray()
        self._row = row
        self.marker_places = (0,) * markers

    def __len__(self) -> int:
        return len(self.data) // self._row.itemsize

    def extend(self, rows: bytes | memoryview) -> None:
        """Appends points, without changing arrays that were returned earlier."""
        try:
            self.data += rows
        except BufferError:
            self.data = self.data + rows

    def rows(self) -> Array:
        """Returns the points, without copying them."""
        return np.frombuffer(memoryview(self.data).toreadonly(), self._row)

    def head(self) -> Array:
        """Returns the first few points."""
        return self.rows()[:HEAD_POINTS]

    def span(self) -> tuple[int, int]:
        """Returns the first step and the last."""
        return _read_step(self.data)[0], _read_step(self.data, -self._row.itemsize)[0]


class Marker(NamedTuple):
    """A restart marker."""

    step: int
    wall_time: float


class Status(NamedTuple):
    """A recorded status, with its file offset and step, and whether `Run.finish` wrote it."""

    name: str | None
    offset: int
    step: int
    is_ours: bool


class FileData:
    """What one event file holds, as far as it has been read.

    Attributes:
        name: Its name in its folder.
        is_ours: Whether this library named it.
        info: How it was listed when it was last read to its end, if it has been.
        position: Where the next record starts.
        last_bytes: Those just before that, to tell a file that grew from one that was replaced.
        damage: The offset and length of each stretch that makes no sense.
        is_torn: Whether an incomplete record follows `position`.
        columns: The chosen tags' points.
        samples: The first and last points of the scalars that were not chosen, which still show
            where an attempt begins. `None` if they are not kept, as for a run's only file.
        repeated_in_an_event: The tags that one event holds twice.
        kinds: The kind of each tag's last value that was parsed.
        markers: Its restart markers.
        checkpoints: The step, wall time and message of each checkpoint that it records.
        hparam_sets: Its sets of hyperparameters.
        declared_metrics: The time and the tags of each list of metrics that came with those.
        hparam_texts: Text that may hold them, by tag.
        status: The last that it records.
        last_offset: Where its last record with a summary or a marker starts, or -1.
        last_time: That record's wall time.
        last_step: That record's step, if it follows a status.
        needs_earlier_files: Whether the kind of a value was looked for in earlier files.
        started_at: The wall time of its first event.
        previous: The run's file before it.
    """

    def __init__(self, path: str, *, keeps_samples: bool = False) -> None:
        self.path = path
        self.name = path.rpartition("/")[2]
        self.is_ours = filenames.is_ours(self.name)
        self.info: FileInfo | None = None
        self.position = 0
        self.last_bytes = b""
        self.damage: list[tuple[int, int]] = []
        self.is_torn = False
        self.columns: dict[Key, Columns] = {}
        self.samples: dict[str, Columns] | None = {} if keeps_samples else None
        self.repeated_in_an_event: tuple[Key, ...] = ()
        self.kinds: dict[str, type[Kind]] = {}
        self.markers: list[Marker] = []
        self.checkpoints: list[tuple[int, float, str]] = []
        self.hparam_sets: list[HParams] = []
        self.declared_metrics: tuple[tuple[float, list[str]], ...] = ()
        self.hparam_texts: dict[str, str] = {}
        self.status: Status | None = None
        self.last_offset = -1
        self.last_time = 0.0
        self.last_step = 0
        self.needs_earlier_files = False
        self.started_at: float | None = None
        self.previous: FileData | None = None

    def scalars(self) -> dict[str, Columns]:
        """Returns the points of each scalar, or a sample of them where it was not chosen."""
        chosen = {tag: each for (tag, kind), each in self.columns.items() if kind is ScalarKind}
        return chosen | self.samples if self.samples else chosen

    def columns_for(self, key: Key) -> Columns:
        """Returns where a tag's points of some kind go."""
        columns = self.columns.get(key)
        if columns is None:
            columns = self.columns[key] = Columns(row_type(key[1]), len(self.markers))
        return columns
