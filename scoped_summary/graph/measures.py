"""The statistics of `scoped_summary.stats`, as ops."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from scoped_summary.graph import inputs
from scoped_summary.graph.summary import ScopedSummary
from scoped_summary.graph.tracing import graph_of, plain_python

_MEASURES = {
    "avg": tf.reduce_mean,
    "norm": lambda values: tf.sqrt(tf.reduce_sum(tf.square(values))),
    "ratio": lambda values: tf.reduce_mean(tf.cast(values > 0, tf.float64)),
}


@plain_python
def declare(summary: Any, name: str, value: Any, measures: Sequence[str]) -> None:
    """Declares a histogram, and the named measures as scalars beneath it."""
    if not isinstance(summary, ScopedSummary):
        raise TypeError(f"The target must be a ScopedSummary or a Run, but got {summary!r:.60}.")
    if summary.skip_summary:
        return
    with graph_of(value):
        tensor = inputs.to_real(value, f"histogram {name!r}")
        summary.histogram(name, tensor)
        precise = tf.cast(tensor, tf.float64)
        for measure in measures:
            summary.scalar(f"{name}/{measure}", _MEASURES[measure](precise))
