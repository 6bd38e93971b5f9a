"""Tells where a run was started again from the beginning, and which files belong to each attempt.

A folder that trains shows its attempts by its own steps. Its splits follow it by their times.
"""

import collections
import math
import posixpath
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from scoped_summary import names, splits
from scoped_summary.reader.columns import Columns, FileData, Marker
from scoped_summary.values.arrays import Array

Attempts = list[list[FileData]]


class _Restart(NamedTuple):
    """Where one attempt gives way to the next.

    Attributes:
        ended_at: When the one before last logged.
        started_at: When the new one first did.
        step: The new one's first step.
    """

    ended_at: float
    started_at: float
    step: int


class _Opening(NamedTuple):
    """How a tag's points begin in a file.

    Attributes:
        step: The first step.
        wall_time: The time of the first point.
        second_time: That of the next.
        interval: The widest gap between the first steps, or 0 if they are all equal.
    """

    step: int
    wall_time: float
    second_time: float
    interval: int


class AttemptFinder:
    """Divides the files of a logdir's runs into attempts.

    Args:
        file_counts: How many event files each run has.
        files_of: Gives a run's files, in the order in which they were started.
    """

    def __init__(
        self, file_counts: dict[str, int], files_of: Callable[[str], list[FileData]]
    ) -> None:
        self._files_of = files_of
        self._may_restart = {run for run, count in file_counts.items() if count > 1}
        self._training_splits: dict[tuple[str, tuple[str, ...]], str] = {}
        for run in sorted(self._may_restart):
            split = splits.parse(posixpath.basename(run))
            if split and split.is_held_out:
                self._may_restart.remove(run)
            elif split:
                self._training_splits[names.parent_run(run), split.qualifiers] = run
        self._own: dict[str, tuple[Attempts, list[_Restart]]] = {}

    def attempts(self, run: str, files: list[FileData]) -> Attempts:
        """Returns a run's files for each attempt, oldest first. A split may have none for some."""
        if not self._may_restart:
            return [files]
        for leader in self._leaders(run):
            if leader not in self._may_restart:
                continue
            if leader not in self._own:
                self._own[leader] = _divide_by_steps(self._files_of(leader))
            attempts, restarts = self._own[leader]
            if restarts:
                return attempts if leader == run else _divide_by_time(self._files_of(run), restarts)
        return [files]

    def _leaders(self, run: str) -> list[str | None]:
        """Returns the folders whose restarts could apply to a run, the likeliest first."""
        split, parent = splits.parse(posixpath.basename(run)), names.parent_run(run)
        if split and split.is_held_out:
            return [self._training_splits.get((parent, split.qualifiers)), parent]
        if split and not split.qualifiers:
            return [run, parent]
        return [run, self._training_splits.get((run, ()))]


def _divide_by_steps(files: list[FileData]) -> tuple[Attempts, list[_Restart]]:
    attempts: Attempts = [[]]
    restarts = []
    earlier: dict[str, list[Columns]] = collections.defaultdict(list)
    markers: list[Marker] = []
    for file in files:
        scalars = file.scalars()
        opening = _declared_restart(file, attempts[-1], earlier)
        if not (opening or file.markers):
            opening = _restart_in(scalars, earlier, markers)
        if opening:
            ended, preamble = _without_preamble(attempts.pop())
            started_at = min(opening.wall_time, file.started_at or math.inf)
            restarts.append(_Restart(max(f.last_time for f in ended), started_at, opening.step))
            attempts += [ended, preamble]
            earlier.clear()
            markers.clear()
        attempts[-1].append(file)
        markers += file.markers
        for tag, columns in scalars.items():
            earlier[tag].append(columns)
    return attempts, restarts


def _declared_restart(
    file: FileData, earlier_files: list[FileData], earlier: dict[str, list[Columns]]
) -> _Opening | None:
    """Returns a restart that needs no second point to be told.

    That is a marker at step 0, or new hyperparameters with a single point where a curve began.
    """
    if file.markers:
        marker = file.markers[0]
        is_first = all(
            each.head()["time"][0] >= marker.wall_time for each in file.scalars().values()
        )
        if earlier and is_first and marker.step == 0:
            return _Opening(0, marker.wall_time, marker.wall_time, 0)
        return None
    if not (file.hparam_sets and earlier) or any(len(own) > 1 for own in file.scalars().values()):
        return None
    # Lightning's test stage logs the same hyperparameters again, with a placeholder at step 0.
    is_same = any(file.hparam_sets[-1] in other.hparam_sets for other in earlier_files)
    if is_same or file.declared_metrics:
        return None
    for tag, columns in file.scalars().items():
        first, last = earlier[tag][0].span() if tag in earlier else (0, 0)
        if columns.span()[0] == first < last:
            return _opening(columns)
    return None


def _restart_in(
    scalars: dict[str, Columns], earlier: dict[str, list[Columns]], markers: list[Marker]
) -> _Opening | None:
    """Returns the first of a file's tags that goes back to the beginning, if that is a restart."""
    shared = {tag: columns for tag, columns in scalars.items() if tag in earlier}
    # No gap is wider than the whole span, which rules out most files at little cost.
    if not any(0 < last - first >= first for first, last in map(Columns.span, shared.values())):
        return None
    openings = {tag: _opening(columns) for tag, columns in shared.items()}
    if all(opening.step > opening.interval for opening in openings.values()):
        return None
    restarting, resuming = [], []
    for tag, opening in openings.items():
        before = _steps_before(shared[tag], earlier[tag], markers)
        if not (opening.interval and len(before)):
            continue
        if opening.step > opening.interval:
            if before.min() < opening.step - opening.interval:
                resuming.append(opening)
        elif opening.step < before.max() or opening.step <= before.min():
            restarting.append(opening)
    first = min(restarting, key=lambda each: each.second_time, default=None)
    # A resumed training may have one counter that starts again, or a tag with a long interval.
    if first and any(each.wall_time <= first.second_time for each in resuming):
        return None
    return first


def _opening(columns: Columns) -> _Opening:
    head = columns.head()
    step, last = columns.span()
    steps, times = head["step"], head["time"]
    interval = int((steps[1:] - steps[:-1]).max(initial=0)) or max(last - step, 0)
    return _Opening(step, times.item(0), times.item(min(1, len(head) - 1)), interval)


def _steps_before(columns: Columns, earlier: Iterable[Columns], markers: list[Marker]) -> Array:
    """Returns a sample of the steps that other files had when these points began."""
    first, steps = columns.head()[:1], []
    for other in earlier:
        head = other.head()
        if head[:1].tobytes() == first.tobytes():  # This file is a copy of that one.
            return np.empty(0, np.int64)
        sample = np.concatenate([head, other.rows()[-1:]])
        for marker in markers:
            sample = sample[(sample["step"] < marker.step) | (sample["time"] > marker.wall_time)]
        # Two writers may take turns. If the clock went back, though, all of it came before.
        is_before = sample["time"] <= first["time"]
        steps.append(sample["step"][is_before] if is_before.any() else sample["step"])
    return np.concatenate(steps)


def _without_preamble(files: list[FileData]) -> tuple[list[FileData], list[FileData]]:
    """Splits off any last files that only give the next attempt's hyperparameters."""
    count = len(files)
    while count > 1 and _only_describes(files[count - 1]):
        count -= 1
    return files[:count], files[count:]


def _only_describes(file: FileData) -> bool:
    return bool(file.hparam_sets) and not file.scalars()


def _divide_by_time(files: list[FileData], restarts: list[_Restart]) -> Attempts:
    attempts: Attempts = [[] for _ in range(len(restarts) + 1)]
    starts = np.array([restart.started_at for restart in restarts])
    last_steps: dict[str, int] = {}
    for file in files:
        number = int(np.count_nonzero(starts <= file.last_time))
        spans = {tag: columns.span() for tag, columns in file.scalars().items()}
        if number < len(restarts) and file.last_time > restarts[number].ended_at:
            # Between two attempts, the next one may validate before it trains.
            goes_back = any(
                last <= restarts[number].step and last < last_steps.get(tag, last)
                for tag, (_, last) in spans.items()
            )
            if goes_back or _only_describes(file):
                number += 1
        attempts[number].append(file)
        last_steps |= {tag: last for tag, (_, last) in spans.items()}
    return attempts
