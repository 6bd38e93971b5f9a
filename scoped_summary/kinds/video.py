"""Videos, as animated GIFs, which TensorBoard's image dashboard plays."""

import dataclasses
import io
import struct
from typing import Any

import numpy as np
import PIL.Image

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import image, pixels
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_real_array

# GIF counts in hundredths of a second, and browsers slow down any delay under two.
_MIN_DELAY, _MAX_DELAY = 2, 0xFFFF
_MAX_SIDE = 0xFFFF


@dataclasses.dataclass(frozen=True)
class VideoKind(Kind):
    """One GIF with all clips side by side. `Run.video` gives the shapes and the options."""

    name = "video"
    suffix = "/gif"
    batch_ranks = (5,)

    fps: float = 10
    max_outputs: int | None = None
    value_range: Any = None
    channels_first: bool = False

    @classmethod
    def stored_as(cls) -> type[Kind]:
        return image.ImageKind

    def checked(self, label: str) -> Kind:
        limit = arguments.to_limit(self.max_outputs, label)
        fps = arguments.to_positive(self.fps, f"fps of {label}")
        return dataclasses.replace(self, max_outputs=limit, fps=fps)

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        bounds = pixels.to_range(self.value_range, subject.label)
        clips = _to_clips(inputs["value"], subject.label, self.channels_first)[: self.max_outputs]
        image.check_pixels(clips, subject)
        tiled = np.concatenate([pixels.to_uint8(clip, bounds) for clip in clips], axis=2)
        return [image.image_value(_gif(tiled, self.fps, subject.label), tiled.shape[1:])]


def _gif(tiled: Array, fps: float, label: str) -> bytes:
    # Rounding each frame's start, not its length, keeps the mean rate right.
    starts = np.arange(len(tiled) + 1) * min(max(100 / fps, _MIN_DELAY), _MAX_DELAY)
    delays = (10 * np.diff(np.floor(starts + 0.5).astype(int))).tolist()
    if max(tiled.shape[1:3]) > _MAX_SIDE:
        raise ValueError(
            f"{label} would be {tiled.shape[2]} by {tiled.shape[1]} pixels, and a GIF's sides "
            f"are at most {_MAX_SIDE}. Pass a smaller max_outputs."
        )
    first, *rest = map(_opaque, tiled)
    buffer = io.BytesIO()
    try:
        first.save(
            buffer,
            "GIF",
            save_all=True,
            append_images=rest,
            duration=delays if rest else delays[0],
            loop=0,
        )
    except (OverflowError, struct.error) as error:  # Pillow adds up equal frames' delays.
        raise ValueError(
            f"{label} stands still for over {_MAX_DELAY // 100} seconds, which a GIF cannot "
            "hold. Pass fewer frames or a higher fps."
        ) from error
    return buffer.getvalue()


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
