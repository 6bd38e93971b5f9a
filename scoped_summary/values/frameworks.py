"""Works on any framework's array where it is: on its device, or in the trace that made it.

A framework that made a value is loaded already, so it is found in `sys.modules`.
"""

import functools
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from scoped_summary.values.arrays import to_array

_JAX_GRADIENTS = ("JVPTrace", "LinearizeTrace")

_owners: dict[type, Any] = {}


def owner(value: Any) -> Any:
    """Returns `torch`, `jax.numpy` or `tensorflow` for a dense array of theirs, or else `None`."""
    if (cls := type(value)) not in _owners:
        _owners[cls] = _find_owner(value)
    return _owners[cls]


def as_array(value: Any, label: str) -> Any:
    """Returns a framework's array as it is, and anything else as NumPy's."""
    if owner(value):
        return value
    if hasattr(value, "trainable") and owner(getattr(value, "value", None)):
        return value.value  # A Keras variable.
    if isinstance(value, list | tuple) and (module := next(filter(None, map(owner, value)), None)):
        items = [each if owner(each) else to_array(each, label) for each in value]
        if len(shapes := set(map(shape_of, items))) > 1:
            raise ValueError(
                f"{label} mixes items of shapes {list(shapes)[:4]}. Give them one shape, or "
                "flatten and join them."
            )
        return module.stack(_for(module, items))
    return to_array(value, label)


def where(condition: Any, chosen: Any, other: Any) -> Any:
    """Picks one of two arrays of one shape, by a framework's array of one bool."""
    module = owner(condition)
    return module.where(module.reshape(condition, ()), *_for(module, [chosen, other]))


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


def is_stranded(array: Any) -> bool:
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
    """Makes NumPy's arrays PyTorch's if any other is, or in its `vmap`, which returns no other."""
    torch = sys.modules.get("torch")
    if not (torch and (isinstance(trace, int) or torch in map(owner, arrays.values()))):
        return arrays
    return {key: each if owner(each) else torch.as_tensor(each) for key, each in arrays.items()}


def measures(array: Any, wanted: Iterable[str]) -> dict[str, Any]:
    """Returns some of `avg`, the L2 `norm` and the `ratio` above 0, in the widest float at hand."""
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
        widened, total, size = operator.methodcaller("astype", float), module.sum, array.size
    wide = widened(array)
    formulas: dict[str, Callable[[], Any]] = {
        "avg": lambda: total(wide) / size,
        "norm": lambda: total(wide * wide) ** 0.5,
        "ratio": lambda: total(widened(wide > 0)) / size,
    }
    with np.errstate(all="ignore"):
        return {name: formulas[name]() for name in wanted}


def _for(module: Any, arrays: list[Any]) -> list[Any]:
    """Returns arrays that a framework's functions take together."""
    if module.__name__ == "torch":
        device = next((each.device for each in arrays if owner(each)), None)
        return [module.as_tensor(each, device=device) for each in arrays]
    if module.__name__ == "tensorflow" and len({module.as_dtype(a.dtype) for a in arrays}) > 1:
        return [module.cast(each, module.float64) for each in arrays]
    return arrays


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
