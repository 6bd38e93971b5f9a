"""Finds what a `Session.run` needs and does."""

import collections
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
_PIPELINES = ("IteratorGetNext", "MultiDeviceIteratorGetNext", "QueueDequeue", "Unstage")
_READS = ("Identity", "ReadVariableOp", "VarIsInitializedOp", "IsVariableInitialized")


class Needs(NamedTuple):
    """The placeholders, input pipelines and state that evaluating some ops depends on.

    Attributes:
        placeholders: Those that are needed and not fed.
        pipelines: The ops that would take a batch from an iterator or a queue.
        is_training: Whether the global step may be changed.
    """

    placeholders: frozenset[tf.Operation]
    pipelines: frozenset[tf.Operation]
    is_training: bool

    def beyond(self, run: "Needs") -> frozenset[tf.Operation]:
        """Returns the inputs that these ops need, and that a session run does not already have."""
        # Another hook must be feeding whatever the run itself needs.
        lacking = self.placeholders - run.placeholders
        if not run.is_training:  # Taking a batch here would take it from training.
            lacking |= self.pipelines - run.pipelines
        return lacking


def graph_elements(graph: tf.Graph, nest: Any) -> frozenset[tf.Operation]:
    """Returns the ops behind fetches or feed keys: tensors, ops, variables or their names."""
    found = set()
    for item in _leaves(nest):
        is_sparse = isinstance(item, tf.SparseTensor | tf.IndexedSlices | tf.RaggedTensor)
        for part in tf.nest.flatten(item, expand_composites=True) if is_sparse else [item]:
            element = graph.as_graph_element(part)
            found.add(element if isinstance(element, tf.Operation) else element.op)
    return frozenset(found)


def needs_of(
    global_step: tf.Variable, fetched: frozenset[tf.Operation], fed: frozenset[tf.Operation]
) -> Needs:
    """Returns what some ops depend on, not looking past tensors that are fed."""
    needed = _ancestors(fetched, fed)
    copies = tf.distribute.get_strategy().experimental_local_results(global_step)
    step_users = (user for copy in copies for user in copy.op.outputs[0].consumers())
    return Needs(
        frozenset(op for op in needed if op.type in _PLACEHOLDERS),
        frozenset(op for op in needed if op.type.startswith(_PIPELINES)),
        any(op in needed and op.type not in _READS for op in step_users),
    )


def inputs_behind(
    ops: Iterable[tf.Operation], also: set[tf.Operation]
) -> dict[tf.Operation, frozenset[tf.Operation]]:
    """Returns each op's upstream placeholders, iterators, and any ops that are in `also`."""
    needed = _ancestors(frozenset(ops), frozenset())
    users = collections.defaultdict(list)
    for op in needed:
        for source in _sources(op):
            users[source].append(op)
    found: dict[tf.Operation, set[tf.Operation]] = collections.defaultdict(set)
    for start in needed:
        is_input = start.type in _PLACEHOLDERS or start.type.startswith(_PIPELINES)
        waiting = [start] if is_input or start in also else []
        while waiting:
            op = waiting.pop()
            if start not in found[op]:
                found[op].add(start)
                waiting += users[op]
    return {op: frozenset(inputs) for op, inputs in found.items()}


def unfed(graph: tf.Graph, fetches: Any, feed_dict: Any) -> list[tf.Operation]:
    """Returns the placeholders that some fetches need, and lack."""
    needed = _ancestors(
        graph_elements(graph, fetches), graph_elements(graph, list(feed_dict or ()))
    )
    return [op for op in needed if op.type in _PLACEHOLDERS]


def _ancestors(fetched: frozenset[tf.Operation], fed: frozenset[tf.Operation]) -> set[tf.Operation]:
    seen, waiting = set(fed | fetched), list(fetched - fed)
    while waiting:
        sources = _sources(waiting.pop()) - seen
        seen |= sources
        waiting += sources
    return seen - fed


def _sources(op: tf.Operation) -> set[tf.Operation]:
    return {tensor.op for tensor in op.inputs}.union(op.control_inputs)


def _leaves(nest: Any) -> Iterator[Any]:
    """Like `tf.nest.flatten`, but without sorting dict keys, which may be of mixed types."""
    if isinstance(nest, Mapping):
        nest = list(nest.values())
    elif fields := getattr(type(nest), "__attrs_attrs__", None):
        nest = [getattr(nest, field.name) for field in fields]
    if isinstance(nest, list | tuple):
        for item in nest:
            yield from _leaves(item)
    else:
        yield nest
