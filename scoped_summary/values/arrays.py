"""Turns any framework's value into a NumPy array, without importing the framework.

A framework that made a value is loaded already, so its classes are in `sys.modules`.
"""

import decimal
import math
import numbers
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.ma  # NumPy would import it at first use, and a fork amid an import can hang.
import numpy.typing as npt

from scoped_summary.values.nesting import check_depth

Array = npt.NDArray[Any]

# Small enough to stay in the processor's cache between passes.
_BLOCK_SIZE = 40_000
_MAX_DENSE_SIZE = 1_000_000_000
_PLAIN = (np.ndarray, np.generic, float, int)


def to_array(value: Any, label: str) -> Array:
    """Returns a value as an array, sharing its memory where that is possible."""
    if isinstance(value, np.ma.MaskedArray) and is_real(value.dtype):
        return np.where(np.ma.getmaskarray(value), np.nan, value.data)
    if isinstance(value, _PLAIN):
        return np.asarray(value)
    if type(value).__name__ == "EagerTensor":
        return _from_content(value.numpy())
    if isinstance(value, list | tuple):
        check_depth(value, label)
        return _from_sequence(value, label)
    if isinstance(value, _loaded_class("keras", "Variable")):
        value = value.value
    if isinstance(value, _loaded_class("torch", "Tensor")):
        return _from_torch(value, label)
    if isinstance(value, _loaded_class("jax.core", "Tracer")):
        raise TypeError(f"{label} is being traced by JAX. Return it, and log it outside jit.")
    if isinstance(value, _loaded_class("jax", "Array")):
        return _from_jax(value, label)
    if isinstance(value, _loaded_class("keras", "KerasTensor")):
        raise _symbolic(label)
    if isinstance(value, _loaded_class("jax.experimental.sparse", "JAXSparse")):
        return np.asarray(_within_reach(value, label).todense())
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):
        return np.asarray(_within_reach(value, label).toarray())
    tf = sys.modules.get("tensorflow")
    if tf and type(value).__name__ == "ShardedVariable":
        value = tf.convert_to_tensor(value)
    if tf and (tf.is_tensor(value) or isinstance(value, tf.IndexedSlices)):
        return _from_tensorflow(tf, value, label)
    return np.asarray(value)


def to_real_array(value: Any, label: str) -> Array:
    """Like `to_array`, for values that must be real numbers or bools."""
    array = to_array(value, label)
    if is_real(array.dtype):
        return array
    if array.dtype == object and all(
        isinstance(item, numbers.Real | decimal.Decimal) for item in array.flat
    ):
        return np.array([_saturating_float(item) for item in array.flat]).reshape(array.shape)
    came = f"{type(value).__name__} {value!r:.60}" if array.ndim == 0 else f"dtype {array.dtype}"
    hint = " Log its abs() or its real part." if array.dtype.kind == "c" else ""
    raise TypeError(f"{label} must be real numbers or bools, but got {came}.{hint}")


def to_values(value: Any, label: str) -> Array:
    """Like `to_real_array`, but flattens a ragged tensor, for when shape does not matter."""
    is_ragged = isinstance(value, _loaded_class("tensorflow", "RaggedTensor"))
    return to_real_array(value.flat_values if is_ragged else value, label)


def is_real(dtype: np.dtype[Any]) -> bool:
    """Tells whether a dtype holds real numbers. bfloat16 and its kin are of kind `V`."""
    return dtype.kind in "biuf" or (dtype.kind == "V" and np.can_cast(dtype, np.float64))


def blocks(array: Array) -> Iterator[Array]:
    """Yields all values as short float64 vectors, each valid until the next is asked for."""
    walker: Any = np.nditer(
        array,
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[np.float64],
        casting="unsafe",
        buffersize=_BLOCK_SIZE,
    )
    yield from walker


def _within_reach(sparse: Any, label: str) -> Any:
    """Returns a sparse value, unless it would take too much memory as a dense one."""
    if math.prod(size or 0 for size in sparse.shape or ()) > _MAX_DENSE_SIZE:
        raise ValueError(
            f"{label} is sparse with shape {tuple(sparse.shape)}, which is over "
            f"{_MAX_DENSE_SIZE:,} numbers. Log its stored values instead."
        )
    return sparse


def _loaded_class(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, ())


def _saturating_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _from_sequence(items: list[Any] | tuple[Any, ...], label: str) -> Array:
    if set(map(type, items)) <= {float, int, bool}:
        return np.asarray(items)
    arrays = [
        (_from_sequence if isinstance(item, list | tuple) else to_array)(item, label)
        for item in items
    ]
    shapes = {array.shape for array in arrays}
    if len(shapes) > 1:
        raise ValueError(
            f"{label} mixes items of shapes {sorted(shapes)[:4]}. Give them one shape, "
            "or flatten and join them."
        )
    return np.asarray(arrays)


def _from_jax(array: Any, label: str) -> Array:
    try:
        return np.asarray(array)
    except RuntimeError as error:
        if array.is_deleted():
            raise ValueError(f"{label} was donated or deleted. Log it before that.") from error
        if array.is_fully_addressable:
            raise
        raise ValueError(
            f"{label} is sharded across hosts, so this one cannot fetch it. Have every host call "
            "jax.experimental.multihost_utils.process_allgather on it, or return it from jit with "
            "a replicated sharding."
        ) from error


def _from_torch(tensor: Any, label: str) -> Array:
    torch = sys.modules["torch"]
    if tensor.is_meta:
        raise ValueError(f"{label} is on the meta device, so it has no values. Log a real tensor.")
    tensor = tensor.detach()
    if hasattr(tensor, "full_tensor"):  # A DTensor, which is gathered from all its ranks.
        tensor = tensor.full_tensor()
    if tensor.layout != torch.strided:
        tensor = _within_reach(tensor, label).to_dense()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.is_floating_point() and tensor.element_size() < 4 and tensor.dtype != torch.float16:
        tensor = tensor.float()  # PyTorch cannot hand bfloat16 or float8 to NumPy.
    return np.asarray(tensor.numpy(force=True))


def _from_tensorflow(tf: Any, value: Any, label: str) -> Array:
    if isinstance(value, tf.IndexedSlices):
        rows, indices = to_array(value.values, label), to_array(value.indices, label)
        if value.dense_shape is None:
            length = indices.max(initial=-1) + 1
        else:
            length = to_array(value.dense_shape, label)[0]
        dense = np.zeros((length, *rows.shape[1:]), rows.dtype)
        np.add.at(dense, indices, rows)
        return dense
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(tf.sparse.reorder(_within_reach(value, label)))
    if isinstance(value, tf.RaggedTensor):
        raise TypeError(f"{label} is ragged. Pass its to_tensor(), or log it as a histogram.")
    if tf.is_symbolic_tensor(value):
        raise _symbolic(label)
    try:
        content = value.numpy()
    except NotImplementedError:  # A variable in graph mode.
        raise _symbolic(label) from None
    except AttributeError:
        raise TypeError(
            f"{label} is a {type(value).__name__}, not one tensor. Reduce it first, or declare "
            "it on a ScopedSummary, which combines replicas."
        ) from None
    return _from_content(content)


def _from_content(content: Any) -> Array:
    # NumPy's own type for bytes would drop trailing NULs.
    return np.asarray(content, object if isinstance(content, bytes) else None)


def _symbolic(label: str) -> TypeError:
    return TypeError(
        f"{label} is a symbolic tensor, which has no value yet. Declare it on a ScopedSummary, "
        "and give Writer.write what collect() evaluates to, as in session.run(summary.collect())."
    )
