"""`ScopedSummary`: declares what to record, for one candidate among many."""

from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from scoped_summary import kinds, names
from scoped_summary.graph import capture, conversions, ops, packing, tracing
from scoped_summary.graph.declarations import Declarations, Entry
from scoped_summary.graph.interface import Summary
from scoped_summary.graph.tracing import plain_python
from scoped_summary.kinds.kind import Inputs, Kind
from scoped_summary.scopes.base import BaseSummary
from scoped_summary.scopes.nest import Field


class ScopedSummary(BaseSummary[tf.Tensor], Summary):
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

    Example:
        >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        ...     summary = ss.ScopedSummary("dnn")
        ...     _ = summary.scalar("loss", tf.constant(0.5))
        ...     values = session.run(summary.collect())
        >>> with ss.Writer("runs") as writer:
        ...     writer.write(values, step=1)
        >>> ss.read("runs").tags("dnn")
        {'loss': 'scalar'}
    """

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
        regions = self._declarations.gather(replica, names.glob_list(only))
        # As in TensorFlow, the ops speak for the first replica. Only collect() combines them.
        return [
            entry.op
            for owner, entries in regions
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
            for waiting in self._declarations.replicas():
                if waiting.spans_workers:  # The collective has to run in the replicas.
                    return dict(waiting.strategy.run(lambda: self.collect(patterns)))
            self._declarations.warn_if_outside_graph()
        nest: dict[str, Any] = {}
        for owner, entries in self._declarations.gather(replica, patterns, empty=True):
            packed = packing.pack(entries, owner)
            if owner and not replica:
                for key, tensor in packed.items():
                    nest.setdefault(key, []).append(tensor)
            else:
                nest.update(packed)
        return nest

    def _start_empty(self) -> None:
        self._name_scopes = tracing.NameScopes()
        self._declarations = Declarations()

    def _declare(
        self, kind: Kind, name: str, inputs: Inputs, family: str | None, description: str | None
    ) -> tf.Tensor:
        if self._skip_summary:
            return tf.constant("")
        with tracing.graph_of(inputs["value"]):
            label = f"{kind.name} {name!r:.200}"
            kind = self._checked(conversions.with_static_options(kind), label, family, description)
            tensors = ops.to_tensors(kind, inputs, label)
            replica = tracing.current_replica()
            name_scope = self._name_scopes.visible(replica)
            tag, spelling = self._declarations.assign_tag(replica, kind, name, family, name_scope)
            field = Field(kind, tag, spelling, description, self._folder)
            # XLA has no strings. Older releases refuse a summary op even if it is unused.
            op = tf.constant("") if tracing.is_compiling() else ops.summary_op(field, tensors)
            self._declarations.add(replica, Entry(field, op, tensors))
            return op


for _name in kinds.KINDS.keys() & vars(BaseSummary).keys():
    setattr(ScopedSummary, _name, plain_python(getattr(BaseSummary, _name)))
