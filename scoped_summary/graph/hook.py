"""`SummaryHook`: writes every scope from a `MonitoredSession` or an Estimator."""

import collections
import dataclasses
import functools
import os
import time
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from scoped_summary import errors, names
from scoped_summary.events.logdir import Logdir
from scoped_summary.graph import feeds, packing
from scoped_summary.graph.declarations import Gathered
from scoped_summary.graph.summary import ScopedSummary, gather
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.scopes import nest
from scoped_summary.scopes.base import as_list
from scoped_summary.scopes.combining import Totals, is_recorded
from scoped_summary.values.intervals import Interval
from scoped_summary.writer.run import location_of
from scoped_summary.writer.writer import Writer

_v1 = tf.compat.v1


# The runs that each session has resumed. A second hook's marker would hide the first one's point.
_resumed: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()


class _Mark(NamedTuple):
    step: int
    time: float


@dataclasses.dataclass(eq=False)
class _Group:
    """Summaries that need the same inputs, so that a run has all of them or none.

    Attributes:
        fetches: Their nest.
        ops: The ops behind it.
        tags: Their tags.
        running_tags: Those of the scalars that read a streaming metric.
        last_point: When training last gave them a point.
        is_evaluated: Whether the evaluation under way has all that it needs of them.
        was_fetched: Whether any run had their inputs.
        lacking: The inputs that the last run without them lacked.
    """

    fetches: nest.Nest
    ops: frozenset[tf.Operation]
    tags: list[str]
    running_tags: list[str]
    last_point: _Mark | None = None
    is_evaluated: bool = False
    was_fetched: bool = False
    lacking: frozenset[tf.Operation] = frozenset()


class SummaryHook(_v1.train.SessionRunHook):  # type: ignore[misc,name-defined]
    """Evaluates and writes the summaries of several scopes as training goes.

    Points are at the global step after the run, as with `SummarySaverHook`: the first run,
    and then whenever an interval has passed. With no interval, that is every step. A summary
    whose inputs a run does not feed waits for one that does. In a session that trains, only the
    runs that advance the global step are recorded.

    A session that only evaluates gives one point: scalars combined over all its batches, by their
    `reduce` and `weight`, and other kinds from the first batch that has them.

    When training goes on from a checkpoint, what the runs held after its step is superseded.

    Args:
        writer: A `Writer`, which is flushed at the end, or a logdir.
        summaries: One `ScopedSummary` or several. A list is read when the session is made, so
            a model function may still add to it.
        every_steps: The interval in global steps.
        every_secs: The interval in seconds.
        split: A sub-folder of each run to write to, such as `"valid"`.
        only: A glob over tags, or several. With a hook for each, kinds can have own intervals.

    Example:
        >>> with tf.Graph().as_default():
        ...     summary = ss.ScopedSummary("dnn")
        ...     _ = summary.scalar("loss", 0.5)
        ...     train_op = tf.compat.v1.train.get_or_create_global_step().assign_add(1)
        ...     hooks = [ss.SummaryHook("runs", summary, every_steps=100)]
        ...     with tf.compat.v1.train.MonitoredSession(hooks=hooks) as session:
        ...         _ = session.run(train_op)
    """

    def __init__(
        self,
        writer: Writer | Logdir,
        summaries: ScopedSummary | Iterable[ScopedSummary],
        *,
        every_steps: int | None = None,
        every_secs: float | None = None,
        split: str | None = None,
        only: names.Globs = None,
    ) -> None:
        if every_steps is None and every_secs is None:
            every_steps = 1
        self._interval = Interval(every_steps, every_secs, "every_")
        if split is not None:
            names.split_folder(split)
        if not isinstance(writer, Writer | str | os.PathLike):
            raise TypeError(f"SummaryHook takes a Writer or a logdir, but got {writer!r:.60}.")
        if isinstance(summaries, ScopedSummary):
            summaries = [summaries]
        self._summaries = summaries if isinstance(summaries, Sequence) else list(summaries)
        self._writer = writer if isinstance(writer, Writer) else Writer(writer)
        self._split = split
        self._only = names.glob_list(only)

    def begin(self) -> None:
        """Collects the summaries, while the graph can still grow."""
        self._global_step = _v1.train.get_global_step()
        if self._global_step is None:
            raise ValueError(
                "SummaryHook needs a global step. Call "
                "tf.compat.v1.train.get_or_create_global_step() before making the session."
            )
        summaries = as_list(self._summaries, ScopedSummary)
        self._groups = _grouped(gather(summaries, self._only))
        if not self._groups and not all(summary.skip_summary for summary in summaries):
            chosen = f" that matches {self._only}" if self._only else ""
            errors.warn(
                f"SummaryHook has nothing to write{chosen}. Declare the summaries in the "
                "session's graph, before making the session."
            )
        self._needs_of = functools.lru_cache(maxsize=32 * (1 + len(self._groups)))(
            functools.partial(feeds.needs_of, self._global_step)
        )
        self._has_trained = False
        self._evaluation: tuple[Totals, int] | None = None

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Notes the step that the session starts from, which is also called after a recovery."""
        self._read_step = session.make_callable(self._global_step)
        self._step = self._restored_step = int(self._read_step())
        self._stride = 1
        self._resumed = _resumed.setdefault(session, set())
        for group in self._groups:
            group.last_point = None

    def before_run(self, run_context: Any) -> Any:
        """Asks for the summaries that will be due, if the run has what they need."""
        step = int(self._read_step())
        if step > self._step:
            self._stride = step - self._step
        self._step = step
        if self._evaluation and self._evaluation[1] != step:
            self._end_evaluation(is_wanted=True)
        self._asked: list[_Group] = []
        due = [group for group in self._groups if self._is_due(group, step + self._stride)]
        if not due:
            return None

        graph, request = run_context.session.graph, run_context.original_args
        fed = feeds.graph_elements(graph, list(request.feed_dict or ()))
        theirs = self._needs_of(feeds.graph_elements(graph, request.fetches), fed)
        if theirs.is_training:
            self._has_trained = True
        elif self._has_trained:
            return None
        for group in due:
            if lacking := self._needs_of(group.ops, fed).beyond(theirs):
                group.lacking = lacking
            elif theirs.is_training or not group.is_evaluated:
                self._asked.append(group)
        return _v1.train.SessionRunArgs([group.fetches for group in self._asked])

    def after_run(self, run_context: Any, run_values: Any) -> None:
        """Writes the summaries, or adds them up if the session may only be evaluating."""
        if not (self._asked or self._restored_step or self._evaluation):
            return
        step = int(self._read_step())
        # Only training supersedes anything. An evaluation restores a checkpoint too.
        if 0 < self._restored_step < step:
            self._resume(self._restored_step + 1)
            self._restored_step = 0
        is_training = self._has_trained or step != self._step
        if is_training:
            # Without a split of its own, an evaluation would pass for a point of training.
            self._end_evaluation(is_wanted=self._split is not None)
        due = []
        for group, values in zip(self._asked, run_values.results or (), strict=True):
            group.was_fetched = True
            if not is_training:
                self._evaluation = self._evaluation or (Totals(keeps_first=True), step)
                group.is_evaluated = self._evaluation[0].add(nest.unpack(values))
            elif self._is_due(group, step):
                # Under record_if it stays due, or the two rhythms might never meet.
                if any(map(is_recorded, nest.unpack(values))):
                    group.last_point = _Mark(step, time.monotonic())
                due.append(values)
        if due:
            self._writer.write(due, step, split=self._split)

    def end(self, session: Any) -> None:
        """Flushes, and warns of the summaries that never got their inputs."""
        self._end_evaluation(is_wanted=True)
        self._writer.flush()
        unfed = [group for group in self._groups if group.lacking and not group.was_fetched]
        if unfed:
            tags = ", ".join(dict.fromkeys(repr(tag) for group in unfed for tag in group.tags))
            inputs = ", ".join(sorted({repr(op.name) for group in unfed for op in group.lacking}))
            errors.warn(
                f"SummaryHook wrote nothing for {tags}, because no run fed or read {inputs}. Do "
                "that, or leave them out with only=."
            )

    def _end_evaluation(self, *, is_wanted: bool) -> None:
        if self._evaluation:
            (totals, step), self._evaluation = self._evaluation, None
            for group in self._groups:
                group.is_evaluated = False
            if is_wanted:
                self._warn_of_running_metrics()
                self._writer.write(totals.result(), step, split=self._split)

    def _warn_of_running_metrics(self) -> None:
        if tags := [tag for group in self._groups for tag in group.running_tags]:
            errors.warn(
                f"{tags[0]!r} reads a tf.compat.v1.metrics variable, so an evaluation averages its "
                "running values. Declare each batch's own value instead, with weight=."
            )

    def _is_due(self, group: _Group, step: int) -> bool:
        last = group.last_point
        if last is None:
            return True
        steps, secs = step - last.step, time.monotonic() - last.time
        return bool(steps) and self._interval.is_over(steps=steps, secs=secs)

    def _resume(self, step: int) -> None:
        for summary in self._summaries:
            if not summary.skip_summary:
                run = self._writer.run(summary.scope, summary.namespace)
                run = run if self._split is None else run.split(self._split)
                if location_of(run) not in self._resumed and not run.skip:
                    self._resumed.add(location_of(run))
                    run.resume(step)


def _grouped(gathered: Gathered) -> list[_Group]:
    """Packs the summaries as `collect` does, with one dict for each set of required inputs."""
    everything = [entry for _, entries in gathered for entry in entries]
    metrics = {each.op for each in _v1.get_collection(_v1.GraphKeys.METRIC_VARIABLES)}
    ops = (tensor.op for entry in everything for tensor in entry.tensors.values())
    behind = feeds.inputs_behind(ops, also=metrics)
    inputs_of: dict[nest.Field, set[tf.Operation]] = collections.defaultdict(set)
    for entry in everything:  # A summary's replicas have to stay together.
        for tensor in entry.tensors.values():
            inputs_of[entry.field].update(behind.get(tensor.op, ()))
    by_inputs: dict[Any, Gathered] = collections.defaultdict(list)
    for replica, entries in gathered:
        for entry in entries:
            # An evaluation needs its scalars from every batch, and the other kinds only once.
            is_scalar = isinstance(entry.field.kind, ScalarKind)
            alone = entry.field if nest.RECORDED in entry.tensors else None
            by_inputs[frozenset(inputs_of[entry.field]), is_scalar, alone].append(
                (replica, [entry])
            )
    groups = []
    for (inputs, is_scalar, _), members in by_inputs.items():
        fetches, tags = packing.pack(members), [entry.field.tag for _, (entry,) in members]
        elements = feeds.graph_elements(_v1.get_default_graph(), fetches)
        groups.append(
            _Group(fetches, elements, tags, tags if is_scalar and inputs & metrics else [])
        )
    return groups
