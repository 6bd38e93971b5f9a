"""Videos, as animated GIFs, which TensorBoard's image dashboard plays."""

import io
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
import PIL.Image

from scoped_summary.encoding import arguments, image, pixels
from scoped_summary.encoding.arrays import Array, to_real_array
from scoped_summary.events.protos import Summary

# GIF counts in hundredths of a second, and browsers slow down any delay under two.
_MIN_DELAY, _MAX_DELAY = 2, 0xFFFF
_MAX_SIDE = 0xFFFF


def encode(
    frames: Any,
    label: str,
    notify: Callable[[str], None],
    *,
    fps: float,
    max_outputs: int | None,
    value_range: Any = None,
    channels_first: bool = False,
) -> Summary.Value:
    """Returns one GIF with all clips side by side. `Run.video` gives the shapes."""
    delay = round(
        min(max(100 / arguments.to_positive(fps, f"fps of {label}"), _MIN_DELAY), _MAX_DELAY)
    )
    bounds = pixels.to_range(value_range, label)
    clips = _to_clips(frames, label, channels_first)[:max_outputs]
    image.check_pixels(clips, label, notify)
    tiled = np.concatenate([pixels.to_uint8(clip, bounds) for clip in clips], axis=2)
    if max(tiled.shape[1:3]) > _MAX_SIDE:
        raise ValueError(
            f"{label} would be {tiled.shape[2]} by {tiled.shape[1]} pixels, and a GIF's sides "
            f"are at most {_MAX_SIDE}. Pass a smaller max_outputs."
        )
    first, *rest = map(_opaque, tiled)
    buffer = io.BytesIO()
    try:
        first.save(buffer, "GIF", save_all=True, append_images=rest, duration=10 * delay, loop=0)
    except (OverflowError, struct.error) as error:  # Pillow adds up equal frames' delays.
        raise ValueError(
            f"{label} stands still for over {_MAX_DELAY // 100} seconds, which a GIF cannot "
            "hold. Pass fewer frames or a higher fps."
        ) from error
    return image.image_value(buffer.getvalue(), tiled.shape[1:])


def _to_clips(frames: Any, label: str, channels_first: bool) -> Array:
    """Returns (batch, time, height, width, channels)."""
    if isinstance(frames, list | tuple) and frames and isinstance(frames[0], PIL.Image.Image):
        frames = [image.from_pillow(f) if isinstance(f, PIL.Image.Image) else f for f in frames]
        channels_first = False
    array = to_real_array(frames, label)
    if array.ndim == 3:
        return array[None, ..., None]
    if array.ndim not in (4, 5):
        raise ValueError(
            f"{label} has shape {array.shape}. Pass (time, height, width), "
            "(time, height, width, channels) or a batch of the latter."
        )
    array = image.channels_last(array, label, channels_first, "batch, time")
    return array[None] if array.ndim == 4 else array


def _opaque(frame: Array) -> PIL.Image.Image:
    picture = image.to_pillow(frame)
    if picture.mode in ("L", "RGB"):
        return picture
    # GIF has no partial transparency.
    paper = PIL.Image.new("RGBA", picture.size, "white")
    return PIL.Image.alpha_composite(paper, picture.convert("RGBA")).convert("RGB")
