"""Turns what model code passes into the tensors that each kind's op takes."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from scoped_summary.kinds.audio import FULL_SCALE
from scoped_summary.kinds.kind import Kind
from scoped_summary.scopes import conditions
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_array
from scoped_summary.values.nesting import check_depth

_OTHER_FRAMEWORKS = ("torch", "jax", "scipy")
_IMAGE_DTYPES = (tf.uint8, tf.float16, tf.float32, tf.float64)


def with_static_options(kind: Kind) -> Kind:
    """Replaces options that are constant tensors with their values."""
    # tf.is_tensor is slow for what is no tensor.
    options = {name: v for name, v in vars(kind).items() if not isinstance(v, str | int | None)}
    found = {name: tf.get_static_value(v) for name, v in options.items() if tf.is_tensor(v)}
    known = {name: value for name, value in found.items() if value is not None}
    return dataclasses.replace(kind, **known) if known else kind


def to_tensor(value: Any, label: str, dtype_hint: tf.DType | None = None) -> tf.Tensor:
    """Returns a dense tensor. A variable is read."""
    if type(value).__name__ == "EagerTensor" and tf.executing_eagerly():
        return value
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(tf.sparse.reorder(value))
    elif isinstance(value, tf.RaggedTensor):
        raise TypeError(f"{label} is ragged. Pass its to_tensor(), or declare a histogram.")
    elif isinstance(value, tf.IndexedSlices) and value.dense_shape is None:
        length = tf.maximum(tf.reduce_max(value.indices) + 1, 0)
        value = tf.math.unsorted_segment_sum(value.values, value.indices, length)
    elif type(value).__module__.startswith(_OTHER_FRAMEWORKS):
        value = to_array(value, label)
    check_depth(value, label)
    try:
        return tf.convert_to_tensor(value, dtype_hint=dtype_hint)
    except (TypeError, ValueError) as error:
        if tf.is_tensor(value):  # Such as one from another graph. TensorFlow explains it best.
            raise
        raise TypeError(
            f"{label} must be a tensor, a variable or an array, but got "
            f"{type(value).__name__} {value!r:.60}."
        ) from error


def to_real(value: Any, label: str) -> tf.Tensor:
    """Returns a tensor of real numbers. Bools become 0 and 1."""
    is_python = isinstance(value, int | float | list | tuple) and not isinstance(value, bool)
    tensor = to_tensor(value, label, tf.float32 if is_python else None)
    dtype = tensor.dtype
    if not (dtype.is_floating or dtype.is_integer or dtype.is_bool):
        raise TypeError(f"{label} must be real numbers or bools, but got dtype {dtype.name}.")
    is_narrow = dtype.is_bool or (dtype.is_floating and dtype.size == 1)  # Few ops take float8.
    return tf.cast(tensor, tf.float32) if is_narrow else tensor


def to_values(value: Any, label: str) -> tf.Tensor:
    """Like `to_real`, but flattens a ragged tensor, for when shape does not matter."""
    return to_real(value.flat_values if isinstance(value, tf.RaggedTensor) else value, label)


def to_scalar(value: Any, label: str) -> tf.Tensor:
    """Returns a float32 tensor of rank 0."""
    is_eager = type(value).__name__ == "EagerTensor" and tf.executing_eagerly()
    if is_eager and value.dtype is tf.float32 and not value.ndim:
        return value
    if isinstance(value, int | float):
        with np.errstate(over="ignore"):
            return tf.constant(np.float32(arguments.to_float(value, label)))
    tensor = to_real(value, label)
    shape = tensor.shape
    if shape.rank != 0:
        if shape.rank and any(size not in (1, None) for size in shape.as_list()):
            raise ValueError(
                f"{label} has shape {shape}, but must be one number. Reduce it, or declare a "
                "histogram."
            )
        tensor = tf.reshape(tensor, [])
    return tensor if tensor.dtype == tf.float32 else tf.cast(tensor, tf.float32)


def to_images(value: Any, label: str) -> tf.Tensor:
    """Returns a tensor of a dtype that the image op takes."""
    tensor = to_real(value, label)
    return tensor if tensor.dtype in _IMAGE_DTYPES else tf.cast(tensor, tf.float32)


def to_real_as_given(value: Any, label: str) -> tf.Tensor:
    """Like `to_real`, but Python's integers stay integers, as a `Run` would see them."""
    return to_real(to_tensor(value, label), label)


def to_samples(value: Any, label: str) -> tf.Tensor:
    """Returns float32 samples, whose full scale is 1."""
    tensor = to_real(value, label)
    samples = tf.cast(tensor, tf.float32)
    return samples / FULL_SCALE if tensor.dtype == tf.int16 else samples


def to_text(value: Any, label: str) -> tf.Tensor:
    """Returns a tensor of strings."""
    tensor = to_tensor(value, label)
    if tensor.dtype != tf.string:
        raise TypeError(
            f"{label} must be strings, but got dtype {tensor.dtype.name}. "
            "Convert it with tf.strings.as_string."
        )
    return tensor


def to_weight(value: Any, label: str) -> tf.Tensor:
    """Returns a scalar, which is checked now if it is no tensor."""
    return to_scalar(value if tf.is_tensor(value) else arguments.to_weight(value, label), label)


def to_rate(value: Any, label: str) -> tf.Tensor:
    """Like `to_weight`, for a sample rate, which must be above zero."""
    return to_scalar(value if tf.is_tensor(value) else arguments.to_positive(value, label), label)


def to_condition(given: Iterable[Any]) -> tf.Tensor | bool:
    """Returns whether all conditions hold, as a plain bool if that is known now."""
    unknown = []
    for condition in given:
        if not (tf.is_tensor(condition) or isinstance(condition, bool | np.bool_ | np.ndarray)):
            raise conditions.refusal(condition)
        tensor = tf.convert_to_tensor(condition)
        if tensor.dtype != tf.bool or tensor.shape.num_elements() not in (1, None):
            raise conditions.refusal(condition)
        # A placeholder's default is no promise, so only what is not symbolic counts as known.
        if tf.is_symbolic_tensor(tensor) and tf.is_tensor(condition):
            unknown.append(tf.reshape(tensor, []))
        elif not (tensor if tf.is_tensor(condition) else condition):
            return False
    return tf.reduce_all(unknown) if unknown else True
