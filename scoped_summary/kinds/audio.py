"""Audio, as 16-bit WAV."""

import dataclasses
import io
import math
import wave
from typing import Any

import numpy as np
from tensorboard.plugins.audio.plugin_data_pb2 import AudioPluginData

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import tensor_protos
from scoped_summary.kinds.kind import Inputs, NumberedKind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_real_array

FULL_SCALE = 32768

_MAX_BYTES_PER_SECOND = 2**32 - 1
# Without this, TensorBoard's Rust loader serves the clip with no audio content type.
_WAV_CONTENT = AudioPluginData(encoding=AudioPluginData.WAV).SerializeToString()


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


@dataclasses.dataclass(frozen=True)
class AudioKind(NumberedKind):
    """Clips. `Run.audio` gives the shapes.

    Attributes:
        like_v1: Whether the first axis is always a batch, as for TensorFlow's v1 op.
    """

    name = "audio"
    plugin = "audio"
    v1_field = "audio"
    suffix = "/audio"
    batch_ranks = (2, 3)

    like_v1: bool = False

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        label, sample_rate = subject.label, inputs["sample_rate"]
        clips = (_to_v1_clips if self.like_v1 else _to_clips)(inputs["value"], label)
        _, frames, channels = clips.shape
        rate = round(arguments.to_positive(sample_rate, f"sample_rate of {label}"))
        if not 0 < 2 * channels * rate <= _MAX_BYTES_PER_SECOND:
            raise ValueError(f"sample_rate of {label} is {sample_rate}. Pass hertz, such as 16000.")
        arguments.check_size(2 * frames * channels, label)
        return [_wav(_to_int16(clip, subject), rate) for clip in clips[: self.max_outputs]]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[Audio]:
        if value.HasField("audio"):
            return [Audio(value.audio.encoded_audio_string, value.audio.sample_rate)]
        table = tensor_protos.to_array(value.tensor)
        files = table[:, 0] if table.ndim == 2 else table.ravel()  # The second column has labels.
        return [Audio(data, _sample_rate(data)) for data in files]


def _to_clips(samples: Any, label: str) -> Array:
    """Returns (batch, frames, channels)."""
    array = to_real_array(samples, label)
    if array.ndim == 1:
        return array[None, :, None]
    if array.ndim == 2:
        return array[None] if array.shape[1] in (1, 2) else array[..., None]
    if array.ndim == 3 and array.shape[2] in (1, 2):
        return array
    raise ValueError(
        f"{label} has shape {array.shape}. Pass (frames,), (frames, 1 or 2 channels) "
        "or a batch of either."
    )


def _to_v1_clips(samples: Any, label: str) -> Array:
    clips = to_real_array(samples, label)
    if clips.ndim not in (2, 3) or 0 in clips.shape[2:]:
        raise ValueError(
            f"{label} has shape {clips.shape}. Pass (batch, frames) or (batch, frames, channels)."
        )
    return np.atleast_3d(clips)


def _to_int16(clip: Array, subject: Subject) -> Array:
    if clip.dtype.kind == "i" and clip.dtype.itemsize == 2:
        return clip.astype(np.int16, copy=False)
    if clip.dtype.kind in "biu":
        raise TypeError(
            f"{subject.label} has dtype {clip.dtype}, whose full scale is unknown. "
            "Pass floats within [-1, 1], or int16."
        )
    samples = clip.astype(np.float64)
    if not (np.abs(samples) <= 1).all():
        subject.notify("has samples outside [-1, 1], which are clipped. NaN is silent")
        samples = np.nan_to_num(samples).clip(-1, 1)
    # Halves round away from zero, as in TensorFlow's op.
    rounded = np.trunc(samples * FULL_SCALE + np.copysign(0.5, samples))
    pcm: Array = rounded.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    return pcm


def _wav(clip: Array, rate: int) -> Summary.Value:
    frames, channels = clip.shape
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(channels)
        file.setsampwidth(2)
        file.setframerate(rate)
        file.writeframes(clip.tobytes())
    return Summary.Value(
        metadata=AudioKind.metadata(_WAV_CONTENT),
        audio=Summary.Audio(
            sample_rate=rate,
            num_channels=channels,
            length_frames=frames,
            encoded_audio_string=buffer.getvalue(),
            content_type="audio/wav",
        ),
    )


def _sample_rate(data: bytes) -> float:
    try:
        with wave.open(io.BytesIO(data)) as file:
            return float(file.getframerate())
    except (wave.Error, EOFError):
        return math.nan
