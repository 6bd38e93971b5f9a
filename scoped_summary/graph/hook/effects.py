"""Finds which ops of a v1 graph train, and which update a streaming metric."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import tensorflow as tf

from scoped_summary.graph import private
from scoped_summary.graph.hook import feeds
from scoped_summary.graph.hook.feeds import Ops

_v1 = tf.compat.v1

_WRITES = re.compile(
    r"Assign|(Resource)?(Sparse)?(Apply|Scatter(?!Nd$)|StridedSliceAssign|CountUp)"
)
_ADDS = re.compile(r"AssignAdd|(Resource)?ScatterAdd")
_OPTIMIZES = re.compile(r"(Resource)?(Sparse)?(Apply|AccumulatorApply)")
_PASSES_HANDLE_ON = re.compile(r"(Ref)?(Identity|Switch|Enter|Merge)")
_GRADIENT_SCOPE = re.compile(r"(^|/)(gradients|gradient_tape)(_\d+)?/")
_STARTS_ITERATOR = ("MakeIterator", "MultiDeviceIteratorInit")


class Effects(NamedTuple):
    """What evaluating some ops takes and does.

    Attributes:
        unfed: The placeholders that it needs and is not given.
        data: The feeds, placeholders and pipelines that it takes its data from.
        pipelines: The ops among those that take a batch from an iterator or a queue.
        updated: The variables of the streaming metrics that it updates.
        reset: Those that it sets back to their start.
        trains: Whether it can change the global step or a trainable variable, or adds to a
            gradient accumulator.
        advances: Whether it can change the global step.
        initializers: Its ops that start an iterator on a dataset.
        saves: Whether it writes a checkpoint.
    """

    unfed: Ops
    data: Ops
    pipelines: Ops
    updated: Ops
    reset: Ops
    trains: bool
    advances: bool
    initializers: Ops
    saves: bool


class GraphEffects:
    """The effects of the ops in a finished graph.

    Attributes:
        of: Returns the `Effects` of some fetched ops, given those that are fed.
        metrics: The ops of the streaming metrics' variables.
        metric_resets: An op that sets each of those back to its start.
        metric_updates: The variable of each op that updates one.
        training_pipelines: The pipelines that training takes its batches from.
    """

    def __init__(self, graph: tf.Graph, global_step: tf.Variable) -> None:
        def collected(key: str) -> dict[tf.Operation, tf.Variable]:
            return _by_op(graph.get_collection(key))

        self._advancing = _writers(_by_op([global_step]))
        trainable = collected(_v1.GraphKeys.TRAINABLE_VARIABLES)
        local = collected(_v1.GraphKeys.LOCAL_VARIABLES)
        self.metrics = set(collected(_v1.GraphKeys.METRIC_VARIABLES))

        optimizing = _writers(trainable).keys() | {
            op for op in graph.get_operations() if _OPTIMIZES.match(op.type)
        }
        state = collected(_v1.GraphKeys.GLOBAL_VARIABLES) | local
        applied = feeds.ancestors(optimizing, values_only=True) - trainable.keys()
        suspects = {op: state[op] for op in applied & state.keys() - self.metrics}
        accumulating = {
            op: variable
            for op, variable in _writers(suspects).items()
            if _accumulates(op, variable)
        }
        self._training = frozenset({*self._advancing, *optimizing, *accumulating})
        self.training_pipelines = frozenset(
            filter(feeds.is_pipeline, feeds.ancestors(self._training))
        )

        # Other libraries' metrics count in local variables, and Keras's in no collection at all.
        loose = {op for op in graph.get_operations() if op.type == "VarHandleOp"} - state.keys()
        adding = _writers(local.keys() | loose).items()
        counted = {variable for op, variable in adding if _ADDS.match(op.type)}
        self.metrics |= counted - applied - trainable.keys()
        writers = _writers(self.metrics)
        self._metric_resets = {op: variable for op, variable in writers.items() if _resets(op)}
        self.metric_resets = {variable: op for op, variable in self._metric_resets.items()}
        self.metric_updates = {
            op: writers[op] for op in writers.keys() - self._metric_resets.keys()
        }
        self.of = functools.lru_cache(maxsize=4096)(self._of)

    def _of(self, fetched: Ops, fed: Ops) -> Effects:
        needed = feeds.ancestors(fetched, fed)
        runs = needed - fed
        pipelines = frozenset(filter(feeds.is_pipeline, runs))
        unfed = frozenset(filter(feeds.is_placeholder, runs))
        return Effects(
            unfed=unfed,
            data=(fed & needed) | unfed | pipelines,
            pipelines=pipelines,
            updated=frozenset(self.metric_updates[op] for op in runs & self.metric_updates.keys()),
            reset=frozenset(self._metric_resets[op] for op in runs & self._metric_resets.keys()),
            trains=not self._training.isdisjoint(runs),
            advances=not runs.isdisjoint(self._advancing),
            initializers=frozenset(op for op in runs if op.type in _STARTS_ITERATOR),
            saves=any(op.type == "SaveV2" for op in runs),
        )


def _by_op(variables: Iterable[tf.Variable]) -> dict[tf.Operation, tf.Variable]:
    local_results = tf.distribute.get_strategy().experimental_local_results
    copies = (copy for variable in variables for copy in local_results(variable))
    return {copy.op: copy for copy in copies if isinstance(copy, tf.Variable)}


def _writers(variables: Iterable[tf.Operation]) -> dict[tf.Operation, tf.Operation]:
    """Returns the ops that can change some variables, each with its variable."""
    return {op: variable for variable in variables for op in _writers_of(variable.outputs[0])}


def _writers_of(handle: tf.Tensor) -> Iterator[tf.Operation]:
    waiting = [handle]
    seen: set[tf.Operation] = set()
    while waiting:
        handle = waiting.pop()
        for op in set(handle.consumers()) - seen:
            if _PASSES_HANDLE_ON.match(op.type):
                seen.add(op)
                # A reference variable's plain identity is its value.
                is_handle = op.type.startswith("Ref") or handle.dtype == tf.resource
                waiting += op.outputs if is_handle else ()
            elif (_WRITES.match(op.type) and op.inputs[0] is handle) or _calls_writer(op, handle):
                yield op


def _calls_writer(op: tf.Operation, handle: tf.Tensor) -> bool:
    """Tells whether a branch, a loop or a function call may change a variable that it is given."""
    try:
        read_only = op.get_attr(private.READ_ONLY_INPUTS)
    except ValueError:
        return False
    places = {place for place, tensor in enumerate(op.inputs) if tensor is handle}
    return handle.dtype == tf.resource and not places <= set(read_only)


def _accumulates(op: tf.Operation, variable: tf.Operation) -> bool:
    """Tells whether an op adds gradients to a variable that an optimizer reads.

    Batch norm's averages are read by the optimizer too. They move by a share of their own value,
    and depend on no gradient.
    """
    if _resets(op):
        return False
    added = feeds.ancestors((tensor.op for tensor in op.inputs[1:]), values_only=True)
    if any(_GRADIENT_SCOPE.search(source.name) for source in added):
        return True
    return bool(_ADDS.match(op.type)) and variable not in added and any(map(feeds.is_input, added))


def _resets(op: tf.Operation) -> bool:
    """Tells whether an op gives a variable a value that depends on no data and no variable."""
    if op.type not in ("Assign", "AssignVariableOp"):
        return False
    value = op.inputs[1].op
    sources = feeds.ancestors([value], values_only=True)
    return value.type == "ZerosLike" or not any(
        feeds.is_input(source) or source.type.startswith("Var") for source in sources
    )
