"""`Run`: logs host values of every kind to one folder."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from scoped_summary import names
from scoped_summary.encoding import (
    arguments,
    audio,
    histogram,
    hparams,
    image,
    scalar,
    tensor,
    text,
    video,
)
from scoped_summary.encoding.arguments import MAX_STEP, MIN_STEP
from scoped_summary.encoding.scalar import pack_float32
from scoped_summary.events.protos import Summary
from scoped_summary.writer.channel import Channel
from scoped_summary.writer.filewriter import FileWriterMethods
from scoped_summary.writer.hub import Hub

_PLAIN_NUMBERS = frozenset({float, int, bool, np.float32, np.float64, np.float16, np.int64})


class Run(FileWriterMethods):
    """One folder of a logdir, and so one curve on each chart. Get it from `Writer.run`.

    Every kind takes the same four arguments:

    * `name` becomes the tag, through `sanitize`. Two names never share a tag: the later one
      gets `_1`, with a warning. A tag keeps its kind.
    * `step` is an integer of any type that fits int64.
    * `family` groups charts. The tag becomes `family/family/name`.
    * `description` is Markdown that TensorBoard shows. It uses the one on a tag's first value.

    A value may be Python numbers or lists, a NumPy or JAX array, a PyTorch tensor, or an eager
    TensorFlow tensor or variable, dense or sparse. It is read before the call returns.

    A bad argument raises `TypeError` or `ValueError`, and the run stays usable. `Writer` says
    what happens when the disk fails. A run is a context manager, and can be pickled.
    """

    def __init__(self, hub: Hub, channel: Channel) -> None:
        super().__init__(hub, channel)
        self._spool = hub.spool

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return run_in, (self._hub, self._channel.folder)

    def __repr__(self) -> str:
        return f"<Run {self.get_logdir()!r}>"

    @property
    def skip(self) -> bool:
        """Whether its writer was made with `skip=True`, so that values need not be computed."""
        return self._hub.settings.skip

    def split(self, name: str) -> "Run":
        """Returns the run in a sub-folder, such as `"valid"`, whose curves overlay this one's."""
        return run_in(self._hub, self._hub.split(self._channel, names.split_folder(name)).folder)

    def scalar(
        self,
        name: str,
        value: Any,
        step: Any,
        *,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs one number, of any shape, as float32. Beyond that range it is infinite."""
        channel = self._channel
        if family is None and description is None:
            try:
                prefix = channel.prefixes[name]
                if type(value) not in _PLAIN_NUMBERS:
                    value = arguments.to_float(value, f"scalar {name!r}")
                data = prefix + pack_float32(value)
            except Exception:  # The name is new, or the long way has a better answer.
                pass
            else:
                if type(step) is not int or not MIN_STEP <= step <= MAX_STEP:
                    step = arguments.to_step(step, f"scalar {name!r}")
                self._spool.put_scalars(channel.stream, step, data)
                return
        if self._is_active():
            label, step = _check("scalar", name, step, description)
            channel.put_named_scalars(
                {name: arguments.to_float(value, label)}, step, family, description
            )

    def scalars(
        self,
        mapping: Mapping[Any, Any],
        step: Any,
        *,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs several numbers, all or none.

        Nested mappings join with `/`. A vector becomes `name_0`, `name_1` and so on. An array
        with one element is a plain scalar, whereas a list is always a vector.
        """
        if not self._is_active():
            return
        channel = self._channel
        step = arguments.to_step(step, "scalars")
        if family is None and description is None and type(mapping) is dict and mapping:
            prefixes: list[Any] = list(map(channel.prefixes.get, mapping))
            numbers = list(mapping.values())
            if all(prefixes) and _PLAIN_NUMBERS.issuperset(map(type, numbers)):
                self._spool.put_scalars(channel.stream, step, scalar.pack(prefixes, numbers))
                return
        arguments.check_description(description, "scalars")
        channel.put_named_scalars(scalar.from_mapping(mapping), step, family, description)

    def histogram(
        self,
        name: str,
        values: Any,
        step: Any,
        *,
        bins: int = histogram.DEFAULT_BINS,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs the distribution of an array, in up to `bins` buckets of equal width.

        NaN and infinities are left out, with one warning. A sparse value counts its zeros.
        """
        if self._is_active():
            label, step = _check("histogram", name, step, description)
            value = self._channel.encode_histogram(values, bins, label)
            self._log("histogram", name, [value], step, family, description)

    def image(
        self,
        name: str,
        images: Any,
        step: Any,
        *,
        max_outputs: int | None = None,
        value_range: tuple[float, float] | None = None,
        channels_first: bool = False,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs images as `name/image/0`, `name/image/1` and so on.

        Args:
            name: See `Run`.
            images: (height, width), (height, width, 1 to 4 channels) or a Pillow image, or a
                batch or list of these. A list may mix sizes.
            step: See `Run`.
            max_outputs: How many to keep, or `None` for all. With 1, the tag is `name/image`.
            value_range: The values to show as black and white. Others are clipped. Without
                it, integers within [0, 255] are kept, floats within [0, 1] are scaled, and
                any other image is stretched from its least value to its greatest.
            channels_first: Whether the channels come before the height.
            family: See `Run`.
            description: See `Run`.
        """
        if self._is_active():
            label, step = _check("image", name, step, description)
            max_outputs = _to_limit(max_outputs, label)
            values = image.encode(
                images,
                label,
                functools.partial(self._channel.notify, label),
                max_outputs=max_outputs,
                value_range=value_range,
                channels_first=channels_first,
            )
            self._log("image", name, values, step, family, description, max_outputs)

    def video(
        self,
        name: str,
        frames: Any,
        step: Any,
        *,
        fps: float = 10,
        max_outputs: int | None = None,
        value_range: tuple[float, float] | None = None,
        channels_first: bool = False,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs an animated GIF as `name/gif`.

        `frames` is (time, height, width), (time, height, width, 1 to 4 channels), or a batch
        of the latter, which is tiled side by side. It plays at `fps`, up to 50. The other
        arguments are those of `image`, whose rule for pixels applies to each whole clip.
        """
        if self._is_active():
            label, step = _check("video", name, step, description)
            value = video.encode(
                frames,
                label,
                functools.partial(self._channel.notify, label),
                fps=fps,
                max_outputs=_to_limit(max_outputs, label),
                value_range=value_range,
                channels_first=channels_first,
            )
            self._log("video", name, [value], step, family, description)

    def figure(
        self,
        name: str,
        figure: Any,
        step: Any,
        *,
        close: bool = True,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs a matplotlib figure as `name/image`, and closes it unless `close` is false."""
        if self._is_active():
            label, step = _check("figure", name, step, description)
            value = image.encode_figure(figure, label)
            self._log("image", name, [value], step, family, description, max_outputs=1)
        if close:
            image.close_figure(figure)

    def audio(
        self,
        name: str,
        samples: Any,
        step: Any,
        *,
        sample_rate: float,
        max_outputs: int | None = None,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs clips as `name/audio/0`, `name/audio/1` and so on.

        `samples` is (frames,), (frames, 1 or 2 channels), or a batch of either. It holds
        int16, or floats within [-1, 1]; others are clipped, with one warning. `sample_rate`
        is in hertz, and `max_outputs` is as for `image`.
        """
        if self._is_active():
            label, step = _check("audio", name, step, description)
            max_outputs = _to_limit(max_outputs, label)
            clips = audio.to_clips(samples, label)[:max_outputs]
            notify = functools.partial(self._channel.notify, label)
            values = audio.encode(clips, sample_rate, label, notify)
            self._log("audio", name, values, step, family, description, max_outputs)

    def text(
        self,
        name: str,
        text: Any,
        step: Any,
        *,
        verbatim: bool = False,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs a string, a list or a table of rows. It is Markdown, unless `verbatim`."""
        if self._is_active():
            label, step = _check("text", name, step, description)
            value = _encode_text(text, label, verbatim=verbatim)
            self._log("text", name, [value], step, family, description)

    def tensor(
        self,
        name: str,
        value: Any,
        step: Any,
        *,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs an array as it is, for `read`. TensorBoard has no dashboard for these."""
        if self._is_active():
            label, step = _check("tensor", name, step, description)
            self._log("tensor", name, [tensor.encode(value, label)], step, family, description)

    def hparams(self, mapping: Mapping[Any, Any]) -> None:
        """Logs the run's hyperparameters, once. Runs may have different keys.

        Nested mappings join with `/`. Numbers, bools and strings keep their type. `None`,
        lists, paths, enums and numbers that JSON cannot hold become text.
        """
        if self._is_active():
            self._channel.put_hparams(hparams.from_mapping(mapping))

    def resume(self, step: Any) -> None:
        """Declares that what the run holds from `step` on is superseded.

        Call it after restoring a checkpoint, with the first step that will be logged again.
        It covers each split that this process takes from the run, before or after the call.
        Hyperparameters stay, and nothing is deleted: `read(raw=True)` still has it all.
        """
        if self._is_active():
            self._channel.resume(arguments.to_step(step, "resume"))

    def _log(
        self,
        kind: str,
        name: str,
        values: list[Summary.Value],
        step: int,
        family: str | None,
        description: str | None,
        max_outputs: int | None = None,
    ) -> None:
        tag = self._channel.tag_for(name, family, kind)
        self._channel.put_values(kind, tag, values, step, description, max_outputs)


# Inside Run.text, the argument hides the module.
_encode_text = text.encode


def run_in(hub: Hub, folder: str) -> Run:
    """Returns the one `Run` for a folder."""
    channel = hub.channel(folder)
    run: Run = hub.runs.get(folder) or hub.runs.setdefault(folder, Run(hub, channel))
    return run


def _check(kind: str, name: str, step: Any, description: str | None) -> tuple[str, int]:
    """Checks what all kinds take, and returns a label for errors with the step."""
    names.check_name(name)
    label = f"{kind} {name!r}"
    arguments.check_description(description, label)
    return label, arguments.to_step(step, label)


def _to_limit(max_outputs: Any, label: str) -> int | None:
    return (
        None if max_outputs is None else arguments.to_count(max_outputs, f"max_outputs of {label}")
    )
