"""Reads the `TensorProto` that TensorFlow 2 stores every kind in."""

import itertools
import math

import numpy as np
from tensorboard.compat.proto import types_pb2

from scoped_summary.events.protos import TensorProto
from scoped_summary.values.arrays import Array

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

# How many elements a few bytes may stand for.
_MOST_REPEATS = 1 << 20
_NUMPY_DTYPES = {number: np.dtype(name).newbyteorder("<") for name, number in DTYPES.items()}
# Where a TensorProto without packed content lists its numbers, if not in int_val.
_LIST_FIELDS = {
    "float32": "float_val",
    "float64": "double_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
}


def to_array(tensor: TensorProto) -> Array:
    """Returns a tensor's content. Strings are `bytes`, and bfloat16 widens to float32.

    Raises:
        ValueError: If the content does not bear out the shape.
    """
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    flat = _elements(tensor)
    size = math.prod(shape)
    is_short = len(flat) < size and (tensor.tensor_content or size > _most_repeats(flat))
    # Even with no elements, the axes before an empty one take a list each as text.
    outer = math.prod(itertools.takewhile(bool, shape))
    if is_short or min(shape, default=0) < 0 or outer > max(size, _MOST_REPEATS):
        raise ValueError(
            f"The tensor is corrupt: its shape is {shape}, but it holds {len(flat):,} elements."
        )
    if len(flat) >= size:
        return flat.reshape(shape)
    # The format may leave out repeats of the last element, or all zeros.
    last = flat[-1] if len(flat) else b"" if flat.dtype == object else 0
    if len(flat) <= 1:
        return np.broadcast_to(np.array(last, flat.dtype), shape)
    return np.concatenate([flat, np.full(size - len(flat), last, flat.dtype)]).reshape(shape)


def _most_repeats(flat: Array) -> int:
    return _MOST_REPEATS >> 10 if flat.dtype == object else _MOST_REPEATS


def _elements(tensor: TensorProto) -> Array:
    content = tensor.tensor_content
    if tensor.dtype == types_pb2.DT_STRING:
        return np.array(list(tensor.string_val), dtype=object)
    if tensor.dtype in (types_pb2.DT_HALF, types_pb2.DT_BFLOAT16):
        bits = np.frombuffer(content, "<u2") if content else np.array(tensor.half_val, np.uint16)
        if tensor.dtype == types_pb2.DT_HALF:
            return bits.astype(np.uint16).view(np.float16)
        return (bits.astype(np.uint32) << 16).view(np.float32)
    dtype = _NUMPY_DTYPES.get(tensor.dtype)
    if dtype is None:
        raise ValueError(f"Tensors of TensorFlow's dtype number {tensor.dtype} cannot be read.")
    if content:
        return np.frombuffer(content, dtype).copy()
    listed = list(getattr(tensor, _LIST_FIELDS.get(dtype.name, "int_val")))
    if dtype.kind == "c":
        return np.array(listed, np.finfo(dtype).dtype).view(dtype)
    return np.array(listed).astype(dtype) if dtype.itemsize < 4 else np.array(listed, dtype)
