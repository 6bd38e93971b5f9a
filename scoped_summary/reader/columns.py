"""Holds what each event file has, in file order. What supersedes what is decided later."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from scoped_summary.events.storage import FileInfo
from scoped_summary.kinds.hparams import HParams
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.values.arrays import Array

Key = tuple[str, type[Kind]]

SCALAR_ROW = np.dtype([("step", "i8"), ("time", "f8"), ("value", "f8")])
# Another kind's value stays in the file. Its record's checksum stands for it, to tell copies by.
LOCATED_ROW = np.dtype([*SCALAR_ROW.descr, ("offset", "i8"), ("length", "u4"), ("place", "u4")])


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
        marker_places: For each of the file's restart markers, how many points came before it.
    """

    __slots__ = ("_bytes", "_row", "marker_places")

    def __init__(self, row: np.dtype[Any], markers: int) -> None:
        self._bytes = bytearray()
        self._row = row
        self.marker_places = (0,) * markers

    def __len__(self) -> int:
        return len(self._bytes) // self._row.itemsize

    def extend(self, rows: bytes | memoryview) -> None:
        """Appends points, without changing arrays that were returned earlier."""
        try:
            self._bytes += rows
        except BufferError:
            self._bytes = self._bytes + rows

    def rows(self) -> Array:
        """Returns the points, without copying them."""
        return np.frombuffer(memoryview(self._bytes).toreadonly(), self._row)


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
        info: How it was listed when it was last read to its end, if it has been.
        position: Where the next record starts.
        last_bytes: Those just before that, to tell a file that grew from one that was replaced.
        damage: The offset and length of each stretch that makes no sense.
        is_torn: Whether an incomplete record follows `position`.
        columns: The chosen tags' points.
        kinds: The kind of each tag's last value that was parsed.
        markers: Its restart markers.
        hparam_sets: Its sets of hyperparameters.
        hparam_texts: Text that may hold them, by tag.
        status: The last that it records.
        last_offset: Where its last record with a summary or a marker starts, or -1.
        last_time: That record's wall time.
        last_step: That record's step, if it follows a status.
        needs_earlier_files: Whether the kind of a value was looked for in earlier files.
        started_at: The wall time of its first event.
        previous: The run's file before it.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.info: FileInfo | None = None
        self.position = 0
        self.last_bytes = b""
        self.damage: list[tuple[int, int]] = []
        self.is_torn = False
        self.columns: dict[Key, Columns] = {}
        self.kinds: dict[str, type[Kind]] = {}
        self.markers: list[Marker] = []
        self.hparam_sets: list[HParams] = []
        self.hparam_texts: dict[str, str] = {}
        self.status: Status | None = None
        self.last_offset = -1
        self.last_time = 0.0
        self.last_step = 0
        self.needs_earlier_files = False
        self.started_at: float | None = None
        self.previous: FileData | None = None

    @property
    def name(self) -> str:
        """The file's name in its folder."""
        return self.path.rpartition("/")[2]

    def columns_for(self, key: Key) -> Columns:
        """Returns where a tag's points of some kind go."""
        columns = self.columns.get(key)
        if columns is None:
            columns = self.columns[key] = Columns(row_type(key[1]), len(self.markers))
        return columns
