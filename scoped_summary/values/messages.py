"""Protocol buffers that come as bytes, or as any library's class."""

from typing import Any

from scoped_summary.events.protos import DecodeError
from scoped_summary.values.arrays import to_array
from scoped_summary.values.nesting import check_depth


def serialize(message: Any, type_name: str, method: str) -> bytes:
    """Returns the bytes of a message, whichever library's class it is of."""
    if isinstance(message, bytes | bytearray):
        return bytes(message)
    if getattr(getattr(message, "DESCRIPTOR", None), "name", None) == type_name:
        return bytes(message.SerializeToString())
    if type_name == "Summary":
        if hasattr(message, "dtype"):
            message = to_array(message, f"The argument of {method}").tolist()
        if isinstance(message, bytes):
            return message
        if isinstance(message, list | tuple):  # Joining summaries' bytes merges them.
            check_depth(message, f"The argument of {method}")
            return b"".join(serialize(item, type_name, method) for item in message)
    raise TypeError(f"{method} takes a {type_name} or its bytes, but got {type(message).__name__}.")


def parse(message_class: Any, message: Any, method: str) -> Any:
    """Returns our copy of a message that came as bytes or as any library's proto."""
    type_name = message_class.DESCRIPTOR.name
    try:
        return message_class.FromString(serialize(message, type_name, method))
    except DecodeError as error:
        raise ValueError(f"{method} got bytes that are not a serialized {type_name}.") from error
