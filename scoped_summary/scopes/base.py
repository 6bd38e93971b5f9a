"""`BaseSummary`: a scope, and a method for each kind that model code can declare."""

import abc
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from scoped_summary import names
from scoped_summary.kinds import pr_curve
from scoped_summary.kinds.audio import AudioKind
from scoped_summary.kinds.histogram import HistogramKind
from scoped_summary.kinds.image import ImageKind
from scoped_summary.kinds.kind import Inputs, Kind
from scoped_summary.kinds.pr_curve import PrCurveKind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.kinds.tensor import TensorKind
from scoped_summary.kinds.text import TextKind
from scoped_summary.kinds.video import VideoKind
from scoped_summary.scopes import disabling, keras_config
from scoped_summary.values import arguments

_Result = TypeVar("_Result")


class BaseSummary(abc.ABC, Generic[_Result]):
    """The framework-independent base of the summary classes. See `ScopedSummary`."""

    def __init__(
        self, scope: str | None = None, skip_summary: bool = False, namespace: str | None = None
    ) -> None:
        if isinstance(skip_summary, str):  # Writer.run takes the namespace in this place.
            raise TypeError(
                f"skip_summary must be a bool, but got {skip_summary!r}. Did you mean "
                f"namespace={skip_summary!r}?"
            )
        self._folder = names.run_folder(namespace, scope)
        self._scope = scope
        self._skip_summary = bool(skip_summary)
        self._namespace = namespace
        self._start_empty()
        keras_config.register()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._folder or '.'!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._scope, self._skip_summary, self._namespace)

    def __deepcopy__(self, memo: object) -> "BaseSummary[_Result]":
        # Estimator deep-copies its params, and a hook would never see what a copy declares.
        return self

    @property
    def scope(self) -> str | None:
        """The scope, as it was given."""
        return self._scope

    @property
    def namespace(self) -> str | None:
        """The namespace, as it was given."""
        return self._namespace

    @property
    def skip_summary(self) -> bool:
        """Whether nothing is recorded, because of `skip_summary=True` or `disabled`."""
        return self._skip_summary or disabling.is_disabled(self._in_replica)

    def get_config(self) -> dict[str, Any]:
        """Returns what Keras saves of a summary that is the argument of a layer."""
        given = {"scope": self._scope, "skip_summary": self._skip_summary}
        return keras_config.config_of(self, {**given, "namespace": self._namespace})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        """Returns the original object if it still exists in this process, or else a new one."""
        return keras_config.from_config(cls, config)

    def scalar(
        self,
        name: str,
        tensor: Any,
        family: str | None = None,
        *,
        description: str | None = None,
        reduce: str = "mean",
        weight: Any = None,
    ) -> _Result:
        """Declares one number.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: The number, of any real or bool dtype and any shape with one element.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
            reduce: How to combine replicas, the turns of a loop and the batches of an evaluation:
                by their `"mean"`, their `"sum"`, or the `"last"` turn or batch of the first
                replica.
            weight: How much this value counts in a mean, such as its batch's size. Zero leaves it
                out.
        """
        if weight is not None and reduce == "last":
            raise ValueError(f"scalar {name!r:.200} has reduce='last', which takes no weight.")
        inputs = {"value": tensor} if weight is None else {"value": tensor, "weight": weight}
        return self._declare(ScalarKind(reduce), name, inputs, family, description)

    def histogram(
        self, name: str, values: Any, family: str | None = None, *, description: str | None = None
    ) -> _Result:
        """Declares the distribution of a tensor. NaN and infinities are left out.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            values: Numbers in any shape.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        return self._declare(HistogramKind(), name, {"value": values}, family, description)

    def image(
        self,
        name: str,
        tensor: Any,
        max_outputs: int = 3,
        family: str | None = None,
        *,
        description: str | None = None,
    ) -> _Result:
        """Declares the first images of a batch.

        They are tagged `name/image/0` and so on, or `name/image` if `max_outputs` is 1.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: The batch, shaped (batch, height, width, 1, 3 or 4 channels). uint8 is kept, and
                other dtypes are scaled as by `tf.compat.v1.summary.image`.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        kind = ImageKind(max_outputs, like_v1=True)
        return self._declare(kind, name, {"value": tensor}, family, description)

    def audio(
        self,
        name: str,
        tensor: Any,
        sample_rate: Any,
        max_outputs: int = 3,
        family: str | None = None,
        *,
        description: str | None = None,
    ) -> _Result:
        """Declares the first clips of a batch. Tags are as for `image`, with `/audio`.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: The batch, shaped (batch, frames) or (batch, frames, channels). Samples are
                floats within [-1, 1], or int16.
            sample_rate: Frames per second.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        inputs = {"value": tensor, "sample_rate": sample_rate}
        return self._declare(
            AudioKind(max_outputs, like_v1=True), name, inputs, family, description
        )

    def video(
        self,
        name: str,
        tensor: Any,
        fps: float = 10,
        max_outputs: int = 3,
        family: str | None = None,
        *,
        description: str | None = None,
    ) -> _Result:
        """Declares an animated GIF, tagged `name/gif`.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: A clip or a batch of clips, as for `Run.video`, with the channels last.
            fps: Frames per second.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        kind = VideoKind(fps, max_outputs)
        return self._declare(kind, name, {"value": tensor}, family, description)

    def text(
        self, name: str, tensor: Any, family: str | None = None, *, description: str | None = None
    ) -> _Result:
        """Declares text, which TensorBoard renders as Markdown. XLA has no strings.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: A string, a list of strings, or a table of them.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        return self._declare(TextKind(like_v1=True), name, {"value": tensor}, family, description)

    def tensor(
        self, name: str, tensor: Any, family: str | None = None, *, description: str | None = None
    ) -> _Result:
        """Declares a tensor to be stored as it is.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: Numbers, bools or strings, in any shape.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        return self._declare(TensorKind(), name, {"value": tensor}, family, description)

    def pr_curve(
        self,
        name: str,
        labels: Any,
        predictions: Any,
        family: str | None = None,
        *,
        thresholds: int = pr_curve.DEFAULT_THRESHOLDS,
        weights: Any = None,
        description: str | None = None,
    ) -> _Result:
        """Declares precision against recall, as `Run.pr_curve`, over all replicas' examples.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            labels: The true classes, as bools or as 0 and 1.
            predictions: The predicted probabilities, from 0 to 1, in the same shape.
            family: A prefix for the tag, which groups charts into a section.
            thresholds: At how many evenly spaced thresholds to count.
            weights: How much each example counts.
            description: Markdown that TensorBoard shows with the chart.
        """
        inputs = pr_curve.inputs_of(labels, predictions, weights)
        return self._declare(PrCurveKind(thresholds), name, inputs, family, description)

    @abc.abstractmethod
    def collect(self, only: names.Globs = None) -> dict[str, Any]:
        """Returns what `Writer.write` takes."""

    @classmethod
    def _collect_together(cls, summaries: list[Any], only: names.Globs) -> dict[str, Any]:
        return {key: array for summary in summaries for key, array in summary.collect(only).items()}

    @staticmethod
    def _in_replica() -> bool:
        return False

    @abc.abstractmethod
    def _start_empty(self) -> None:
        """Sets up what the subclass keeps."""

    @abc.abstractmethod
    def _declare(
        self, kind: Kind, name: str, inputs: Inputs, family: str | None, description: str | None
    ) -> _Result:
        """Records one summary."""

    def _checked(self, kind: Kind, label: str, family: Any, description: Any) -> Kind:
        if not isinstance(family, str | None):
            raise TypeError(
                f"family of {label} must be a string, but got {family!r:.60}. A "
                f"{type(self).__name__} takes no step: pass that to Writer.write."
            )
        arguments.check_description(description, label)
        if hasattr(kind, "max_outputs"):  # Unlike a Run's, it cannot be None.
            arguments.to_count(kind.limit, f"max_outputs of {label}")
        return kind.checked(label)


def collect(summaries: Iterable[BaseSummary[Any]], only: names.Globs = None) -> dict[str, Any]:
    """Collects from many summary objects. `ScopedSummary` scalars share one tensor.

    Args:
        summaries: The objects.
        only: A glob over tags, or several.
    """
    listed, patterns = as_list(summaries, BaseSummary), names.glob_list(only)
    packed: dict[str, Any] = {}
    for cls in {type(item): None for item in listed}:
        packed.update(cls._collect_together([s for s in listed if type(s) is cls], patterns))
    return packed


def as_list(summaries: Any, cls: type) -> list[Any]:
    """Returns one summary object or several, each once."""
    listed = list(summaries) if isinstance(summaries, Iterable) else [summaries]
    for each in listed:
        if not isinstance(each, cls):
            raise TypeError(f"Expected a list of ScopedSummary objects, but found {each!r:.60}.")
    return list(dict.fromkeys(listed))
