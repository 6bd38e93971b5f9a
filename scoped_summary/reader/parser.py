"""Parses batches of records into the data of their files."""

import collections
import contextlib
import functools
import operator
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from scoped_summary.events.protos import DecodeError, Event, SessionLog, Summary
from scoped_summary.events.records import FOOTER, HEADER, OVERHEAD
from scoped_summary.events.scanner import Batch
from scoped_summary.kinds import hparams, kind_of
from scoped_summary.kinds.hparams import HParamsKind
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.kinds.status import STATUS_TAG, StatusKind
from scoped_summary.kinds.text import TextKind
from scoped_summary.reader.columns import (
    HEAD_POINTS,
    SCALAR_ROW,
    Columns,
    FileData,
    Key,
    Marker,
    Status,
    row_type,
)
from scoped_summary.reader.layouts import WALL_TIME_KEY, Found, LayoutMatcher
from scoped_summary.values.arrays import Array

# What a kind's decoder raises on a value that makes no sense.
_UNDECODABLE = (DecodeError, IndexError, OverflowError, TypeError, ValueError)


class Part(NamedTuple):
    """The records of a batch that come from one file.

    Attributes:
        file: Where they go.
        records: Their numbers in the batch.
        offset: What to add to a place in the batch's bytes, to get the place in the file.
    """

    file: FileData
    records: range
    offset: int


class Parser:
    """Adds the chosen tags, and all that describes a run, to its files' data.

    Attributes:
        skipped_scalars: The tags of the scalars that were met but not chosen.
    """

    def __init__(self, is_chosen: Callable[[str], bool]) -> None:
        self.skipped_scalars: set[str] = set()
        self._is_chosen = functools.cache(is_chosen)
        self._layouts = LayoutMatcher()

    def add(self, batch: Batch, parts: list[Part]) -> None:
        """Adds a batch, whose parts cover it in order."""
        found, left = self._layouts.match(batch)
        rest = _Rest(batch, parts, found, self._is_chosen)
        borders = [*(part.records.start for part in parts), len(batch.starts)]
        places = left.searchsorted(borders).tolist()
        for part, start, stop in zip(parts, places, places[1:], strict=False):
            rest.parse(part, left[start:stop].tolist())

        pieces: dict[Key, list[tuple[Array, Array]]] = collections.defaultdict(list)
        keeps_samples = any(part.file.samples is not None for part in parts)
        for tag, records, rows in found:
            if not self._is_chosen(tag):
                self.skipped_scalars.add(tag)
            if keeps_samples or self._is_chosen(tag):
                pieces[tag, ScalarKind].append((records, rows))
        self.skipped_scalars |= rest.skipped_scalars
        for key, (numbers, listed) in rest.points.items():
            pieces[key].append((np.array(numbers), np.array(listed, row_type(key[1]))))
        # In the order first seen, which decides the kind that a tag of two is listed under.
        joined = sorted(map(_join, pieces.items()), key=lambda each: each[1][0])
        for key, records, rows in joined:
            if not self._is_chosen(key[0]):
                _store_sample(key[0], records, rows, parts, borders)
                continue
            _store(key, records, rows, parts, borders)
            if len(pieces[key]) > 1 or key in rest.points:
                _note_repeats(key, records, parts, borders)
        for part, record, marker in rest.markers:
            _place_marker(part, record, marker, joined)


class _Rest:
    """Parses the records of a batch that fit no layout, one at a time.

    Attributes:
        points: For each tag and kind, its records' numbers and its rows.
        markers: Each restart marker, after its part and the number of its record.
        skipped_scalars: The tags of the scalars that were not chosen.
    """

    def __init__(
        self, batch: Batch, parts: list[Part], found: list[Found], is_chosen: Callable[[str], bool]
    ) -> None:
        self.points: dict[Key, tuple[list[int], list[tuple[Any, ...]]]] = {}
        self.markers: list[tuple[Part, int, Marker]] = []
        self.skipped_scalars: set[str] = set()
        self._batch = batch
        self._records_of = {part.file: part.records for part in parts}
        self._is_chosen = is_chosen
        self._event = Event()
        self._matched: dict[str, list[Array]] = collections.defaultdict(list)
        for each in found:
            self._matched[each.tag].append(each.records)

    def parse(self, part: Part, records: list[int]) -> None:
        file, data, event = part.file, self._batch.data, self._event
        last_with_data = part.records.stop - 1
        without_data = set()
        if file.started_at is None and part.records:
            file.started_at = self._wall_time(part.records.start)
        for record in records:
            start, length = self._batch.starts.item(record), self._batch.lengths.item(record)
            offset = part.offset + start - HEADER.size
            try:
                event.ParseFromString(data[start : start + length])
                is_sound = self._add_event(part, record, offset)
                if not (event.HasField("summary") or event.session_log.status == SessionLog.START):
                    without_data.add(record)
            except (DecodeError, UnicodeDecodeError):
                is_sound = False
            if not is_sound:
                file.damage.append((offset, length + OVERHEAD))
        while last_with_data in without_data:
            last_with_data -= 1
        if last_with_data in part.records:
            start = self._batch.starts.item(last_with_data)
            file.last_offset = part.offset + start - HEADER.size
            file.last_time = self._wall_time(last_with_data) or file.last_time
            if file.status:
                with contextlib.suppress(DecodeError, UnicodeDecodeError):
                    end = start + self._batch.lengths.item(last_with_data)
                    file.last_step = Event.FromString(data[start:end]).step

    def _wall_time(self, record: int) -> float:
        """Returns a record's wall time from its first bytes, or 0 if it has none there."""
        data, start = self._batch.data, self._batch.starts.item(record)
        has_time = data[start] == WALL_TIME_KEY and self._batch.lengths.item(record) > 8
        return float(struct.unpack_from("<d", data, start + 1)[0]) if has_time else 0.0

    def _add_event(self, part: Part, record: int, offset: int) -> bool:
        """Adds the parsed event's values, and tells whether all made sense."""
        event, is_sound = self._event, True
        if event.session_log.status == SessionLog.START:
            self.markers.append((part, record, Marker(event.step, event.wall_time)))
        elif event.session_log.status == SessionLog.CHECKPOINT:
            part.file.checkpoints.append((event.step, event.wall_time, event.session_log.msg))
        for place, value in enumerate(event.summary.value):
            try:
                self._add_value(part, record, offset, place, value)
            except _UNDECODABLE:
                is_sound = False
        return is_sound

    def _add_value(
        self, part: Part, record: int, offset: int, place: int, value: Summary.Value
    ) -> None:
        file, tag = part.file, value.tag or value.node_name
        if isinstance(tag, bytes):
            raise ValueError("The tag is not UTF-8.")
        is_bare = value.HasField("tensor") and not value.metadata.plugin_data.plugin_name
        earlier = self._earlier_kind(part, record, tag) if is_bare else None
        kind = file.kinds[tag] = kind_of(value, earlier)
        if kind is HParamsKind:
            if tag == hparams.HPARAMS_TAG:
                file.hparam_sets += HParamsKind.decode(value)
            elif tag == STATUS_TAG:
                (name,) = StatusKind.decode(value)
                file.status = Status(name, offset, self._event.step, StatusKind.is_ours(value))
            else:
                file.declared_metrics += ((self._event.wall_time, hparams.metrics_in(value)),)
            return
        if kind is TextKind and tag in hparams.TEXT_TAGS:
            file.hparam_texts[tag] = str(TextKind.decode(value)[0])
        if not self._is_chosen(tag):
            if kind is not ScalarKind:
                return
            self.skipped_scalars.add(tag)
            if file.samples is None:
                return
        row: tuple[Any, ...] = self._event.step, self._event.wall_time
        if kind is ScalarKind:
            row += (ScalarKind.decode(value)[0],)
        else:
            kind.check(value)
            start, length = self._batch.starts.item(record), self._batch.lengths.item(record)
            row += (*FOOTER.unpack_from(self._batch.data, start + length), offset, length, place)
        records, rows = self.points.setdefault((tag, kind), ([], []))
        records.append(record)
        rows.append(row)

    def _earlier_kind(self, part: Part, record: int, tag: str) -> type[Kind] | None:
        """Returns the kind of a tag's earlier values, for a value that has no metadata."""
        file: FileData | None = part.file
        while file:
            if tag in file.kinds:
                return file.kinds[tag]
            # What a layout matched in this batch is not stored yet.
            within = self._records_of.get(file, range(0))
            span = [within.start, min(within.stop, record)]
            if (tag, ScalarKind) in file.columns or any(
                operator.lt(*records.searchsorted(span)) for records in self._matched.get(tag, ())
            ):
                return ScalarKind
            part.file.needs_earlier_files, file = True, file.previous
        return None


def _join(item: tuple[Key, list[tuple[Array, Array]]]) -> tuple[Key, Array, Array]:
    """Returns a tag's record numbers and rows, in the order of the records."""
    key, pieces = item
    if len(pieces) == 1:
        return key, *pieces[0]
    records = np.concatenate([records for records, _ in pieces])
    # As plain bytes, NumPy copies rows many times faster.
    rows = np.concatenate([rows.view(f"V{rows.itemsize}") for _, rows in pieces])
    order = np.argsort(records, kind="stable")
    return key, records[order], rows.take(order)


def _store(key: Key, records: Array, rows: Array, parts: list[Part], borders: list[int]) -> None:
    data = rows.view(np.uint8).data
    if len(parts) == 1:
        parts[0].file.columns_for(key).extend(data)
        return
    cuts = records.searchsorted(borders) * rows.itemsize
    bounds = cuts.tolist()
    for index in np.flatnonzero(np.diff(cuts)).tolist():
        parts[index].file.columns_for(key).extend(data[bounds[index] : bounds[index + 1]])


def _store_sample(
    tag: str, records: Array, rows: Array, parts: list[Part], borders: list[int]
) -> None:
    """Keeps a scalar's first points and its last, in the files that want samples."""
    bounds = records.searchsorted(borders).tolist()
    data, size = rows.view(np.uint8).data, rows.itemsize
    for part, start, stop in zip(parts, bounds, bounds[1:], strict=False):
        if part.file.samples is not None and stop > start:
            earlier = part.file.samples.get(tag)
            both = b"".join([earlier.data if earlier else b"", data[start * size : stop * size]])
            sample = part.file.samples[tag] = Columns(SCALAR_ROW, 0)
            sample.extend(both[:-size][: HEAD_POINTS * size] + both[-size:])


def _note_repeats(key: Key, records: Array, parts: list[Part], borders: list[int]) -> None:
    """Marks the files in which one event holds a tag twice."""
    repeated = records[1:][records[1:] == records[:-1]]
    if len(repeated):
        for index in np.unique(np.searchsorted(borders, repeated, side="right") - 1):
            if key not in parts[index].file.repeated_in_an_event:
                parts[index].file.repeated_in_an_event += (key,)


def _place_marker(
    part: Part, record: int, marker: Marker, joined: list[tuple[Key, Array, Array]]
) -> None:
    """Records how many of each tag's points come before a restart marker."""
    later = {
        key: int(records.searchsorted(part.records.stop) - records.searchsorted(record))
        for key, records, _ in joined
        if key in part.file.columns
    }
    part.file.markers.append(marker)
    for key, columns in part.file.columns.items():
        columns.marker_places += (len(columns) - later.get(key, 0),)
