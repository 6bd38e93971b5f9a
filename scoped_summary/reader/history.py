"""Decides which of a tag's points make its series, across a run's files and restarts."""

import enum
from typing import NamedTuple

import numpy as np

from scoped_summary.events import filenames
from scoped_summary.reader.columns import SCALAR_ROW, FileData, Key, row_type
from scoped_summary.values.arrays import Array

_MARKER = -1
# A point or a marker: its place among the tag's rows, and the time of its file's last marker.
_ITEM = np.dtype([*SCALAR_ROW.descr, ("row", "i8"), ("era", "f8"), ("order", "f8"), ("file", "i4")])


class Mode(enum.Enum):
    """How to treat a step that goes back. `read` describes each option."""

    FINAL = enum.auto()
    MERGED = enum.auto()
    RAW = enum.auto()


class History(NamedTuple):
    """Which of a tag's points are kept, and how many are hidden.

    Attributes:
        kept: Its places in what `all_rows` returns, or `None` for all in that order.
        hidden: How many points are left out, other than copies, repeats of a value at its
            step, and what a marker superseded.
    """

    kept: Array | None
    hidden: int


def all_rows(files: list[FileData], key: Key) -> Array:
    """Returns all of a tag's points, file after file."""
    found = [file.columns[key].rows() for file in files if key in file.columns]
    if len(found) == 1:
        return found[0]
    return np.frombuffer(b"".join(rows.data for rows in found), row_type(key[1]))


def resolve(files: list[FileData], key: Key, mode: Mode, rows: Array | None = None) -> History:
    """Returns a tag's history, given the run's files in order, and `all_rows` if at hand."""
    if mode is Mode.RAW:
        return History(None, 0)
    if len(files) == 1 and not files[0].markers:  # The usual case needs no more than a look.
        steps = (all_rows(files, key) if rows is None else rows)["step"]
        if not np.count_nonzero(steps[1:] <= steps[:-1]):
            return History(None, 0)

    items = _in_order(files, key)
    steps, is_point = items["step"], items["row"] != _MARKER
    is_current = is_point & ~_is_undercut(steps, ~is_point)
    if mode is Mode.FINAL:
        final = items[is_point & ~_is_undercut(steps, np.ones(len(steps), bool))]
    else:
        # From the end, so that the first of each step is its last.
        _, lasts = np.unique(steps[is_current][::-1], return_index=True)
        final = items[is_current][::-1][lasts]
    kept = final["row"].copy()
    total = sum(len(file.columns.get(key, ())) for file in files)
    is_everything = len(kept) == total and (kept[1:] > kept[:-1]).all()
    return History(None if is_everything else kept, _count_lost(items[is_current], final))


def _count_lost(points: Array, final: Array) -> int:
    """Counts the points whose step and value the final series lacks."""
    if len(points) == len(final) or not len(final):
        return len(points) - len(final)
    nearest = final[final["step"].searchsorted(points["step"]).clip(max=len(final) - 1)]
    # As bits, NaN equals NaN.
    is_same = nearest["value"].view("i8") == points["value"].view("i8")
    return len(points) - int((is_same & (nearest["step"] == points["step"])).sum())


def _is_undercut(steps: Array, counts: Array) -> Array:
    """Tells for each item whether a later one, among `counts`, has the same or a lower step."""
    places = np.flatnonzero(counts)
    is_undercut = np.zeros(len(steps), bool)
    if len(places):
        lowest = np.minimum.accumulate(steps[places][::-1])[::-1]
        # The items from one that counts up to the next all see the same ones after them.
        later = np.repeat(lowest, np.diff(places, prepend=0))
        is_undercut[: places[-1]] = later <= steps[: places[-1]]
    return is_undercut


def _in_order(files: list[FileData], key: Key) -> Array:
    """Returns a tag's points and the run's markers, as they happened and without copies."""
    by_file, first_row, ours_until = {}, 0, -np.inf
    for number, file in enumerate(files):
        items = by_file[file.name] = _items(file, key, first_row)
        first_row += len(items) - len(file.markers)
        # Within a file order decides, and so it does from one of our files to the next.
        floor, is_ours = -np.inf, filenames.is_ours(file.name)
        if is_ours:
            floor = max(ours_until, _floor_after_a_clock_change(file, files, by_file))
        items["order"] = np.fmax.accumulate(np.fmax(items["time"], floor))
        items["file"] = number
        if is_ours:
            ours_until = items["order"].max(initial=floor)
    # Of a point and its copy, keep the one in our own file, or else in the longer one.
    ranked = sorted(files, key=lambda file: (not filenames.is_ours(file.name), -file.position))
    items = _without_copies(np.concatenate([by_file[file.name] for file in ranked]))
    return items[np.lexsort((items["file"], items["order"]))] if len(files) > 1 else items


def _floor_after_a_clock_change(
    file: FileData, files: list[FileData], by_file: dict[str, Array]
) -> float:
    """Returns the earliest time for our file's points, if the clock went back before it."""
    stem = filenames.counted_on_from(file.name)
    if stem not in by_file:
        return -np.inf
    other = next(file for file in files if file.name == stem)
    went_back = (file.started_at or 0) < (other.started_at or 0)
    return float(by_file[stem]["order"].max(initial=-np.inf)) if went_back else -np.inf


def _items(file: FileData, key: Key, first_row: int) -> Array:
    columns = file.columns.get(key)
    rows = np.empty(0, SCALAR_ROW) if columns is None else columns.rows()
    items = np.zeros(len(rows), _ITEM)
    for field in ("step", "time", "value"):
        items[field] = rows[field]
    items["row"] = np.arange(first_row, first_row + len(rows))
    if not file.markers:
        return items
    places = (0,) * len(file.markers) if columns is None else columns.marker_places
    markers = np.zeros(len(places), _ITEM)
    markers["step"], markers["time"] = zip(*file.markers, strict=True)
    markers["row"] = _MARKER
    items["era"][places[0] :] = np.repeat(markers["time"], np.diff([*places, len(rows)]))
    return np.insert(items, places, markers)


def _without_copies(items: Array) -> Array:
    """Drops duplicates from copied files. A point logged again after a restart is kept."""
    is_marker = items["row"] == _MARKER
    steps = items["step"][~is_marker]
    if (steps[1:] > steps[:-1]).all() and not is_marker.any():
        return items
    fields = [items[name].view("i8") for name in ("era", "value", "time", "step")] + [is_marker]
    order = np.lexsort(fields)
    is_same = np.logical_and.reduce([field[order][1:] == field[order][:-1] for field in fields])
    starts = np.maximum.accumulate(np.where(is_same, 0, np.arange(1, len(order))))
    later = items[order[1:]]
    is_other_file = later["file"] != items["file"][order[starts]]
    # Within a file, one event may well go 1, 0, 1. A copy there is older than what came before it.
    is_replayed = (later["time"] < later["order"]) & (later["row"] != _MARKER)
    return np.delete(items, order[1:][is_same & (is_other_file | is_replayed)])
