"""What `graph/` assumes of how TensorFlow traces. `private` lists the names that this needs."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType

import tensorflow as tf

from scoped_summary.graph import private
from scoped_summary.graph.tracing import is_compiling

# These run a function to its end within one op, as AutoGraph does for a loop over a dataset.
_DATASET_LOOPS = ("Dataset_reduce", "Dataset_scan_scan_body")
_PART_OF_CONSTRUCT = re.compile(r"_(body|cond|true|false|branch\d+)_\d+$")
_MAKES_A_LOOP = re.compile(r"(map|scan|foldl|foldr)(_\d+)?")
_MAKES_BRANCHES = re.compile(r"(switch_)?case(_\d+)?")


def is_branch_or_loop(graph: tf.Graph) -> bool:
    """Tells whether a graph is a part of `tf.cond` or `tf.while_loop`."""
    if not graph.building_function:
        return False
    is_marked = private.find("is_control_flow", graph)
    return bool(_PART_OF_CONSTRUCT.search(graph.name) if is_marked is None else is_marked)


def is_loop_body(graph: tf.Graph) -> bool:
    """Tells whether a graph is the body of a loop, over a range or a dataset."""
    is_while = is_branch_or_loop(graph) and re.search(r"_body_\d+$", graph.name)
    return bool(is_while or (graph.building_function and graph.name.startswith(_DATASET_LOOPS)))


def orders_stateful_ops(graph: tf.Graph) -> bool:
    """Tells whether a graph runs its updates of variables in order, with nothing fetching them."""
    return bool(graph.building_function and private.find("orders_ops", graph))


def runs_detached(graph: tf.Graph) -> bool:
    """Tells whether a function runs at its own pace, as those of `Dataset.map` do."""
    return bool(graph.name.startswith("Dataset_") and not graph.name.startswith(_DATASET_LOOPS))


def is_for_shapes_only(graph: tf.Graph) -> bool:
    """Tells whether Keras traces in a graph to learn shapes, and runs none of it."""
    return "scratch_graph" in graph.name


def inherited_length(graph: tf.Graph, name_scope: list[str]) -> int:
    """Returns how many parts of a name scope a branch or loop took from the graph around it."""
    # Its own name spells them. The outer graph's scope is unknown on a replica's thread.
    spelled = _PART_OF_CONSTRUCT.sub("", graph.name)
    lengths = range(1, len(name_scope) + 1)
    return next((length for length in lengths if "_".join(name_scope[:length]) == spelled), 0)


def without_construct(outer: tf.Graph, name_scope: list[str]) -> list[str]:
    """Drops the `while`, `cond`, `map/while` or the like that a name scope ends in."""
    rest = name_scope[:-1]
    if not rest:
        return rest
    if name_scope[-1].startswith("while"):
        unstack = "/".join((*rest, "TensorArrayUnstack"))
        is_added = bool(_MAKES_A_LOOP.fullmatch(rest[-1]) and has_name(outer, unstack))
    else:
        is_added = bool(_MAKES_BRANCHES.fullmatch(rest[-1]))
    return rest[:-1] if is_added else rest


def vectorized_parts(graph: tf.Graph, name_scope: list[str]) -> list[int]:
    """Returns which parts of a name scope `tf.vectorized_map` added. It has no graph of its own."""
    return [
        index
        for index, part in enumerate(name_scope)
        if part.startswith("loop_body")
        and op_named(graph, "/".join((*name_scope[: index + 1], "PlaceholderWithDefault")))
    ]


def op_named(graph: tf.Graph, name: str) -> tf.Operation | None:
    """Returns a graph's op of some name, if it has one."""
    try:
        return graph.get_operation_by_name(name)
    except (KeyError, ValueError):  # The second is for a tensor's name.
        return None


def has_name(graph: tf.Graph, name: str) -> bool:
    """Tells whether a graph has an op or a name scope of some name."""
    return bool(op_named(graph, name)) or name.lower() in (
        private.find("names_in_use", graph) or ()
    )


def can_take_from_caller(graph: tf.Graph) -> bool:
    """Tells whether `from_caller` will work."""
    return private.find("capture_by_reference", graph) is not None


def at_end_of_trace(graph: tf.Graph, callback: Callable[[], None]) -> None:
    """Registers a callback for the end of a trace, while ops can still be added to the graph."""
    if not isinstance(graph.outputs, _WatchedOutputs):
        graph.outputs = _WatchedOutputs(graph.outputs)
    graph.outputs.callbacks.append(callback)


def from_caller(graph: tf.Graph, provide: Callable[[], tf.Tensor], dtype: tf.DType) -> tf.Tensor:
    """Gives a function a scalar that `provide` makes at each call, in the caller's context."""
    is_typed = False  # TensorFlow asks once now, for the type, and then at each call.
    spec = tf.TensorSpec([], dtype)
    placeholder = private.find("capture_by_reference", graph)(
        graph, lambda: provide() if is_typed else spec, object()
    )
    is_typed = True
    return placeholder


def describe_for_gradients(handle: tf.Tensor, spec: tf.TensorSpec) -> None:
    """Attaches a variable's dtype and shape to its handle, which gradients need."""
    if not tf.is_symbolic_tensor(handle):
        return
    create, attach = private.find("create_handle_data"), private.find("set_handle_data")
    if create and attach:
        known = create(spec.shape, spec.dtype)
        if not (spec.dtype.is_floating and spec.shape.is_fully_defined()):
            # That would fail, and is left out for a resource that holds several tensors.
            known.shape_and_type.append(known.shape_and_type[0])
        attach(handle, known)


def is_exporting() -> bool:
    """Tells whether `tf.saved_model.save` is what is tracing."""
    in_save_context = private.find("in_save_context")
    return bool(in_save_context and in_save_context())


def is_traced_for_xla() -> bool:
    """Tells whether a function with `jit_compile` is being traced.

    This looks at the stack, because `get_concrete_function` enters no XLA context, and the graph
    gets its attribute only after the trace.
    """
    if is_compiling():
        return True
    code = getattr(private.find("tracing_function"), "__code__", None)
    for frame in frames():
        if frame.f_code is code:
            if not hasattr(options := frame.f_locals.get("tracing_options"), "attributes"):
                private.warn_of_missing("tracing_function")
            elif (options.attributes or {}).get(private.MUST_COMPILE):  # type: ignore[union-attr]
                return True
    return False


def is_called_by_layer() -> bool:
    """Tells whether a Keras layer is being called.

    This looks at the stack, because a layer that Keras builds eagerly leaves no other sign that
    its `tf.function` will later be a part of the model's.
    """
    return any(
        frame.f_code.co_name == "__call__" and "keras" in frame.f_globals.get("__name__", "")
        for frame in frames()
    )


def is_extra_pass() -> bool:
    """Tells whether this call of model code is a trial or a recomputation by the framework.

    A Keras RNN calls its cell ahead of the loop to learn its shapes, and `tf.recompute_grad`
    calls its function again on the way back. This looks at the stack, because both make ordinary
    calls in the ordinary graph.
    """
    for frame in frames():
        code = frame.f_code
        if code.co_name == private.SECOND_PASS:
            return True
        if code.co_filename.endswith("custom_gradient.py"):
            _check_second_pass()
        elif (
            code.co_name == "rnn"
            and not tf.executing_eagerly()
            and private.BEFORE_TRIAL_CALL in frame.f_locals
        ):
            return private.AFTER_TRIAL_CALL not in frame.f_locals
    return False


def _check_second_pass() -> None:
    function = private.find("recompute_function")
    if function and private.SECOND_PASS not in _names_within(inspect.unwrap(function).__code__):
        private.warn_of_missing("recompute_function")


@functools.cache
def _names_within(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return {code.co_name}.union(*map(_names_within, inner))


def frames() -> Iterator[FrameType]:
    """Yields this thread's stack, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


class _WatchedOutputs(list[tf.Tensor]):
    """A graph's list of outputs that runs callbacks when extended, which ends every trace."""

    def __init__(self, outputs: Iterable[tf.Tensor]) -> None:
        super().__init__(outputs)
        self.callbacks: list[Callable[[], None]] = []

    def extend(self, outputs: Iterable[tf.Tensor]) -> None:
        super().extend(outputs)
        graph = tf.compat.v1.get_default_graph()
        while self.callbacks:
            self.callbacks.pop(0)()
        # The inputs were listed already. Captures by value must come before those by reference.
        deferred = tf.nest.flatten(graph.deferred_internal_captures, expand_composites=True)
        captures = [*graph.internal_captures, *filter(tf.is_tensor, deferred)]
        captured = set(map(id, captures))
        graph.inputs = [each for each in graph.inputs if id(each) not in captured] + captures
        graph.outputs = list(self)
