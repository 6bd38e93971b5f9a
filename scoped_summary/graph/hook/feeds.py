"""Finds what a `Session.run` needs."""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

Ops = frozenset[tf.Operation]

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
_PIPELINES = ("IteratorGetNext", "MultiDeviceIteratorGetNext", "QueueDequeue", "Unstage")


def is_placeholder(op: tf.Operation) -> bool:
    """Tells whether an op must be fed."""
    return bool(op.type in _PLACEHOLDERS)


def is_pipeline(op: tf.Operation) -> bool:
    """Tells whether an op takes a batch from an iterator or a queue."""
    return bool(op.type.startswith(_PIPELINES))


def is_input(op: tf.Operation) -> bool:
    """Tells whether an op brings data into the graph, or may be fed some."""
    return is_placeholder(op) or is_pipeline(op) or op.type == "PlaceholderWithDefault"


def can_feed_back(tensor: tf.Tensor) -> bool:
    """Tells whether a tensor can be fetched from one run and fed to another."""
    graph = tensor.graph
    is_array = tensor.dtype not in (tf.resource, tf.variant)
    return bool(is_array and graph.is_fetchable(tensor) and graph.is_feedable(tensor))


def graph_elements(graph: tf.Graph, nest: Any) -> Ops:
    """Returns the ops behind fetches or feed keys: tensors, ops, variables or their names."""
    found = set()
    for item in _leaves(nest):
        is_sparse = isinstance(item, tf.SparseTensor | tf.IndexedSlices | tf.RaggedTensor)
        for part in tf.nest.flatten(item, expand_composites=True) if is_sparse else [item]:
            element = graph.as_graph_element(part)
            found.add(element if isinstance(element, tf.Operation) else element.op)
    return frozenset(found)


def ancestors(
    ops: Iterable[tf.Operation], fed: Ops = frozenset(), *, values_only: bool = False
) -> set[tf.Operation]:
    """Returns some ops and all that they depend on, down to and including those that are fed.

    Args:
        ops: Where to start.
        fed: The ops not to look past.
        values_only: Whether to leave out what is only waited for.
    """
    seen = set(ops)
    waiting = list(seen - fed)
    while waiting:
        sources = _sources(waiting.pop(), values_only) - seen
        seen |= sources
        waiting += sources - fed
    return seen


def upstream(
    ops: Iterable[tf.Operation], is_wanted: Callable[[tf.Operation], bool]
) -> dict[tf.Operation, set[tf.Operation]]:
    """Returns for each op those of its ancestors that pass a test, in one pass for each of them."""
    needed = ancestors(ops)
    users = collections.defaultdict(list)
    for op in needed:
        for source in _sources(op):
            users[source].append(op)
    wanted: dict[tf.Operation, set[tf.Operation]] = collections.defaultdict(set)
    for start in filter(is_wanted, needed):
        waiting = [start]
        while waiting:
            op = waiting.pop()
            if start not in wanted[op]:
                wanted[op].add(start)
                waiting += users[op]
    return wanted


def unfed(graph: tf.Graph, fetches: Any, feed_dict: Any) -> list[tf.Operation]:
    """Returns the placeholders that some fetches need, and lack."""
    fed = graph_elements(graph, list(feed_dict or ()))
    return list(filter(is_placeholder, ancestors(graph_elements(graph, fetches), fed) - fed))


def iterator_behind(handle: tf.Tensor) -> tf.Operation:
    """Returns the op that makes an iterator, given its handle as a branch or a loop has it."""
    while handle.op.type in ("Identity", "Switch", "Enter"):
        handle = handle.op.inputs[0]
    return handle.op


def _sources(op: tf.Operation, values_only: bool = False) -> set[tf.Operation]:
    sources = {tensor.op for tensor in op.inputs}
    return sources if values_only else sources.union(op.control_inputs)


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
