"""Finds what a `Session.run` needs and does."""

from typing import Any, NamedTuple

import tensorflow as tf

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
_PIPELINES = ("IteratorGetNext", "MultiDeviceIteratorGetNext", "QueueDequeue", "Unstage")
_READS = ("Identity", "ReadVariableOp", "VarIsInitializedOp", "IsVariableInitialized")


class Needs(NamedTuple):
    """What evaluating some ops involves.

    Attributes:
        placeholders: Those that are needed and not fed.
        pipelines: The ops that would take a batch from an iterator or a queue.
        is_training: Whether the global step may be changed.
    """

    placeholders: frozenset[tf.Operation]
    pipelines: frozenset[tf.Operation]
    is_training: bool

    def beyond(self, run: "Needs") -> frozenset[tf.Operation]:
        """Returns the inputs that these ops would lack, if they were added to a run."""
        # Another hook must be feeding whatever the run itself needs.
        lacking = self.placeholders - run.placeholders
        if not run.is_training:  # Taking a batch here would take it from training.
            lacking |= self.pipelines - run.pipelines
        return lacking


def graph_elements(graph: tf.Graph, nest: Any) -> frozenset[tf.Operation]:
    """Returns the ops behind fetches or feed keys: tensors, ops, variables or their names."""
    found = set()
    for item in tf.nest.flatten(nest):
        is_sparse = isinstance(item, tf.SparseTensor | tf.IndexedSlices | tf.RaggedTensor)
        for part in tf.nest.flatten(item, expand_composites=True) if is_sparse else [item]:
            element = graph.as_graph_element(part)
            found.add(element if isinstance(element, tf.Operation) else element.op)
    return frozenset(found)


def needs_of(
    global_step: tf.Variable, fetched: frozenset[tf.Operation], fed: frozenset[tf.Operation]
) -> Needs:
    """Looks at all that some ops depend on, other than through what is fed."""
    seen, waiting = set(fed | fetched), list(fetched - fed)
    while waiting:
        op = waiting.pop()
        sources = {tensor.op for tensor in op.inputs}.union(op.control_inputs) - seen
        seen |= sources
        waiting += sources
    needed = seen - fed
    copies = tf.distribute.get_strategy().experimental_local_results(global_step)
    step_users = (user for copy in copies for user in copy.op.outputs[0].consumers())
    return Needs(
        frozenset(op for op in needed if op.type in _PLACEHOLDERS),
        frozenset(op for op in needed if op.type.startswith(_PIPELINES)),
        any(op in needed and op.type not in _READS for op in step_users),
    )
