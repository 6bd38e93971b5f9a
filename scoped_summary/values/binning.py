"""Counts an array's values into equal buckets, on its device or in its trace.

Nothing here waits for a device. `Bins` is all that then has to reach the host.
"""

import functools
import math
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from scoped_summary.values import frameworks

# The squares of very large or small float32 values do not fit, so those are scaled by a power of 2.
_EXTREME, _RESCALE = 2.0**40, 2.0**88
# PyTorch makes each intermediate array in full, so it works on this many values at a time.
_TORCH_CHUNK = 1 << 24
_MOST_PER_ROW = 2**32 - 1
_REAL = re.compile(r"\b(b?float|u?int|bool)")


class Bins(NamedTuple):
    """An array's finite values, counted.

    Attributes:
        counts: Rows that add up to a count for each bucket, then that of the other values.
        limits: The least and the greatest value.
        sums: The sum of the scaled values, the sum of their squares, and the scale.
    """

    counts: Any
    limits: Any
    sums: Any


def can_count(array: Any) -> bool:
    """Tells whether a framework's array is dense, and holds real numbers or bools."""
    is_dense = (
        "strided" in str(getattr(array, "layout", "strided"))
        or frameworks.owner(array).__name__ != "torch"
    )
    return is_dense and bool(_REAL.search(str(array.dtype)))


def count(array: Any, buckets: int, condition: Any = None) -> Bins:
    """Bins a framework's array of real numbers.

    Args:
        array: The values.
        buckets: How many buckets to make between the least and the greatest.
        condition: An array of one bool. Where it is false the result is not used, so JAX does not
            compute it.
    """
    module = frameworks.owner(array)
    if module.__name__ == "torch":
        return _count_torch(module, array.detach(), buckets)
    if module.__name__ == "tensorflow":
        return _count_tensorflow(module, array, buckets)
    jax = sys.modules["jax"]
    condition = condition if frameworks.owner(condition) is module else None
    bins: Bins = _jax_counter(jax)(jax.lax.stop_gradient(array), condition, buckets)
    return bins


def _scale_for(where: Callable[..., Any], low: Any, high: Any, one: Any) -> Any:
    greatest = where(-low > high, -low, high)
    return where(
        greatest > _EXTREME, one / _RESCALE, where(greatest < 1 / _EXTREME, one * _RESCALE, one)
    )


def _places(where: Callable[..., Any], offsets: Any, width: Any, buckets: int) -> Any:
    """Returns each value's bucket, with a fraction still to be cut off."""
    places = offsets * (buckets / where(width > 0, width, width + 1))
    return where(places < buckets, places, 0 * width + buckets - 1)


def _count_torch(torch: Any, array: Any, buckets: int) -> Bins:
    wide = torch.float32 if array.is_mps else torch.float64  # Apple's devices have no float64.
    chunks = array.reshape(-1).split(_TORCH_CHUNK)
    lows, highs = [], []
    for chunk in chunks:
        values = chunk.to(wide)
        lows.append(values.nan_to_num(math.inf, math.inf, math.inf).amin())
        highs.append(values.nan_to_num(-math.inf, -math.inf, -math.inf).amax())
    low, high = torch.stack(lows).amin(), torch.stack(highs).amax()
    scale = _scale_for(torch.where, low, high, torch.ones_like(low))
    counts = torch.zeros(buckets + 1, dtype=torch.int64, device=array.device)
    total = squares = 0
    for chunk in chunks:
        is_finite = (values := chunk.to(wide) * scale).isfinite()
        values = torch.where(is_finite, values, 0)
        places = _places(torch.where, values - low * scale, high * scale - low * scale, buckets)
        places = torch.where(is_finite, places, buckets).long()
        # Unlike bincount, this needs no result on the host.
        counts = counts.scatter_add(0, places, counts.new_ones(()).expand(len(places)))
        total, squares = total + values.sum(), squares + (values * values).sum()
    return Bins(counts[None], torch.stack([low, high]), torch.stack([total, squares, scale]))


def _count_tensorflow(tf: Any, array: Any, buckets: int) -> Bins:
    values = tf.stop_gradient(tf.cast(tf.reshape(array, [-1]), tf.float64))
    is_finite, one = tf.math.is_finite(values), tf.ones([], tf.float64)
    low = tf.reduce_min(tf.where(is_finite, values, one * math.inf))
    high = tf.reduce_max(tf.where(is_finite, values, one * -math.inf))
    scale = _scale_for(tf.where, low, high, one)
    values = tf.where(is_finite, values * scale, 0 * one)
    places = _places(tf.where, values - low * scale, high * scale - low * scale, buckets)
    places = tf.cast(tf.where(is_finite, places, buckets * one), tf.int64)
    counts = tf.math.unsorted_segment_sum(tf.ones_like(values), places, buckets + 1)
    sums = tf.stack([tf.reduce_sum(values), tf.reduce_sum(values * values), scale])
    return Bins(counts[None], tf.stack([low, high]), sums)


@functools.cache
def _jax_counter(jax: Any) -> Any:
    def counter(array: Any, condition: Any, buckets: int) -> Any:
        work = frameworks.unsharded(
            functools.partial(_count_jax, jax.numpy, buckets=buckets), array
        )
        if condition is None:
            return work(array)

        def skip(array: Any) -> Any:
            def zeros(array: Any) -> Any:
                shapes = jax.eval_shape(
                    functools.partial(_count_jax, jax.numpy, buckets=buckets), array
                )
                return Bins(
                    *(jax.lax.full_like(array, 0, shape.dtype, shape.shape) for shape in shapes)
                )

            return frameworks.unsharded(zeros, array)(array)

        return jax.lax.cond(condition.reshape(()), work, skip, array)

    return jax.jit(counter, static_argnums=2)


def _count_jax(jnp: Any, array: Any, buckets: int) -> Bins:
    is_whole = not jnp.issubdtype(array.dtype, jnp.floating)
    if array.dtype.itemsize < 4:
        array = array.astype(jnp.int32 if is_whole else jnp.float32)
    values = array.astype(float)
    is_finite = jnp.isfinite(values)
    low = (array if is_whole else jnp.where(is_finite, array, jnp.inf)).min()
    high = (array if is_whole else jnp.where(is_finite, array, -jnp.inf)).max()
    scale = _scale_for(jnp.where, low.astype(float), high.astype(float), jnp.ones((), float))
    values = jnp.where(is_finite, values * scale, 0)
    if is_whole:  # Large integers that are close together would be equal as floats.
        unsigned = f"uint{8 * array.dtype.itemsize}"
        offsets, width = ((each - low).astype(unsigned).astype(float) for each in (array, high))
    else:
        offsets, width = values - low * scale, high * scale - low * scale
    places = jnp.where(is_finite, _places(jnp.where, offsets, width, buckets), buckets)
    places = places.astype(jnp.uint8 if buckets < 255 else jnp.int32)
    # JAX usually has no 64-bit integers, so the largest arrays need a row of counts for each part.
    parts = (
        jnp.array_split(places.ravel(), -(-array.size // _MOST_PER_ROW))
        if array.size > _MOST_PER_ROW
        else [places]
    )
    counts = jnp.stack([jnp.zeros(buckets + 1, jnp.uint32).at[part].add(1) for part in parts])
    sums = jnp.stack([values.sum(), (values * values).sum(), scale])
    return Bins(counts, jnp.stack([low, high]), sums)
