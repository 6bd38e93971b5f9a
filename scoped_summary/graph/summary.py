"""`ScopedSummary`: declares what to record, for one candidate among many."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from scoped_summary import errors, kinds, names
from scoped_summary.graph import internals, tracing
from scoped_summary.graph.capturing import capture, steps
from scoped_summary.graph.capturing.capture import PlainCall
from scoped_summary.graph.control_flow.relay import Relay
from scoped_summary.graph.declaring import blocks, conversions, ops, packing
from scoped_summary.graph.declaring.conditions import GraphConditions
from scoped_summary.graph.declaring.declarations import Declarations, Gathered
from scoped_summary.graph.declaring.regions import Entry, Origin, Region
from scoped_summary.graph.interface import Summary
from scoped_summary.graph.tracing import plain_python
from scoped_summary.kinds.kind import Inputs, Kind
from scoped_summary.scopes.base import BaseSummary
from scoped_summary.scopes.nest import RECORDED, Nest
from scoped_summary.scopes.tags import Request

_NO_LINE = errors.Line("", 0)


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

    Examples:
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
        return self._declarations.name_scopes.hide_current()

    @plain_python
    def record_if(self, condition: Any) -> AbstractContextManager[None]:
        """Returns a context in which summaries give a point only where a condition holds.

        Args:
            condition: A bool, a bool tensor or variable, or a function that returns one and is
                called at each summary. Conditions nest, and all must hold. One from around a
                `tf.function` is evaluated once for each call.
        """
        return self._conditions.entered(condition)

    # AutoGraph must stay on within these two, as it does within TensorFlow's.
    def cond(
        self, pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None
    ) -> Any:
        """Is `tf.cond`. What its arms declare is collected whichever way it is called.

        Args:
            pred: As for `tf.cond`.
            true_fn: As for `tf.cond`.
            false_fn: As for `tf.cond`.
            name: As for `tf.cond`.
        """
        return tf.cond(pred, true_fn, false_fn, name)

    def while_loop(
        self,
        cond: Any,
        body: Any,
        loop_vars: Any,
        shape_invariants: Any = None,
        *args: Any,
        **options: Any,
    ) -> Any:
        """Is `tf.while_loop`. What its body declares is collected whichever way it is called.

        Args:
            cond: As for `tf.while_loop`.
            body: As for `tf.while_loop`.
            loop_vars: As for `tf.while_loop`.
            shape_invariants: As for `tf.while_loop`.
            *args: As for `tf.while_loop`.
            **options: As for `tf.while_loop`.
        """
        return tf.while_loop(cond, body, loop_vars, shape_invariants, *args, **options)

    @plain_python
    def capture(self) -> AbstractContextManager[None]:
        """Returns a context in which plain `tf.summary` calls are declared on this object.

        That covers every summary function of `tf.summary` and `tf.compat.v1.summary`, and the
        helpers that call them. Their `step` is unused, except by a writer that the code makes the
        default itself, which gets them too. It nests, and belongs to this thread and the replicas
        that it starts. A `tf.function` is traced anew for each object that captures it.
        """
        return capture.capture(self)

    @plain_python
    def merge_all(self, only: names.Globs = None) -> list[tf.Tensor]:
        """Returns this object's summary ops in the current graph, in call order.

        Args:
            only: A glob over tags, or several, so that the others' inputs need no feed.
        """
        return [entry.op() for entry in self._entries(only)]

    @plain_python
    def merged(self, only: names.Globs = None) -> tf.Tensor:
        """Returns `merge_all(only)` as one op, which is an empty summary if there are none.

        Args:
            only: A glob over tags, or several.
        """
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
        return self._collect_together([self], only)

    @classmethod
    @plain_python
    def _collect_together(cls, summaries: list[Any], only: names.Globs) -> Nest:
        for summary in summaries if tracing.current_replica() is None else ():
            summary._declarations.warn_if_outside_graph()
        for summary in summaries:
            summary._step_check.check_loops()
        return packing.pack(gather(summaries, names.glob_list(only)))

    def _start_empty(self) -> None:
        self._declarations = Declarations(self._folder)
        self._conditions = GraphConditions()
        self._step_check = steps.StepCheck()
        self._relay = Relay(self._declarations, self._conditions, _capturing_relay)

    def _entries(self, only: names.Globs) -> list[Entry]:
        if self.skip_summary:
            return []
        replica = tracing.current_replica()
        # As in TensorFlow, the ops speak for the first replica. Only collect() combines them.
        return [
            entry
            for owner, entries in self._declarations.gather(names.glob_list(only))
            if replica or not (owner and owner.local_index)
            for entry in entries
        ]

    def _declare(
        self, kind: Kind, name: str, inputs: Inputs, family: str | None, description: str | None
    ) -> tf.Tensor:
        if self.skip_summary:
            return tf.constant("")
        with tracing.graph_of(inputs["value"]):
            block, replica = blocks.current_block(), tracing.current_replica()
            if internals.is_extra_pass() or (block is blocks.EAGER and self._relay.is_muted()):
                return tf.constant("")
            label = f"{kind.name} {name!r:.200}"
            kind = self._checked(conversions.with_static_options(kind), label, family, description)
            condition = self._conditions.holds()
            tensors = {} if condition is False else ops.to_tensors(kind, inputs, label)
            if not isinstance(condition, bool):
                tensors[RECORDED] = condition

            call = capture.plain_call()
            request, is_anchored = self._request(kind, name, family, description, inputs["value"])
            # The line is for telling of a summary that cannot leave its block.
            line = _NO_LINE if block is blocks.EAGER else errors.user_line()
            origin = Origin(request, line, is_anchored, bool(call), steps.known_step(call))
            # It takes its tag even if it is not recorded, so that its repeats keep theirs.
            entry = self._declarations.new_entry(block, replica, origin)
            if condition is False:
                return tf.constant("")
            if call:
                self._check_steps(entry, self._declarations.region(block, replica), call)
            entry.fill(tensors)
            # Estimator, for one, looks for a v1 summary by the name of its op.
            op = entry.op(name if call and call.is_v1 and family is None else None)
            self._relay.add(block, tracing.current_graph(), replica, entry)
            return op

    def _has_op(self, op: tf.Tensor) -> bool:
        regions = self._declarations.regions(blocks.current_block())
        return any(entry.has_op(op) for region in regions for entry in region.entries.values())

    def _request(
        self, kind: Kind, name: str, family: str | None, description: str | None, value: Any
    ) -> tuple[Request, bool]:
        """Returns a call's request without the hidden scopes, and whether its scope had any."""
        scopes = self._declarations.name_scopes
        name_scope, is_anchored = self._declarations.visible_scope()
        if in_capture := capture.is_active():
            name_scope = scopes.strip_from_name(name_scope, value, in_capture=True)
        name = scopes.strip_from_name(name, value, in_capture=in_capture)
        return Request(kind, name, family, name_scope, description), is_anchored

    def _check_steps(self, entry: Entry, region: Region, call: PlainCall) -> None:
        earlier = region.entries.get((entry.field.kind.name, entry.field.tag))
        is_replaced = earlier is not None and earlier.origin.step != entry.origin.step
        self._step_check.check_call(entry.field.tag, call, replaces_other_step=is_replaced)

    _in_replica = staticmethod(tracing.in_replica)

    @contextlib.contextmanager
    def _listening(
        self, rename_scopes: Callable[[list[str]], list[str]], is_wanted: Callable[[], bool]
    ) -> Iterator[None]:
        """Makes functions traced meanwhile keep their uncollected summaries, for `_drain`."""
        self._relay.listener, self._declarations.rename_scopes = is_wanted, rename_scopes
        try:
            yield
        finally:
            self._relay.listener, self._declarations.rename_scopes = None, list

    def _drain(self) -> list[Nest]:
        return [packing.pack([each]) for each in self._relay.drain()]


for _name in kinds.KINDS.keys() & vars(BaseSummary).keys():
    setattr(ScopedSummary, _name, plain_python(getattr(BaseSummary, _name)))


def gather(summaries: list[ScopedSummary], patterns: list[str] | None) -> Gathered:
    """Removes and returns the summaries that `collect` should pack."""
    active = (summary._declarations for summary in summaries if not summary.skip_summary)
    return [taken for declarations in active for taken in declarations.gather(patterns, empty=True)]


def _capturing_relay() -> Relay | None:
    target = capture.current_target()
    return target._relay if isinstance(target, ScopedSummary) and not target.skip_summary else None
