"""Reads events of scalars as columns, without parsing each.

Most records of a file differ from many others only in their time, step and numbers. The real
parser shows once where those lie. Every record that equals that one in all its other bytes must
parse alike, so its fields are gathered with NumPy. What fits no layout is left to the parser.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from tensorboard.compat.proto import types_pb2

from scoped_summary.events.block import windows
from scoped_summary.events.protos import DecodeError, Event, Summary
from scoped_summary.events.scanner import Batch
from scoped_summary.kinds import kind_of
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader.columns import SCALAR_ROW
from scoped_summary.values.arrays import Array

# Fewer alike records than this are parsed sooner than their layout is learned.
_WORTH_LEARNING = 4
_TRIES_FOR_EACH_LENGTH = 8
_MOST_BYTES_REMEMBERED = 16 << 20
_FLOATS = {types_pb2.DT_FLOAT: ("float_val", "<f"), types_pb2.DT_DOUBLE: ("double_val", "<d")}
_HASH_FACTOR = 0x9E3779B97F4A7C15


class Found(NamedTuple):
    """One tag's points in some of a batch's records."""

    tag: str
    records: Array
    rows: Array


class _Shape(NamedTuple):
    """Where the bytes that vary lie. Layouts that differ only in their tags share a shape.

    Attributes:
        keep: The bits that do not vary, padded to whole words.
        step_bytes: The length of the step, which follows the time. Step 0 has none.
        numbers: Where each number starts.
        dtype: The numbers'.
    """

    keep: bytes
    step_bytes: int
    numbers: tuple[int, ...]
    dtype: str


class _Layout(NamedTuple):
    shape: _Shape
    tags: tuple[str, ...]


class LayoutMatcher:
    """Learns layouts, and finds the records that have them."""

    def __init__(self) -> None:
        self._known: dict[tuple[bytes, bytes], _Layout | None] = {}
        self._remembered = 0
        self._last_shapes: dict[int, _Shape] = {}

    def match(self, batch: Batch) -> tuple[list[Found], Array]:
        """Returns the points that were found, and the numbers of the records that are left."""
        found: list[Found] = []
        is_left = np.ones(len(batch.starts), bool)
        padded = batch.data + bytes(8)
        order = np.argsort(_narrow(batch.lengths), kind="stable")
        for group in _stretches(np.diff(batch.lengths[order]) != 0):
            records, length = order[group], int(batch.lengths[order[group.start]])
            shape = self._last_shapes.get(length)
            for _ in range(_TRIES_FOR_EACH_LENGTH):
                for each in (
                    self._match_shape(padded, batch.starts, records, length, shape) if shape else ()
                ):
                    found.append(each)
                    is_left[each.records] = False
                records = records[is_left[records]]
                if len(records) < _WORTH_LEARNING:
                    break
                start = batch.starts[records[0]]
                layout = _learn(batch.data[start : start + length])
                if layout and layout.shape != shape:
                    shape = self._last_shapes[length] = layout.shape
                else:  # This record will not be matched, so the next is asked.
                    shape, records = None, records[1:]
        return found, np.flatnonzero(is_left)

    def _match_shape(
        self, data: bytes, starts: Array, records: Array, length: int, shape: _Shape
    ) -> Iterator[Found]:
        keep = np.frombuffer(shape.keep, np.uint64)
        raw = windows(data, f"V{len(shape.keep)}")[starts[records]]
        fixed = raw.view(np.uint64).reshape(-1, len(keep)) & keep
        order = np.arange(len(records))
        groups = [slice(0, len(order))]
        if not (fixed == fixed[0]).all():
            order, groups = _group_equal_rows(fixed)
            raw = raw[order]
        records, rows = records[order], _fields(raw, shape)
        for group in groups:
            start = starts[records[group.start]]
            payload, template = data[start : start + length], fixed[order[group.start]].tobytes()
            layout = self._layout(payload, (shape.keep, template))
            if layout and layout.shape == shape:
                for column, tag in enumerate(layout.tags):
                    yield Found(tag, records[group], rows[column, group])

    def _layout(self, payload: bytes, key: tuple[bytes, bytes]) -> _Layout | None:
        if key not in self._known:
            if self._remembered > _MOST_BYTES_REMEMBERED:
                self._known, self._last_shapes, self._remembered = {}, {}, 0
            self._known[key] = _learn(payload)
            self._remembered += 4 * len(payload) + 256
        return self._known[key]


def _group_equal_rows(fixed: Array) -> tuple[Array, list[slice]]:
    """Returns an order for some of the rows, and the stretches of it whose rows are equal."""
    factors = np.cumprod(np.full(fixed.shape[1], _HASH_FACTOR, np.uint64))
    # A tag's last letters may be a word's highest bits, which a product alone would not spread.
    hashes = (fixed ^ (fixed >> np.uint64(29))) @ factors >> np.uint64(48)
    order = np.argsort(hashes.astype(np.uint16), kind="stable")
    ordered = fixed.take(order, axis=0)
    # Rows whose hashes collide end up in stretches of their own, and short ones are left.
    is_change = np.zeros(len(order) - 1, bool)
    is_change[np.flatnonzero(ordered[1:] != ordered[:-1]) // fixed.shape[1]] = True
    return order, _stretches(is_change)


def _fields(raw: Array, shape: _Shape) -> Array:
    """Returns a row for each number of each record, shaped (numbers, records)."""
    count, width = len(raw), raw.itemsize

    def column(offset: int, dtype: str) -> Array:
        return np.ndarray(count, dtype, raw, offset, (width,))

    steps = np.zeros(count, np.int64)
    for place in range(shape.step_bytes):
        steps |= (column(10 + place, "u1") & 0x7F).astype(np.int64) << 7 * place
    rows = np.empty((len(shape.numbers), count), SCALAR_ROW)
    rows["step"], rows["time"] = steps, column(1, "<f8")
    size = np.dtype(shape.dtype).itemsize
    numbers = np.ndarray((width - size + 1, count), shape.dtype, raw, strides=(1, width))
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        rows["value"] = numbers[list(shape.numbers)]
    return rows


def _learn(payload: bytes) -> _Layout | None:
    """Finds a record's layout by writing it again twice, with opposite bits in all that varies."""
    try:
        event = Event.FromString(payload)
    except (DecodeError, UnicodeDecodeError):
        return None
    values = event.summary.value
    dtypes = set(map(_number_format, values))
    if len(dtypes) != 1 or not (dtype := dtypes.pop()) or event.step < 0:
        return None
    tags = tuple(value.tag for value in values)
    if not all(tag and isinstance(tag, str) for tag in tags) or len(set(tags)) < len(tags):
        return None

    step_bytes, probes = -(-event.step.bit_length() // 7), []
    for byte in (0x55, 0xAA):
        event.wall_time = struct.unpack("<d", bytes([byte]) * 8)[0]
        event.step = sum((byte & 0x7F) << 7 * place for place in range(step_bytes))
        for value in values:
            _set_number(value, bytes([byte]) * struct.calcsize(dtype), dtype)
        probes.append(np.frombuffer(event.SerializeToString(), np.uint8))
    if len(probes[0]) != len(payload):
        return None
    varying = probes[0] ^ probes[1]
    if ((probes[0] ^ np.frombuffer(payload, np.uint8)) & ~varying).any():
        return None  # Its writer ordered the fields in another way.
    numbers = np.flatnonzero(varying)[8 + step_bytes :: struct.calcsize(dtype)]
    keep = (~varying).tobytes() + bytes(-len(payload) % 8)
    return _Layout(_Shape(keep, step_bytes, tuple(numbers.tolist()), dtype), tags)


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


def _narrow(numbers: Array) -> Any:
    """NumPy sorts 16-bit integers in linear time."""
    return numbers.astype(np.uint16) if numbers.max(initial=0) < 1 << 16 else numbers


def _stretches(is_change: Array) -> list[slice]:
    """Given whether each item differs from the next, returns the long stretches of equal ones."""
    borders = np.concatenate(([0], np.flatnonzero(is_change) + 1, [len(is_change) + 1]))
    long = np.flatnonzero(np.diff(borders) >= _WORTH_LEARNING)
    return list(map(slice, borders[long].tolist(), borders[long + 1].tolist()))
