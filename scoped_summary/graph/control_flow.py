"""`tf.cond` and `tf.while_loop`, such that summaries can leave them in a v1 graph too.

A v1 graph runs only what is fetched. So each gets one more result, a token, which depends on the
updates of the accumulators. Only the summaries depend on the token.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from scoped_summary.graph import blocks, internals, name_scopes
from scoped_summary.graph.blocks import EAGER, Block, Role, Wrapped
from scoped_summary.graph.tracing import in_replica, plain_python
from scoped_summary.scopes.disabling import is_disabled


@plain_python
def choose(plain: Callable[..., Any], with_token: Callable[..., Any]) -> Callable[..., Any]:
    """Returns our version of a control-flow function in a v1 graph, or else TensorFlow's."""
    block = blocks.current_block()
    is_plain = block is EAGER or block.is_in_function or is_disabled(in_replica)
    return plain if is_plain else with_token


@plain_python
def cond(pred: Any, true_fn: Any, false_fn: Any, name: str | None) -> Any:
    """See `ScopedSummary.cond`."""
    if not (callable(true_fn) and callable(false_fn)):  # TensorFlow has the error for that.
        return tf.cond(pred, true_fn, false_fn, name)
    construct = _Construct()
    returns_nothing = False

    def arm(function: Callable[[], Any]) -> list[Any]:
        nonlocal returns_nothing
        # With v1 control flow, the arms would number each other's name scopes.
        with tf.name_scope("arm"):
            result, token = construct.trace(function)
        returns_nothing = result is None
        return [() if returns_nothing else result, token]

    result, token = tf.cond(pred, lambda: arm(true_fn), lambda: arm(false_fn), name)
    construct.finish(token)
    return None if returns_nothing else result


@plain_python
def while_loop(
    cond: Any, body: Any, loop_vars: Any, shape_invariants: Any, *args: Any, **options: Any
) -> Any:
    """See `ScopedSummary.while_loop`."""
    if not isinstance(loop_vars, list | tuple):
        return tf.while_loop(cond, body, loop_vars, shape_invariants, *args, **options)
    construct = _Construct()

    def as_loop_vars(given: Any) -> Any:
        # TensorFlow lets a body return a lone variable bare, and lists stand for tuples.
        given = given if isinstance(given, list | tuple) else [given]
        if len(loop_vars) == 1 and len(given) != 1:
            given = [given]
        return type(loop_vars)(*given) if hasattr(loop_vars, "_fields") else type(loop_vars)(given)

    def turn(token: tf.Tensor, variables: Any) -> list[Any]:
        result, token = construct.trace(lambda: body(*variables), after=token)
        return [token, as_loop_vars(result)]

    if shape_invariants is not None:
        shape_invariants = [tf.TensorShape([]), as_loop_vars(shape_invariants)]
    token, result = tf.while_loop(
        lambda _, variables: cond(*variables),
        turn,
        [tf.constant(0), loop_vars],
        shape_invariants,
        *args,
        **options,
    )
    construct.finish(token)
    return result


class _Construct:
    """One branch or loop that is being built."""

    def __init__(self) -> None:
        self._parent = blocks.current_block()
        self._outer_scope = name_scopes.current_path()
        self._identity = object()
        self._after: list[Callable[[], None]] = []

    def trace(self, function: Callable[[], Any], after: Any = None) -> tuple[Any, tf.Tensor]:
        """Builds an arm or a body, and returns its result and its token."""
        graph = tf.compat.v1.get_default_graph()
        wrapped = Wrapped(
            block=Block(Role.WRAPPED, self._parent),
            graph=graph,
            v1_construct=internals.v1_construct(graph),
            outer_scope=self._outer_scope,
            depth=len(blocks.scope_parts(graph)),
            construct=self._identity,
            after=after,
            at_end=[],
            after_construct=self._after,
        )
        with blocks.entered(wrapped):
            result = function()
            updates = [op for end in wrapped.at_end for op in end()]
        with tf.control_dependencies(updates):
            return result, tf.identity(tf.constant(0) if after is None else after)

    def finish(self, token: tf.Tensor) -> None:
        """Reads the accumulators, once the construct has run."""
        with tf.control_dependencies([token]):
            for callback in self._after:
                callback()
