"""Where a call is happening: in which graph and replica."""

import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, TypeVar, cast

import tensorflow as tf

from scoped_summary.graph import private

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
    find_context = tf.inside_function() and private.find("xla_context")
    return bool(find_context and find_context())


def graph_of(value: Any) -> AbstractContextManager[Any]:
    """Returns a context for the value's graph: as in TensorFlow, an op follows its input."""
    if tf.is_symbolic_tensor(value):
        graph = value.graph
        if graph is not current_graph() and not (graph.building_function or tf.inside_function()):
            return cast(AbstractContextManager[Any], graph.as_default())
    return nullcontext()


def hold(tensor: tf.Tensor) -> Callable[[], tf.Tensor]:
    """Returns a getter that keeps no graph alive. A graph keeps its own tensors."""
    return weakref.ref(tensor) if tf.is_symbolic_tensor(tensor) else lambda: tensor


def in_replica() -> bool:
    """Tells whether this thread is within a strategy's `run`."""
    return bool(tf.distribute.has_strategy() and not tf.distribute.in_cross_replica_context())


def thread_that_started_replica() -> int | None:
    """Returns the thread whose `capture` started this replica, if one did."""
    return getattr(threading.current_thread(), "_scoped_summary_parent", None)


def note_start_of_replica(replica_thread: threading.Thread) -> None:
    """Records the current thread as the parent of a replica's thread."""
    vars(replica_thread)["_scoped_summary_parent"] = threading.get_ident()


def device_of(replica: Replica | None) -> AbstractContextManager[Any]:
    """Returns a context that puts ops on a replica's device, even from outside the replica."""
    if replica is None:
        return nullcontext()
    device = tf.device(replica.strategy.extended.worker_devices[replica.local_index])
    return cast(AbstractContextManager[Any], device)


def current_replica() -> Replica | None:
    """Returns the replica that this thread runs, if it is one of several."""
    context = tf.distribute.get_replica_context() if tf.distribute.has_strategy() else None
    if context is None or context.num_replicas_in_sync == 1:
        return None
    index = int(tf.get_static_value(context.replica_id_in_sync_group) or 0)
    return Replica(context.strategy, index % len(context.strategy.extended.worker_devices))
