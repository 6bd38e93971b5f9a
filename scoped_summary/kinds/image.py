"""Images, as PNG."""

import dataclasses
import io
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import pixels
from scoped_summary.kinds.kind import Inputs, NumberedKind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_real_array

_MAX_CHANNELS = 4
_NUMERIC_MODES = ("L", "LA", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")

# Pillow would import its formats at the first save, and a fork amid an import can hang.
PIL.Image.preinit()


@dataclasses.dataclass(frozen=True)
class Image:
    """A picture or an animation.

    Attributes:
        data: The file's bytes, usually PNG or GIF.
        width: In pixels.
        height: In pixels.
    """

    data: bytes = dataclasses.field(repr=False)
    width: int
    height: int

    def to_array(self) -> Array:
        """Returns the pixels. Of an animation, that is the first frame."""
        with PIL.Image.open(io.BytesIO(self.data)) as picture:
            return np.asarray(picture.convert("RGB") if picture.mode == "P" else picture)


@dataclasses.dataclass(frozen=True)
class ImageKind(NumberedKind):
    """Pictures. `Run.image` gives the shapes and the options.

    Attributes:
        like_v1: Whether the shape and the pixels are instead those of TensorFlow's v1 op.
    """

    name = "image"
    plugin = "images"
    v1_field = "image"
    suffix = "/image"
    batch_ranks = (4,)

    value_range: Any = None
    channels_first: bool = False
    like_v1: bool = False

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        if self.like_v1:
            batch = _to_v1_batch(inputs["value"], subject.label)[: self.max_outputs]
            return [png(pixels.to_uint8_like_v1(image)) for image in batch]
        bounds = pixels.to_range(self.value_range, subject.label)
        values = []
        for image in _split(inputs["value"], subject, self.channels_first)[: self.max_outputs]:
            if isinstance(image, bytes):
                values.append(_as_it_is(image, subject.label))
            else:
                check_pixels(image, subject)
                values.append(png(pixels.to_uint8(image, bounds)))
        return values

    @classmethod
    def decode(cls, value: Summary.Value) -> list[Image]:
        if value.HasField("image"):
            return [Image(value.image.encoded_image_string, value.image.width, value.image.height)]
        width, height, *files = value.tensor.string_val
        return [Image(data, int(width), int(height)) for data in files]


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


def check_pixels(array: Array, subject: Subject) -> None:
    """Refuses a picture that is empty or too large, and warns of NaN in it."""
    if not array.size:
        raise ValueError(f"{subject.label} has shape {array.shape}, which holds no pixels.")
    arguments.check_size(array.size, subject.label)
    if array.dtype.kind in "fV" and np.isnan(array).any():
        subject.notify("holds NaN, which is shown as black")


def _to_v1_batch(images: Any, label: str) -> Array:
    batch = to_real_array(images, label)
    if batch.ndim != 4 or batch.shape[-1] not in (1, 3, 4) or 0 in batch.shape[1:]:
        raise ValueError(
            f"{label} has shape {batch.shape}. Pass (batch, height, width, 1, 3 or 4 channels)."
        )
    arguments.check_size(batch[:1].size, label)
    is_native = batch.dtype.name in ("uint8", "float16", "float32", "float64")
    return batch if is_native else batch.astype(np.float32)


def _split(images: Any, subject: Subject, channels_first: bool) -> Sequence[Array | bytes]:
    """Returns each image as (height, width, channels), or as the bytes of its file."""
    label = subject.label
    if isinstance(images, bytes | bytearray):
        return [bytes(images)]
    if isinstance(images, PIL.Image.Image):
        return [from_pillow(images)]
    if isinstance(images, list | tuple) and _is_list_of_images(images, label):
        return [one for item in images for one in _split(item, subject, channels_first)]
    array = to_real_array(images, label)
    if array.ndim == 2:
        return [array[..., None]]
    if array.ndim == 3 and not channels_first and array.shape[-1] > _MAX_CHANNELS:
        if len(array) == 3:
            subject.notify(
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
    is_whole = isinstance(items[0], PIL.Image.Image | bytes | bytearray)
    return is_whole or to_real_array(items[0], label).ndim >= 2


def _as_it_is(data: bytes, label: str) -> Summary.Value:
    arguments.check_size(len(data), label)
    try:
        with PIL.Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF")) as picture:
            return image_value(data, (picture.height, picture.width, len(picture.getbands())))
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ValueError(
            f"{label} is bytes, but not a PNG, JPEG or GIF file that can be shown. Decode it, and "
            "pass the pixels."
        ) from error


def png(image: Array) -> Summary.Value:
    """Encodes a uint8 (height, width, channels) array as a PNG, in a summary value."""
    buffer = io.BytesIO()
    to_pillow(image).save(buffer, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return image_value(buffer.getvalue(), image.shape)
