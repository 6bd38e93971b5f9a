"""Summary values back to host values, from TensorFlow 1's encodings or TensorFlow 2's."""

import dataclasses
import io
import math
import wave
from typing import Any

import numpy as np
import PIL.Image
from tensorboard.compat.proto import types_pb2

from scoped_summary.encoding.arrays import Array
from scoped_summary.encoding.histogram import EMPTY, Histogram
from scoped_summary.encoding.tensor import DTYPES
from scoped_summary.events.protos import Summary, TensorProto

_NUMPY_DTYPES = {number: np.dtype(name).newbyteorder("<") for name, number in DTYPES.items()}
# Where a TensorProto without packed content lists its numbers, if not in int_val.
_LIST_FIELDS = {
    "float32": "float_val",
    "float64": "double_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
}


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
class Audio:
    """A clip.

    Attributes:
        data: The WAV file's bytes.
        sample_rate: In hertz.
    """

    data: bytes = dataclasses.field(repr=False)
    sample_rate: float

    def to_array(self) -> Array:
        """Returns the int16 samples, shaped (frames, channels)."""
        with wave.open(io.BytesIO(self.data)) as file:
            if file.getsampwidth() != 2:
                raise ValueError("The clip is not 16-bit. Decode its data with an audio library.")
            frames = file.readframes(file.getnframes())
            return np.frombuffer(frames, np.int16).reshape(-1, file.getnchannels())


def decode(value: Summary.Value, kind: str) -> list[Any]:
    """Returns what a value holds. Only TensorFlow 2's images and audio hold several things."""
    if kind == "scalar":
        return [to_number(value)]
    if kind == "histogram":
        return [_histogram(value)]
    if kind == "image":
        return _images(value)
    if kind == "audio":
        return _clips(value)
    array = to_array(value.tensor)
    if kind == "text":
        if array.shape == (1,) and value.tag.endswith("/text_summary"):
            array = array.reshape(())  # PyTorch and tensorboardX wrap their one string in a list.
        return [np.vectorize(_to_text, otypes=[object])(array).tolist()]
    return [array]


def to_number(value: Summary.Value) -> float:
    """Returns a scalar's number, or raises `ValueError` if it is not one number."""
    if value.HasField("simple_value"):
        return float(value.simple_value)
    array = to_array(value.tensor)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise ValueError(f"Scalar {value.tag!r} holds {array.dtype} of shape {array.shape}.")
    return float(array.item())


def to_array(tensor: TensorProto) -> Array:
    """Returns a tensor's content. Strings are `bytes`, and bfloat16 widens to float32."""
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    flat = _elements(tensor)
    size = math.prod(shape)
    if len(flat) >= size:
        return flat.reshape(shape)
    # The format may leave out repeats of the last element, or all zeros.
    last = flat[-1] if len(flat) else b"" if flat.dtype == object else 0
    if len(flat) <= 1:  # A view, as a few bytes can claim any shape.
        return np.broadcast_to(np.array(last, flat.dtype), shape)
    return np.concatenate([flat, np.full(size - len(flat), last, flat.dtype)]).reshape(shape)


def _elements(tensor: TensorProto) -> Array:
    content = tensor.tensor_content
    if tensor.dtype == types_pb2.DT_STRING:
        return np.array(list(tensor.string_val), dtype=object)
    if tensor.dtype in (types_pb2.DT_HALF, types_pb2.DT_BFLOAT16):
        bits = np.frombuffer(content, "<u2") if content else np.array(tensor.half_val, np.uint16)
        if tensor.dtype == types_pb2.DT_HALF:
            return bits.astype(np.uint16).view(np.float16)
        return (bits.astype(np.uint32) << 16).view(np.float32)
    dtype = _NUMPY_DTYPES.get(tensor.dtype)
    if dtype is None:
        raise ValueError(f"Tensors of TensorFlow's dtype number {tensor.dtype} cannot be read.")
    if content:
        return np.frombuffer(content, dtype).copy()
    listed = list(getattr(tensor, _LIST_FIELDS.get(dtype.name, "int_val")))
    if dtype.kind == "c":
        return np.array(listed, np.finfo(dtype).dtype).view(dtype)
    return np.array(listed).astype(dtype) if dtype.itemsize < 4 else np.array(listed, dtype)


def _to_text(cell: Any) -> str:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _histogram(value: Summary.Value) -> Histogram:
    if value.HasField("histo"):
        histo = value.histo
        counts = np.array(histo.bucket)
        if not counts.any():
            return EMPTY
        # v1's outer buckets are empty and reach to infinity. TensorBoard trims them likewise.
        first, last = np.flatnonzero(counts)[[0, -1]]
        edges = np.array([histo.min, *histo.bucket_limit[first:last], histo.max])
        statistics = int(histo.num), histo.min, histo.max, histo.sum, histo.sum_squares
        return Histogram(edges, counts[first : last + 1], *statistics)
    left, right, counts = to_array(value.tensor).astype(float).reshape(-1, 3).T
    edges = np.append(left, right[-1:])
    low, high = map(float, edges[[0, -1]] if len(edges) else (0, 0))
    return Histogram(edges, counts, int(counts.sum()), low, high, None, None)


def _images(value: Summary.Value) -> list[Image]:
    if value.HasField("image"):
        return [Image(value.image.encoded_image_string, value.image.width, value.image.height)]
    width, height, *files = value.tensor.string_val
    return [Image(data, int(width), int(height)) for data in files]


def _clips(value: Summary.Value) -> list[Audio]:
    if value.HasField("audio"):
        return [Audio(value.audio.encoded_audio_string, value.audio.sample_rate)]
    table = to_array(value.tensor)
    files = table[:, 0] if table.ndim == 2 else table.ravel()  # The second column has labels.
    return [Audio(data, _sample_rate(data)) for data in files]


def _sample_rate(data: bytes) -> float:
    try:
        with wave.open(io.BytesIO(data)) as file:
            return float(file.getframerate())
    except (wave.Error, EOFError):
        return math.nan
