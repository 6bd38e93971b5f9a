"""One tag's points in one run, in compact columns."""

import array
import bisect
import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt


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


class Location(NamedTuple):
    """Where a value lies: the file's number in its run, the record, and its place in that."""

    file: int
    offset: int
    length: int
    place: int


class Track:
    """The points of a tag. Unless it is raw, they are its final history, with rising steps.

    Attributes:
        steps: Each point's step.
        wall_times: Each point's wall time.
        values: A scalar's numbers, or the fields of each point's `Location` one after another.
    """

    __slots__ = ("_is_raw", "_width", "steps", "values", "wall_times")

    def __init__(self, kind: str, *, raw: bool) -> None:
        self.steps = array.array("q")
        self.wall_times = array.array("d")
        self.values: array.array[Any] = array.array("d" if kind == "scalar" else "q")
        self._width = 1 if kind == "scalar" else len(Location._fields)
        self._is_raw = raw

    def add_number(self, step: int, wall_time: float, number: float) -> None:
        """Adds a scalar's point, which supersedes any at or above its step."""
        steps = self.steps
        if steps and step <= steps[-1]:
            self.supersede(step)
        steps.append(step)
        self.wall_times.append(wall_time)
        self.values.append(number)

    def add_location(self, step: int, wall_time: float, location: Location) -> None:
        """Adds a point of another kind, likewise."""
        self.supersede(step)
        self.steps.append(step)
        self.wall_times.append(wall_time)
        self.values.extend(location)

    def supersede(self, step: int) -> None:
        """Drops the points at or above a step."""
        if not self._is_raw:
            kept = bisect.bisect_left(self.steps, step)
            del self.steps[kept:], self.wall_times[kept:], self.values[kept * self._width :]

    def series(self) -> Series:
        """Returns a scalar's points, without copying them."""
        columns = self.steps, self.values, self.wall_times
        return Series(*(np.asarray(memoryview(column).toreadonly()) for column in columns))

    def locations(self) -> Iterator[Location]:
        """Yields where each point of another kind lies."""
        for start in range(0, len(self.values), self._width):
            yield Location(*self.values[start : start + self._width])
