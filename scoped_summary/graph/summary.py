"""`ScopedSummary`: declares what to record, for one candidate among many."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from scoped_summary import names
from scoped_summary.encoding import arguments
from scoped_summary.encoding.collected import Field
from scoped_summary.graph import capture, inputs, ops, packing, tracing
from scoped_summary.graph.interface import Summary
from scoped_summary.graph.ledger import Entry, Ledger
from scoped_summary.graph.tracing import plain_python

_Convert = Callable[[Any, str], tf.Tensor]


class ScopedSummary(Summary):
    """Tracks one candidate's summaries, under tags that every candidate shares.

    The scope picks the run folder and never shows in a tag, so TensorBoard draws one chart
    for each metric with a curve for each scope. The object knows no step and no disk: pass
    what `collect` evaluates to to `Writer.write`. It serves any number of graphs and threads,
    and keeps no graph alive.

    Every kind takes these, and returns a scalar string tensor that holds a serialized
    `Summary` and joins no collection:

    * `name` is sanitized and follows the current name scope in the tag. A repeat gets `_1`
      in a graph, and replaces the earlier value eagerly.
    * `family` groups charts. The tag becomes `family/name_scope/family/name`.
    * `description` is Markdown for TensorBoard to show. It travels through `collect`.

    Args:
        scope: The candidate's name. `/` nests folders.
        skip_summary: Whether to record nothing, and return `tf.constant("")` from each kind.
        namespace: A folder to put the scope in, such as a round of the search.

    Raises:
        ValueError: If a part of the scope or namespace is `..` or holds `tfevents`.
    """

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
        self._name_scopes = tracing.NameScopes()
        self._ledger = Ledger()

    def __repr__(self) -> str:
        return f"<ScopedSummary {self._folder or '.'!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._scope, self._skip_summary, self._namespace)

    def __deepcopy__(self, memo: object) -> "ScopedSummary":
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
        """Whether nothing is recorded."""
        return self._skip_summary

    @plain_python
    def scalar(
        self,
        name: str,
        tensor: Any,
        family: str | None = None,
        *,
        description: str | None = None,
        reduce: str = "mean",
        weight: Any = None,
    ) -> tf.Tensor:
        """Declares one number, of any real or bool dtype and any shape with one element.

        Under a strategy, `reduce` combines the replicas by `"mean"` or `"sum"`. `weight`, such
        as the replica's batch size, weighs the mean, and zero leaves that replica out.
        """
        extras = {} if weight is None else {"weight": weight}
        field = Field(name, description, reduce)
        return self._declare("scalar", field, family, inputs.to_scalar, tensor, extras)

    @plain_python
    def histogram(
        self, name: str, values: Any, family: str | None = None, *, description: str | None = None
    ) -> tf.Tensor:
        """Declares the distribution of a tensor. NaN and infinities are left out."""
        field = Field(name, description)
        return self._declare("histogram", field, family, inputs.to_values, values)

    @plain_python
    def image(
        self,
        name: str,
        tensor: Any,
        max_outputs: int = 3,
        family: str | None = None,
        *,
        description: str | None = None,
    ) -> tf.Tensor:
        """Declares the first images of a (batch, height, width, 1, 3 or 4 channels) tensor.

        They are tagged `name/image/0` and so on, or `name/image` if `max_outputs` is 1. uint8
        is kept, and other dtypes are scaled as by `tf.compat.v1.summary.image`.
        """
        field = Field(name, description, max_outputs=max_outputs)
        return self._declare("image", field, family, inputs.to_images, tensor)

    @plain_python
    def audio(
        self,
        name: str,
        tensor: Any,
        sample_rate: Any,
        max_outputs: int = 3,
        family: str | None = None,
        *,
        description: str | None = None,
    ) -> tf.Tensor:
        """Declares the first clips of a (batch, frames) or (batch, frames, channels) tensor.

        Samples are floats within [-1, 1], or int16. Tags are as for `image`, with `/audio`.
        """
        field = Field(name, description, max_outputs=max_outputs)
        extras = {"sample_rate": sample_rate}
        return self._declare("audio", field, family, inputs.to_samples, tensor, extras)

    @plain_python
    def video(
        self,
        name: str,
        tensor: Any,
        fps: float = 10,
        max_outputs: int = 3,
        family: str | None = None,
        *,
        description: str | None = None,
    ) -> tf.Tensor:
        """Declares an animated GIF, tagged `name/gif`, with `Run.video`'s shapes and pixels."""
        field = Field(name, description, max_outputs=max_outputs, fps=fps)
        return self._declare("video", field, family, inputs.to_frames, tensor)

    @plain_python
    def text(
        self, name: str, tensor: Any, family: str | None = None, *, description: str | None = None
    ) -> tf.Tensor:
        """Declares Markdown: a string, a list or a table. XLA has no strings."""
        return self._declare("text", Field(name, description), family, inputs.to_text, tensor)

    @plain_python
    def tensor(
        self, name: str, tensor: Any, family: str | None = None, *, description: str | None = None
    ) -> tf.Tensor:
        """Declares a tensor to be stored as it is."""
        return self._declare("tensor", Field(name, description), family, inputs.to_tensor, tensor)

    @plain_python
    def current_scope(self) -> AbstractContextManager[None]:
        """Returns a context in which the name scope at entry is left out of tags.

        It nests, and belongs to this thread: enter it inside a replica or traced function.
        """
        return self._name_scopes.hide_current()

    @plain_python
    def capture(self) -> AbstractContextManager[None]:
        """Returns a context in which plain `tf.summary` calls are declared on this object.

        That covers scalar, histogram, image, audio and text, in `tf.summary` and
        `tf.compat.v1.summary`. Their `step` and `collections` are unused. It nests, and belongs
        to this thread: enter it inside a replica or traced function.
        """
        return capture.capture(self)

    @plain_python
    def merge_all(self, only: names.Globs = None) -> list[tf.Tensor]:
        """Returns this object's summary ops in the current graph, in call order.

        Args:
            only: A glob over tags, or several, so that the others' inputs need no feed.
        """
        replica = tracing.current_replica()
        pages = self._ledger.gather(replica, names.glob_list(only))
        # As in TensorFlow, the ops speak for the first replica. Only collect() combines them.
        return [
            entry.op
            for owner, entries in pages
            if replica or not (owner and owner.local_index)
            for entry in entries
        ]

    @plain_python
    def merged(self, only: names.Globs = None) -> tf.Tensor:
        """Returns `merge_all(only)` as one op, which is an empty summary if there are none."""
        summaries = self.merge_all(only)
        return tf.raw_ops.MergeSummary(inputs=summaries) if summaries else tf.constant("")

    @plain_python
    def collect(self, only: names.Globs = None) -> dict[str, Any]:
        """Returns an opaque nest of tensors, whose value `Writer.write` takes.

        Fetch it in `Session.run`, return it from a `tf.function` or a replica, or use it
        eagerly, which empties the object. In a graph it adds ops, so call it once.

        Args:
            only: As for `merge_all`.
        """
        patterns, replica = names.glob_list(only), tracing.current_replica()
        if replica is None:
            for waiting in self._ledger.replicas():
                if waiting.spans_workers:  # The collective has to run in the replicas.
                    return dict(waiting.strategy.run(lambda: self.collect(patterns)))
            self._ledger.warn_if_outside_graph()
        nest: dict[str, Any] = {}
        for owner, entries in self._ledger.gather(replica, patterns, empty=True):
            packed = packing.pack(self._folder, entries, owner)
            if owner and not replica:
                for key, share in packed.items():
                    nest.setdefault(key, []).append(share)
            else:
                nest.update(packed)
        return nest

    def _declare(
        self,
        kind: str,
        field: Field,
        family: str | None,
        convert: _Convert,
        value: Any,
        extras: dict[str, Any] | None = None,
    ) -> tf.Tensor:
        """Builds and records a summary. `field.tag` is still the name that the user gave."""
        if self._skip_summary:
            return tf.constant("")
        with tracing.graph_of(value):
            label = f"{kind} {field.tag!r:.200}"
            field = inputs.check_options(kind, field, family, label)
            tensors = {"value": convert(value, label)}
            for role, extra in (extras or {}).items():
                if not tf.is_tensor(extra):
                    check = arguments.to_weight if role == "weight" else arguments.to_positive
                    extra = check(extra, f"{role} of {label}")
                tensors[role] = inputs.to_scalar(extra, f"{role} of {label}")

            replica = tracing.current_replica()
            name_scope = self._name_scopes.visible(replica)
            tag, spelling = self._ledger.assign_tag(replica, kind, field.tag, family, name_scope)
            field = field._replace(tag=tag, spelling=spelling)
            # XLA has no strings. Older releases refuse a summary op even if it is unused.
            op = tf.constant("") if tracing.is_compiling() else ops.summary_op(kind, field, tensors)
            self._ledger.add(replica, Entry(kind, field, op, tensors))
            return op
