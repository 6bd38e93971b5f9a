"""Evaluates a `ScopedSummary`'s ops, for `scoped_summary.testing`."""

from typing import Any

import tensorflow as tf

from scoped_summary import names
from scoped_summary.graph.summary import ScopedSummary

_v1 = tf.compat.v1


def serialized_summaries(
    summary: ScopedSummary, session: Any, feed_dict: Any, only: names.Globs
) -> Any:
    """Returns the value of each summary op. `testing.evaluate` describes the arguments."""
    session = session or (None if tf.executing_eagerly() else _v1.get_default_session())
    if session is not None:
        with session.graph.as_default():
            return session.run(summary.merge_all(only), feed_dict)
    if tf.executing_eagerly():
        return summary.merge_all(only)
    with _v1.Session() as fresh:
        fresh.run([_v1.global_variables_initializer(), _v1.local_variables_initializer()])
        return fresh.run(summary.merge_all(only), feed_dict)
