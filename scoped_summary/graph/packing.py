"""Packs declared summaries into the nest that `scopes.nest` describes."""

import tensorflow as tf

from scoped_summary.graph.declarations import Entry
from scoped_summary.graph.ops import Tensors
from scoped_summary.graph.tracing import Replica, is_compiling
from scoped_summary.kinds.histogram import HistogramKind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.scopes import nest
from scoped_summary.scopes.nest import Header, Nest


def pack(entries: list[Entry], replica: Replica | None) -> Nest:
    """Returns the nest for one replica's summaries, or for those outside any replica."""
    # The host combines local replicas, because collectives fail in XLA and inner functions.
    across_workers = bool(replica and replica.spans_workers)
    is_partial = bool(replica) and not across_workers
    packed: Nest = {}
    if scalars := [entry for entry in entries if isinstance(entry.field.kind, ScalarKind)]:
        header = Header(tuple(entry.field for entry in scalars), is_partial)
        packed |= nest.pack(header, _stack(scalars, across_workers))
    for entry in entries:
        if not isinstance(entry.field.kind, ScalarKind):
            packed |= nest.pack(Header((entry.field,), is_partial), _inputs(entry, across_workers))
    return packed


def _stack(entries: list[Entry], across_workers: bool) -> Tensors:
    rows = [entry.tensors for entry in entries]
    values = tf.raw_ops.Pack(values=[row["value"] for row in rows])
    if not (across_workers or any("weight" in row for row in rows)):
        return {"value": values}
    weights = tf.stack([row.get("weight", 1.0) for row in rows])
    if across_workers:
        # Every worker gets every replica's, and the host combines them as it does local ones.
        both = _all_gather(tf.stack([values, weights])[None])
        values, weights = both[:, 0], both[:, 1]
    return {"value": values, "weight": weights}


def _inputs(entry: Entry, across_workers: bool) -> Tensors:
    # A strategy returns a tensor that all replicas share only once. A copy counts for each.
    tensors = {role: tf.identity(tensor) for role, tensor in entry.tensors.items()}
    kind, value = entry.field.kind, tensors["value"]
    if value.dtype == tf.string and is_compiling():
        raise ValueError(
            f"{entry.field.label} holds strings, which XLA cannot return. Declare it "
            "outside the compiled function, or leave it out with collect(only=...)."
        )
    if isinstance(kind, HistogramKind) and across_workers:
        dtype = tf.float32 if value.dtype.is_floating and value.dtype.size <= 4 else tf.float64
        tensors["value"] = _all_gather(tf.cast(tf.reshape(value, [-1]), dtype))
    elif value.shape.rank in kind.batch_ranks:  # The rest need not leave the device.
        tensors["value"] = value[: kind.limit]
    return tensors


def _all_gather(tensor: tf.Tensor) -> tf.Tensor:
    return tf.distribute.get_replica_context().all_gather(tensor, axis=0)
