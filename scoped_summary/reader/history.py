"""Decides which of a tag's points make its series, across one attempt's files and restarts."""

import enum
from typing import NamedTuple

import numpy as np

from scoped_summary.events import filenames
from scoped_summary.reader.columns import SCALAR_ROW, FileData, Key, row_type
from scoped_summary.values.arrays import Array

_MARKER = -1


class Mode(enum.Enum):
    """How to treat a step that goes back. `read` describes each option."""

    FINAL = enum.auto()
    MERGED = enum.auto()
    RAW = enum.auto()


class History(NamedTuple):
    """Which of a tag's points are kept, and how many are hidden.

    Attributes:
        kept: Its places in what `all_rows` returns, or `None` for all in that order.
        left_out: The places of the others, but for copies and what a marker superseded.
    """

    kept: Array | None
    left_out: Array

    def hidden(self, rows: Array) -> int:
        """Counts the points left out of `all_rows`, other than repeats of a value at its step."""
        return count_missing(rows[self.left_out], self.series(rows))

    def series(self, rows: Array) -> Array:
        """Returns the points of `all_rows` that are kept."""
        if self.kept is None:
            return rows
        # As plain bytes, NumPy copies rows many times faster.
        kept: Array = rows.view(f"V{rows.itemsize}").take(self.kept).view(rows.dtype)
        kept.flags.writeable = False
        return kept


_EVERYTHING = History(None, np.empty(0, np.intp))


class _Items(NamedTuple):
    """A tag's points and the run's restart markers, as arrays of equal length.

    Attributes:
        steps: Their steps.
        times: Their wall times.
        values: The bits of each value, so that NaN equals NaN.
        rows: Each point's place in `all_rows`, or `_MARKER`.
        files: The number of each one's file.
    """

    steps: Array
    times: Array
    values: Array
    rows: Array
    files: Array

    def take(self, places: Array) -> "_Items":
        return _Items(*(column[places] for column in self))


def all_rows(files: list[FileData], key: Key) -> Array:
    """Returns all of a tag's points, file after file."""
    columns = [file.columns[key] for file in files if key in file.columns]
    if len(columns) == 1:
        return columns[0].rows()
    return np.frombuffer(b"".join([each.data for each in columns]), row_type(key[1]))


class Timeline:
    """Files in their order, with what all of their series have in common.

    Attributes:
        files: In the order of `sort_files`.
        has_markers: Whether any holds a restart marker.
    """

    def __init__(self, files: list[FileData]) -> None:
        self.files = files
        self.has_markers = any(file.markers for file in files)
        # The names of our own files give their order, whatever the clock said.
        self._is_ordered = len(files) == 1 or all(file.is_ours for file in files)
        if self.has_markers:
            markers = [(*marker, 0) for file in files for marker in file.markers]
            self._markers = np.array(markers, SCALAR_ROW)

    def resolve(self, key: Key, mode: Mode, rows: Array | None = None) -> History:
        """Returns a tag's history, given its `all_rows` if they are at hand."""
        if mode is Mode.RAW:
            return _EVERYTHING
        if rows is None:
            rows = all_rows(self.files, key)
        steps, times = rows["step"], rows["time"]
        if not self.has_markers:
            if _rises(steps) and (self._is_ordered or (times[1:] >= times[:-1]).all()):
                return _EVERYTHING
            # Most resumed runs need no sorting, and have no two points in a row at one step.
            if mode is Mode.FINAL and _rises(times) and (steps[1:] != steps[:-1]).all():
                is_dropped = _is_followed_by_lower(steps)
                return History((~is_dropped).nonzero()[0], is_dropped.nonzero()[0])

        items = self._as_they_happened(self._items(key, rows), key)
        is_point = items.rows != _MARKER
        is_current = is_point & ~_is_undercut(items.steps, ~is_point)
        if mode is Mode.FINAL:
            final = (is_point & ~_is_gone_over(items)).nonzero()[0]
        else:
            # From the end, so that the first of each step is its last.
            backwards = is_current.nonzero()[0][::-1]
            final = backwards[np.unique(items.steps[backwards], return_index=True)[1]]
        kept = items.rows[final]
        if len(kept) == len(rows) and _rises(kept):
            return _EVERYTHING
        is_current[final] = False
        return History(kept, items.rows[is_current])

    def _items(self, key: Key, rows: Array) -> _Items:
        """Returns a tag's points with the markers among them, file after file."""
        counts, places, start = [], [], 0
        for file in self.files:
            columns = file.columns.get(key)
            if columns is None:
                places += [start] * len(file.markers)
                counts.append(len(file.markers))
            else:
                places += [start + place for place in columns.marker_places]
                counts.append(len(file.markers) + len(columns))
                start += len(columns)
        numbers = np.arange(len(rows))
        steps, times, values = rows["step"], rows["time"], rows["value"]
        if places:
            is_point = np.ones(len(rows) + len(places), bool)
            is_point[np.arange(len(places)) + places] = False
            steps, times, values, numbers = (
                _interleave(steps, self._markers["step"], is_point),
                _interleave(times, self._markers["time"], is_point),
                _interleave(values, 0, is_point),
                _interleave(numbers, _MARKER, is_point),
            )
        files = np.repeat(np.arange(len(counts)), counts)
        return _Items(steps, times, values.view("i8"), numbers, files)

    def _as_they_happened(self, items: _Items, key: Key) -> _Items:
        """Sorts the items of several files into one order, and drops copies."""
        if _rises(items.times):
            return items
        order = self._order(items)
        kept = np.flatnonzero(~self._is_copy(items, order, key))
        return items.take(kept[np.lexsort((items.files[kept], order[kept]))])

    def _order(self, items: _Items) -> Array:
        """Returns a time for each item that never falls within a file, or between our files."""
        order = np.empty(len(items.times))
        bounds = items.files.searchsorted(np.arange(len(self.files) + 1)).tolist()
        ends: dict[str, tuple[FileData, float]] = {}
        end_of_ours = -np.inf
        for file, start, stop in zip(self.files, bounds, bounds[1:], strict=False):
            end = -np.inf
            if file.is_ours:
                end = max(end_of_ours, _floor_after_a_clock_change(file, ends))
            if stop > start:
                order[start:stop] = np.fmax.accumulate(np.fmax(items.times[start:stop], end))
                end = order[stop - 1]
            ends[file.name] = file, end
            if file.is_ours:
                end_of_ours = end
        return order

    def _is_copy(self, items: _Items, order: Array, key: Key) -> Array:
        """Tells which items repeat another exactly. One logged again after a restart does not."""
        is_marker = items.rows == _MARKER
        is_copy = np.zeros(len(order), bool)
        if not is_marker.any() and _rises(items.steps):
            return is_copy
        # Of a point and its copy, keep the one in our own file, or else in the longer one.
        ranks = np.array([-file.position - (file.is_ours << 60) for file in self.files])
        identity = [_last_marker_times(items), items.values, items.times.view("i8"), items.steps]
        alike = np.lexsort([ranks[items.files], *identity, is_marker])
        is_repeat = np.logical_and.reduce(
            [column[alike][1:] == column[alike][:-1] for column in (*identity, is_marker)]
        )
        later = alike[1:]
        first = alike[np.maximum.accumulate(np.where(is_repeat, 0, np.arange(1, len(alike))))]
        # Two equal episodes can end in one event, which makes neither of them a copy.
        shares_events = np.array([key in file.repeated_in_an_event for file in self.files])
        events = np.cumsum(np.diff(items.times.view("i8"), prepend=0) != 0)
        is_replayed = np.where(
            events[later] == events[first],
            ~shares_events[items.files[later]],
            items.times[later] < order[later],
        )
        is_in_other_file = items.files[later] != items.files[first]
        is_copy[later] = is_repeat & (is_in_other_file | (is_replayed & ~is_marker[later]))
        return is_copy


def count_missing(points: Array, series: Array) -> int:
    """Counts the points whose step and value a series lacks. Both are a tag's rows."""
    if not (len(points) and len(series)):
        return len(points)
    last_at_step = series["step"].searchsorted(points["step"], side="right") - 1
    nearest = series[last_at_step]
    is_same = nearest["value"].view("i8") == points["value"].view("i8")
    return len(points) - int((is_same & (nearest["step"] == points["step"])).sum())


def _rises(numbers: Array) -> bool:
    return bool(np.count_nonzero(numbers[1:] > numbers[:-1]) >= len(numbers) - 1)


def _interleave(points: Array, markers: Array | int, is_point: Array) -> Array:
    column = np.empty(len(is_point), points.dtype)
    column[is_point], column[~is_point] = points, markers
    return column


def _is_gone_over(items: _Items) -> Array:
    """Tells which items a later one goes back over. Neighbours at one step of a file are a unit."""
    is_point = items.rows != _MARKER
    starts_unit = np.ones(len(is_point), bool)
    starts_unit[1:] = ~(
        (items.steps[1:] == items.steps[:-1])
        & (items.files[1:] == items.files[:-1])
        & is_point[1:]
        & is_point[:-1]
    )
    unit_of_each: Array = np.cumsum(starts_unit) - 1
    return _is_followed_by_lower(items.steps[starts_unit])[unit_of_each]


def _is_followed_by_lower(steps: Array) -> Array:
    """Tells for each step whether a later one is the same or lower."""
    is_followed = np.zeros(len(steps), bool)
    is_followed[:-1] = np.minimum.accumulate(steps[::-1])[::-1][1:] <= steps[:-1]
    return is_followed


def _is_undercut(steps: Array, is_marker: Array) -> Array:
    """Tells for each item whether a later marker has the same or a lower step."""
    places = np.flatnonzero(is_marker)
    is_undercut = np.zeros(len(steps), bool)
    if len(places):
        lowest = np.minimum.accumulate(steps[places][::-1])[::-1]
        # The items from one marker up to the next all see the same markers after them.
        later = np.repeat(lowest, np.diff(places, prepend=0))
        is_undercut[: places[-1]] = later <= steps[: places[-1]]
    return is_undercut


def _last_marker_times(items: _Items) -> Array:
    """Returns the bits of the time of the marker before each point in its file, or else 0."""
    is_marker = items.rows == _MARKER
    last = np.maximum.accumulate(np.where(is_marker, np.arange(len(is_marker)), 0))
    applies = is_marker[last] & (items.files[last] == items.files) & ~is_marker
    return np.where(applies, items.times[last], 0).view("i8")


def _floor_after_a_clock_change(file: FileData, ends: dict[str, tuple[FileData, float]]) -> float:
    """Returns the earliest time for our file's points, if the clock went back before it."""
    other, end = ends.get(filenames.counted_on_from(file.name) or "", (file, -np.inf))
    went_back = (file.started_at or 0) < (other.started_at or 0)
    return end if went_back else -np.inf
