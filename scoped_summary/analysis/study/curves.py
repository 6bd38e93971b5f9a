"""A run's curve as a study sees it: joined from its parts, and placed on the study's axis."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from scoped_summary.reader import Series
from scoped_summary.reader.tree import RunTree, Source
from scoped_summary.values.arrays import Array

# Runs that end with an episode never have quite the same length.
NEGLIGIBLE_SHORTFALL = 0.02


@dataclasses.dataclass(slots=True, eq=False)
class RunCurve:
    """A scalar's points.

    Attributes:
        steps: Their steps.
        values: Their values.
        wall_times: Their wall times.
        positions: Their places on the study's axis, which by default are the steps.
        sources: Where they are stored. A resumed run has several parts.
    """

    steps: Array
    values: Array
    wall_times: Array
    positions: Array
    sources: Sequence[Source]

    @classmethod
    def load(cls, tree: RunTree, source: Source) -> "RunCurve":
        """Returns a stored scalar."""
        return cls.of(tree.run(source.run).measured(source.tag), source)

    @classmethod
    def of(cls, series: Series, source: Source) -> "RunCurve":
        """Returns a series against its steps."""
        return cls(series.steps, series.values, series.wall_times, series.steps, (source,))

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, chosen: Array | slice) -> "RunCurve":
        columns = self.steps, self.values, self.wall_times, self.positions
        steps, values, wall_times, positions = (column[chosen] for column in columns)
        return RunCurve(steps, values, wall_times, positions, self.sources)

    @property
    def start(self) -> float:
        """The first point's x value."""
        position: float = self.positions.item(0)
        return position

    @property
    def end(self) -> float:
        """The last point's x value."""
        position: float = self.positions.item(-1)
        return position

    def up_to(self, limit: float | None) -> "RunCurve":
        """Returns the points up to a position, which may be none."""
        return self if limit is None else self[self.positions <= as_stored(limit)[1]]

    def since(self, start: float | None) -> "RunCurve":
        """Returns the points from a position on, which may be none."""
        return self if start is None else self[self.positions >= as_stored(start)[0]]

    def reaches(self, limit: float) -> bool:
        """Tells whether the curve goes on to a position."""
        return self.end >= as_stored(limit)[0]

    def series(self) -> Series:
        """Returns the points as a `Series`, for a user's `by` function."""
        return Series(self.steps, self.values, self.wall_times)

    def against_time(self) -> "RunCurve":
        """Returns the curve against the seconds since its first point."""
        return dataclasses.replace(self, positions=self.wall_times - self.wall_times[0])

    def against(self, axis: "RunCurve") -> "RunCurve | None":
        """Returns the curve with another scalar as x, dropping points from before that scalar."""
        steps, values = axis.steps[np.isfinite(axis.values)], axis.values[np.isfinite(axis.values)]
        order = np.argsort(steps, kind="stable")
        places = steps[order].searchsorted(self.steps, "right") - 1
        if not (places >= 0).any():
            return None
        return dataclasses.replace(self, positions=values[order][places])[places >= 0]


EMPTY = RunCurve(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0, np.int64), ())


def as_stored(number: float) -> tuple[float, float]:
    """Returns the least and the greatest of a threshold and the float32 that would stand for it."""
    if isinstance(number, int) or abs(number) > np.finfo(np.float32).max:
        return number, number
    rounded = float(np.float32(number))
    return min(number, rounded), max(number, rounded)


def end_together(curves: Sequence[RunCurve]) -> bool:
    """Tells whether some curves are equally long, but for a negligible shortfall."""
    ends = [curve.end for curve in curves]
    return max(ends) - min(ends) <= NEGLIGIBLE_SHORTFALL * abs(max(ends))


def joined(parts: Sequence[RunCurve]) -> RunCurve:
    """Joins the parts of a resumed run. Each supersedes the earlier ones from its first step on."""
    kept, resumed_at = [parts[-1]], parts[-1].steps[0]
    for part in parts[-2::-1]:
        kept.insert(0, part[part.steps < resumed_at])
        resumed_at = min(resumed_at, part.steps[0])
    steps, values, wall_times = (
        np.concatenate([getattr(part, column) for part in kept])
        for column in ("steps", "values", "wall_times")
    )
    return RunCurve(steps, values, wall_times, steps, [s for part in parts for s in part.sources])


def in_order(positions: Array, values: Array) -> tuple[Array, Array]:
    """Returns the curve sorted by x, with one point for each x value.

    Neighbours at one position, such as episodes that end together, count by their mean. If a curve
    comes back to a position, its last visit counts.
    """
    if (positions[1:] > positions[:-1]).all():
        return positions, values
    firsts = np.flatnonzero(np.r_[True, positions[1:] != positions[:-1]])
    with np.errstate(all="ignore"):
        means = np.add.reduceat(values, firsts) / np.diff(np.r_[firsts, len(values)])
    distinct, lasts = np.unique(positions[firsts][::-1], return_index=True)
    return distinct, means[::-1][lasts]
