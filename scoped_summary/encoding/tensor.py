"""Arrays of any shape, stored as they are."""

from typing import Any

import numpy as np
from tensorboard.compat.proto import types_pb2

from scoped_summary import names
from scoped_summary.encoding import arguments
from scoped_summary.encoding.arrays import Array, is_real, to_array
from scoped_summary.events.protos import Summary, TensorProto, metadata_for

DTYPES = {
    "float16": types_pb2.DT_HALF,
    "float32": types_pb2.DT_FLOAT,
    "float64": types_pb2.DT_DOUBLE,
    **{
        name: types_pb2.DataType.Value(f"DT_{name.upper()}")
        for name in (
            *("bool", "complex64", "complex128"),
            *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        )
    },
}


def encode(value: Any, label: str) -> Summary.Value:
    """Returns the value for an array of numbers, bools or strings."""
    array = _to_array(value, label)
    if array.dtype.kind == "V" and is_real(array.dtype):  # NumPy alone has no bfloat16.
        arguments.check_size(4 * array.size, label)
        array = array.astype(np.float32)
    tensor = TensorProto(tensor_shape={"dim": [{"size": size} for size in array.shape]})
    arguments.check_size(array.nbytes, label)
    if array.dtype.name in DTYPES:
        tensor.dtype = DTYPES[array.dtype.name]
        tensor.tensor_content = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    elif array.dtype.kind in "OSU" and all(isinstance(item, str | bytes) for item in array.flat):
        arguments.check_size(sum(map(len, array.flat)), label)
        items = [
            names.utf8(item, label) if isinstance(item, str) else bytes(item) for item in array.flat
        ]
        arguments.check_size(sum(map(len, items)), label)  # A character may take four bytes.
        tensor.dtype = types_pb2.DT_STRING
        tensor.string_val.extend(items)
    else:
        raise TypeError(
            f"{label} must hold numbers, bools or strings, but got {type(value).__name__} "
            f"of dtype {array.dtype}."
        )
    return Summary.Value(metadata=metadata_for("tensor"), tensor=tensor)


def _to_array(value: Any, label: str) -> Array:
    array = to_array(value, label)
    # NumPy's own string types drop trailing NULs, and turn numbers among strings into text.
    if array.dtype.kind in "SU" and isinstance(value, str | bytes | list | tuple):
        return np.array(value, dtype=object)
    return array
