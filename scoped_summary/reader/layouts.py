"""Reads events of scalars as columns, without parsing each.

An event starts with its wall time and step, which NumPy decodes for all records at once. The rest
is its *body*. Most bodies differ from many others only in their numbers, and the real parser shows
once where those lie. Every body that equals that one in all its other bytes must parse alike. What
fits no such layout is left to the parser.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tensorboard.compat.proto import types_pb2

from scoped_summary.events.block import windows
from scoped_summary.events.protos import DecodeError, Event, Summary
from scoped_summary.events.scanner import Batch
from scoped_summary.kinds import kind_of
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader.columns import SCALAR_ROW
from scoped_summary.values.arrays import Array

# The bytes that protobuf puts before these fields of an `Event`.
WALL_TIME_KEY, _STEP_KEY, _SUMMARY_KEY = 0x09, 0x10, 0x2A
_HEAD = np.dtype([("time_key", "u1"), ("time", "<f8"), ("step_key", "u1"), ("step", "<u8")])

# Fewer alike records than this are parsed sooner than their layout is learned.
_WORTH_LEARNING = 4
_MOST_ROUNDS = 8
# Bodies are compared at a multiple of this length, so that many tags share each call of NumPy.
_WIDTH_STEP = 32
_MOST_BYTES_REMEMBERED = 16 << 20
_FLOATS = {types_pb2.DT_FLOAT: ("float_val", "<f"), types_pb2.DT_DOUBLE: ("double_val", "<d")}
_HASH_FACTOR = 0x9E3779B97F4A7C15


class Found(NamedTuple):
    """One tag's points in some of a batch's records."""

    tag: str
    records: Array
    rows: Array


class _Layout(NamedTuple):
    """What all bodies with the same tags have in common.

    Attributes:
        keep: The bits that do not vary, padded with zeros to the width that they are compared at.
        numbers: Where each number starts.
        dtype: The numbers'.
        tags: The numbers'.
    """

    keep: bytes
    numbers: list[int]
    dtype: str
    tags: tuple[str, ...]


class _Events(NamedTuple):
    """A batch's records, with their heads decoded.

    Attributes:
        data: Their bytes.
        numbers: For each dtype, the number that starts at each of those bytes.
        steps: Each record's step.
        times: Its wall time.
        starts: Where its body starts.
        lengths: Its body's length.
    """

    data: bytes
    numbers: dict[str, Array]
    steps: Array
    times: Array
    starts: Array
    lengths: Array


class LayoutMatcher:
    """Learns layouts, and finds the records that have them."""

    def __init__(self) -> None:
        self._known: dict[tuple[bytes, bytes], _Layout | None] = {}
        self._remembered = 0
        self._last_keeps: dict[int, bytes] = {}

    def match(self, batch: Batch) -> tuple[list[Found], Array]:
        """Returns the points that were found, and the numbers of the records that are left."""
        found: list[Found] = []
        is_left = np.ones(len(batch.starts), bool)
        if len(is_left) < _WORTH_LEARNING:
            return found, is_left.nonzero()[0]
        events, records = _split(batch)
        # One length may have several layouts, and hashes collide, so what is left is tried again.
        for attempt in range(_MOST_ROUNDS):
            waiting = len(records)
            for part, keeps in self._by_width(events, records, attempt):
                with np.errstate(invalid="ignore"):  # A signalling NaN.
                    matched = list(self._match(events, part, keeps, attempt))
                for each in {id(each.records): each.records for each in matched}.values():
                    is_left[each] = False
                found += matched
            records = records[is_left[records]]
            if len(records) < _WORTH_LEARNING or (attempt and len(records) == waiting):
                break
        return found, is_left.nonzero()[0]

    def _by_width(
        self, events: _Events, records: Array, attempt: int
    ) -> Iterator[tuple[Array, dict[int, bytes]]]:
        """Groups records by padded width, with the likely mask of fixed bits for each length."""
        lengths = events.lengths[records]
        counts = np.bincount(lengths)
        by_width: dict[int, dict[int, bytes]] = {}
        for length in (counts >= _WORTH_LEARNING).nonzero()[0].tolist():
            keep = None if attempt else self._last_keeps.get(length)
            if keep is None:
                alike = records[lengths == length]
                start = events.starts[alike[len(alike) * (attempt % 2) // 2]]
                if layout := _learn(events.data[start : start + length]):
                    keep = self._last_keeps[length] = layout.keep
            if keep:
                by_width.setdefault(len(keep), {})[length] = keep
        for keeps in by_width.values():
            is_wanted = np.zeros(len(counts), bool)
            is_wanted[list(keeps)] = True
            yield records[is_wanted[lengths]], keeps

    def _match(
        self, events: _Events, records: Array, keeps: dict[int, bytes], attempt: int
    ) -> Iterator[Found]:
        width = len(next(iter(keeps.values())))
        bodies = windows(events.data, f"V{width}")[events.starts[records]]
        masks = np.frombuffer(b"".join(keeps.values()), np.uint64).reshape(len(keeps), -1)
        if len(keeps) > 1:
            places = np.zeros(_WIDTH_STEP, np.intp)
            places[[length % _WIDTH_STEP for length in keeps]] = range(len(keeps))
            masks = masks.take(places[events.lengths[records] & _WIDTH_STEP - 1], axis=0)
        fixed = bodies.view(np.uint64).reshape(len(records), -1) & masks
        order, fixed, groups = _group_equal_rows(fixed, events.lengths[records], attempt)
        records = records[order]
        rows, starts = np.empty(len(records), SCALAR_ROW), events.starts[records]
        rows["step"], rows["time"] = events.steps[records], events.times[records]
        for group in groups:
            start, length = starts.item(group.start), events.lengths.item(records.item(group.start))
            key = keeps[length], fixed[group.start].tobytes()
            layout = self._layout(events.data[start : start + length], key)
            if layout and layout.keep == keeps[length]:
                yield from _points(
                    events.numbers, layout, starts[group], records[group], rows[group]
                )

    def _layout(self, body: bytes, key: tuple[bytes, bytes]) -> _Layout | None:
        if key not in self._known:
            if self._remembered > _MOST_BYTES_REMEMBERED:
                self._known, self._last_keeps, self._remembered = {}, {}, 0
            self._known[key] = _learn(body)
            self._remembered += 4 * len(body) + 256
        return self._known[key]


def _split(batch: Batch) -> tuple[_Events, Array]:
    """Decodes each record's head. Also returns the records whose body starts with a summary."""
    data = batch.data + bytes(_WIDTH_STEP)
    heads = windows(data, f"V{_HEAD.itemsize}")[batch.starts].view(_HEAD)
    # A step is a varint: seven bits a byte, up to the first byte whose top bit is clear.
    has_step, words = heads["step_key"] == _STEP_KEY, heads["step"].copy()
    ends = ~words & _in_each_byte(0x80)
    used = (ends ^ (ends - np.uint64(1))) * has_step
    step_bytes = (used & _in_each_byte(1)) * _in_each_byte(1) >> np.uint64(56)
    words &= used
    steps = words & np.uint64(0x7F)
    for place in range(1, int(step_bytes.max())):
        steps |= words >> np.uint64(place) & np.uint64(0x7F << 7 * place)
    head_lengths = step_bytes.view(np.int64) + has_step + 9
    starts, lengths = batch.starts + head_lengths, batch.lengths - head_lengths
    is_usual = (heads["time_key"] == WALL_TIME_KEY) & (lengths > 0) & ((ends != 0) | ~has_step)
    is_usual &= np.frombuffer(data, np.uint8)[starts] == _SUMMARY_KEY
    numbers = {dtype: windows(data, dtype) for _, dtype in _FLOATS.values()}
    events = _Events(data, numbers, steps.view(np.int64), heads["time"].copy(), starts, lengths)
    return events, is_usual.nonzero()[0]


def _in_each_byte(byte: int) -> np.uint64:
    return np.uint64(byte * 0x0101010101010101)


def _group_equal_rows(fixed: Array, lengths: Array, seed: int) -> tuple[Array, Array, list[slice]]:
    """Sorts equal rows together. Returns the order, the sorted rows, and a slice per group."""
    factors = np.full(fixed.shape[1], _HASH_FACTOR + 2 * seed, np.uint64).cumprod()
    # A tag's last letters may be a word's highest bits, which a product alone would not spread.
    hashes = (fixed ^ (fixed >> np.uint64(29))) @ factors >> np.uint64(48)
    order = hashes.astype(np.uint16).argsort(kind="stable")  # This sort takes linear time.
    ordered, lengths = fixed.take(order, axis=0), lengths[order]
    # Rows whose hashes collide end up in stretches of their own, and short ones are left.
    is_start = np.ones(len(order) + 1, bool)
    is_start[1:-1] = lengths[1:] != lengths[:-1]
    is_start[(ordered[1:] != ordered[:-1]).ravel().nonzero()[0] // fixed.shape[1] + 1] = True
    borders = is_start.nonzero()[0]
    long = (borders[1:] - borders[:-1] >= _WORTH_LEARNING).nonzero()[0]
    return order, ordered, list(map(slice, borders[long].tolist(), borders[long + 1].tolist()))


def _points(
    numbers: dict[str, Array], layout: _Layout, starts: Array, records: Array, rows: Array
) -> Iterator[Found]:
    """Yields each tag's points, by filling the numbers into rows of steps and times."""
    for place, tag in zip(layout.numbers, layout.tags, strict=True):
        own = rows if len(layout.tags) == 1 else rows.view("V24").copy().view(SCALAR_ROW)
        own["value"] = numbers[layout.dtype][place:][starts]
        yield Found(tag, records, own)


def _learn(body: bytes) -> _Layout | None:
    """Finds where a body's numbers are, by serializing it twice with different numbers."""
    try:
        event = Event.FromString(body)
    except (DecodeError, UnicodeDecodeError):
        return None
    values = event.summary.value
    dtypes = set(map(_number_format, values))
    if len(dtypes) != 1 or not (dtype := dtypes.pop()):
        return None
    tags = tuple(value.tag for value in values)
    if not all(tag and isinstance(tag, str) for tag in tags) or len(set(tags)) < len(tags):
        return None

    size, probes = struct.calcsize(dtype), []
    for byte in (0x55, 0xAA):
        for value in values:
            _set_number(value, bytes([byte]) * size, dtype)
        probes.append(event.SerializeToString())
    first, second, given = (int.from_bytes(each, "little") for each in (*probes, body))
    if len(probes[0]) != len(body) or (first ^ given) & ~(first ^ second):
        return None  # Its writer ordered the fields in another way.
    keep = (first ^ second ^ (1 << 8 * len(body)) - 1).to_bytes(len(body), "little")
    numbers = [found.start() for found in re.finditer(bytes(size), keep)]
    return _Layout(keep + bytes(-len(body) % _WIDTH_STEP), numbers, dtype, tags)


def _number_format(value: Summary.Value) -> str | None:
    """Returns how a value's number is packed, if it is a scalar that holds just one float."""
    if value.HasField("simple_value"):
        return "<f"
    tensor = value.tensor
    if kind_of(value) is not ScalarKind or tensor.dtype not in _FLOATS or tensor.tensor_shape.dim:
        return None
    field, dtype = _FLOATS[tensor.dtype]
    sizes = len(tensor.tensor_content), len(getattr(tensor, field))
    return dtype if sizes in ((struct.calcsize(dtype), 0), (0, 1)) else None


def _set_number(value: Summary.Value, packed: bytes, dtype: str) -> None:
    (number,) = struct.unpack(dtype, packed)
    if value.HasField("simple_value"):
        value.simple_value = number
    elif value.tensor.tensor_content:
        value.tensor.tensor_content = packed
    else:
        getattr(value.tensor, _FLOATS[value.tensor.dtype][0])[0] = number
