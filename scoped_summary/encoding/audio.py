"""Audio, as 16-bit WAV."""

import io
import wave
from collections.abc import Callable
from typing import Any

import numpy as np
from tensorboard.plugins.audio.plugin_data_pb2 import AudioPluginData

from scoped_summary.encoding import arguments
from scoped_summary.encoding.arrays import Array, to_real_array
from scoped_summary.events.protos import Summary, metadata_for

FULL_SCALE = 32768

_MAX_BYTES_PER_SECOND = 2**32 - 1
# Without this, TensorBoard's Rust loader serves the clip with no audio content type.
_WAV_CONTENT = AudioPluginData(encoding=AudioPluginData.WAV).SerializeToString()


def to_clips(samples: Any, label: str) -> Array:
    """Returns (batch, frames, channels). `Run.audio` gives the shapes."""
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


def encode(
    clips: Array, sample_rate: Any, label: str, notify: Callable[[str], None]
) -> list[Summary.Value]:
    """Returns a value for each clip of a (batch, frames) or (batch, frames, channels) array."""
    if clips.ndim not in (2, 3) or 0 in clips.shape[2:]:
        raise ValueError(
            f"{label} has shape {clips.shape}. Pass (batch, frames) or (batch, frames, channels)."
        )
    clips = np.atleast_3d(clips)
    _, frames, channels = clips.shape
    rate = round(arguments.to_positive(sample_rate, f"sample_rate of {label}"))
    if not 0 < 2 * channels * rate <= _MAX_BYTES_PER_SECOND:
        raise ValueError(f"sample_rate of {label} is {sample_rate}. Pass hertz, such as 16000.")
    arguments.check_size(2 * frames * channels, label)
    return [_wav(_to_int16(clip, label, notify), rate) for clip in clips]


def _to_int16(clip: Array, label: str, notify: Callable[[str], None]) -> Array:
    if clip.dtype.kind == "i" and clip.dtype.itemsize == 2:
        return clip.astype(np.int16, copy=False)
    if clip.dtype.kind in "biu":
        raise TypeError(
            f"{label} has dtype {clip.dtype}, whose full scale is unknown. "
            "Pass floats within [-1, 1], or int16."
        )
    samples = clip.astype(np.float64)
    if not (np.abs(samples) <= 1).all():
        notify("has samples outside [-1, 1], which are clipped. NaN is silent")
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
        metadata=metadata_for("audio", _WAV_CONTENT),
        audio=Summary.Audio(
            sample_rate=rate,
            num_channels=channels,
            length_frames=frames,
            encoded_audio_string=buffer.getvalue(),
            content_type="audio/wav",
        ),
    )
