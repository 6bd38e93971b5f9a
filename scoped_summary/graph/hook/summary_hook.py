"""`SummaryHook`: writes every scope from a `MonitoredSession` or an Estimator."""

import os
import time
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from scoped_summary import errors, names, splits
from scoped_summary.events.logdir import Logdir
from scoped_summary.graph.hook import groups
from scoped_summary.graph.hook.effects import GraphEffects
from scoped_summary.graph.hook.feeds import Ops
from scoped_summary.graph.hook.groups import Group, Mark
from scoped_summary.graph.hook.sessions import Request, SessionState
from scoped_summary.graph.hook.stretches import Evaluation, Point
from scoped_summary.graph.summary import ScopedSummary, gather
from scoped_summary.scopes import nest
from scoped_summary.scopes.base import as_list
from scoped_summary.scopes.combining import is_recorded
from scoped_summary.values.intervals import Interval
from scoped_summary.writer.run import location_of
from scoped_summary.writer.writer import Writer

_v1 = tf.compat.v1

# With Estimator, these evaluate in sessions of their own what training's hooks find no inputs for.
_held_out_hooks: "weakref.WeakSet[SummaryHook]" = weakref.WeakSet()


class SummaryHook(_v1.train.SessionRunHook):  # type: ignore[misc,name-defined]
    """Evaluates and writes the summaries of several scopes as training goes.

    A hook records the session's runs that train: the first, and then one whenever its interval has
    passed, at the global step after the run. A hook with a held-out split, such as `valid` or
    `test`, records the other runs instead, and gives one point for each stretch of them. In a
    session that only evaluates, any hook gives that one point.

    A run trains if it can change the global step or a trainable variable, or adds to a gradient
    accumulator. In an evaluation, scalars are combined over the batches by their `reduce` and
    `weight`, a streaming metric gives its final value, and other kinds come from the first batch.
    A summary whose inputs a run does not have waits for a run that has them.

    The logs are flushed before each checkpoint. When training goes on from one, the points that
    were logged after it are replaced by the new ones.

    Args:
        writer: A `Writer`, which is flushed at the end, or a logdir.
        summaries: One `ScopedSummary` or several. A list is read when the session is made, so
            a model function may still add to it.
        every_steps: The interval in global steps. With no interval, every step is written.
        every_secs: The interval in seconds.
        split: A sub-folder of each run to write to, such as `"valid"`.
        only: A glob over tags, or several. With a hook for each, kinds can have own intervals.

    Examples:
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
        self._is_held_out = split is not None and splits.is_held_out(split)
        if self._is_held_out:
            _held_out_hooks.add(self)

    def begin(self) -> None:
        """Collects the summaries, while the graph can still grow."""
        self._global_step = _v1.train.get_global_step()
        if self._global_step is None:
            raise ValueError(
                "SummaryHook needs a global step. Call "
                "tf.compat.v1.train.get_or_create_global_step() before making the session."
            )
        summaries = as_list(self._summaries, ScopedSummary)
        gathered = gather(summaries, self._only)
        self._effects = GraphEffects(_v1.get_default_graph(), self._global_step)
        self._groups = groups.grouped(gathered, self._effects)
        if not self._groups and not all(summary.skip_summary for summary in summaries):
            chosen = f" that matches {self._only}" if self._only else ""
            errors.warn(
                f"SummaryHook has nothing to write{chosen}. Declare the summaries in the "
                "session's graph, before making the session."
            )
        self._needs_data = any(group.inputs or group.metrics for group in self._groups)
        self._evaluated: set[Group] = set()
        self._was_cut_short = False

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Notes the step that the session starts from, which is also called after a recovery."""
        self._session = session
        self._state = SessionState.join(session, self._effects, self)
        self._read_step = session.make_callable(self._global_step)
        self._step = self._restored_step = int(self._read_step())
        self._stride = 1
        self._evaluation: Evaluation | None = None
        self._last_point: Point | None = None
        self._asked: list[Group] | None = None
        self._waiting: dict[Group, tuple[nest.Nest, int]] = {}
        for group in self._groups:
            group.last_point = None
            if self._is_held_out:
                self._claim(group)

    def before_run(self, run_context: Any) -> Any:
        """Asks for the summaries that will be due, if the run has what they need."""
        request = self._request = self._state.request(run_context)
        step = int(self._read_step())
        if step > self._step:
            self._stride = step - self._step
        self._step = step

        if request.effects.trains:
            self._end_evaluation(request)
            self._was_cut_short = False
            self._asked = [] if self._is_held_out else self._due_in_training(request)
        else:
            # Another checkpoint was restored. In training, though, other workers move the step.
            if self._evaluation and self._evaluation.step != step and not self._state.has_trained:
                self._end_evaluation()
            self._asked = self._wanted_in_evaluation(request)
        return _v1.train.SessionRunArgs([group.fetches_in_run for group in self._asked])

    def after_run(self, run_context: Any, run_values: Any) -> None:
        """Writes the summaries, or adds them to the evaluation, unless that is done already."""
        self._take_results(run_values.results)

    def end(self, session: Any) -> None:
        """Flushes, and warns of the summaries that were never recorded."""
        self._end_last_evaluation()
        self._write_waiting()
        self._writer.flush()
        self._warn_of_unrecorded()

    def _claim(self, group: Group) -> None:
        for folder, tag in group.curves:
            key = folder, tag, group.inputs | group.metrics or group.ops
            if key in self._state.held_out:
                raise ValueError(
                    f"The hooks for the splits {self._state.held_out[key]!r} and {self._split!r} "
                    f"would both take {tag!r} from every run that does not train. Keep one, and "
                    "evaluate the other split in a session of its own, or write it with "
                    "writer.write(session.run(summary.collect(), feed), step, split=...)."
                )
            self._state.held_out[key] = str(self._split)

    def _due_in_training(self, request: Request) -> list[Group]:
        advances = request.effects.advances
        step = self._step + self._stride if advances else self._step
        due = []
        for group in self._groups:
            # Where both a discriminator's run and a generator's could give it, the latter does.
            if not self._is_due(group, step) or (group.follows_step and not advances):
                continue
            has_inputs = self._has_inputs(group, request)
            if advances:
                group.follows_step = has_inputs
            if has_inputs:
                due.append(group)
        return due

    def _wanted_in_evaluation(self, request: Request) -> list[Group]:
        state = self._state
        if state.shows_training_data or (state.has_trained and not self._is_held_out):
            return []
        if self._was_cut_short:  # After a recovery, the remaining batches make no whole point.
            return []
        complete = self._evaluation.complete if self._evaluation else set()
        ready = [group for group in self._groups if self._has_inputs(group, request)]
        if not self._is_held_out:
            taken = {key[:2] for key in state.held_out}
            ready = [group for group in ready if taken.isdisjoint(group.curves)]
        # Reading the global step, say, is no evaluation, though weights could be logged from it.
        elif self._needs_data and not any(self._is_given_data(each, request) for each in ready):
            return []
        if self._evaluation is None:
            self._reset_own_metrics(ready)
        return [group for group in ready if group not in complete]

    def _has_inputs(self, group: Group, request: Request) -> bool:
        """Tells whether a run has all that a group needs, and otherwise notes what it lacks."""
        state, run = self._state, request.effects
        needs = self._effects.of(group.ops, request.fed)
        # Another hook must be feeding whatever the run itself needs.
        lacking = set(needs.unfed - run.unfed)
        # A batch or a metric's update is taken from others, unless nothing else has a use for it.
        is_alone = run.trains and not state.held_out
        for pipeline in needs.pipelines - run.pipelines:
            if (
                not is_alone
                or pipeline in state.used
                or pipeline in self._effects.training_pipelines
            ):
                lacking.add(pipeline)
        if group.metrics and group.metrics.isdisjoint(run.updated):
            may_update = not run.trains or (is_alone and group.metrics.isdisjoint(state.used))
            if not (group.updates_metrics and may_update):
                lacking |= group.metrics
        if not run.trains:
            lacking |= group.metrics & state.trained_metrics
        if lacking:
            group.lacking = frozenset(lacking)
        return not lacking

    def _is_given_data(self, group: Group, request: Request) -> bool:
        return bool(group.metrics or self._effects.of(group.ops, request.fed).data)

    def _reset_own_metrics(self, ready: list[Group]) -> None:
        """Starts afresh the metrics that only this hook updates, since nobody else would."""
        unused = {op for group in ready for op in group.metrics} - self._state.used
        resets = self._effects.metric_resets
        if unused and self._evaluated:
            self._session.run([resets[op] for op in unused & resets.keys()])

    def _take_results(self, results: Any) -> None:
        asked, self._asked = self._asked, None
        if asked is None or not (asked or self._restored_step):
            return
        values = dict(zip(asked, results or (), strict=True))
        values |= groups.read_metrics(self._session, values)
        self._state.recorded.update(*(group.curves for group in asked if group.last_point is None))

        if self._request.effects.trains:
            self._record_training(values)
        elif values:
            self._evaluation = self._evaluation or Evaluation(self._step, self._last_point)
            self._evaluation.add(self._request, values)

    def _record_training(self, values: dict[Group, nest.Nest]) -> None:
        # Only training supersedes anything. An evaluation restores a checkpoint too.
        if self._restored_step:
            self._resume(self._restored_step + 1)
            self._restored_step = 0
        step = int(self._read_step())
        if not self._state.has_advanced:
            # Which of these the run that advances the step will give is not known yet.
            self._waiting = {group: (each, step) for group, each in values.items()} | self._waiting
            return
        self._write_waiting()
        due = []
        for group, collected in values.items():
            if self._is_due(group, step):
                # Under record_if it stays due, or the two rhythms might never meet.
                if any(map(is_recorded, nest.unpack(collected))):
                    group.last_point = Mark(step, time.monotonic())
                due.append(collected)
        if due:
            self._writer.write(due, step, split=self._split)

    def _write_waiting(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for group, (collected, step) in waiting.items():
            if not group.follows_step:
                group.last_point = Mark(step, time.monotonic())
                self._writer.write(collected, step, split=self._split)

    def _take_evaluation(self) -> Evaluation | None:
        evaluation, self._evaluation = self._evaluation, None
        # In a training hook's folder, an evaluation would pass for a point of training.
        return evaluation if self._is_held_out or not self._state.has_trained else None

    def _end_evaluation(self, training: Request | None = None) -> None:
        if evaluation := self._take_evaluation():
            self._write_point(evaluation.finish(training), evaluation.step)

    def _end_last_evaluation(self) -> None:
        evaluation = self._take_evaluation()
        if evaluation is None:
            return
        self._write_point(evaluation.final_point, evaluation.step)
        if evaluation.runs_with_new_data:
            errors.warn(
                f"SummaryHook left {evaluation.runs_with_new_data} of the session's last runs out "
                f"of the split {self._split!r}. The evaluations before them all had the same data "
                "and these had new data, so they may be a test set. To record them, use a session "
                "of their own, or writer.write(session.run(summary.collect(), feed), step, "
                "split=...)."
            )

    def _write_point(self, point: Point, step: int) -> None:
        if not point.runs:
            return
        for values in point.parts():
            self._writer.write(values, step, split=self._split)
        self._evaluated |= point.groups
        self._last_point = point

    def _before_close(self) -> None:
        if self._evaluation and self._evaluation.is_whole:
            self._end_last_evaluation()
        self._write_waiting()
        if cut_short := self._take_evaluation():
            self._was_cut_short = True
            errors.warn(
                f"SummaryHook wrote no point for the evaluation at step {cut_short.step}, which "
                "may be incomplete, because an exception closed the session. If you raised it to "
                "stop early, leave the loop with break instead."
            )

    def _before_checkpoint(self, *, is_between_evaluations: bool) -> None:
        # Whether new data is a test set shows only when the session ends, or trains again.
        is_undecided = self._evaluation and self._evaluation.runs_with_new_data
        if is_between_evaluations and self._state.has_trained and not is_undecided:
            self._end_evaluation()
        self._write_waiting()
        try:
            self._writer.flush()
        except OSError as error:  # Raising would cost the checkpoint.
            errors.warn(str(error))

    def _is_due(self, group: Group, step: int) -> bool:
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
                if location_of(run) not in self._state.resumed and not run.skip:
                    self._state.resumed.add(location_of(run))
                    run.resume(step)

    def _warn_of_unrecorded(self) -> None:
        state = self._state
        if self._is_held_out and self._groups and state.has_trained and not self._evaluated:
            errors.warn(
                f"SummaryHook wrote nothing to the split {self._split!r}, because every run that "
                "had its inputs trained or took a training batch. Run the held-out batches in this "
                "session, without the train op."
            )
            return
        if state.has_trained and not state.has_advanced and not self._is_held_out:
            errors.warn(
                "No run advanced the global step, so SummaryHook wrote one point for all of the "
                "training. Pass global_step= to the optimizer's minimize or apply_gradients."
            )
        unevaluated = [group for group in self._groups if group not in self._evaluated]
        mixed = [group for group in unevaluated if group.lacking & state.trained_metrics]
        if self._is_held_out and mixed:
            errors.warn(
                f"SummaryHook left {mixed[0].curves[0][1]!r} out of the split {self._split!r}, "
                "because its metric still held training's values. Run the initializer of the "
                "metric's variables before each evaluation, or give validation its own metric."
            )
        missed = [g for g in self._groups if g.lacking and state.recorded.isdisjoint(g.curves)]
        if self._is_evaluated_elsewhere():
            missed = [group for group in missed if not group.metrics]
        if missed:
            tags = dict.fromkeys(repr(tag) for group in missed for _, tag in group.curves)
            lacking = frozenset().union(*(group.lacking for group in missed))
            errors.warn(f"SummaryHook wrote nothing for {', '.join(tags)}, {self._reason(lacking)}")

    def _is_evaluated_elsewhere(self) -> bool:
        if self._state.held_out or not self._state.has_trained:
            return False
        theirs = {id(summary) for hook in _held_out_hooks for summary in hook._summaries}
        return not theirs.isdisjoint(map(id, self._summaries))

    def _reason(self, lacking: Ops) -> str:
        if inputs := lacking - self._effects.metrics:
            named = ", ".join(sorted(repr(op.name) for op in inputs))
            return f"because no run fed or read {named}. Do that, or leave them out with only=."
        return (
            "because no run that it records ran their metric's update op. Run that op with each "
            "batch, or leave them out with only=. A hook with split='valid' records validation."
        )
