"""Scalars. They are most of what is logged, so their bytes are packed by hand.

A serialized `Summary` is its values one after another, and a scalar's bytes are the same
at every step but for the last four.
"""

import functools
import math
import re
import struct
from collections.abc import Sequence
from typing import Any

from scoped_summary.encoding import arguments
from scoped_summary.encoding.arrays import to_real_array
from scoped_summary.events.protos import Summary, metadata_for

WALL_TIME_KEY, WALL_TIME_BYTES = 0x09, 9
pack_float32 = struct.Struct("<f").pack

_pack_wall_time = struct.Struct("<Bd").pack
# Up to nine bytes, which leaves negative steps to a real parser.
_SHORT_STEP_FIELD = re.compile(rb"(?:\x10[\x80-\xff]{0,8}[\x00-\x7f])?")
_VALUE, _STEP, _SUMMARY = b"\x0a", b"\x10", b"\x2a"
_LAST_DIGITS = [bytes([digit]) for digit in range(0x80)]
_EARLIER_DIGITS = [bytes([digit | 0x80]) for digit in range(0x80)]


@functools.lru_cache(maxsize=4096)
def prefix(tag: str, description: str | None = None) -> bytes:
    """Returns the bytes of a one-scalar `Summary` that come before the number."""
    head = b""
    if description:
        # Fields may come in any order, so the number can stay last.
        described = Summary.Value(metadata=metadata_for("scalar"))
        described.metadata.summary_description = description
        head = described.SerializeToString()
    value: bytes = head + Summary.Value(tag=tag, simple_value=0).SerializeToString()
    return _VALUE + _varint(len(value)) + value[:-4]


def pack(prefixes: Sequence[bytes], numbers: Sequence[float]) -> bytes:
    """Returns a serialized `Summary`. Beyond float32's range, a number becomes infinite."""
    parts: list[Any] = [None] * (2 * len(prefixes))
    parts[::2], parts[1::2] = prefixes, numbers
    try:
        return _layout(tuple(prefixes)).pack(*parts)
    except (OverflowError, struct.error):
        parts[1::2] = map(_pack_saturating, numbers)
        return b"".join(parts)


def event(wall_time: float, step: int, summary: bytes | bytearray) -> bytes:
    """Returns a serialized `Event` that holds a serialized `Summary`."""
    time_field = _pack_wall_time(WALL_TIME_KEY, wall_time)
    return b"".join((time_field, step_field(step), _summary_start(len(summary)), summary))


def step_field(step: int) -> bytes:
    """Returns the bytes that follow an event's wall time."""
    return _STEP + _varint(step if step > 0 else step + 2**64) if step else b""


@functools.lru_cache(maxsize=16)
def step_in(field: bytes) -> int | None:
    """Returns the step that some bytes spell, or `None` if they are not just a step field."""
    if not _SHORT_STEP_FIELD.fullmatch(field):
        return None
    step = 0
    for byte in field[:0:-1]:
        step = step << 7 | byte & 0x7F
    return step


def lone_scalar_field(tag: str) -> bytes:
    """Returns the bytes between the step and the number, in an event of one scalar."""
    return event(0, 0, prefix(tag) + bytes(4))[WALL_TIME_BYTES:-4]


def from_mapping(mapping: Any) -> dict[str, float]:
    """Flattens nested mappings, and spreads vectors over `name_0`, `name_1`..."""
    pairs: list[tuple[str, float]] = []
    for name, value in arguments.flatten(mapping, "scalars"):
        if isinstance(value, float):
            pairs.append((name, value))
            continue
        array = to_real_array(value, f"scalar {name!r:.200}")
        if array.size == 1 and not (array.ndim == 1 and isinstance(value, list | tuple)):
            pairs.append((name, float(array.item())))
        elif array.ndim == 1:
            pairs += ((f"{name}_{index}", float(item)) for index, item in enumerate(array))
        else:
            raise ValueError(
                f"scalar {name!r} has shape {array.shape}, but must be a number or a vector. "
                "Flatten it, or log it as a histogram or a tensor."
            )
    return arguments.unique(pairs, "scalars")


@functools.lru_cache(maxsize=256)
def _layout(prefixes: tuple[bytes, ...]) -> struct.Struct:
    return struct.Struct("<" + "".join(f"{len(each)}sf" for each in prefixes))


def _pack_saturating(number: float) -> bytes:
    try:
        return pack_float32(number)
    except (OverflowError, struct.error):
        return pack_float32(math.inf if number > 0 else -math.inf)


@functools.lru_cache(maxsize=256)
def _summary_start(length: int) -> bytes:
    return _SUMMARY + _varint(length)


def _varint(number: int) -> bytes:
    if number < 1 << 7:
        return _LAST_DIGITS[number]
    return _EARLIER_DIGITS[number & 0x7F] + _varint(number >> 7)
