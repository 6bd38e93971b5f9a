"""Holds a run's points in compact columns."""

import array
import bisect
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from scoped_summary.events.scanner import Problem
from scoped_summary.kinds.hparams import HParams
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind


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


class Columns:
    """The points of a tag. Unless it is raw, they are its final history, with rising steps.

    Attributes:
        steps: Each point's step.
        wall_times: Each point's wall time.
        values: A scalar's numbers, or the fields of each point's `Location` one after another.
    """

    __slots__ = ("_is_raw", "_width", "steps", "values", "wall_times")

    def __init__(self, kind: type[Kind], *, raw: bool) -> None:
        self.steps = array.array("q")
        self.wall_times = array.array("d")
        self.values: array.array[Any] = array.array("d" if kind is ScalarKind else "q")
        self._width = 1 if kind is ScalarKind else len(Location._fields)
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


class RunData:
    """What one run's files hold.

    Attributes:
        files: Their paths in the logdir, in the order they were read.
        columns: The points by tag and then by kind, in the order first seen. A sound tag has
            one kind.
        hparam_sets: Each different set of hyperparameters. TensorBoard shows the first.
        ancestors: Gives each run in the folders above, nearest first.
        problems: The damage met.
    """

    def __init__(self, *, raw: bool) -> None:
        self.files: list[str] = []
        self.columns: dict[str, dict[type[Kind], Columns]] = {}
        self.hparam_sets: list[HParams] = []
        self.ancestors: list[Callable[[], RunData]] = []
        self.problems: list[Problem] = []
        self._is_raw = raw

    def columns_for(self, tag: str, kind: type[Kind]) -> Columns:
        """Returns where a tag's points of some kind go."""
        by_kind = self.columns.setdefault(tag, {})
        if kind not in by_kind:
            by_kind[kind] = Columns(kind, raw=self._is_raw)
        return by_kind[kind]

    def add_hparams(self, hparams: HParams) -> None:
        """Keeps a set of hyperparameters, unless it is a repeat."""
        if repr(hparams) not in map(repr, self.hparam_sets):  # As text, NaN equals NaN.
            self.hparam_sets.append(hparams)

    def restart(self, step: int) -> None:
        """Drops every tag's points from a step on."""
        for by_kind in self.columns.values():
            for columns in by_kind.values():
                columns.supersede(step)

    def drop_empty_tags(self) -> None:
        """Forgets the tags whose every point was superseded."""
        self.columns = {
            tag: kept
            for tag, by_kind in self.columns.items()
            if (kept := {kind: each for kind, each in by_kind.items() if each.steps})
        }
