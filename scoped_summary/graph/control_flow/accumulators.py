"""Variables that carry a summary out of a branch, a loop or a function.

They are bare resources, not `tf.Variable`s: any trace may make one, no strategy mirrors it, and
no checkpoint or initializer knows of it. Where it can, each run of a graph makes its own.
"""

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

import tensorflow as tf

from scoped_summary.graph import internals, private, tracing
from scoped_summary.graph.declaring import blocks, ops
from scoped_summary.graph.declaring.ops import Tensors
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.scopes.nest import RECORDED

Specs = dict[str, tf.TensorSpec]

_TOTALS = "totals"  # A scalar's weighted total, and its weight.
_WIDENED = ":int32"  # Ends the role of a value that is carried as int64.
_variable_numbers = itertools.count()


class Update(NamedTuple):
    """The change to an accumulator each time that a summary's line of code runs.

    Attributes:
        values: A scalar's totals, or another kind's inputs.
        condition: Whether to replace the old ones, or `None` for always.
        adds: Whether they are added to the old ones instead.
    """

    values: Tensors
    condition: tf.Tensor | None = None
    adds: bool = False

    @classmethod
    def of(cls, kind: Kind, tensors: Tensors) -> "Update":
        """Returns the update for a summary's tensors."""
        if not isinstance(kind, ScalarKind):
            values = dict(itertools.starmap(_widened, ops.kept_part(kind, tensors).items()))
            return cls({**values, RECORDED: tf.constant(1.0)}, tensors.get(RECORDED))
        value = tf.cast(tensors["value"], tf.float64)
        if kind.reduce == "last":
            return cls({_TOTALS: tf.stack([value, 1])}, tensors.get(RECORDED))
        weight = tf.cast(ops.weight_of(tensors), tf.float64)
        total = value if kind.reduce == "sum" else value * weight
        total = tf.where(tf.equal(weight, 0), weight, total)  # An empty batch's mean is NaN.
        # Other weights must not make up for a negative one, which the writer refuses.
        weight = tf.where(weight < 0, tf.constant(float("nan"), tf.float64), weight)
        return cls({_TOTALS: tf.stack([total, weight])}, adds=True)

    @property
    def specs(self) -> Specs:
        """The dtype and shape of each value."""
        return {role: tf.TensorSpec(each.shape, each.dtype) for role, each in self.values.items()}

    def apply(self, handles: Tensors) -> list[tf.Operation | tf.Tensor]:
        """Returns the ops that update an accumulator, given its handles."""
        if self.adds:
            totals = self.values[_TOTALS]
            return [tf.raw_ops.AssignAddVariableOp(resource=handles[_TOTALS], value=totals)]

        def replace() -> tf.Tensor:
            done = [_assign(handles[role], value) for role, value in self.values.items()]
            with tf.control_dependencies(done):
                return tf.constant(True)

        if self.condition is None:
            return [replace()]
        return [tf.cond(self.condition, replace, lambda: tf.constant(False))]


class Accumulator:
    """The variables for one summary, which start empty. It keeps no graph alive.

    Args:
        graph: The graph that will take the value, or `None` for eager execution.
        specs: What it will hold.
    """

    def __init__(self, graph: tf.Graph | None, specs: Specs) -> None:
        self._specs = specs
        with _outside_control_flow(graph):
            self._handles = {role: tracing.hold(_variable(spec)) for role, spec in specs.items()}

    @property
    def handles(self) -> Tensors:
        """The variables, by role."""
        return {role: get() for role, get in self._handles.items()}

    def admit(self, specs: Specs, *, is_compiled: bool) -> bool:
        """Widens the shapes to fit another arm's values. Returns false if they cannot fit."""
        if is_compiled or specs.keys() != self._specs.keys():
            return specs == self._specs
        shared = {
            role: spec.most_specific_common_supertype([specs[role]])
            for role, spec in self._specs.items()
        }
        if None in shared.values():
            return False
        for role, handle in self.handles.items():
            internals.describe_for_gradients(handle, shared[role])
        self._specs = shared
        return True

    def take(self, kind: Kind) -> Tensors:
        """Returns the summary's tensors, and empties the accumulator."""
        handles, found = self.handles, {}
        for role, spec in self._specs.items():
            found[role] = tf.raw_ops.ReadVariableOp(resource=handles[role], dtype=spec.dtype)
            found[role].set_shape(spec.shape)
        count = _TOTALS if isinstance(kind, ScalarKind) else RECORDED
        with tf.control_dependencies(found.values()):
            emptied = _assign(handles[count], _zeros(self._specs[count]))
        with tf.control_dependencies([emptied]):
            found = {role: tf.stop_gradient(tensor) for role, tensor in found.items()}
        if not isinstance(kind, ScalarKind):
            return {
                **dict(itertools.starmap(_narrowed, found.items())),
                RECORDED: found[RECORDED] > 0,
            }
        total, weight = tf.unstack(found[_TOTALS])
        value = total if kind.reduce == "sum" else total / weight
        return {
            "value": tf.cast(value, tf.float32),
            "weight": tf.cast(weight, tf.float32),
            RECORDED: tf.not_equal(weight, 0),
        }


def _widened(role: str, tensor: tf.Tensor) -> tuple[str, tf.Tensor]:
    """Casts int32 to int64, because a GPU has no int32 variables."""
    is_narrow = tensor.dtype == tf.int32
    return (role + _WIDENED, tf.cast(tensor, tf.int64)) if is_narrow else (role, tensor)


def _narrowed(role: str, tensor: tf.Tensor) -> tuple[str, tf.Tensor]:
    is_wide = role.endswith(_WIDENED)
    return (role.removesuffix(_WIDENED), tf.cast(tensor, tf.int32)) if is_wide else (role, tensor)


def xla_can_carry(specs: Specs) -> bool:
    """Tells whether XLA can keep such values in a variable."""
    return all(spec.dtype != tf.string and spec.shape.is_fully_defined() for spec in specs.values())


def variable_from_caller(
    graph: tf.Graph, provide: Callable[[], tf.Tensor], spec: tf.TensorSpec
) -> tf.Tensor:
    """Adds a variable as a function's input, which `provide` supplies at each call."""
    handle = internals.from_caller(graph, provide, tf.resource)
    internals.describe_for_gradients(handle, spec)
    return handle


def scratch_provider(spec: tf.TensorSpec, graph: tf.Graph) -> Callable[[], tf.Tensor]:
    """Returns a function that supplies a throwaway variable in any calling context."""
    function = weakref.ref(graph)

    @functools.cache
    def eager_variable(device: str) -> tf.Tensor:
        with tf.device(device):
            return _variable(spec)

    def provide() -> tf.Tensor:
        if tf.executing_eagerly():
            # XLA runs a function where its variables are, or else where it is called.
            variables = getattr(function(), "variables", ())
            return eager_variable(variables[0].device if variables else tf.identity(0.0).device)
        with _outside_control_flow(tracing.current_graph()):
            return _variable(spec)

    return provide


@contextlib.contextmanager
def _outside_control_flow(graph: tf.Graph | None) -> Iterator[None]:
    if graph is None:
        yield
    elif internals.orders_stateful_ops(graph):
        device = tf.no_op().device  # Each graph has its own device scope.
        with (
            blocks.function_around(graph).as_default(),
            tf.control_dependencies(None),
            tf.device(device),
        ):
            yield
    else:
        with tf.init_scope():
            yield


def _variable(spec: tf.TensorSpec) -> tf.Tensor:
    block = blocks.current_block()
    is_inner = block.is_in_function and block.parent and block.parent.is_in_function
    # XLA cannot make a variable, and a loop whose body makes one has no gradient.
    graph = tracing.current_graph()
    if block.is_in_function and (is_inner or internals.is_traced_for_xla()):
        handle = variable_from_caller(graph, scratch_provider(spec, graph), spec)
        _assign(handle, _zeros(spec))
        return handle
    with tf.device("CPU:0") if spec.dtype == tf.string else contextlib.nullcontext():
        # Freezing a v1 graph would take a variable that it can see for one of the model's.
        is_v1 = graph is not None and not graph.building_function
        make = functools.partial(_new_variable, spec)
        handle = tf.function(make, autograph=False)() if is_v1 else make()
    internals.describe_for_gradients(handle, spec)
    return handle


def _new_variable(spec: tf.TensorSpec) -> tf.Tensor:
    # Loading a SavedModel makes the anonymous name an ordinary one. The container then keeps the
    # variables apart.
    container = "" if tf.executing_eagerly() else f"scoped_summary_{next(_variable_numbers)}"
    handle = tf.raw_ops.VarHandleOp(
        dtype=spec.dtype, shape=None, container=container, shared_name=private.ANONYMOUS
    )
    # Even in a function, a gradient may ask for its shape without waiting for the updates.
    # A plain identity would send TensorFlow's ordering of a dataset's ops into an endless loop.
    with tf.control_dependencies([_assign(handle, _zeros(spec))]):
        (ready,) = [handle] if tf.executing_eagerly() else tf.identity_n([handle])
    return ready


def _zeros(spec: tf.TensorSpec) -> tf.Tensor:
    return tf.zeros([size or 0 for size in spec.shape] if spec.shape.rank else [], spec.dtype)


def _assign(handle: tf.Tensor, value: tf.Tensor) -> tf.Operation:
    return tf.raw_ops.AssignVariableOp(resource=handle, value=value)
