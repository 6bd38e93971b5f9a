"""Waiting for an op that lies in a branch or loop of v1 control flow.

Such a graph has no functions. An arm's ops are dead where the other arm is taken, and a loop's ops
live in its frame, so neither can be fetched or waited for from outside. This builds a token that
can: a `Merge` after each branch, and an extra counter for each loop.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from scoped_summary.graph import private


def contexts_around(graph: tf.Graph) -> list[Any]:
    """Returns the arms and loops of v1 control flow that are being built, innermost first."""
    find_context = private.find("v1_context", graph)
    context, contexts = find_context and find_context(), []
    while context:
        if context.IsCondContext() or context.IsWhileContext():
            contexts.append(context)
        context = context.outer_context
    return contexts


def scope_of(context: Any) -> str:
    """Returns the name scope of a whole `cond` or `while_loop`, which its arms share."""
    return str(context.name.rpartition("/")[0])


def can_leave(graph: tf.Graph) -> bool:
    """Tells whether `with_token` will work here. In a loop's condition, no counter can be added."""
    loops = [context for context in contexts_around(graph) if context.IsWhileContext()]
    if not private.find("set_v1_context", graph) or any(loop.pivot is None for loop in loops):
        return False
    return not loops or bool(private.find("add_loop_counter") and private.find("add_control_input"))


def with_token(graph: tf.Graph, build: Callable[[], list[Any]]) -> tf.Tensor:
    """Builds ops here, and returns a tensor outside all control flow that waits for every run.

    The ops of one turn of a loop run after those of the turn before.
    """
    contexts = contexts_around(graph)
    counters: dict[Any, tuple[tf.Tensor, tf.Tensor]] = {}
    turn: list[tf.Operation] = []
    for loop in filter(lambda context: context.IsWhileContext(), contexts[::-1]):
        with _within(graph, loop.outer_context):
            counters[loop] = total, following = private.find("add_loop_counter")(loop, None)
        for outer_turn in turn:
            _wait_for(_start_of(total), outer_turn)
        turn = [following.op.inputs[0].op]
    with _within(graph, contexts[0]), tf.control_dependencies(turn):
        done = build()
        with tf.control_dependencies(done):
            token = tf.constant(0)
    for context in contexts:
        with _within(graph, context.outer_context):
            if context.IsWhileContext():
                _wait_for(counters[context][1].op, token.op)
                token = tf.identity(counters[context][0])
            else:
                arms = tf.raw_ops.Switch(data=tf.constant(0), pred=context.pred)
                token = _merge([token, arms[1 - context.branch]], graph)
    return token


def _start_of(total: tf.Tensor) -> tf.Operation:
    """Returns the constant that a loop's counter starts from, given the counter's result."""
    op = total.op
    while op.inputs:  # Through its Exit, Switch, Merge and Enter.
        op = op.inputs[0].op
    return op


def _merge(tokens: list[tf.Tensor], graph: tf.Graph) -> tf.Tensor:
    for context in contexts_around(graph)[:1]:
        context.AddName(tokens[0].name)  # Otherwise it would be taken for a value from outside.
    return tf.identity(tf.raw_ops.Merge(inputs=tokens)[0])


def _wait_for(op: tf.Operation, earlier: tf.Operation) -> None:
    private.find("add_control_input")(op, earlier)


@contextlib.contextmanager
def _within(graph: tf.Graph, context: Any) -> Iterator[None]:
    # Clearing the control dependencies also restores the context at exit.
    with tf.control_dependencies(None):
        private.find("set_v1_context", graph)(context)
        yield
