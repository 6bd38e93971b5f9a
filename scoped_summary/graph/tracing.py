"""Where a call is happening: in which graph, replica and name scope."""

import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar, cast

import tensorflow as tf

from scoped_summary import names

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Replica(NamedTuple):
    """One of a strategy's replicas, by its index in this process."""

    strategy: tf.distribute.Strategy
    local_index: int

    @property
    def local_count(self) -> int:
        """How many replicas this process has."""
        return len(self.strategy.extended.worker_devices)

    @property
    def spans_workers(self) -> bool:
        """Whether other processes have replicas too."""
        return bool(self.strategy.num_replicas_in_sync > self.local_count)


def plain_python(function: _Function) -> _Function:
    """Keeps AutoGraph from rewriting a function, and all that it calls."""
    return cast(_Function, tf.autograph.experimental.do_not_convert(function))


def current_graph() -> tf.Graph | None:
    """Returns the graph being built, or `None` when executing eagerly."""
    return None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()


def is_compiling() -> bool:
    """Tells whether what is being traced is for XLA."""
    # TensorFlow exports this, but only for libraries such as Keras. So it may go.
    find = getattr(getattr(tf, "__internal__", None), "get_enclosing_xla_context", None)
    return bool(find and tf.inside_function() and find())


def graph_of(value: Any) -> AbstractContextManager[Any]:
    """Returns a context for the value's graph: as in TensorFlow, an op follows its input."""
    if tf.is_symbolic_tensor(value):
        graph = value.graph
        if graph is not current_graph() and not (graph.building_function or tf.inside_function()):
            return cast(AbstractContextManager[Any], graph.as_default())
    return nullcontext()


def outer_graphs(graph: tf.Graph | None) -> Iterator[tf.Graph | None]:
    """Yields what a function's or a branch's graph lies in, ending in `None` under eager."""
    while graph is not None and graph.building_function:
        if "scratch_graph" in graph.name:  # Keras traces there for shapes, and runs none of it.
            return
        graph = graph.outer_graph
        if not graph.building_function and tf.compat.v1.executing_eagerly_outside_functions():
            graph = None
        yield graph


def current_replica() -> Replica | None:
    """Returns the replica that this thread runs, if it is one of several."""
    context = tf.distribute.get_replica_context() if tf.distribute.has_strategy() else None
    if context is None or context.num_replicas_in_sync == 1:
        return None
    index = int(tf.get_static_value(context.replica_id_in_sync_group) or 0)
    return Replica(context.strategy, index % len(context.strategy.extended.worker_devices))


class NameScopes(threading.local):
    """The name scopes that one object leaves out of its tags, on each thread."""

    def __init__(self) -> None:
        self._hidden: list[tuple[Callable[[], tf.Graph | None], list[str]]] = []

    @contextmanager
    def hide_current(self) -> Iterator[None]:
        """Leaves the name scope at entry out of `visible`, until exit."""
        graph = current_graph()
        get_graph = weakref.ref(graph) if graph is not None else lambda: None
        self._hidden.append((get_graph, _name_scope_parts(current_replica())))
        try:
            yield
        finally:
            self._hidden.pop()

    def visible(self, replica: Replica | None) -> str:
        """Returns the part of the current name scope that belongs in a tag."""
        parts = _name_scope_parts(replica)
        return "/".join(parts[len(self._hidden_start(parts)) :])

    def strip_hidden(self, variable_name: str) -> str:
        """Leaves the hidden name scope out of the name of a variable that was made in it."""
        *scopes, last = variable_name.split("/")
        # Variable scopes are a subset of name scopes, and unlike them are not numbered.
        for hidden in self._hidden_start(_name_scope_parts(current_replica())):
            if scopes and re.fullmatch(rf"{re.escape(scopes[0])}(_\d+)?", hidden):
                del scopes[0]
        return "/".join((*scopes, last))

    def _hidden_start(self, parts: list[str]) -> list[str]:
        for get_graph, hidden in reversed(self._hidden):
            if get_graph() is current_graph() and parts[: len(hidden)] == hidden:
                return parts[: len(hidden)]
        return []


def _name_scope_parts(replica: Replica | None) -> list[str]:
    parts = [part for part in tf.get_current_name_scope().split("/") if part]
    if parts and tf.executing_eagerly():  # Only a graph refuses unusual name scopes.
        return [names.sanitize(part) for part in parts]
    # While tracing, a strategy adds a name scope to every replica but the first.
    if replica and replica.local_index:
        added = f"replica_{replica.local_index}"
        if added in parts:
            parts.remove(added)
    return parts
