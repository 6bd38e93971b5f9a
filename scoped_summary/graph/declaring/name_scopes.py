"""Which parts of TensorFlow's name scope, and of a variable's name, belong in a tag.

What `current_scope` hides is kept for each thread, and only that thread changes it, so there is no
lock. A replica also reads the entries of the thread whose capture started it.
"""

import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import tensorflow as tf

from scoped_summary import names
from scoped_summary.graph import internals, tracing
from scoped_summary.graph.control_flow import v1_flow
from scoped_summary.graph.declaring import blocks
from scoped_summary.graph.tracing import current_graph, current_replica

_VARIABLE_OPS = ("VarHandleOp", "VariableV2", "Variable")


class _Hidden(NamedTuple):
    """The name scope that one active `current_scope()` context hides.

    Attributes:
        graph: Gives the function or v1 graph that it was in, or `None` under eager.
        path: The result of `current_path` then.
        prefixes: What the names of variables and tensors that are made beneath it start with.
    """

    graph: Callable[[], tf.Graph | None]
    path: list[str]
    prefixes: tuple[str, ...]


class NameScopes:
    """The name scopes that one object leaves out of its tags, on each thread."""

    def __init__(self) -> None:
        self._by_thread: dict[int | None, tuple[_Hidden, ...]] = {}

    @property
    def _hidden(self) -> tuple[_Hidden, ...]:
        """The scopes hidden on this thread, after any from the thread that started this replica."""
        if not self._by_thread:
            return ()
        threads = tracing.thread_that_started_replica(), threading.get_ident()
        return tuple(hidden for thread in threads for hidden in self._by_thread.get(thread, ()))

    @contextmanager
    def hide_current(self) -> Iterator[None]:
        """Hides the current name scope from tags, until the context exits."""
        graph, thread = _current_function(), threading.get_ident()
        get_graph = weakref.ref(graph) if graph is not None else lambda: None
        prefixes = tf.get_current_name_scope(), tf.compat.v1.get_variable_scope().name
        before = self._by_thread.get(thread, ())
        self._by_thread[thread] = (*before, _Hidden(get_graph, current_path(), prefixes))
        try:
            yield
        finally:
            self._by_thread[thread] = before
            if not before:
                del self._by_thread[thread]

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

    def strip_from_name(self, name: str, value: Any, *, in_capture: bool = False) -> str:
        """Leaves the hidden scope out of a summary's name, where that names something beneath it.

        Args:
            name: The summary's name.
            value: What is being summarized.
            in_capture: Whether any variable, op or name scope counts, and may have a suffix, as in
                `dense/kernel_gradient`. Otherwise only a variable's whole name does.
        """
        if not (isinstance(name, str) and "/" in name and self._hidden):
            return name
        prefixes = {prefix for hidden in self._hidden for prefix in hidden.prefixes if prefix}
        for prefix in sorted(prefixes, key=len, reverse=True):
            for found in re.finditer(f"(?<![^/]){re.escape(prefix)}/", name):
                rest = name[found.end() :]
                if (
                    in_capture
                    and _starts_with_known(rest, prefixes, value)
                    and not _is_typed(name, found.end())
                ):
                    return name[: found.start()] + self.strip_from_name(
                        rest, value, in_capture=True
                    )
                if any(
                    _is_variable(f"{prefix}/{head}", value) for head in _heads(rest, "(:0)?(/|$)")
                ):
                    return name[: found.start()] + rest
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
        scope = tf.get_current_name_scope()
        return [names.sanitize(part) for part in scope.split("/") if part] if scope else []
    path = _without_control_flow(graph, blocks.scope_parts(graph))
    # While tracing, a strategy adds a name scope to every replica but the first.
    replica = current_replica()
    if replica and replica.local_index and (added := f"replica_{replica.local_index}") in path:
        path.remove(added)
    return path


def _without_control_flow(
    graph: tf.Graph, scope: list[str], contexts: list[Any] | None = None
) -> list[str]:
    outer_path: list[str] = []
    start = 0
    if contexts is None:
        contexts = v1_flow.contexts_around(graph)
    if contexts:
        around = v1_flow.scope_of(contexts[0]).split("/")
        if scope[: len(around)] != around:  # The code has set a name scope from elsewhere.
            return scope
        start = len(around)
        outer_scope = internals.without_construct(graph, around)
        outer_path = _without_control_flow(graph, outer_scope, contexts[1:])
    elif internals.is_branch_or_loop(graph):
        outer, start = graph.outer_graph, internals.inherited_length(graph, scope)
        around = scope[:start] or blocks.scope_parts(outer)
        outer_path = _without_control_flow(outer, internals.without_construct(outer, around))
    added = internals.vectorized_parts(graph, scope)
    return outer_path + [scope[i] for i in range(start, len(scope)) if i not in added]


def _current_function() -> tf.Graph | None:
    graph = current_graph()
    return None if graph is None else blocks.function_around(graph)


def _heads(name: str, ending: str) -> list[str]:
    """Returns each prefix of a name that is followed by a pattern, shortest first."""
    return [name[: found.start()] for found in re.finditer(ending, name) if found.start()]


def _starts_with_known(rest: str, prefixes: set[str], value: Any) -> bool:
    """Tells whether a name starts with that of a variable, op or name scope under some scopes."""
    wanted = {f"{prefix}/{head}" for head in _heads(rest, r"[\W_]|$") for prefix in prefixes}
    graphs = list(_graphs_around())
    if any(internals.has_name(graph, name) for graph in graphs for name in wanted):
        return True
    # A variable scope is no name scope of the graph's if TensorFlow has numbered that.
    variables = [v for graph in graphs for v in _variables_of(graph)] + [value]
    return any(not wanted.isdisjoint(_heads(_variable_name(v), "/|$")) for v in variables)


def _is_typed(name: str, length: int) -> bool:
    """Tells whether the calling code spells out a name's start, and did not take it from an op."""
    for frame in internals.frames():
        for constant in frame.f_code.co_consts:
            is_start = isinstance(constant, str) and length <= len(constant) < len(name)
            if constant is name or (is_start and name.startswith(constant)):
                return True
    return False


def _is_variable(name: str, value: Any) -> bool:
    """Tells whether a variable has a name. Only graphs list theirs."""
    if name == _variable_name(value):
        return True
    for graph in _graphs_around():
        if graph.building_function:
            if any(variable.name == f"{name}:0" for variable in graph.variables):
                return True
        elif op := internals.op_named(graph, name):
            return bool(op.type in _VARIABLE_OPS)
    return False


def _variable_name(value: Any) -> str:
    if not (isinstance(value, tf.Variable) or hasattr(value, "trainable")):
        return ""
    return str(getattr(value, "path", None) or value.name).partition(":")[0]


def _variables_of(graph: tf.Graph) -> list[Any]:
    listed = graph.get_collection(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES)
    return [*listed, *(graph.variables if graph.building_function else ())]


def _graphs_around() -> Iterator[tf.Graph]:
    graph = current_graph()
    while graph is not None:
        yield graph
        graph = graph.outer_graph if graph.building_function else None
