"""Notices when captured code logs several steps that one `collect` would make one point of."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from scoped_summary import errors
from scoped_summary.graph import internals, tracing
from scoped_summary.graph.capturing.capture import PlainCall
from scoped_summary.graph.control_flow import v1_flow


def known_step(call: PlainCall | None) -> int | None:
    """Returns a plain call's step as a number, when executing eagerly."""
    if call is None or call.step is None or not tf.executing_eagerly():
        return None
    step = call.step() if callable(call.step) else call.step
    return int(step.numpy().item() if hasattr(step, "numpy") else step)


class StepCheck:
    """Warns once for a summary object, when a captured call has been given several steps."""

    def __init__(self) -> None:
        self._has_warned = False
        # The handles of variables that are steps in a traced loop, with their summaries' tags.
        self._step_variables: list[tuple[Callable[[], tf.Tensor | None], str]] = []

    def check_call(self, tag: str, call: PlainCall, *, replaces_other_step: bool) -> None:
        """Looks at the step of a call that is being declared."""
        graph = tracing.current_graph()
        if replaces_other_step:
            self._warn(tag)
        if self._has_warned or graph is None or call.step is None or isinstance(call.step, int):
            return
        if not (loop_graphs := _graphs_in_loop(graph)):
            return
        if tf.is_symbolic_tensor(call.step):
            if call.step.graph in loop_graphs and tf.get_static_value(call.step) is None:
                self._warn(tag)
        elif call.has_writer:  # Code that brings its own writer owns the training loop.
            self._warn(tag)
        elif hasattr(call.step, "handle") and graph.building_function:
            # A variable may count the turns, or stand still as in an RNN. The finished loop tells.
            handles = (each.capture(call.step.handle) for each in loop_graphs)
            self._step_variables += ((tracing.hold(handle), tag) for handle in handles)

    def check_loops(self) -> None:
        """Looks for loops that assign to a variable that they gave as a step."""
        while self._step_variables:
            get_handle, tag = self._step_variables.pop()
            handle = get_handle()
            if handle is not None and any(
                op.type.startswith("Assign") for op in handle.consumers()
            ):
                self._warn(tag)

    def _warn(self, tag: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            errors.warn(
                f"Under capture(), {tag!r} was logged for several steps before one collect(), "
                "which makes one point of them. For a point at each step, give that code a writer "
                "on run.get_logdir() instead of capturing it."
            )


def _graphs_in_loop(graph: Any) -> list[tf.Graph]:
    """Returns a graph and those around it, out to the body of the outermost loop, if any."""
    is_in_v1_loop = any(context.IsWhileContext() for context in v1_flow.contexts_around(graph))
    found, inner = [graph] if is_in_v1_loop else [], []
    while graph.building_function:
        inner.append(graph)
        if internals.is_loop_body(graph):
            found = list(inner)
        graph = graph.outer_graph
    return found
