"""`Run`: logs host values of every kind to one folder."""

import contextlib
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from scoped_summary import names
from scoped_summary.kinds import hparams, pr_curve, scalar
from scoped_summary.kinds.audio import AudioKind
from scoped_summary.kinds.embedding import EmbeddingKind
from scoped_summary.kinds.figure import FigureKind, close_figure
from scoped_summary.kinds.histogram import DEFAULT_BINS, HistogramKind
from scoped_summary.kinds.image import ImageKind
from scoped_summary.kinds.kind import Inputs, Kind
from scoped_summary.kinds.layout import LayoutKind
from scoped_summary.kinds.mesh import MeshKind
from scoped_summary.kinds.pr_curve import DEFAULT_THRESHOLDS, PrCurveKind
from scoped_summary.kinds.scalar import ScalarKind, pack_float32
from scoped_summary.kinds.tensor import TensorKind
from scoped_summary.kinds.text import TextKind
from scoped_summary.kinds.video import VideoKind
from scoped_summary.scopes import nest
from scoped_summary.scopes.axes import Axes
from scoped_summary.scopes.nest import Field
from scoped_summary.values import arguments
from scoped_summary.values.arguments import MAX_STEP, MIN_STEP
from scoped_summary.values.arrays import to_real_array
from scoped_summary.values.nesting import check_depth
from scoped_summary.writer import delivery
from scoped_summary.writer.filewriter import FileWriterMethods
from scoped_summary.writer.recorder import Recorder, State
from scoped_summary.writer.registry import Registry

_SCALAR = ScalarKind()
# Cached so that thousands of runs share one copy of each tag.
_compose = functools.lru_cache(maxsize=4096)(names.compose)
_PLAIN_NUMBERS = frozenset({float, int, bool, np.float32, np.float64, np.float16, np.int64})


class Run(FileWriterMethods):
    """One folder of a logdir, and so one curve on each chart. Get it from `Writer.run`.

    Every kind takes the same four arguments:

    * `name` becomes the tag, through `sanitize`. Two names never share a tag in a writer's
      runs: the later one gets `_1`, with a warning. A tag keeps its kind.
    * `step` is an integer of any type that fits int64.
    * `family` groups charts. The tag becomes `family/family/name`.
    * `description` is Markdown that TensorBoard shows. It uses the one on a tag's first value.

    A value may be Python numbers or lists, a NumPy or JAX array, a PyTorch tensor, or an eager
    TensorFlow tensor or variable, dense or sparse. It is read before the call returns.

    A bad argument raises `TypeError` or `ValueError`, and the run stays usable. `Writer` says
    what happens when the disk fails. A run is a context manager, and can be pickled.

    Examples:
        >>> with ss.Writer("runs").run("dnn") as run:
        ...     run.scalar("loss", 0.5, step=1)
        ...     run.split("valid").scalars({"loss": 0.75, "accuracy": 0.9}, step=1)
        >>> ss.read("runs").runs
        ['dnn', 'dnn/valid']
    """

    def __init__(self, registry: Registry, recorder: Recorder) -> None:
        self._registry = registry
        self._recorder = recorder

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return run_in, (self._registry, self._recorder.folder)

    def __repr__(self) -> str:
        return f"<Run {location_of(self)!r}>"

    @property
    def skip(self) -> bool:
        """Whether its writer was made with `skip=True`, so that values need not be computed."""
        return self._registry.settings.skip

    def split(self, name: str) -> "Run":
        """Returns the run in a sub-folder, whose curves overlay this one's.

        Args:
            name: The sub-folder, such as `"valid"`.
        """
        recorder = self._registry.split(self._recorder, names.split_folder(name))
        return run_in(self._registry, recorder.folder)

    def get_logdir(self) -> str:
        """Returns the run's own folder, as an absolute path or a URL, and makes it if it can."""
        if not self.skip:
            with contextlib.suppress(OSError):  # Writing to it has the better error.
                self._registry.outbox.storage.make_folder(self._recorder.folder)
        return location_of(self)

    def flush(self) -> None:
        """Like `Writer.flush`, for this run and its splits."""
        self._registry.flush(self._recorder)

    def close(self) -> None:
        """Like `Writer.close`, for this run. Its splits are written and synced, and stay open."""
        self._registry.close_run(self._recorder)

    def reopen(self) -> None:
        """Allows logging again after `close`."""
        self._registry.open_run(self._recorder)

    def scalar(
        self,
        name: str,
        value: Any,
        step: Any,
        *,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs one number, as float32. Beyond that range it is infinite.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            value: One real number or bool, in any shape.
            step: Its place on the horizontal axis.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        recorder = self._recorder
        if family is None and description is None:
            try:
                prefix = recorder.known_scalars[name]
                if type(value) not in _PLAIN_NUMBERS:
                    value = arguments.to_float(value, f"scalar {name!r}")
                data = prefix + pack_float32(value)
            except Exception:  # The name is new, or the long way has a better answer.
                pass
            else:
                if type(step) is not int or not MIN_STEP <= step <= MAX_STEP:
                    step = arguments.to_step(step, f"scalar {name!r}")
                recorder.queue.put_scalars(step, data)
                return
        if self._is_active():
            label, step = _check(_SCALAR, name, step, description)
            self._log_scalars({name: arguments.to_float(value, label)}, step, family, description)

    def scalars(
        self,
        mapping: Mapping[Any, Any],
        step: Any,
        *,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs several numbers, all or none.

        An array with one element is a plain scalar, whereas a list is always a vector.

        Args:
            mapping: The values by name. Nested names are joined with `/`, and a vector becomes
                `name_0`, `name_1` and so on.
            step: Its place on the horizontal axis.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        if not self._is_active():
            return
        recorder = self._recorder
        step = arguments.to_step(step, "scalars")
        if family is None and description is None and type(mapping) is dict and mapping:
            prefixes: list[Any] = list(map(recorder.known_scalars.get, mapping))
            numbers = list(mapping.values())
            if all(prefixes) and _PLAIN_NUMBERS.issuperset(map(type, numbers)):
                recorder.queue.put_scalars(step, scalar.pack(prefixes, numbers))
                return
        arguments.check_description(description, "scalars")
        self._log_scalars(scalar.from_mapping(mapping), step, family, description)

    def series(
        self,
        name: str,
        values: Any,
        steps: Any,
        *,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs a whole curve in one call: a vector of numbers, and a step for each.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            values: The curve's numbers.
            steps: The step of each.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        if not self._is_active():
            return
        label, _ = _check(_SCALAR, name, 0, description)
        steps, numbers = arguments.to_steps(steps, label), to_real_array(values, label)
        if numbers.shape not in (steps.shape, (*steps.shape, 1)):
            raise ValueError(
                f"{label} has shape {numbers.shape}, but {len(steps):,} steps. Pass one number for "
                "each."
            )
        field = self._field(_SCALAR, name, family, description)
        self._recorder.log_rows([field], numbers.reshape(-1, 1), steps)

    def histogram(
        self,
        name: str,
        values: Any,
        step: Any,
        *,
        bins: int = DEFAULT_BINS,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs the distribution of an array, in up to `bins` buckets of equal width.

        NaN and infinities are left out, with one warning. A sparse value counts its zeros.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            values: Numbers in any shape.
            step: Its place on the horizontal axis.
            bins: At most how many buckets, of equal width.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        self._log(HistogramKind(bins), name, {"value": values}, step, family, description)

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
            images: (height, width), (height, width, 1 to 4 channels), a Pillow image or the bytes
                of a PNG or JPEG, or a batch or list of these. A list may mix sizes.
            step: See `Run`.
            max_outputs: How many to keep, or `None` for all. With 1, the tag is `name/image`.
            value_range: The values to show as black and white. Others are clipped. Without
                it, integers within [0, 255] are kept, floats within [0, 1] are scaled, and
                any other image is stretched from its least value to its greatest.
            channels_first: Whether the channels come before the height.
            family: See `Run`.
            description: See `Run`.
        """
        kind = ImageKind(max_outputs, value_range, channels_first)
        self._log(kind, name, {"value": images}, step, family, description)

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

        The rule of `image` for pixels applies to each whole clip.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            frames: A clip shaped (time, height, width) or (time, height, width, channels), or a
                batch of the latter, which is tiled side by side.
            step: Its place on the horizontal axis.
            fps: Frames per second, up to 50.
            max_outputs: How many of the batch to keep.
            value_range: The values that count as black and as white.
            channels_first: Whether the channels come before the height.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        kind = VideoKind(fps, max_outputs, value_range, channels_first)
        self._log(kind, name, {"value": frames}, step, family, description)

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
        """Logs a matplotlib figure as `name/image`.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            figure: The matplotlib figure.
            step: Its place on the horizontal axis.
            close: Whether to close it afterwards.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        self._log(FigureKind(), name, {"value": figure}, step, family, description)
        if close:
            close_figure(figure)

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

        Floats outside [-1, 1] are clipped, with one warning.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            samples: A clip shaped (frames,) or (frames, channels), or a batch of clips. They are
                floats within [-1, 1], or int16.
            step: Its place on the horizontal axis.
            sample_rate: Frames per second.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        inputs = {"value": samples, "sample_rate": sample_rate}
        self._log(AudioKind(max_outputs), name, inputs, step, family, description)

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
        """Logs text, which TensorBoard renders as Markdown.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            text: A string, a list of strings, or a table of rows.
            step: Its place on the horizontal axis.
            verbatim: Whether to show it as it is, and not as Markdown.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        self._log(TextKind(verbatim), name, {"value": text}, step, family, description)

    def tensor(
        self,
        name: str,
        value: Any,
        step: Any,
        *,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs an array as it is, for `read`. TensorBoard has no dashboard for these.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            value: Numbers, bools or strings, in any shape.
            step: Its place on the horizontal axis.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        self._log(TensorKind(), name, {"value": value}, step, family, description)

    def pr_curve(
        self,
        name: str,
        labels: Any,
        predictions: Any,
        step: Any,
        *,
        thresholds: int = DEFAULT_THRESHOLDS,
        weights: Any = None,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs precision against recall, at `thresholds` evenly spaced from 0 to 1.

        `labels` are bools, or 0 and 1, and `predictions` are probabilities of the same shape.
        `weights` has one for each, or one for all. NaN predictions are left out, with one warning.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            labels: The true classes, as bools or as 0 and 1.
            predictions: The predicted probabilities, from 0 to 1, in the same shape.
            step: Its place on the horizontal axis.
            thresholds: At how many evenly spaced thresholds to count.
            weights: How much each example counts.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        inputs = pr_curve.inputs_of(labels, predictions, weights)
        self._log(PrCurveKind(thresholds), name, inputs, step, family, description)

    def mesh(
        self,
        name: str,
        vertices: Any,
        step: Any,
        *,
        faces: Any = None,
        colors: Any = None,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs a point cloud or, with `faces`, triangles, as `name_VERTEX` and so on.

        Each array is (count, 3), or a batch of that. `faces` are indices of vertices. `colors`
        has red, green and blue for each vertex, up to 255, or as floats up to 1.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            vertices: Points shaped (count, 3), or a batch of those.
            step: Its place on the horizontal axis.
            faces: Triples of the vertices' indices. Without them, it is a point cloud.
            colors: Red, green and blue for each vertex, up to 255 or, as floats, up to 1.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        inputs = {"value": vertices, "faces": faces, "colors": colors}
        self._log(MeshKind(), name, inputs, step, family, description)

    def embedding(
        self,
        name: str,
        vectors: Any,
        step: Any,
        *,
        labels: Any = None,
        images: Any = None,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Saves (count, dimensions) vectors for the projector, before it returns.

        `labels` is a list with one for each vector, or a dict or `DataFrame` of such columns.
        `images` is (count, height, width), or that with channels last, with `image`'s pixels.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            vectors: The points, shaped (count, dimensions).
            step: Its place on the horizontal axis.
            labels: A label for each, or a dict or `DataFrame` of such columns.
            images: A thumbnail for each.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.

        Raises:
            OSError: If the files cannot be stored. The projector then shows what it did before.
        """
        inputs = {"value": vectors, "labels": labels, "images": images}
        self._log(EmbeddingKind(), name, inputs, step, family, description)

    def layout(self, charts: Mapping[str, Any]) -> None:
        """Sets the charts of the Custom Scalars dashboard, in place of this run's earlier ones.

        `charts` maps a title to a chart, or a category to such a mapping. A chart is a list of
        scalars' names, drawn as lines, or a band such as `{"value": "mean", "lower": "low",
        "upper": "high"}`. PyTorch's `["Multiline", patterns]` and `["Margin", tags]` do too.

        Args:
            charts: The tags of each chart by its title, or such mappings by category.
        """
        self._log(LayoutKind(self._registry.settings.sanitize), "layout", {"value": charts}, 0)

    def hparams(self, mapping: Any) -> None:
        """Logs the run's hyperparameters, once. Runs may have different keys.

        It takes a mapping, a dataclass or an `argparse.Namespace`, and nested ones join with `/`.
        Numbers, bools and strings keep their type. Anything else becomes text.

        Args:
            mapping: A mapping, a dataclass or an `argparse.Namespace`. Nested keys are joined with
                `/`.
        """
        if self._is_active():
            self._recorder.log_hparams(hparams.from_mapping(mapping))

    def finish(self, status: str = "done") -> None:
        """Records how the run ended, and closes it. Comparisons warn of pruned and failed runs.

        Args:
            status: `"done"`, `"pruned"` or `"failed"`. Logging to the run again withdraws it.
        """
        if self._is_active():
            self._recorder.log_status(status)
        self.close()
        self._registry.start_new_files(self._recorder)

    def resume(self, step: Any) -> None:
        """Declares that what the run holds from `step` on is superseded.

        Call it after restoring a checkpoint, with the first step that will be logged again.
        It covers each split that this process takes from the run, before or after the call.
        Hyperparameters and the layout stay. Nothing is deleted: `read(raw=True)` still has it all.

        Args:
            step: The first step that will be logged again.
        """
        if self._is_active():
            self._registry.resume(self._recorder, arguments.to_step(step, "resume"))

    def _is_active(self) -> bool:
        if self._recorder.state is State.CLOSED:
            raise ValueError(
                f"The run in {location_of(self)} is closed. Log before close(), or call reopen()."
            )
        if self._recorder.state is State.IDLE:
            self.reopen()
        return not self._registry.settings.skip

    def _log(
        self,
        kind: Kind,
        name: str,
        inputs: Inputs,
        step: Any,
        family: str | None = None,
        description: str | None = None,
        wall_time: float | None = None,
    ) -> None:
        if self._is_active():
            label, step = _check(kind, name, step, description)
            check_depth(inputs["value"], label)
            field = self._field(kind.checked(label), name, family, description)
            self._recorder.log(field, inputs, step, label, wall_time)

    def _log_scalars(
        self, numbers: dict[str, float], step: int, family: str | None, description: str | None
    ) -> None:
        fields = [self._field(_SCALAR, name, family, description) for name in numbers]
        tags = self._recorder.log_scalars(fields, list(numbers.values()), step)
        if family is None:
            self._recorder.remember_scalars(list(numbers), tags)

    def _field(self, kind: Kind, name: str, family: str | None, description: str | None) -> Field:
        clean = names.sanitize if self._registry.settings.sanitize else names.strip_slashes
        compose = _compose if isinstance(family, str | None) else names.compose
        spelling = name if family is None else f"{family}/{family}/{name}"
        return Field(kind, compose(name, family, "", clean), spelling, description)


def run_in(registry: Registry, folder: str) -> Run:
    """Returns the one `Run` for a folder."""
    run: Run = registry.handle(folder, Run)
    return run


def location_of(run: Run) -> str:
    """Like `Run.get_logdir`, without making the folder."""
    return run._registry.outbox.storage.locate(run._recorder.folder)


def recorder_of(run: Run) -> Recorder:
    """Returns what stands behind a run, for a layer that brings its own tags."""
    return run._recorder


def write_collected(run: Run, values: Any, step: int) -> None:
    """Like `Writer.write`, but to one run, whatever scopes the values were declared in."""
    if run._is_active():
        delivery.deliver(nest.unpack(values), Axes(step), lambda folder: run._recorder)


def _check(kind: Kind, name: str, step: Any, description: str | None) -> tuple[str, int]:
    """Checks what all kinds take, and returns a label for errors with the step."""
    names.check_name(name)
    label = f"{kind.name} {name!r}"
    arguments.check_description(description, label)
    return label, arguments.to_step(step, label)
