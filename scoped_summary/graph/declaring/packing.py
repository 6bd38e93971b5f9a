"""Packs declared summaries into the nest that `scopes.nest` describes."""

import tensorflow as tf

from scoped_summary.graph.declaring import ops
from scoped_summary.graph.declaring.declarations import Gathered
from scoped_summary.graph.declaring.ops import Tensors
from scoped_summary.graph.declaring.regions import Entry
from scoped_summary.graph.tracing import Replica, current_replica, is_compiling
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.scopes import nest
from scoped_summary.scopes.nest import RECORDED, Header, Nest
from scoped_summary.values.frameworks import shape_of


def pack(gathered: Gathered) -> Nest:
    """Returns one nest, with one stack of scalars for each replica."""
    spanning = [owner for owner, entries in gathered if entries and owner and owner.spans_workers]
    if spanning and not current_replica():  # The collective has to run in the replicas.
        return dict(spanning[0].strategy.run(lambda: pack(_of_this_replica(gathered))))
    by_replica: dict[int | None, tuple[Replica | None, list[Entry]]] = {}
    for owner, entries in gathered:
        by_replica.setdefault(owner and owner.local_index, (owner, []))[1].extend(entries)
    packed: Nest = {}
    for owner, entries in by_replica.values():
        for key, tensor in _pack_replica(entries, owner).items():
            is_one_of_several = owner and not current_replica()
            packed[key] = [*packed.get(key, ()), tensor] if is_one_of_several else tensor
    return packed


def _of_this_replica(gathered: Gathered) -> Gathered:
    replica = current_replica()
    index = replica and replica.local_index
    return [each for each in gathered if each[0] is None or each[0].local_index == index]


def _pack_replica(entries: list[Entry], replica: Replica | None) -> Nest:
    # The host combines local replicas, because collectives fail in XLA and inner functions.
    across_workers = bool(replica and replica.spans_workers)
    is_partial = bool(replica) and not across_workers
    packed: Nest = {}
    if scalars := [entry for entry in entries if isinstance(entry.field.kind, ScalarKind)]:
        packed |= _pack(scalars, _stack(scalars, across_workers), is_partial)
    for entry in entries:
        if not isinstance(entry.field.kind, ScalarKind):
            packed |= _pack([entry], _inputs(entry, across_workers), is_partial)
    return packed


def _pack(entries: list[Entry], tensors: Tensors, is_partial: bool) -> Nest:
    shapes = {role: shape_of(tensor) for role, tensor in tensors.items()}
    if is_partial:  # Replicas must agree on their keys, whatever their batches' sizes.
        shapes = {role: shape and (None,) * len(shape) for role, shape in shapes.items()}
    fields = tuple(entry.field for entry in entries)
    return nest.pack(Header(fields, is_partial, tuple(shapes.items())), tensors)


def _stack(entries: list[Entry], across_workers: bool) -> Tensors:
    rows = [entry.tensors for entry in entries]
    values = tf.raw_ops.Pack(values=[row["value"] for row in rows])
    if not across_workers and all(len(row) == 1 for row in rows):
        return {"value": values}
    weights = tf.stack(list(map(ops.weight_of, rows)))
    if across_workers:
        # Every worker gets every replica's, and the host combines them as it does local ones.
        both = _all_gather(tf.stack([values, weights])[None])
        values, weights = both[:, 0], both[:, 1]
    return {"value": values, "weight": weights}


def _inputs(entry: Entry, across_workers: bool) -> Tensors:
    kind = entry.field.kind
    # A strategy returns a tensor that all replicas share only once. A copy counts for each.
    tensors = {role: tf.identity(each) for role, each in ops.kept_part(kind, entry.tensors).items()}
    value = tensors["value"]
    if value.dtype == tf.string and is_compiling():
        raise ValueError(
            f"{entry.field.label} holds strings, which XLA cannot return. Declare it "
            "outside the compiled function, or leave it out with collect(only=...)."
        )
    if kind.is_pooled and across_workers:
        size = tf.size(value)
        if RECORDED in tensors:
            size *= tf.cast(tensors[RECORDED], tf.int32)
            tensors[RECORDED] = _all_gather(tf.cast(tensors[RECORDED], tf.float32)[None])
        for role in sorted(tensors.keys() - {RECORDED}):
            given = tensors[role]
            dtype = tf.float32 if given.dtype.is_floating and given.dtype.size <= 4 else tf.float64
            flat = tf.broadcast_to(tf.reshape(tf.cast(given, dtype), [-1]), [tf.size(value)])
            tensors[role] = _all_gather(flat[:size])
    return tensors


def _all_gather(tensor: tf.Tensor) -> tf.Tensor:
    return tf.distribute.get_replica_context().all_gather(tensor, axis=0)
