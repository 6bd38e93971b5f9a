"""PyTorch's arguments for the projector."""

import contextlib
import math
from collections.abc import Mapping, Set
from typing import Any

from scoped_summary.kinds import embedding
from scoped_summary.kinds.kind import Inputs, Subject
from scoped_summary.torch import pictures
from scoped_summary.values.arrays import Array


def inputs_of(vectors: Any, labels: Any, header: Any, images: Any, subject: Subject) -> Inputs:
    """Returns the inputs of an `EmbeddingKind`."""
    if isinstance(labels, Mapping | Set | str):  # Such as a vocabulary or an alphabet.
        labels = list(labels)
    if labels is not None and header:
        labels = _columns(labels, header, subject)
    if images is not None:
        images = _shrunk(pictures.to_batch(images, "NCHW", subject), subject)
    return {"value": vectors, "labels": labels, "images": images}


def moment_of(step: Any) -> str:
    """Returns a step that is no integer as PyTorch's folder name for it, or else `""`."""
    if isinstance(step, str):
        return "" if step.isdecimal() else step.zfill(5)
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if step is None or float(step).is_integer():
            return ""
    return str(step).zfill(5)


def _columns(rows: Any, header: Any, subject: Subject) -> dict[str, Any]:
    if any(len(row) != len(header) for row in rows):
        raise ValueError(f"{subject.label} needs a label for each of {header}.")
    columns: dict[str, Any] = {}
    for name, column in zip(header, zip(*rows, strict=True), strict=True):
        while name in columns:
            name = f"{name}_1"
        columns[name] = column
    return columns


def _shrunk(images: Array, subject: Subject) -> Array:
    stride = math.ceil(max(images.shape[1:3]) / embedding.longest_side(len(images)))
    if stride > 1:
        subject.notify(f"has images too large for the projector, which are shrunk {stride}-fold")
    return images[:, ::stride, ::stride]
