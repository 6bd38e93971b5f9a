"""Which parts of TensorFlow's name scope, and of a variable's name, belong in a tag."""

import enum
import itertools
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import tensorflow as tf

from scoped_summary import names
from scoped_summary.graph import blocks, internals
from scoped_summary.graph.tracing import current_graph, current_replica

_VARIABLE_OPS = ("VarHandleOp", "VariableV2", "Variable")


class Redirection(enum.Enum):
    """Whose plain call `capture` is turning into a declaration."""

    USER = enum.auto()
    HELPER = enum.auto()  # TensorFlow's or tf-slim's, which make names out of ops' and scopes'.


class _Hidden(NamedTuple):
    """One entry into `current_scope`.

    Attributes:
        graph: Gives the function or v1 graph that it was in, or `None` under eager.
        path: The result of `current_path` then.
        prefixes: What the names of variables and tensors that are made beneath it start with.
    """

    graph: Callable[[], tf.Graph | None]
    path: list[str]
    prefixes: tuple[str, ...]


class NameScopes(threading.local):
    """The name scopes that one object leaves out of its tags, on each thread."""

    def __init__(self) -> None:
        self._hidden: list[_Hidden] = []

    @contextmanager
    def hide_current(self) -> Iterator[None]:
        """Leaves the name scope at entry out of `visible`, until exit."""
        graph = _current_function()
        get_graph = weakref.ref(graph) if graph is not None else lambda: None
        prefixes = tf.get_current_name_scope(), tf.compat.v1.get_variable_scope().name
        self._hidden.append(_Hidden(get_graph, current_path(), prefixes))
        try:
            yield
        finally:
            self._hidden.pop()

    def visible(self) -> tuple[list[str], bool]:
        """Returns the parts of the name scope that belong in a tag, and whether any was hidden."""
        path = current_path()
        hidden = self._hidden_start(path)
        return path[len(hidden or ()) :], hidden is not None

    def strip_hidden(self, variable_name: str) -> str:
        """Leaves the hidden name scope out of the name of a variable that was made in it."""
        *scopes, last = variable_name.split("/")
        # Variable scopes are a subset of name scopes, and unlike them are not numbered.
        for hidden in self._hidden_start(current_path()) or ():
            if scopes and re.fullmatch(rf"{re.escape(scopes[0])}(_\d+)?", hidden):
                del scopes[0]
        return "/".join((*scopes, last))

    def strip_from_variables(
        self, name: str, value: Any, redirection: Redirection | None = None
    ) -> str:
        """Leaves the hidden scope out of any variable's name that a summary's name holds.

        Args:
            name: The summary's name.
            value: What is being summarized.
            redirection: For a captured call, that value's own name counts too. For a
                helper's, so does any that starts with the hidden scope.
        """
        if not (self._hidden and isinstance(name, str) and "/" in name):
            return name
        parts = name.split("/")
        prefixes = {prefix for hidden in self._hidden for prefix in hidden.prefixes if prefix}
        for prefix in sorted(prefixes, key=len, reverse=True):
            if redirection is Redirection.HELPER and name.startswith(f"{prefix}/"):
                return name.removeprefix(f"{prefix}/")
            length = prefix.count("/") + 1
            for start, stop in itertools.combinations(range(len(parts) + 1), 2):
                spelled = "/".join(parts[start:stop]).removesuffix(":0")
                if spelled.startswith(f"{prefix}/") and _is_known(
                    spelled, value, bool(redirection)
                ):
                    return "/".join(parts[:start] + parts[start + length :])
        return name

    def _hidden_start(self, path: list[str]) -> list[str] | None:
        for hidden in reversed(self._hidden):
            if hidden.graph() is _current_function() and path[: len(hidden.path)] == hidden.path:
                return list(hidden.path)
        return None


def current_path() -> list[str]:
    """Returns the name scope's parts, but for those that control flow or a strategy added."""
    graph = current_graph()
    if graph is None:  # Only a graph refuses unusual name scopes.
        return [names.sanitize(part) for part in tf.get_current_name_scope().split("/") if part]
    path = _without_control_flow(graph, blocks.scope_parts(graph))
    # While tracing, a strategy adds a name scope to every replica but the first.
    replica = current_replica()
    if replica and replica.local_index and (added := f"replica_{replica.local_index}") in path:
        path.remove(added)
    return path


def _without_control_flow(graph: tf.Graph, scope: list[str]) -> list[str]:
    outer_path: list[str] = []
    start = 0
    if wrapped := blocks.wrapped_in(graph):
        outer_path, start = wrapped.outer_scope, wrapped.depth
    elif internals.is_branch_or_loop(graph):
        outer, start = graph.outer_graph, internals.inherited_length(graph, scope)
        around = scope[:start] or blocks.scope_parts(outer)
        outer_path = _without_control_flow(outer, internals.without_construct(outer, around))
    added = internals.vectorized_parts(graph, scope)
    return outer_path + [scope[i] for i in range(start, len(scope)) if i not in added]


def _current_function() -> tf.Graph | None:
    graph = current_graph()
    return None if graph is None else blocks.function_around(graph)


def _is_known(name: str, value: Any, or_tensor: bool) -> bool:
    """Tells whether a variable has a name. Only graphs list theirs."""
    is_variable = isinstance(value, tf.Variable) or hasattr(value, "trainable")
    if is_variable or (or_tensor and tf.is_symbolic_tensor(value)):
        own = getattr(value, "path", None) or value.name
        if name == own.partition(":")[0]:
            return True
    graph = current_graph()
    while graph is not None and graph.building_function:
        if any(each.name == f"{name}:0" for each in graph.variables):
            return True
        graph = graph.outer_graph
    op = None if graph is None else internals.op_named(graph, name)
    return op is not None and op.type in _VARIABLE_OPS
