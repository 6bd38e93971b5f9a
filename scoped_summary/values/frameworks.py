"""Works on any framework's array where it is: on its device, or in the trace that made it.

A framework that made a value is loaded already, so it is found in `sys.modules`.
"""

import sys
from typing import Any

import numpy as np

from scoped_summary.values.arrays import to_array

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
    if isinstance(value, list | tuple) and value and (module := owner(value[0])):
        return module.stack(list(value))
    return to_array(value, label)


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


def is_tracing() -> bool:
    """Tells whether this code runs once, to be replayed without Python."""
    if (tf := sys.modules.get("tensorflow")) and tf.inside_function():
        return True
    # JAX has no public way to ask. Without this one, only its tracers give a trace away.
    context = getattr(sys.modules.get("jax._src.core"), "trace_ctx", None)
    return not getattr(context, "is_top_level", lambda: True)()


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


def alike(arrays: dict[str, Any]) -> dict[str, Any]:
    """Makes NumPy's arrays PyTorch's if any other is, since its `vmap` returns no other."""
    torch = sys.modules.get("torch")
    if not torch or torch not in map(owner, arrays.values()):
        return arrays
    return {key: each if owner(each) else torch.as_tensor(each) for key, each in arrays.items()}


def measures(array: Any) -> dict[str, Any]:
    """Returns the mean, the L2 norm and the share above zero, in the widest float at hand."""
    module = owner(array) or np
    if module.__name__ == "tensorflow":
        wide = module.cast(array, module.float64)
        positive, total = module.cast(wide > 0, wide.dtype), module.reduce_sum
        size = module.cast(module.size(wide), wide.dtype)
    elif module.__name__ == "torch":
        # Apple's devices have no float64.
        wide = array.detach().to(module.float32 if array.is_mps else module.float64)
        positive, total, size = (wide > 0).to(wide.dtype), module.sum, wide.numel()
    else:
        wide = array.astype(float)
        positive, total, size = (wide > 0).astype(float), module.sum, wide.size
    with np.errstate(all="ignore"):
        norm = total(wide * wide) ** 0.5
        return {"avg": total(wide) / size, "norm": norm, "ratio": total(positive) / size}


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
