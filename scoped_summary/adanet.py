"""A drop-in for `adanet.core.summary`: code that used it changes only its import."""

import abc
import os
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from tensorboard.summary import v2

from scoped_summary import names
from scoped_summary.graph import tf, tracing
from scoped_summary.graph.capturing.capture import capture, is_active, suspended
from scoped_summary.graph.declaring import conversions, ops
from scoped_summary.graph.declaring.name_scopes import NameScopes
from scoped_summary.graph.interface import Summary
from scoped_summary.graph.summary import ScopedSummary as _ScopedSummary
from scoped_summary.graph.tracing import plain_python
from scoped_summary.kinds.audio import AudioKind
from scoped_summary.kinds.histogram import HistogramKind
from scoped_summary.kinds.image import ImageKind
from scoped_summary.kinds.kind import Inputs, Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.scopes import disabling
from scoped_summary.scopes.conditions import Conditions
from scoped_summary.scopes.nest import Field
from scoped_summary.scopes.tags import Request, ScopeTags

__all__ = [
    "Summary",
    "_ScopedSummary",
    "_ScopedSummaryV2",
    "_TPUScopedSummary",
    "monkey_patched_summaries",
]

_WriteFunction = Callable[[Any, Any], Any]


@plain_python
def monkey_patched_summaries(summary: Summary) -> AbstractContextManager[None]:
    """Like `ScopedSummary.capture`, for any `Summary`.

    Args:
        summary: What plain `tf.summary` calls are sent to.
    """
    return capture(summary)


class _DeferredSummary(Summary):
    """Stores a `(fn, tensor)` pair for each summary, for the caller to write later.

    `fn(tensor, step)` writes through the default `tf.summary` writer, under the tag that the
    summary had when it was declared. With no default writer it does nothing.

    Args:
        logdir: The top folder.
        namespace: A folder to put the scope in.
        scope: The candidate's name.
        skip_summary: Whether to store nothing.
    """

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        namespace: str | None = None,
        scope: str | None = None,
        skip_summary: bool = False,
    ) -> None:
        folder = names.run_folder(namespace, scope)
        self._logdir = os.path.join(logdir, folder) if folder else os.fspath(logdir)
        self._namespace = namespace
        self._scope = scope
        self._skip_summary = skip_summary
        self._name_scopes = NameScopes()
        self._conditions = Conditions()
        self.clear_summary_tuples()

    @property
    def logdir(self) -> str:
        """The folder to make the `tf.summary` writer in: logdir/namespace/scope."""
        return self._logdir

    @property
    def namespace(self) -> str | None:
        """The namespace, as it was given."""
        return self._namespace

    @property
    def scope(self) -> str | None:
        """The scope, as it was given."""
        return self._scope

    @plain_python
    def current_scope(self) -> AbstractContextManager[None]:
        """See `ScopedSummary.current_scope`."""
        return self._name_scopes.hide_current()

    @plain_python
    def record_if(self, condition: Any) -> AbstractContextManager[None]:
        """See `ScopedSummary.record_if`.

        Args:
            condition: A bool, a bool tensor, or a function that returns either.
        """
        return self._conditions.entered(condition)

    def summary_tuples(self) -> tuple[tuple[_WriteFunction, tf.Tensor], ...]:
        """Returns the pairs, in the order they were declared."""
        return tuple(self._pairs)

    def clear_summary_tuples(self) -> None:
        """Clears the stored `(fn, tensor)` pairs."""
        self._pairs: list[tuple[_WriteFunction, tf.Tensor]] = []

    def scalar(
        self, name: str, tensor: Any, family: str | None = None, description: str | None = None
    ) -> None:
        """Stores one number.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: Its value.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        self._store(ScalarKind(), name, tensor, family, description=description)

    def image(
        self,
        name: str,
        tensor: Any,
        max_outputs: int = 3,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Stores a batch of images.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: Its value.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
            description: Markdown that TensorBoard shows with the chart.
        """
        options = {"max_outputs": max_outputs, "description": description}
        self._store(ImageKind(max_outputs), name, tensor, family, **options)

    def histogram(
        self,
        name: str,
        values: Any,
        family: str | None = None,
        buckets: int | None = None,
        description: str | None = None,
    ) -> None:
        """Stores a distribution.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            values: Numbers in any shape.
            family: A prefix for the tag, which groups charts into a section.
            buckets: The number of buckets.
            description: Markdown that TensorBoard shows with the chart.
        """
        self._store(HistogramKind(), name, values, family, buckets=buckets, description=description)

    def audio(
        self,
        name: str,
        tensor: Any,
        sample_rate: Any,
        max_outputs: int = 3,
        family: str | None = None,
        encoding: str | None = None,
        description: str | None = None,
    ) -> None:
        """Stores a batch of clips.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: Its value.
            sample_rate: Frames per second.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
            encoding: `"wav"` or `None`.
            description: Markdown that TensorBoard shows with the chart.
        """
        options = {"sample_rate": sample_rate, "max_outputs": max_outputs, "encoding": encoding}
        self._store(
            AudioKind(max_outputs), name, tensor, family, description=description, **options
        )

    @plain_python
    def _store(self, kind: Kind, name: str, value: Any, family: str | None, **options: Any) -> None:
        if self._skip_summary or disabling.is_disabled(tracing.in_replica):
            return
        tensor = _to_tensor(kind, name, value)
        name = self._name_scopes.strip_from_name(name, value, in_capture=is_active())
        tag = self._tag(kind, name, family, "/".join(self._name_scopes.visible()[0]))
        condition = conversions.to_condition(
            c() if callable(c) else c for c in self._conditions.current()
        )

        def write(tensor: Any, step: Any) -> Any:
            # The ops would check shapes even with nowhere to write.
            with suspended():
                is_recording = tf.summary.should_record_summaries()
            known = tf.get_static_value(is_recording)
            if known is not None and not known:
                return tf.constant(False)
            if step is not None:  # A TPU host call passes it with shape [1].
                step = tf.reshape(tf.cast(tf.convert_to_tensor(step), tf.int64), [])
            both = is_recording if condition is True else tf.logical_and(is_recording, condition)
            with suspended(), tf.summary.record_if(both):
                return self._write(kind, tag, _to_tensor(kind, tag, tensor), step, options)

        if condition is not False:
            self._pairs.append((plain_python(write), tensor))

    def _declare(
        self, kind: Kind, name: str, inputs: Inputs, family: str | None, description: str | None
    ) -> None:
        """Stores a summary of any other kind, for `monkey_patched_summaries`."""
        self._store(kind, name, inputs["value"], family, description=description)

    @abc.abstractmethod
    def _tag(self, kind: Kind, name: str, family: str | None, name_scope: str) -> str:
        """Returns the tag for a summary that is being declared."""

    @abc.abstractmethod
    def _write(
        self, kind: Kind, tag: str, value: tf.Tensor, step: Any, options: dict[str, Any]
    ) -> Any:
        """Writes a summary, and returns something that a session can run."""


class _ScopedSummaryV2(_DeferredSummary):
    """Writes TensorFlow 2's encodings. Names keep their punctuation, and `family` is unused.

    Args:
        logdir: The top folder.
        namespace: A folder to put the scope in.
        scope: The candidate's name.
        skip_summary: Whether to store nothing.
    """

    def _tag(self, kind: Kind, name: str, family: str | None, name_scope: str) -> str:
        return names.compose(name, None, name_scope, clean=names.strip_slashes)

    def _write(
        self, kind: Kind, tag: str, value: tf.Tensor, step: Any, options: dict[str, Any]
    ) -> Any:
        if not isinstance(kind, ScalarKind | HistogramKind | ImageKind | AudioKind):
            return _write_op(Field(kind, tag, tag, options["description"]), {"value": value}, step)
        if isinstance(kind, HistogramKind):
            value = ops.finite_values(value)
        if isinstance(kind, AudioKind):
            value = value[..., None] if value.shape.rank == 2 else value
            rate = conversions.to_scalar(options["sample_rate"], f"sample_rate of audio {tag!r}")
            options = {**options, "sample_rate": tf.cast(tf.round(rate), tf.int32)}
        with tf.name_scope(""):  # The tag is whole already.
            return getattr(v2, kind.name)(tag, value, step=step, **options)


class _TPUScopedSummary(_DeferredSummary):
    """Writes the v1 encodings, under `ScopedSummary`'s tags, with one event for each summary.

    Args:
        logdir: The top folder.
        namespace: A folder to put the scope in.
        scope: The candidate's name.
        skip_summary: Whether to store nothing.
    """

    def clear_summary_tuples(self) -> None:
        """Clears the stored `(fn, tensor)` pairs, so that their tags can be used again."""
        super().clear_summary_tuples()
        self._eager_tags = ScopeTags(numbers_repeats=False)
        self._graph_tags: weakref.WeakKeyDictionary[tf.Graph, ScopeTags]
        self._graph_tags = weakref.WeakKeyDictionary()

    def _tag(self, kind: Kind, name: str, family: str | None, name_scope: str) -> str:
        graph = tracing.current_graph()
        tags = self._eager_tags
        if graph is not None:
            tags = self._graph_tags.setdefault(graph, ScopeTags(numbers_repeats=True))
        return tags.assign(Request(kind, name, family, name_scope)).tag

    def _write(
        self, kind: Kind, tag: str, value: tf.Tensor, step: Any, options: dict[str, Any]
    ) -> Any:
        tensors = {"value": value}
        if isinstance(kind, AudioKind):
            tensors["sample_rate"] = conversions.to_scalar(options["sample_rate"], "sample_rate")
        return _write_op(Field(kind, tag, tag), tensors, step)


def _write_op(field: Field, tensors: ops.Tensors, step: Any) -> Any:
    return tf.summary.experimental.write_raw_pb(ops.summary_op(field, tensors), step=step)


def _to_tensor(kind: Kind, name: str, value: Any) -> tf.Tensor:
    return ops.to_tensors(kind, {"value": value}, f"{kind.name} {name!r}")["value"]
