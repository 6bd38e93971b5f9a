"""Scalars. They are most of what is logged, so their bytes are packed by hand.

A serialized `Summary` is its values one after another, and a scalar's bytes are the same
at every step but for the last four.
"""

import dataclasses
import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto import summary_pb2

from scoped_summary.events import wire
from scoped_summary.events.protos import Summary
from scoped_summary.kinds import tensor_protos
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_real_array
from scoped_summary.values.caching import SizedCache

# How `stats` has the norms of replicas' batches combined, into the norm of the whole batch.
REDUCE_NORMS = "_norms"

pack_float32 = struct.Struct("<f").pack


@dataclasses.dataclass(frozen=True)
class ScalarKind(Kind):
    """One number. The writer takes many at once, through `reduce_rows` and `pack`."""

    name = "scalar"
    plugin = "scalars"
    data_class = summary_pb2.DATA_CLASS_SCALAR
    v1_field = "simple_value"

    reduce: str = "mean"

    def checked(self, label: str) -> Kind:
        if self.reduce not in ("mean", "sum", "last", REDUCE_NORMS):
            raise ValueError(
                f"reduce of {label} must be 'mean', 'sum' or 'last', but got {self.reduce!r}."
            )
        return self

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        return [Summary.Value(simple_value=arguments.to_float(inputs["value"], subject.label))]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[float]:
        if value.HasField("simple_value"):
            return [float(value.simple_value)]
        array = tensor_protos.to_array(value.tensor)
        if array.size != 1 or array.dtype.kind not in "biuf":
            raise ValueError(
                f"Scalar {value.tag!r} must be one real number, but holds {array.dtype} of "
                f"shape {array.shape}."
            )
        return [float(array.item())]


def reduce_rows(values: Array, weights: Array, reduce: Array) -> Array:
    """Reduces over the first axis, each column by its `reduce`. Rows of weight 0 are skipped."""
    values = np.where(weights == 0, 0, values)  # An empty replica's mean is NaN.
    firsts = np.take_along_axis(values, (weights != 0).argmax(axis=0)[None], axis=0)[0]
    with np.errstate(invalid="ignore"):
        numbers: Array = np.select(
            [reduce == "sum", reduce == "last", reduce == REDUCE_NORMS],
            [values.sum(axis=0), firsts, np.linalg.norm(values, axis=0)],
            (values * weights).sum(axis=0) / weights.sum(axis=0),
        )
    return numbers


def prefix(tag: str, description: str | None = None) -> bytes:
    """Returns the bytes of a one-scalar `Summary` that come before the number."""
    if not description:
        return _prefixes[tag]
    # Fields may come in any order, so the number can stay last.
    described = Summary.Value(metadata=ScalarKind.metadata())
    described.metadata.summary_description = description
    return _prefix(tag, described.SerializeToString())


def pack(prefixes: Sequence[bytes], numbers: Sequence[float]) -> bytes:
    """Returns a serialized `Summary`. Beyond float32's range, a number becomes infinite."""
    parts: list[Any] = [None] * (2 * len(prefixes))
    parts[::2], parts[1::2] = prefixes, numbers
    try:
        return _layouts[tuple(prefixes)].pack(*parts)
    except (OverflowError, struct.error):
        parts[1::2] = map(_pack_saturating, numbers)
        return b"".join(parts)


def from_mapping(mapping: Any) -> dict[str, float]:
    """Flattens nested mappings, and spreads vectors over `name_0`, `name_1`..."""
    pairs: list[tuple[str, float]] = []
    for name, value in arguments.flatten(mapping, "scalars"):
        if isinstance(value, float):
            pairs.append((name, value))
            continue
        arguments.check_length(value, f"The entries of scalar {name!r:.200}", arguments.MAX_FAN_OUT)
        array = to_real_array(value, f"scalar {name!r:.200}")
        if array.size == 1 and not (array.ndim == 1 and isinstance(value, list | tuple)):
            pairs.append((name, float(array.item())))
        elif array.ndim == 1:
            pairs += ((f"{name}_{index}", float(item)) for index, item in enumerate(array))
        else:
            raise ValueError(
                f"scalar {name!r} has shape {array.shape}, but must be a number or a vector. "
                "Flatten it, or log it as a histogram or a tensor."
            )
    return arguments.unique(pairs, "scalars")


def _prefix(tag: str, head: bytes = b"") -> bytes:
    value: bytes = head + Summary.Value(tag=tag, simple_value=0).SerializeToString()
    return wire.value_start(len(value)) + value[:-4]


def _layout(prefixes: tuple[bytes, ...]) -> struct.Struct:
    return struct.Struct("<" + "".join(f"{len(each)}sf" for each in prefixes))


def _pack_saturating(number: float) -> bytes:
    try:
        return pack_float32(number)
    except (OverflowError, struct.error):
        return pack_float32(math.inf if number > 0 else -math.inf)


_layouts = SizedCache(_layout, limit=20_000)
_prefixes = SizedCache(_prefix, limit=500_000)
