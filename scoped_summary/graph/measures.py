"""The statistics of `scoped_summary.stats`, as ops."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from scoped_summary.graph.capturing import capture
from scoped_summary.graph.declaring import conversions
from scoped_summary.graph.summary import ScopedSummary
from scoped_summary.graph.tracing import current_replica, graph_of, plain_python
from scoped_summary.kinds.scalar import REDUCE_NORMS
from scoped_summary.values import frameworks


@plain_python
def declare(
    summary: ScopedSummary, name: str, value: Any, measures: Sequence[str], *, is_batch: bool
) -> None:
    """Declares a histogram, and a scalar such as `name/norm` for each statistic in `measures`.

    Replicas each hold a part of a batch, so its measures are those of the parts together.
    Any other value they each hold whole, so its measures are their mean.
    """
    if summary.skip_summary:
        return
    with graph_of(value):
        name = summary._declarations.name_scopes.strip_from_name(
            name, value, in_capture=capture.is_active()
        )
        tensor = conversions.to_values(value, f"histogram {name!r}")
        summary.histogram(name, tensor)
        for measure, number in frameworks.measures(tensor, measures).items():
            options: dict[str, Any] = {}
            if is_batch and current_replica():
                is_norm = measure == "norm"
                options = {"reduce": REDUCE_NORMS} if is_norm else {"weight": tf.size(tensor)}
            summary.scalar(f"{name}/{measure}", number, **options)


@plain_python
def unscoped(summary: ScopedSummary, variable_name: str) -> str:
    """Returns a variable's name without what `current_scope` leaves out of tags."""
    return summary._declarations.name_scopes.strip_hidden(variable_name)
