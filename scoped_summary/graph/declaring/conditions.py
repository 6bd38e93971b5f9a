"""Whether a summary is recorded, given the `record_if` conditions around it.

It holds the conditions of each thread, and weakly, for each traced function, the input through
which that gets its caller's. A function is traced on one thread, so there is no lock.
"""

import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from scoped_summary.graph import internals, tracing
from scoped_summary.graph.declaring import blocks, conversions
from scoped_summary.scopes.conditions import Conditions


class GraphConditions:
    """One object's conditions.

    A function's trace is reused by later callers, so it gets the conditions from around it anew
    at each call.
    """

    def __init__(self) -> None:
        self._conditions = Conditions()
        self._of_caller: weakref.WeakKeyDictionary[tf.Graph, Callable[[], tf.Tensor]]
        self._of_caller = weakref.WeakKeyDictionary()

    def entered(self, condition: Any) -> AbstractContextManager[None]:
        """Returns a context that keeps a condition in force."""
        if not (callable(condition) or tf.is_tensor(condition)):
            conversions.to_condition([condition])
        where = _current_function()
        return self._conditions.entered((where, condition), in_replica=tracing.in_replica())

    def holds(self) -> tf.Tensor | bool:
        """Returns whether all conditions hold here: a tensor, or a bool if known while tracing."""
        if not self._conditions.is_used:
            return True
        function = _current_function()
        in_force = list(self._conditions.current(in_replica=tracing.in_replica()))
        own = [each for where, each in in_force if function is None or where is function]
        if function is not None and len(own) < len(in_force):
            if internals.is_exporting() or not internals.can_take_from_caller(function):
                # A SavedModel's signatures can take nothing from a caller, so these are fixed now.
                own = [_fixed(each) if where is None else each for where, each in in_force]
            else:
                own.insert(0, self.of_caller(function))
        return conversions.to_condition(each() if callable(each) else each for each in own)

    def of_caller(self, function: tf.Graph) -> tf.Tensor:
        """Returns an input of a function that is true if all conditions held at its call site."""
        if function not in self._of_caller:
            with function.as_default(), tf.control_dependencies(None):
                passed = internals.from_caller(
                    function, lambda: tf.convert_to_tensor(self.holds()), tf.bool
                )
            self._of_caller[function] = tracing.hold(passed)
        return self._of_caller[function]()


def _fixed(condition: Any) -> Any:
    with tf.init_scope():
        return conversions.to_condition([condition() if callable(condition) else condition])


def _current_function() -> tf.Graph | None:
    graph = tracing.current_graph()
    graph = None if graph is None else blocks.function_around(graph)
    return graph if graph is not None and graph.building_function else None
