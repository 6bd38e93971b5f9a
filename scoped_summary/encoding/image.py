"""Images and matplotlib figures, as PNG."""

import io
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import PIL.Image

from scoped_summary.encoding import arguments, pixels
from scoped_summary.encoding.arrays import Array, to_real_array
from scoped_summary.events.protos import Summary

_MAX_CHANNELS = 4
_NUMERIC_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")

# Pillow would import its formats at the first save, and a fork amid an import can hang.
PIL.Image.preinit()


def encode(
    images: Any,
    label: str,
    notify: Callable[[str], None],
    *,
    max_outputs: int | None,
    value_range: Any,
    channels_first: bool,
) -> list[Summary.Value]:
    """Returns a value for each image. `Run.image` gives the shapes and ranges."""
    bounds = pixels.to_range(value_range, label)
    values = []
    for image in _split(images, label, notify, channels_first)[:max_outputs]:
        check_pixels(image, label, notify)
        values.append(_png(pixels.to_uint8(image, bounds)))
    return values


def encode_like_v1(batch: Array, max_outputs: int | None, label: str) -> list[Summary.Value]:
    """Returns values with the pixels that TensorFlow's v1 op would give."""
    if batch.ndim != 4 or batch.shape[-1] not in (1, 3, 4) or 0 in batch.shape[1:]:
        raise ValueError(
            f"{label} has shape {batch.shape}. Pass (batch, height, width, 1, 3 or 4 channels)."
        )
    arguments.check_size(batch[:1].size, label)
    return [_png(pixels.to_uint8_like_v1(image)) for image in batch[:max_outputs]]


def encode_figure(figure: Any, label: str) -> Summary.Value:
    """Renders a matplotlib figure."""
    if not hasattr(figure, "savefig"):
        raise TypeError(f"{label} must be a matplotlib Figure, but got {type(figure).__name__}.")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    with PIL.Image.open(buffer) as rendered:
        return image_value(buffer.getvalue(), (rendered.height, rendered.width, _MAX_CHANNELS))


def close_figure(figure: Any) -> None:
    """Lets pyplot, if it is in use, forget a figure."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and isinstance(figure, pyplot.Figure):
        pyplot.close(figure)


def image_value(data: bytes, shape: tuple[int, ...]) -> Summary.Value:
    """Returns the value for an encoded picture of shape (height, width, channels)."""
    height, width, channels = shape
    return Summary.Value(
        image=Summary.Image(
            height=height, width=width, colorspace=channels, encoded_image_string=data
        )
    )


def from_pillow(image: PIL.Image.Image) -> Array:
    """Returns a Pillow image as (height, width, channels), resolving any palette."""
    if image.mode not in _NUMERIC_MODES:
        has_alpha = "transparency" in image.info or image.mode[-1] in "Aa"
        image = image.convert("RGBA" if has_alpha else "RGB")
    return np.atleast_3d(np.asarray(image))


def to_pillow(image: Array) -> PIL.Image.Image:
    """Returns uint8 (height, width, channels) as a Pillow image."""
    return PIL.Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)


def channels_last(array: Array, label: str, channels_first: bool, layout: str) -> Array:
    """Moves the channels to the end, and checks that there are 1 to 4 of them."""
    moved = np.moveaxis(array, -3, -1) if channels_first else array
    channels = moved.shape[-1]
    if 1 <= channels <= _MAX_CHANNELS:
        return moved
    found, fix = ("has", "Leave out") if channels_first else ("ends in", "Pass")
    raise ValueError(
        f"{label} has shape {array.shape}, which {found} {channels} channels. {fix} "
        f"channels_first=True, or pass an array shaped ({layout}, height, width, 1 to 4)."
    )


def check_pixels(array: Array, label: str, notify: Callable[[str], None]) -> None:
    """Refuses a picture that is empty or too large, and tells of NaN in it."""
    if not array.size:
        raise ValueError(f"{label} has shape {array.shape}, which holds no pixels.")
    arguments.check_size(array.size, label)
    if array.dtype.kind in "fV" and np.isnan(array).any():
        notify("holds NaN, which is shown as black")


def _split(
    images: Any, label: str, notify: Callable[[str], None], channels_first: bool
) -> list[Array]:
    """Returns each image as (height, width, channels)."""
    if isinstance(images, PIL.Image.Image):
        return [from_pillow(images)]
    if isinstance(images, list | tuple) and _is_list_of_images(images, label):
        return [one for item in images for one in _split(item, label, notify, channels_first)]
    array = to_real_array(images, label)
    if array.ndim == 2:
        return [array[..., None]]
    if array.ndim == 3 and not channels_first and array.shape[-1] > _MAX_CHANNELS:
        if len(array) == 3:
            notify(
                f"has shape {array.shape}, which is read as three grey images. Pass "
                "channels_first=True for one colour image, or add a last axis to confirm"
            )
        return list(array[..., None])
    if array.ndim not in (3, 4):
        raise ValueError(
            f"{label} has shape {array.shape}. Pass (height, width), (height, width, channels) "
            "or a batch of either."
        )
    array = channels_last(array, label, channels_first, "batch")
    return [array] if array.ndim == 3 else list(array)


def _is_list_of_images(items: list[Any] | tuple[Any, ...], label: str) -> bool:
    """Tells a list of images from the nested lists that spell out one array."""
    if all(isinstance(item, list | tuple) for item in items):
        return len({to_real_array(item, label).shape for item in items}) != 1
    return isinstance(items[0], PIL.Image.Image) or to_real_array(items[0], label).ndim >= 2


def _png(image: Array) -> Summary.Value:
    buffer = io.BytesIO()
    to_pillow(image).save(buffer, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return image_value(buffer.getvalue(), image.shape)
