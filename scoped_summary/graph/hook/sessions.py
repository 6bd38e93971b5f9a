"""What the hooks of one session know together, and how they act before a checkpoint.

A `MonitoredTrainingSession` calls its checkpoint hook before the user's hooks. So the raw session's
`run` is wrapped: hooks get their values as soon as it returns, and flush before it saves. Its
`close` is wrapped too, because a hook's `end` is not called after an exception.
"""

from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from scoped_summary.graph import internals
from scoped_summary.graph.hook import batches, feeds
from scoped_summary.graph.hook.effects import Effects, GraphEffects
from scoped_summary.graph.hook.feeds import Ops

_ATTRIBUTE = "_scoped_summary_state"


class Hook(Protocol):
    """What a session needs of a `SummaryHook`."""

    def _take_results(self, results: Any) -> None: ...

    def _before_checkpoint(self, *, is_between_evaluations: bool) -> None: ...

    def _before_close(self) -> None: ...


class Request(NamedTuple):
    """One run of the user's.

    Attributes:
        effects: What its own fetches take and do.
        fed: The ops that it feeds.
        samples: A sample of each of its feeds, if a held-out hook needs that.
        is_evaluated_again: Whether an evaluation before the last training was fed the same data.
    """

    effects: Effects
    fed: Ops
    samples: dict[Ops, batches.Sample]
    is_evaluated_again: bool = False

    def batch(self) -> batches.Batch:
        """Returns the samples of its batch, without its rates and switches."""
        return frozenset((key, sample) for key, sample in self.samples.items() if sample.shape)

    def has_batch_of(self, other: "Request") -> bool:
        """Tells whether it feeds the arrays of another run."""
        batch = self.batch()
        return bool(batch) and batch <= other.batch()


class SessionState:
    """One raw session's history, as all of its hooks have seen it.

    Attributes:
        held_out: The folder, tag and inputs of each summary that a held-out hook takes, with the
            hook's split.
        resumed: The runs that have a restart marker. A second one would hide a point.
        recorded: The folder and tag of each summary that any hook has evaluated.
        has_trained: Whether any run trained.
        has_advanced: Whether any run could advance the global step.
        used: The pipelines that the user's runs have read, and the metrics that they updated.
        trained_metrics: The metrics that hold values from training.
        shows_training_data: Whether the current run takes its data from training, without training.
    """

    def __init__(self, session: Any, effects: GraphEffects) -> None:
        self.held_out: dict[tuple[str, str, Ops], str] = {}
        self.resumed: set[str] = set()
        self.recorded: set[tuple[str, str]] = set()
        self.has_trained = self.has_advanced = self.shows_training_data = False
        self.used: set[tf.Operation] = set()
        self.trained_metrics: set[tf.Operation] = set()
        self._effects = effects
        self._graph = session.graph
        self._hooks: list[Hook] = []
        self._last_training: Request | None = None
        self._trained_on = batches.SeenData()
        self._evaluated_before, self._evaluated_now = batches.SeenData(), batches.SeenData()
        # How each iterator was last initialized: now, and when the session last trained.
        self._datasets: dict[tf.Operation, object] = {}
        self._training_datasets = self._datasets
        self._current: tuple[Any, Request] | None = None
        self._run, session.run = session.run, self._watched_run
        self._close, session.close = session.close, self._watched_close

    @classmethod
    def join(cls, session: Any, effects: GraphEffects, hook: Hook) -> "SessionState":
        """Adds a hook to a session, and returns the state that it shares with the others."""
        state: SessionState = vars(session).get(_ATTRIBUTE) or cls(session, effects)
        vars(session)[_ATTRIBUTE] = state
        state._hooks.append(hook)
        return state

    def request(self, run_context: Any) -> Request:
        """Returns the run that is about to be made. The first call adds it to the history."""
        if self._current and self._current[0] is run_context:
            return self._current[1]
        asked = run_context.original_args
        fed = feeds.graph_elements(self._graph, list(asked.feed_dict or ()))
        effects = self._effects.of(feeds.graph_elements(self._graph, asked.fetches), fed)
        arrays = batches.fed_arrays(self._graph, asked.feed_dict) if self.held_out else {}
        samples = {key: batches.sample_of(array) for key, array in arrays.items()}
        request, examples = Request(effects, fed, samples), batches.Examples(arrays)

        self.shows_training_data = not effects.trains and self._repeats_training(request, examples)
        self.used |= effects.pipelines | effects.updated
        self.trained_metrics -= effects.reset
        if effects.trains or self.shows_training_data:
            self.trained_metrics |= effects.updated
        for op in effects.initializers:
            self._datasets = self._datasets | {feeds.iterator_behind(op.inputs[1]): (op, samples)}
        self.has_advanced |= effects.advances
        if effects.trains:
            self.has_trained, self._last_training = True, request
            self._training_datasets = self._datasets
            self._trained_on.add(request.batch(), examples)
            self._evaluated_before.take_from(self._evaluated_now)
        elif not self.shows_training_data:
            is_again = self._evaluated_before.includes(request.batch(), examples)
            request = request._replace(is_evaluated_again=is_again)
            self._evaluated_now.add(request.batch(), examples)
        self._current = run_context, request
        return request

    def _repeats_training(self, request: Request, examples: batches.Examples) -> bool:
        """Tells whether a run is fed data that was trained on, or reads training's dataset."""
        training = self._last_training
        if training is None:
            return False
        if request.effects.pipelines:
            return self._reads_dataset_of(request, training)
        return request.has_batch_of(training) or self._trained_on.includes(
            request.batch(), examples
        )

    def _reads_dataset_of(self, request: Request, training: Request) -> bool:
        pipelines = request.effects.pipelines
        if not pipelines <= training.effects.pipelines:
            return False
        iterators = (feeds.iterator_behind(op.inputs[0]) for op in pipelines if op.inputs)
        if any(self._datasets.get(op) != self._training_datasets.get(op) for op in iterators):
            return False
        # A fed handle picks the iterator. Among several pipelines, any switch may pick one.
        picking = (
            self._effects.of(pipelines, request.fed).data if len(pipelines) == 1 else request.fed
        )
        return all(
            training.samples.get(key) == sample
            for key, sample in request.samples.items()
            if key <= picking
        )

    def _watched_run(self, fetches: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(fetches, str | tf.Tensor) and self._saves(fetches):
            # A checkpoint hook that goes by the clock may save in the middle of an evaluation.
            is_by_hook = any(frame.f_code.co_name == "after_run" for frame in internals.frames())
            for hook in self._hooks:
                hook._before_checkpoint(is_between_evaluations=not is_by_hook)
        results = self._run(fetches, *args, **kwargs)
        if isinstance(results, dict):  # A monitored session keys each hook's fetches by the hook.
            for hook in filter(results.__contains__, self._hooks):
                hook._take_results(results[hook])
        return results

    def _watched_close(self) -> None:
        hooks, self._hooks = self._hooks, []
        try:
            for hook in hooks:
                hook._before_close()
        finally:
            self._close()

    def _saves(self, fetch: Any) -> bool:
        return self._effects.of(feeds.graph_elements(self._graph, fetch), frozenset()).saves
