"""Vectors for TensorBoard's projector, which reads them from files beside the event files.

The event holds only their shape. It lets readers list them, and TensorBoard see the run.
"""

import contextlib
import dataclasses
import hashlib
import io
import itertools
import math
import os
import posixpath
import re
import threading
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np
from google.protobuf import text_format
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig

from scoped_summary import names
from scoped_summary.events.protos import Summary
from scoped_summary.events.storage import Storage
from scoped_summary.kinds import image, pixels, tensor
from scoped_summary.kinds.kind import Inputs, Place, Subject
from scoped_summary.values.arrays import Array, to_array, to_real_array

_CONFIG = "projector_config.pbtxt"
_MAX_SPRITE_SIDE = 8192
_MAX_FOLDER_BYTES = 200
_UNSAFE_IN_FOLDER = re.compile(r'[%/\\<>:"|?*\x00-\x1f]|[. ]\Z|(?<=t)f(?=events)')
_BREAKS_A_ROW = re.compile("[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]")
# The projector skips a row of white space, which would shift every later label. This is none.
_BLANK = "\N{ZERO WIDTH SPACE}"

_config_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_config_lock=threading.RLock()))


@dataclasses.dataclass(frozen=True)
class EmbeddingKind(tensor.PluginKind):
    """Vectors as the value, and perhaps labels and images. `Run.embedding` gives the shapes.

    Attributes:
        moment: Text to take the step's place in the projector. The tag ends in `:` and this.
    """

    name = "embedding"
    plugin = "projector"

    moment: str = ""

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        shape = tensor.to_proto(_checked(inputs, subject)[0].shape, subject.label)
        return [Summary.Value(metadata=self.metadata(), tensor=shape)]

    def save_files(self, inputs: Inputs, subject: Subject, place: Place) -> None:
        """See `Kind.save_files`. They count once the config names them, which is written last."""
        vectors, labels, thumbnails = _checked(inputs, subject)
        np.savetxt(numbers := io.BytesIO(), vectors, "%.9g", "\t")
        tag = place.tag.removesuffix(f":{self.moment}") if self.moment else place.tag
        moment = self.moment or f"{place.step:05d}"
        with _config_lock:
            config = _read_config(place.storage, config_path := posixpath.join(place.run, _CONFIG))
            folder = _unused_folder(config, f"{_as_folder(moment)}/{_as_folder(tag)}")

            def saved(name: str, data: bytes) -> str:
                place.storage.write_whole(posixpath.join(place.run, folder, name), data)
                return f"{folder}/{name}"

            name = f"{tag}:{moment}"
            for replaced in [each for each in config.embeddings if each.tensor_name == name]:
                config.embeddings.remove(replaced)
            info = config.embeddings.add(tensor_name=name, tensor_shape=vectors.shape)
            info.tensor_path = saved("tensors.tsv", numbers.getvalue())
            if labels is not None:
                info.metadata_path = saved("metadata.tsv", labels)
            if thumbnails is not None:
                info.sprite.image_path = saved("sprite.png", _sprite(thumbnails))
                info.sprite.single_image_dim[:] = thumbnails.shape[2:0:-1]
            place.storage.write_whole(config_path, text_format.MessageToString(config).encode())


def longest_side(count: int) -> int:
    """Returns the most pixels that a side of each of so many thumbnails may have."""
    return _MAX_SPRITE_SIDE // _across(count)


def _checked(inputs: Inputs, subject: Subject) -> tuple[Array, bytes | None, Array | None]:
    label, labels, images = subject.label, inputs.get("labels"), inputs.get("images")
    vectors = to_real_array(inputs["value"], label).astype(np.float32, copy=False)
    if vectors.ndim != 2 or not vectors.size:
        raise ValueError(f"{label} has shape {vectors.shape}. Pass (count, dimensions).")
    if not np.isfinite(vectors).all():
        subject.notify("holds NaN or infinite values, which the projector cannot place")
    return (
        vectors,
        None if labels is None else _table(labels, len(vectors), f"labels of {label}"),
        None if images is None else _thumbnails(images, len(vectors), f"images of {label}"),
    )


def _table(labels: Any, count: int, label: str) -> bytes:
    is_named = isinstance(labels, Mapping) or hasattr(labels, "columns")
    columns = {key: labels[key] for key in labels} if is_named else {"label": labels}
    for column in columns.values() or [None]:
        if isinstance(column, str | bytes | set) or not isinstance(column, Sized):
            raise TypeError(f"{label} must be a list, or a dict of lists, but got {labels!r:.60}.")
        if len(column) != count:
            raise ValueError(f"{label} are {len(column):,}, for {count:,} vectors. Pass one each.")
    rows: Iterable[Any] = zip(*(_listed(each, label) for each in columns.values()), strict=True)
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


def _read_config(storage: Storage, path: str) -> Any:
    text = b""
    with contextlib.suppress(FileNotFoundError):
        size, _ = storage.stat(path)
        text = storage.read(path, 0, size) if size else b""
    try:
        return text_format.Parse(text, ProjectorConfig())
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise ValueError(f"{storage.locate(path)} is damaged ({error}). Mend or move it.") from None


def _as_folder(text: str) -> str:
    safe = _UNSAFE_IN_FOLDER.sub(lambda match: f"%{ord(match[0]):02x}", text)
    fits = len(safe.encode()) <= _MAX_FOLDER_BYTES
    return safe if fits else hashlib.sha256(safe.encode()).hexdigest()[:16]


def _unused_folder(config: Any, first: str) -> str:
    """Returns one that the config does not name, so that a failure leaves what it does whole."""
    taken = {posixpath.dirname(each.tensor_path).casefold() for each in config.embeddings}
    folders = (f"{first}_{number}" if number else first for number in itertools.count())
    return next(folder for folder in folders if folder.casefold() not in taken)
