"""Blocks: the stretches of code that TensorFlow traces as a unit, and how they nest.

A graph has the same `Block` for as long as it lives, and is held weakly. There is no lock: a
graph's block is made with one atomic `setdefault`.
"""

import dataclasses
import enum
import weakref
from collections.abc import Hashable, Iterator

import tensorflow as tf

from scoped_summary.graph import internals
from scoped_summary.graph.control_flow import v1_flow
from scoped_summary.graph.tracing import current_graph


class Role(enum.Enum):
    """What a block is, which decides how a value can leave it."""

    TOP = enum.auto()  # Eager execution, or a v1 graph.
    FUNCTION = enum.auto()
    BRANCH = enum.auto()  # An arm of a branch, or the body of a loop, within a function.
    GRAPH_BRANCH = enum.auto()  # The same in a v1 graph, which orders no ops by itself.
    V1_FLOW = enum.auto()  # The same with v1 control flow, where it is no function.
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


EAGER = Block(Role.TOP)

_blocks: weakref.WeakKeyDictionary[tf.Graph, dict[Hashable, Block]] = weakref.WeakKeyDictionary()


def current_block() -> Block:
    """Returns the block that is being traced."""
    return block_in(current_graph())


def block_in(graph: tf.Graph | None) -> Block:
    """Returns the block that is being traced in a graph, which may be around the current one."""
    if graph is None:
        return EAGER
    known = _blocks.setdefault(graph, {})
    block = known.get(None) or known.setdefault(None, _whole(graph))
    for context in v1_flow.contexts_around(graph)[::-1]:
        role = Role.V1_FLOW if block.role in (Role.TOP, Role.V1_FLOW) else Role.SEALED
        block = known.setdefault(id(context), Block(role, block))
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


def _whole(graph: tf.Graph) -> Block:
    if not graph.building_function:
        return Block(Role.TOP)
    outer = graph.outer_graph
    if not outer.building_function and tf.compat.v1.executing_eagerly_outside_functions():
        outer = None
    parent = None if internals.is_for_shapes_only(graph) else block_in(outer)
    if not internals.orders_stateful_ops(graph):
        is_in_graph = (
            parent and parent.role in (Role.TOP, Role.GRAPH_BRANCH) and parent is not EAGER
        )
        if is_in_graph and internals.is_branch_or_loop(graph):
            return Block(Role.GRAPH_BRANCH, parent)
        return Block(Role.SEALED, parent)
    if not internals.is_branch_or_loop(graph):
        return Block(Role.FUNCTION, parent)
    return Block(Role.BRANCH if parent and parent.is_in_function else Role.SEALED, parent)
