"""Works on any framework's array where it is: on its device, or in the trace that made it.

A framework that made a value is loaded already, so it is found in `sys.modules`.
"""

import functools
import operator
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from scoped_summary.values.arrays import to_array
from scoped_summary.values.nesting import check_depth

_JAX_GRADIENTS = ("JVPTrace", "LinearizeTrace")

_owners: dict[type, Any] = {}
_wrappers: set[type] = set()


def owner(value: Any) -> Any:
    """Returns `torch`, `jax.numpy` or `tensorflow` for a dense array of theirs, or else `None`."""
    if (cls := type(value)) not in _owners:
        _wrappers.update([cls] if hasattr(cls, "full_tensor") else ())
        _owners[cls] = _find_owner(value)
    return _owners[cls]


def as_array(value: Any, label: str) -> Any:
    """Returns a framework's array on its device, and anything else as NumPy's."""
    if not owner(value) or type(value) in _wrappers:
        value = _unwrapped(value)
    if owner(value):
        return value
    if isinstance(value, list | tuple) and (module := next(filter(None, map(owner, value)), None)):
        check_depth(value, label)
        items = [as_array(each, label) for each in value]
        if len(shapes := set(map(shape_of, items))) > 1:
            raise ValueError(
                f"{label} mixes items of shapes {list(shapes)[:4]}. Give them one shape, or "
                "flatten and join them."
            )
        return module.stack(_for(module, items))
    return to_array(value, label)


def where(condition: Any, chosen: Any, other: Any) -> Any:
    """Like `numpy.where` for a single bool, in the framework that owns the condition."""
    module = owner(condition)
    return module.where(module.reshape(condition, ()), *_for(module, [chosen, other], condition))


def first_items(array: Any, count: int | None) -> Any:
    """Returns the start of a batch."""
    if count is None or getattr(owner(array), "__name__", "") != "jax.numpy":
        return array[:count]
    return array if len(array) <= count else unsharded(lambda batch: batch[:count], array)(array)


def unsharded(function: Callable[[Any], Any], array: Any) -> Callable[[Any], Any]:
    """Lets a function of a JAX array slice and scatter, however the array is sharded.

    Over the explicit axes that `jax.make_mesh` gives, JAX refuses those unless it is told how the
    result is sharded. Here each device gets all of it.
    """
    jax = sys.modules["jax"]
    sharding = getattr(getattr(array, "aval", None), "sharding", None)
    if not any(getattr(sharding, "spec", ())):
        return function
    assert sharding
    whole = jax.sharding.NamedSharding(sharding.mesh, jax.sharding.PartitionSpec())

    def call(array: Any) -> Any:
        with jax.sharding.use_abstract_mesh(sharding.mesh):
            return jax.sharding.auto_axes(function, out_sharding=whole)(array)

    jitted: Callable[[Any], Any] = jax.jit(call)
    return jitted


def is_random_state(value: Any) -> bool:
    """Tells whether a value is one of Flax NNX's random keys or counters."""
    return isinstance(value, getattr(sys.modules.get("flax.nnx"), "RngState", ()))


def is_waiting_for_this_thread(thread: int) -> bool:
    """Tells whether a thread is in PyTorch's `backward`, and this one is running its hooks.

    On an accelerator, autograd does its work on threads of its own, which Python did not start.
    """
    if "torch" not in sys.modules or type(threading.current_thread()).__name__ != "_DummyThread":
        return False
    frame = sys._current_frames().get(thread)
    return bool(frame and frame.f_globals.get("__name__", "").startswith("torch.autograd"))


def snapshot(array: Any) -> Any:
    """Returns a copy that no later update or donation changes, and that needs no gradient."""
    module = owner(array)
    if module is None:
        return np.array(array)
    if module.__name__ == "torch":
        return array.detach().clone()
    if module.__name__ == "tensorflow":
        return array if isinstance(array, module.Tensor) else module.convert_to_tensor(array)
    return sys.modules["jax"].lax.stop_gradient(array) if _is_jax_tracer(array) else array.copy()


def shape_of(array: Any) -> tuple[int | None, ...] | None:
    """Returns an array's shape, as far as it is known."""
    shape = array.shape
    if isinstance(shape, tuple):
        return tuple(shape)
    return None if shape.rank is None else tuple(shape.as_list())


def open_traces() -> list[Any]:
    """Returns a token for each `jit`, `vmap`, loop or branch around this code, innermost first.

    A `grad` within one of them is a part of it: it runs its function once, and adds no axis.
    """
    modules = sys.modules
    found = []
    if (tf := modules.get("tensorflow")) and tf.inside_function():
        graph = tf.compat.v1.get_default_graph()
        while graph.building_function:
            found.append(graph)
            graph = graph.outer_graph
    # Neither has a public way to ask. Without these, only their arrays give a trace away.
    trace: Any = getattr(getattr(modules.get("jax._src.core"), "trace_ctx", None), "trace", None)
    while hasattr(trace, "parent_trace"):
        is_within = hasattr(trace.parent_trace, "parent_trace")
        found += [] if is_within and type(trace).__name__ in _JAX_GRADIENTS else [trace]
        trace = trace.parent_trace
    stack = getattr(modules.get("torch._C._functorch"), "get_interpreter_stack", None)
    if stack and not modules["torch"].compiler.is_compiling():
        found += [each.level() for each in (stack() or ())[::-1] if each.key().name == "Vmap"]
    return found


def is_out_of_scope(array: Any) -> bool:
    """Tells whether the trace or the mapping that made an array has ended."""
    module = owner(array)
    try:  # Each framework refuses any work on such an array, in a way of its own.
        if module and module.__name__ == "torch":
            array.detach()
        elif module and module.__name__ == "tensorflow":
            if module.is_symbolic_tensor(array):
                module.identity(array)
        elif _is_jax_tracer(array):
            module.copy(array)
    except Exception:
        return True
    return False


def returnable(arrays: dict[str, Any], trace: Any) -> dict[str, Any]:
    """Converts NumPy arrays to PyTorch's where they must be returned through PyTorch."""
    torch = sys.modules.get("torch")
    if not (torch and (isinstance(trace, int) or torch in map(owner, arrays.values()))):
        return arrays
    return {key: each if owner(each) else _to_torch(torch, each) for key, each in arrays.items()}


def measures(array: Any, wanted: Iterable[str]) -> dict[str, Any]:
    """Returns the wanted ones of `avg`, the L2 `norm` and the `ratio` above 0, on the device."""
    module = owner(array) or np
    widened: Callable[[Any], Any]
    if module.__name__ == "tensorflow":
        widened = functools.partial(module.cast, dtype=module.float64)
        total, size = module.reduce_sum, widened(module.size(array))
    elif module.__name__ == "torch":
        # Apple's devices have no float64.
        widened = operator.methodcaller("to", module.float32 if array.is_mps else module.float64)
        array, total, size = array.detach(), module.sum, array.numel()
    else:
        widened, total, size = operator.methodcaller("astype", float), module.sum, float(array.size)
    wide = widened(array)
    formulas: dict[str, Callable[[], Any]] = {
        "avg": lambda: total(wide) / size,
        "norm": lambda: total(wide * wide) ** 0.5,
        "ratio": lambda: total(widened(wide > 0)) / size,
    }
    with np.errstate(all="ignore"):
        return {name: formulas[name]() for name in wanted}


def _for(module: Any, arrays: list[Any], *beside: Any) -> list[Any]:
    """Converts arrays to one framework and device, so that its functions accept them together."""
    if module.__name__ == "torch":
        tensors = [array for array in arrays if owner(array)]
        device = next((each.device for each in (*tensors, *beside) if not each.is_cpu), "cpu")
        # Python's floats are float64, which Apple's devices refuse.
        is_narrow = not any(tensor.dtype == module.float64 for tensor in tensors)
        moved = (array if owner(array) else _to_torch(module, array, is_narrow) for array in arrays)
        # Only CUDA stages a copy from the host. Elsewhere the source could be freed before it ends.
        is_staged = module.device(device).type == "cuda"
        return [each.to(device, non_blocking=is_staged) for each in moved]
    if module.__name__ == "tensorflow" and len({module.as_dtype(a.dtype) for a in arrays}) > 1:
        return [module.cast(array, module.float64) for array in arrays]
    return arrays


def _to_torch(torch: Any, array: Any, is_narrow: bool = False) -> Any:
    """Converts a NumPy array to a tensor. bfloat16 and the like become float32."""
    is_cast = array.dtype.kind == "V" or (is_narrow and array.dtype.kind == "f")
    with np.errstate(over="ignore"):
        return torch.as_tensor(np.array(array, np.float32 if is_cast else None), device="cpu")


def _unwrapped(value: Any) -> Any:
    """Returns the array in a DTensor, or in a variable of Keras or Flax."""
    if type(value) in _wrappers:  # Every rank must gather, so this cannot wait for the writer.
        return value.detach().full_tensor()
    if type(value).__module__.startswith("flax.") and hasattr(value, "get_value"):
        return value.get_value()
    is_variable = hasattr(value, "trainable") or type(value).__module__.startswith("flax.")
    return value.value if is_variable and owner(getattr(value, "value", None)) else value


def _find_owner(value: Any) -> Any:
    modules = sys.modules
    if (torch := modules.get("torch")) and isinstance(value, torch.Tensor):
        return torch
    if (jax := modules.get("jax")) and isinstance(value, jax.Array):
        return jax.numpy
    if (tf := modules.get("tensorflow")) and isinstance(value, tf.Tensor | tf.Variable):
        return tf
    return None


def _is_jax_tracer(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("jax.core"), "Tracer", ()))
