"""PyTorch's conventions for pixels: named axes, floats up to 1, and batches as grids."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from scoped_summary.kinds import image, pixels
from scoped_summary.kinds.kind import Subject
from scoped_summary.values.arrays import Array, to_real_array

_COLUMNS = 8


def to_batch(given: Any, dataformats: str, subject: Subject) -> Array:
    """Returns uint8 (count, height, width, channels), with grey as three channels."""
    array, axes = to_real_array(given, subject.label), dataformats.upper()
    missing = "".join(axis for axis in "NC" if axis not in axes)
    if len(axes) != array.ndim or sorted(axes + missing) != sorted("NHWC"):
        raise ValueError(
            f"{subject.label} has shape {array.shape}, but dataformats is {dataformats!r}. Name "
            "each axis once, as in 'CHW', 'HWC', 'HW' or 'NCHW'."
        )
    array = np.expand_dims(array, tuple(range(array.ndim, 4)))
    batch: Array = array.transpose([(axes + missing).index(axis) for axis in "NHWC"])
    if batch.shape[-1] > 4:
        raise ValueError(
            f"{subject.label} has {batch.shape[-1]} channels by dataformats={dataformats!r}. Pass "
            "the order that its axes have."
        )
    batch = _to_uint8(batch, subject)
    return batch.repeat(3, axis=-1) if batch.shape[-1] == 1 else batch


def to_grid(batch: Array) -> Array:
    """Returns a batch as one picture."""
    return pixels.tiled(batch, math.ceil(len(batch) / _COLUMNS), min(len(batch), _COLUMNS))


def to_frames(given: Any, subject: Subject) -> Array:
    """Returns (clips, time, channels, height, width) as one clip, with the channels last."""
    clips = to_real_array(given, subject.label)
    if clips.ndim != 5 or clips.shape[2] > 4:
        raise ValueError(
            f"{subject.label} has shape {clips.shape}. Pass (clips, time, channels, height, width)."
        )
    frames = _to_uint8(clips, subject).transpose(1, 0, 3, 4, 2)
    doublings = (len(clips) - 1).bit_length()
    rows, columns = 2 ** (doublings // 2), 2 ** (doublings - doublings // 2)
    return np.stack([pixels.tiled(frame, rows, columns) for frame in frames])


def with_boxes(picture: Array, boxes: Any, labels: Any, rescale: float, subject: Subject) -> Array:
    """Draws (left, top, right, bottom) boxes in red, with their labels, and then scales."""
    rows = np.atleast_2d(to_real_array(boxes, f"box_tensor of {subject.label}"))
    if rows.size and (rows.ndim != 2 or rows.shape[1] < 4):
        raise ValueError(f"box_tensor of {subject.label} has shape {rows.shape}. Pass (boxes, 4).")
    corners = rows[:, :4].tolist() if rows.size else []  # A score or a class may follow.
    texts = (
        [labels] if isinstance(labels, str) else [""] * len(corners) if labels is None else labels
    )
    if len(texts) != len(corners):
        subject.notify("has not one label for each box, so the labels are left out")
        texts = [""] * len(corners)
    canvas = image.to_pillow(picture)
    pen = PIL.ImageDraw.Draw(canvas)
    for (left, top, right, bottom), text in zip(corners, map(str, texts), strict=True):
        outline = [(left, top), (left, bottom), (right, bottom), (right, top), (left, top)]
        pen.line(outline, fill="red", width=2)
        if text:
            place = left + 1, bottom - pen.textbbox((0, 0), text)[3] - 1
            pen.rectangle(pen.textbbox(place, text), fill="red")
            pen.text(place, text, fill="black")
    size = int(canvas.width * rescale), int(canvas.height * rescale)
    return np.asarray(canvas.resize(size, PIL.Image.Resampling.LANCZOS))


def from_figures(figures: Sequence[Any]) -> Array:
    """Returns matplotlib figures as a batch, each at the top left of a white sheet of one size."""
    rendered = []
    for figure in figures:
        # The user's settings for saved files would crop, rescale or recolour it.
        as_shown = {"dpi": figure.dpi, "bbox_inches": figure.bbox_inches, "transparent": False}
        figure.savefig(
            buffer := io.BytesIO(), format="png", facecolor="auto", edgecolor="auto", **as_shown
        )
        rendered.append(np.asarray(PIL.Image.open(buffer).convert("RGB")))
    batch = np.full((len(rendered), *np.max([each.shape for each in rendered], 0)), 255, np.uint8)
    for sheet, each in zip(batch, rendered, strict=True):
        sheet[: each.shape[0], : each.shape[1]] = each
    return batch


def _to_uint8(array: Array, subject: Subject) -> Array:
    image.check_pixels(array, subject)
    if array.dtype == np.uint8:
        return array
    scaled = np.nan_to_num(array.astype(np.float32) * 255)
    if scaled.min() <= -1 or scaled.max() >= 256:
        subject.notify("has pixels outside [0, 1], which are clipped. Scale it, or pass uint8")
    return scaled.clip(0, 255).astype(np.uint8)
