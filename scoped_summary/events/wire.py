"""The bytes of an `Event`, packed by hand where a protobuf class would be too slow."""

import functools
import struct

_WALL_TIME_KEY = 0x09
_pack_wall_time = struct.Struct("<Bd").pack
_VALUE, _STEP, _SUMMARY = b"\x0a", b"\x10", b"\x2a"
_LAST_DIGITS = [bytes([digit]) for digit in range(0x80)]
_EARLIER_DIGITS = [bytes([digit | 0x80]) for digit in range(0x80)]


def event(wall_time: float, step: int, summary: bytes | bytearray) -> bytes:
    """Returns a serialized `Event` that holds a serialized `Summary`."""
    time_field = _pack_wall_time(_WALL_TIME_KEY, wall_time)
    return b"".join((time_field, _step_field(step), _summary_start(len(summary)), summary))


def _step_field(step: int) -> bytes:
    """Returns the bytes that follow an event's wall time."""
    return _STEP + _varint(step if step > 0 else step + 2**64) if step else b""


def value_start(length: int) -> bytes:
    """Returns the bytes that come before a value of some length, in a `Summary`."""
    return _VALUE + _varint(length)


@functools.lru_cache(maxsize=256)
def _summary_start(length: int) -> bytes:
    return _SUMMARY + _varint(length)


def _varint(number: int) -> bytes:
    if number < 1 << 7:
        return _LAST_DIGITS[number]
    return _EARLIER_DIGITS[number & 0x7F] + _varint(number >> 7)
