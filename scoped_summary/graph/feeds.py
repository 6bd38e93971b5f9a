"""Finds which placeholders a `Session.run` would need fed."""

from typing import Any

import tensorflow as tf

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")


def graph_elements(graph: tf.Graph, nest: Any) -> frozenset[tf.Operation]:
    """Returns the ops behind fetches or feed keys: tensors, ops, variables or their names."""
    found = set()
    for item in tf.nest.flatten(nest):
        is_sparse = isinstance(item, tf.SparseTensor | tf.IndexedSlices | tf.RaggedTensor)
        for part in tf.nest.flatten(item, expand_composites=True) if is_sparse else [item]:
            element = graph.as_graph_element(part)
            found.add(element if isinstance(element, tf.Operation) else element.op)
    return frozenset(found)


def unfed_placeholders(
    fetched: frozenset[tf.Operation], fed: frozenset[tf.Operation]
) -> frozenset[tf.Operation]:
    """Returns the placeholders that some ops depend on, other than through what is fed."""
    seen, waiting = set(fed | fetched), list(fetched - fed)
    while waiting:
        op = waiting.pop()
        sources = {tensor.op for tensor in op.inputs}.union(op.control_inputs) - seen
        seen |= sources
        waiting += sources
    return frozenset(op for op in seen - fed if op.type in _PLACEHOLDERS)
