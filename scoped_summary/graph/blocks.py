"""Blocks: the stretches of code that TensorFlow traces as a unit, and how they nest.

A graph has the same `Block` for as long as it lives, and is held weakly. The stack of blocks that
`summary.cond` and `summary.while_loop` have entered belongs to each thread. There is no lock: a
graph's block is made with one atomic `setdefault`.
"""

import contextlib
import dataclasses
import enum
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator

import tensorflow as tf

from scoped_summary.graph import internals
from scoped_summary.graph.tracing import current_graph


class Role(enum.Enum):
    """What a block is, which decides how a value can leave it."""

    TOP = enum.auto()  # Eager execution, or a v1 graph.
    FUNCTION = enum.auto()
    BRANCH = enum.auto()  # An arm of a branch, or the body of a loop, within a function.
    WRAPPED = enum.auto()  # The same in a v1 graph, through `ScopedSummary.cond` or `while_loop`.
    SEALED = enum.auto()  # Any other. Nothing leaves it but what it returns.


@dataclasses.dataclass(eq=False)
class Block:
    """A graph, function, arm or loop body that is traced as a unit. It holds no graph.

    Attributes:
        role: What it is.
        parent: The block that it was traced in, unless nothing of it will run there.
    """

    role: Role
    parent: "Block | None" = None

    @property
    def is_in_function(self) -> bool:
        """Whether it is in a `tf.function`, where TensorFlow orders updates of variables itself."""
        return self.role in (Role.FUNCTION, Role.BRANCH)

    def ancestors(self) -> Iterator["Block"]:
        """Yields the blocks around it, innermost first."""
        block = self.parent
        while block:
            yield block
            block = block.parent


@dataclasses.dataclass(eq=False)
class Wrapped:
    """A block that `graph.control_flow` is building.

    Attributes:
        block: Its identity.
        graph: The graph that it began in.
        v1_construct: The v1 control flow that it began in.
        outer_scope: The parts of the name scope around it that belong in tags.
        depth: How many parts the name scope had as it began.
        construct: What it shares with the other arm.
        after: A tensor that its updates must wait for, in a loop.
        at_end: Called as it ends. Each returns the ops that must run.
        after_construct: Called once the whole branch or loop is built, and depends on it.
    """

    block: Block
    graph: tf.Graph
    v1_construct: object
    outer_scope: list[str]
    depth: int
    construct: Hashable
    after: tf.Tensor | None
    at_end: list[Callable[[], list[tf.Operation]]]
    after_construct: list[Callable[[], None]]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.wrapped: list[Wrapped] = []


EAGER = Block(Role.TOP)

_thread = _Thread()
_blocks: weakref.WeakKeyDictionary[tf.Graph, dict[Hashable, Block]] = weakref.WeakKeyDictionary()


def current_block() -> Block:
    """Returns the block that is being traced."""
    return block_in(current_graph())


def block_in(graph: tf.Graph | None) -> Block:
    """Returns the block that is being traced in a graph, which may be around the current one."""
    if graph is None:
        return EAGER
    known = _blocks.setdefault(graph, {})
    wrapped = wrapped_in(graph)
    block = wrapped.block if wrapped else known.get(None) or known.setdefault(None, _whole(graph))
    construct = internals.v1_construct(graph)
    if construct and not (wrapped and construct is wrapped.v1_construct):
        return known.setdefault(id(construct), Block(Role.SEALED, block))
    scope = scope_parts(graph)
    if vectorized := internals.vectorized_parts(graph, scope):
        return known.setdefault("/".join(scope[: vectorized[-1] + 1]), Block(Role.SEALED, block))
    return block


def scope_parts(graph: tf.Graph) -> list[str]:
    """Returns a graph's whole name scope, on this thread."""
    return [part for part in graph.get_name_scope().split("/") if part]


def function_around(graph: tf.Graph) -> tf.Graph:
    """Returns the function or v1 graph that a branch or loop lies in, or else the graph itself."""
    while internals.is_branch_or_loop(graph):
        graph = graph.outer_graph
    return graph


def all_wrapped() -> list[Wrapped]:
    """Returns the wrapped blocks that this thread is in, outermost first."""
    return _thread.wrapped


def wrapped_in(graph: tf.Graph) -> Wrapped | None:
    """Returns the innermost wrapped block that began in a graph."""
    return next((each for each in reversed(_thread.wrapped) if each.graph is graph), None)


@contextlib.contextmanager
def entered(wrapped: Wrapped) -> Iterator[None]:
    """Makes a wrapped block the current one, until exit."""
    _blocks.setdefault(wrapped.graph, {})[wrapped.block] = wrapped.block
    _thread.wrapped.append(wrapped)
    try:
        yield
    finally:
        _thread.wrapped.pop()


def _whole(graph: tf.Graph) -> Block:
    if not graph.building_function:
        return Block(Role.TOP)
    outer = graph.outer_graph
    if not outer.building_function and tf.compat.v1.executing_eagerly_outside_functions():
        outer = None
    parent = None if internals.is_for_shapes_only(graph) else block_in(outer)
    if not internals.orders_stateful_ops(graph):
        return Block(Role.SEALED, parent)
    if not internals.is_branch_or_loop(graph):
        return Block(Role.FUNCTION, parent)
    return Block(Role.BRANCH if parent and parent.is_in_function else Role.SEALED, parent)
