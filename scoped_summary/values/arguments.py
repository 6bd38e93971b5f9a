"""Checks of the arguments that several kinds share."""

import math
import sys
from collections.abc import Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from scoped_summary import names
from scoped_summary.values.arrays import Array, to_array, to_real_array
from scoped_summary.values.nesting import check_depth

MIN_STEP, MAX_STEP = -(2**63), 2**63 - 1

# TensorBoard's data server cannot send more in one message.
_MAX_VALUE_BYTES = 256 << 20
_MAX_DESCRIPTION_LENGTH = 100_000
_MAX_STEPS = 100_000_000
# How many tags or runs one argument may make.
MAX_FAN_OUT = 1_000_000


def to_step(step: Any, label: str) -> int:
    """Returns any framework's integer as an `int` that fits an event."""
    number = step if type(step) is int else _to_int(step, f"The step of {label}")
    if not MIN_STEP <= number <= MAX_STEP:
        raise ValueError(f"The step of {label} is {number}, which does not fit in int64.")
    return number


def to_steps(steps: Any, label: str) -> Array:
    """Returns a sequence of integers as an int64 vector."""
    check_length(steps, f"The steps of {label}", _MAX_STEPS)
    is_range = isinstance(steps, range) and max(abs(steps.start), abs(steps.stop)) < MAX_STEP
    array = np.arange(steps.start, steps.stop, steps.step) if is_range else to_array(steps, label)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(
            f"The steps of {label} must be a sequence of integers that fit in int64, but got "
            f"dtype {array.dtype} and shape {array.shape}."
        )
    to_step(int(array.max(initial=0)), label)
    return array.astype(np.int64, copy=False)


def check_length(items: Any, label: str, most: int) -> None:
    """Refuses a sequence that is too long, without going through it."""
    try:
        is_long = len(items) > most
    except OverflowError:
        is_long = True
    except TypeError:
        return
    if is_long:
        raise ValueError(f"{label} are more than {most:,}. Log fewer in one call.")


def unviewed(items: Any) -> Any:
    """Returns a dict's keys or values as a list, and anything else as it is."""
    return list(items) if isinstance(items, KeysView | ValuesView) else items


def to_count(value: Any, label: str, most: float = math.inf) -> int:
    """Returns an integer that is at least 1."""
    count = _to_int(value, label)
    if count < 1:
        raise ValueError(f"{label} must be at least 1, but got {count}.")
    if count > most:
        raise ValueError(f"{label} must be at most {most:,}, but got {count:,}.")
    return count


def to_limit(max_outputs: Any, label: str) -> int | None:
    """Returns how many items of a batch to keep, or `None` for all."""
    return None if max_outputs is None else to_count(max_outputs, f"max_outputs of {label}")


def to_float(value: Any, label: str) -> float:
    """Returns the one number that a value of any shape holds."""
    if isinstance(value, float | np.floating):
        return float(value)
    if type(value) is getattr(sys.modules.get("torch"), "Tensor", None):
        try:  # A loop's losses are worth a short cut. Whatever fails it is explained below.
            return float(value.item())
        except (RuntimeError, TypeError):
            pass
    array = to_real_array(value, label)
    if array.size != 1:
        raise ValueError(
            f"{label} has shape {array.shape}, but must be one number. Reduce it, or log it "
            "as a histogram."
        )
    return float(array.item())


def to_positive(value: Any, label: str) -> float:
    """Returns a finite number above zero."""
    number = to_float(value, label)
    if not 0 < number < math.inf:
        raise ValueError(f"{label} must be a finite number above zero, but got {number}.")
    return number


def to_weight(value: Any, label: str) -> float:
    """Returns a finite number that is zero or more."""
    number = to_float(value, label)
    if not 0 <= number < math.inf:
        raise ValueError(f"{label} must be a finite number, zero or more, but got {number}.")
    return number


def check_description(description: Any, label: str) -> None:
    """Refuses a description that is neither text nor `None`."""
    if description is None:
        return
    if not isinstance(description, str):
        raise TypeError(
            f"The description of {label} must be a string, but got {description!r:.60}."
        )
    if len(description) > _MAX_DESCRIPTION_LENGTH:
        raise ValueError(
            f"The description of {label} has {len(description):,} characters. Shorten it to "
            f"{_MAX_DESCRIPTION_LENGTH:,} or fewer, or log it as text."
        )
    names.utf8(description, f"description of {label}")


def check_size(size: int, label: str) -> None:
    """Refuses a value that TensorBoard could not serve."""
    if size > _MAX_VALUE_BYTES:
        raise ValueError(
            f"{label} takes {size:,} bytes, and one value may take at most 256 MiB. "
            "Log a part of it, or save it as a file of its own."
        )


def flatten(mapping: Any, label: str) -> Iterator[tuple[str, Any]]:
    """Yields the leaves of nested mappings, with their keys joined by `/`."""
    if not isinstance(mapping, Mapping):
        raise TypeError(
            f"{label} takes a mapping from names to values, but got {type(mapping).__name__}."
        )
    check_depth(mapping, f"The mapping for {label}")
    return _leaves(mapping, label, "")


def _leaves(mapping: Mapping[Any, Any], label: str, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if not isinstance(key, str | int | np.integer):
            raise TypeError(f"{label} takes strings or integers as keys, but got {key!r:.60}.")
        name = prefix + (key if isinstance(key, str) else str(key))
        if isinstance(value, Mapping):
            yield from _leaves(value, label, name + "/")
        else:
            yield name, value


def unique(pairs: list[tuple[str, Any]], label: str) -> dict[str, Any]:
    """Returns pairs as a dict, unless one would overwrite another."""
    result: dict[str, Any] = {}
    for name, value in pairs:
        if name in result:
            raise ValueError(f"{label} got two values for {name!r}. Rename one of them.")
        result[name] = value
    return result


def _to_int(value: Any, label: str) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    array = to_array(value, label)
    if array.dtype.kind not in "iu" or array.size != 1:
        raise TypeError(f"{label} must be an integer, but got {value!r:.60}.")
    return int(array.item())
