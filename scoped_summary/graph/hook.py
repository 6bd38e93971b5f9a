"""`SummaryHook`: writes every scope from a `MonitoredSession` or an Estimator."""

import functools
import os
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from scoped_summary import errors, names
from scoped_summary.events.logdir import Logdir
from scoped_summary.graph import feeds
from scoped_summary.graph.summary import ScopedSummary
from scoped_summary.values.intervals import Interval
from scoped_summary.writer.writer import Writer

_v1 = tf.compat.v1


class _Mark(NamedTuple):
    step: int
    time: float


class SummaryHook(_v1.train.SessionRunHook):  # type: ignore[misc,name-defined]
    """Evaluates and writes the summaries of several scopes as training goes.

    Points are at the global step after the run, as with `SummarySaverHook`: the first run,
    and then whenever an interval has passed. With no interval, that is every step. A run that
    does not feed what the summaries need is left alone, and they wait for one that does. In
    a session that trains, only the runs that advance the global step are recorded.

    When training goes on from a checkpoint, what the runs held after its step is superseded.

    Args:
        writer: A `Writer`, which is flushed at the end, or a logdir.
        summaries: One `ScopedSummary` or several. A list is read when the session is made, so
            a model function may still add to it.
        every_steps: The interval in global steps.
        every_secs: The interval in seconds.
        split: A sub-folder of each run to write to, such as `"valid"`.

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

    def begin(self) -> None:
        """Collects the summaries, while the graph can still grow."""
        self._global_step = _v1.train.get_global_step()
        if self._global_step is None:
            raise ValueError(
                "SummaryHook needs a global step. Call "
                "tf.compat.v1.train.get_or_create_global_step() before making the session."
            )
        self._fetches = [summary.collect() for summary in self._summaries]
        if not any(self._fetches) and not all(each.skip_summary for each in self._summaries):
            errors.warn(
                "SummaryHook has nothing to write. Declare the summaries in the session's graph, "
                "before making the session."
            )
        self._fetched_ops = feeds.graph_elements(_v1.get_default_graph(), self._fetches)
        self._needs_of = functools.lru_cache(maxsize=32)(
            functools.partial(feeds.needs_of, self._global_step)
        )
        self._lacking: frozenset[tf.Operation] = frozenset()
        self._has_written = self._has_trained = False
        self._evaluation: tuple[Any, int] | None = None

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Notes the step that the session starts from, which is also called after a recovery."""
        self._read_step = session.make_callable(self._global_step)
        self._step = self._restored_step = int(self._read_step())
        self._stride = 1
        self._last_point: _Mark | None = None

    def before_run(self, run_context: Any) -> Any:
        """Asks for the summaries if they will be due, and the run has what they need."""
        step = int(self._read_step())
        if step > self._step:
            self._stride = step - self._step
        self._step = step
        if not self._is_due(step + self._stride):
            return None

        graph, request = run_context.session.graph, run_context.original_args
        fed = feeds.graph_elements(graph, list(request.feed_dict or ()))
        theirs = self._needs_of(feeds.graph_elements(graph, request.fetches), fed)
        if lacking := self._needs_of(self._fetched_ops, fed).beyond(theirs):
            self._lacking = lacking
            return None
        self._has_trained |= theirs.is_training
        if self._has_trained and not theirs.is_training:
            return None
        return _v1.train.SessionRunArgs(self._fetches)

    def after_run(self, run_context: Any, run_values: Any) -> None:
        """Writes the summaries, or keeps them if the session may only be evaluating."""
        if run_values.results is None and not self._restored_step:
            return
        step = int(self._read_step())
        # Only training supersedes anything. An evaluation restores a checkpoint too.
        if 0 < self._restored_step < step:
            self._resume(self._restored_step + 1)
            self._restored_step = 0
        if run_values.results is None or not self._is_due(step):
            return
        if self._has_trained or step != self._step:
            # Without a split of its own, an evaluation would pass for a point of training.
            self._end_evaluation(is_wanted=self._split is not None)
            self._write(run_values.results, step)
            self._last_point = _Mark(step, time.monotonic())
        elif not self._evaluation or self._evaluation[1] != step:
            self._end_evaluation(is_wanted=True)
            self._evaluation = run_values.results, step

    def end(self, session: Any) -> None:
        """Flushes, and tells if the summaries never got their inputs."""
        self._end_evaluation(is_wanted=True)
        self._writer.flush()
        if self._lacking and not self._has_written:
            inputs = ", ".join(sorted(repr(op.name) for op in self._lacking))
            errors.warn(
                f"SummaryHook wrote nothing, because no run fed or read {inputs}. Do that, or "
                "declare the summaries that need them on a ScopedSummary that the hook lacks."
            )

    def _end_evaluation(self, *, is_wanted: bool) -> None:
        evaluation, self._evaluation = self._evaluation, None
        if evaluation and is_wanted:
            self._write(*evaluation)

    def _write(self, values: Any, step: int) -> None:
        self._has_written = True
        self._writer.write(values, step, split=self._split)

    def _is_due(self, step: int) -> bool:
        last = self._last_point
        if last is None:
            return True
        steps, secs = step - last.step, time.monotonic() - last.time
        return bool(steps) and self._interval.is_over(steps=steps, secs=secs)

    def _resume(self, step: int) -> None:
        for summary in self._summaries:
            if not summary.skip_summary:
                run = self._writer.run(summary.scope, summary.namespace)
                (run if self._split is None else run.split(self._split)).resume(step)
