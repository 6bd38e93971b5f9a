"""Packs declared summaries into the nest that `encoding.collected` describes."""

from typing import Any

import tensorflow as tf

from scoped_summary.encoding.collected import Header, to_key
from scoped_summary.graph.ledger import Entry
from scoped_summary.graph.tracing import Replica, is_compiling

# The ranks at which the first axis is a batch, and so can be cut before it leaves the device.
_BATCH_RANKS = {"image": (4,), "audio": (2, 3), "video": (5,)}


def pack(folder: str, entries: list[Entry], replica: Replica | None) -> dict[str, Any]:
    """Returns the nest for one replica's summaries, or for those outside any replica."""
    # The host combines local replicas, because collectives fail in XLA and inner functions.
    across_workers = bool(replica and replica.spans_workers)
    is_partial = bool(replica) and not across_workers
    nest = {}
    if scalars := [entry for entry in entries if entry.kind == "scalar"]:
        header = Header(folder, "scalar", tuple(entry.field for entry in scalars), is_partial)
        nest[to_key(header)] = _stack(scalars, across_workers)
    for entry in entries:
        if entry.kind != "scalar":
            header = Header(folder, entry.kind, (entry.field,), is_partial)
            nest[to_key(header)] = _value(entry, across_workers)
    return nest


def _stack(entries: list[Entry], across_workers: bool) -> Any:
    rows = [entry.tensors for entry in entries]
    values = tf.raw_ops.Pack(values=[row["value"] for row in rows])
    if not (across_workers or any("weight" in row for row in rows)):
        return values
    weights = tf.stack([row.get("weight", 1.0) for row in rows])
    if across_workers:
        # Every worker gets every share, and the host combines them as it does local ones.
        both = _all_gather(tf.stack([values, weights])[None])
        return {"values": both[:, 0], "weights": both[:, 1]}
    return {"values": values, "weights": weights}


def _value(entry: Entry, across_workers: bool) -> Any:
    tensors = entry.tensors
    value = tensors["value"]
    if value.dtype == tf.string and is_compiling():
        raise ValueError(
            f"{entry.kind} {entry.field.tag!r} holds strings, which XLA cannot return. Declare it "
            "outside the compiled function, or leave it out with collect(only=...)."
        )
    if entry.kind == "histogram" and across_workers:
        dtype = tf.float32 if value.dtype.is_floating and value.dtype.size <= 4 else tf.float64
        return _all_gather(tf.cast(tf.reshape(value, [-1]), dtype))
    if value.shape.rank in _BATCH_RANKS.get(entry.kind, ()):
        value = value[: entry.field.max_outputs]
    else:
        # A strategy returns a tensor that all replicas share only once. A copy counts for each.
        value = tf.identity(value)
    if entry.kind == "audio":
        return {"samples": value, "sample_rate": tf.identity(tensors["sample_rate"])}
    return value


def _all_gather(tensor: tf.Tensor) -> tf.Tensor:
    return tf.distribute.get_replica_context().all_gather(tensor, axis=0)
