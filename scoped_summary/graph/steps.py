"""Notices when captured code logs several steps that one `collect` would make one point of."""

from typing import Any

import tensorflow as tf

from scoped_summary.graph import blocks, internals
from scoped_summary.graph.capture import PlainCall
from scoped_summary.graph.tracing import current_graph


def known_step(call: PlainCall | None) -> int | None:
    """Returns a plain call's step as a number, when executing eagerly."""
    if call is None or call.step is None or not tf.executing_eagerly():
        return None
    step = call.step() if callable(call.step) else call.step
    return int(step.numpy().item() if hasattr(step, "numpy") else step)


def changes_in_loop(call: PlainCall | None) -> bool:
    """Tells whether a plain call is traced in a loop whose turns seem to give it other steps."""
    graph: Any = current_graph()
    if call is None or call.step is None or graph is None:
        return False
    is_in_loop = any(wrapped.after is not None for wrapped in blocks.all_wrapped())
    made_in_loop = [graph] if is_in_loop else []
    inner = []
    while graph.building_function:
        inner.append(graph)
        if internals.is_loop_body(graph):
            is_in_loop, made_in_loop = True, list(inner)
        graph = graph.outer_graph
    if tf.is_symbolic_tensor(call.step):
        return call.step.graph in made_in_loop and tf.get_static_value(call.step) is None
    # A variable may count the loop's turns, or stand still as in an RNN. Code that brings its own
    # writer owns the training loop, and so means the first.
    return is_in_loop and call.has_writer and not isinstance(call.step, int)


def message(tag: str) -> str:
    """Returns the warning."""
    return (
        f"Under capture(), {tag!r} was logged for several steps before one collect(), which makes "
        "one point of them. For a point at each step, give that code a writer on "
        "run.get_logdir() instead of capturing it."
    )
