"""The two rules that turn numbers into 8-bit pixels, and tiling."""

import math
from typing import Any

import numpy as np

from scoped_summary.values.arrays import Array, to_real_array

Range = tuple[float, float]

_V1_ZERO = 1e-6
_V1_BAD_COLOR = np.array([255, 0, 0, 255], np.uint8)


def to_range(value_range: Any, label: str) -> Range | None:
    """Checks a `value_range` argument."""
    if value_range is None:
        return None
    bounds = to_real_array(value_range, f"value_range of {label}").astype(float)
    if bounds.shape != (2,) or not -math.inf < bounds[0] < bounds[1] < math.inf:
        raise ValueError(
            f"value_range of {label} must be finite (low, high) with low < high, "
            f"but got {value_range!r:.60}."
        )
    return float(bounds[0]), float(bounds[1])


def to_uint8(array: Array, value_range: Range | None) -> Array:
    """Converts pixels to uint8 as `Run.image` describes. Values are clipped, and NaN is black."""
    if value_range is None:
        if array.dtype == np.uint8:
            return array
        value_range = _natural_range(array)
    # Halving keeps the width of the widest float64 range finite.
    low, high = (bound / 2 for bound in value_range)
    scaled = array.astype(np.float64)
    scaled *= 0.5
    np.clip(scaled, low, high, out=scaled)
    scaled -= low
    scaled /= high - low or 1.0
    scaled *= 255
    scaled[np.isnan(scaled)] = 0
    pixels: Array = np.rint(scaled, out=scaled).astype(np.uint8)
    return pixels


def to_uint8_like_v1(image: Array) -> Array:
    """Applies the rule of TensorFlow's v1 op to one (height, width, channels) image.

    Without negative values the greatest becomes 255. Otherwise zero becomes 128 and the
    greatest magnitude spans 127. A pixel with a non-finite channel is red.
    """
    if image.dtype == np.uint8:
        return image
    is_good = np.isfinite(image).all(axis=-1, keepdims=True)
    good = np.where(is_good, image, 0)
    # The op finds its scale in float32 and applies it in the image's own precision.
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = np.float32(good.min()), np.float32(good.max())
        peak, span, offset = (max(-low, high), 127, 128) if low < 0 else (high, 255, 0)
        scale = 0 if peak < np.float32(_V1_ZERO) else np.float32(span) / peak
        scaled = good * image.dtype.type(scale) + image.dtype.type(offset)
    pixels = np.nan_to_num(scaled).clip(0, 255).astype(np.uint8)
    return np.where(is_good, pixels, _V1_BAD_COLOR[: image.shape[-1]])


def tiled(images: Array, rows: int, columns: int) -> Array:
    """Lays (count, height, width, channels) out as one picture, row by row. The rest is black."""
    count, height, width, channels = images.shape
    padded = np.pad(images, [(0, rows * columns - count), (0, 0), (0, 0), (0, 0)])
    grid = padded.reshape(rows, columns, height, width, channels).swapaxes(1, 2)
    return grid.reshape(rows * height, columns * width, channels)


def _natural_range(array: Array) -> Range:
    low, high = float(array.min()), float(array.max())
    if not math.isfinite(low + high):
        finite = array[np.isfinite(array)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    top = 255.0 if array.dtype.kind in "iu" else 1.0
    return (0.0, top) if low == high or (low >= 0 and high <= top) else (low, high)
