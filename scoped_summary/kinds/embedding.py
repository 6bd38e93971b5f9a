"""Vectors for TensorBoard's projector, which reads them from files beside the event files.

The event holds only their shape. It lets readers list them, and TensorBoard see the run.
"""

import dataclasses
import hashlib
import io
import itertools
import math
import posixpath
import re
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np
from tensorboard.plugins.projector.projector_config_pb2 import EmbeddingInfo

from scoped_summary import names
from scoped_summary.events.protos import Summary
from scoped_summary.kinds import image, pixels, projector, tensor
from scoped_summary.kinds.kind import Inputs, Place, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_array, to_real_array

_MAX_SPRITE_SIDE = 8192
_MAX_FOLDER_BYTES = 200
_UNSAFE_IN_FOLDER = re.compile(r'[%/\\<>:"|?*\x00-\x1f]|[. ]\Z|(?<=t)f(?=events)')
_BREAKS_A_ROW = re.compile("[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]")
# The projector skips a row of white space, which would shift every later label. This is none.
_BLANK = "\N{ZERO WIDTH SPACE}"


@dataclasses.dataclass(frozen=True)
class EmbeddingKind(tensor.PluginKind):
    """An embedding: vectors, with optional labels and images, as for `Run.embedding`.

    Attributes:
        moment: Text to take the step's place in the projector. The tag ends in `:` and this.
    """

    name = "embedding"
    plugin = "projector"

    moment: str = ""

    def prepared(self, inputs: Inputs, subject: Subject) -> Inputs:
        """Returns float32 vectors, the labels as a table's bytes, and the thumbnails."""
        label, labels, images = subject.label, inputs.get("labels"), inputs.get("images")
        vectors = to_real_array(inputs["value"], label)
        if vectors.ndim != 2 or not vectors.size:
            raise ValueError(f"{label} has shape {vectors.shape}. Pass (count, dimensions).")
        arguments.check_size(4 * vectors.size, label)
        vectors, count = vectors.astype(np.float32, copy=False), len(vectors)
        if not np.isfinite(vectors).all():
            subject.notify("holds NaN or infinite values, which the projector cannot place")
        return {
            "value": vectors,
            "labels": None if labels is None else _table(labels, count, f"labels of {label}"),
            "images": None if images is None else _thumbnails(images, count, f"images of {label}"),
        }

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        shape = tensor.to_proto(inputs["value"].shape, subject.label)
        return [Summary.Value(metadata=self.metadata(), tensor=shape)]

    def save_files(self, inputs: Inputs, place: Place) -> None:
        """See `Kind.save_files`. They count once the config names them, which is written last."""
        vectors, labels, thumbnails = inputs["value"], inputs["labels"], inputs["images"]
        np.savetxt(numbers := io.BytesIO(), vectors, "%.9g", "\t")
        tag = place.tag.removesuffix(f":{self.moment}") if self.moment else place.tag
        moment = self.moment or f"{place.step:05d}"
        with projector.lock:
            config = projector.Config.read(place.storage, place.run)
            folder = config.unused_folder(f"{_as_folder(moment)}/{_as_folder(tag)}")

            def saved(name: str, data: bytes) -> str:
                place.storage.write_whole(posixpath.join(place.run, folder, name), data)
                return f"{folder}/{name}"

            info = EmbeddingInfo(tensor_name=f"{tag}:{moment}", tensor_shape=vectors.shape)
            info.tensor_path = saved("tensors.tsv", numbers.getvalue())
            if labels is not None:
                info.metadata_path = saved("metadata.tsv", labels)
            if thumbnails is not None:
                info.sprite.image_path = saved("sprite.png", _sprite(thumbnails))
                info.sprite.single_image_dim[:] = thumbnails.shape[2:0:-1]
            config.save_with(info, place.storage, place.run)


def longest_side(count: int) -> int:
    """Returns the largest side, in pixels, at which `count` thumbnails fit in one sprite."""
    return _MAX_SPRITE_SIDE // _across(count)


def _table(labels: Any, count: int, label: str) -> bytes:
    is_named = isinstance(labels, Mapping) or hasattr(labels, "columns")
    columns = {key: labels[key] for key in labels} if is_named else {"label": labels}
    for column in columns.values() or [None]:
        if isinstance(column, str | bytes | set) or not isinstance(column, Sized):
            raise TypeError(f"{label} must be a list, or a dict of lists, but got {labels!r:.60}.")
        if len(column) != count:
            raise ValueError(f"{label} are {len(column):,}, for {count:,} vectors. Pass one each.")
    rows: Iterable[Any] = zip(*(_listed(column, label) for column in columns.values()), strict=True)
    if len(columns) > 1:  # The projector takes the first row for a heading only then.
        rows = itertools.chain([columns], rows)
    return "".join("\t".join(map(_cell, row)) + "\n" for row in rows).encode()


def _listed(column: Any, label: str) -> Any:
    return column if isinstance(column, list | tuple) else to_array(column, label)


def _cell(item: Any) -> str:
    if isinstance(item, np.floating):  # As a Python float, float32's 0.1 has 17 digits.
        return str(item)
    item = item.tolist() if hasattr(item, "tolist") else item
    item = item.numpy() if hasattr(item, "numpy") else item
    text = item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)
    text = _BREAKS_A_ROW.sub(lambda match: names.printable(match[0]), text)
    return text if text.replace("\ufeff", "").strip() else text + _BLANK


def _thumbnails(images: Any, count: int, label: str) -> Array:
    array = to_real_array(images, label)
    array = array[..., None] if array.ndim == 3 else array
    if array.ndim != 4 or len(array) != count or not array.size or array.shape[-1] > 4:
        raise ValueError(
            f"{label} have shape {array.shape}. Pass ({count}, height, width), or that with 1 to "
            "4 channels last."
        )
    if max(array.shape[1:3]) > longest_side(count):
        raise ValueError(
            f"{label} would tile to over {_MAX_SPRITE_SIDE} pixels a side, which the projector "
            f"cannot load. Shrink them to {longest_side(count)} pixels."
        )
    return array


def _across(count: int) -> int:
    return math.isqrt(count - 1) + 1


def _sprite(thumbnails: Array) -> bytes:
    across = _across(len(thumbnails))
    sheet = pixels.tiled(pixels.to_uint8(thumbnails, None), across, across)
    return bytes(image.png(sheet).image.encoded_image_string)


def _as_folder(text: str) -> str:
    safe = names.unreserved(_UNSAFE_IN_FOLDER.sub(lambda match: f"%{ord(match[0]):02x}", text))
    fits = len(safe.encode()) <= _MAX_FOLDER_BYTES
    return safe if fits else hashlib.sha256(safe.encode()).hexdigest()[:16]
