"""TFRecord framing: a length, its checksum, the payload, and the payload's checksum."""

import functools
import struct
from typing import Any

import google_crc32c

HEADER = struct.Struct("<QI")
FOOTER = struct.Struct("<I")
OVERHEAD = HEADER.size + FOOTER.size

_MASK_DELTA = 0xA282EAD8
_LENGTH = struct.Struct("<Q")


def mask(crc: Any) -> Any:
    """Scrambles a CRC, or a uint32 array of them, as the format asks."""
    return ((crc >> 15 | crc << 17) + _MASK_DELTA) & 0xFFFFFFFF


def unmask(masked: Any) -> Any:
    """Undoes `mask`, for a uint32 array."""
    rotated = masked - masked.dtype.type(_MASK_DELTA)
    return rotated >> 17 | rotated << 15


def checksum(data: bytes) -> int:
    """Returns the masked CRC-32C of some bytes."""
    return int(mask(google_crc32c.value(data)))


def frame(payload: bytes) -> bytes:
    """Returns the record that holds a payload."""
    return b"".join((_header(len(payload)), payload, FOOTER.pack(checksum(payload))))


def payload_length(header: bytes) -> int | None:
    """Returns the length that a header states, or `None` if it is not a sound header."""
    if len(header) != HEADER.size:
        return None
    length, stated = HEADER.unpack(header)
    return int(length) if checksum(header[: _LENGTH.size]) == stated else None


@functools.lru_cache(maxsize=256)
def _header(length: int) -> bytes:
    return HEADER.pack(length, checksum(_LENGTH.pack(length)))
