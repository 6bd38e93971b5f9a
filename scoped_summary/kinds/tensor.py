"""Arrays of any shape, stored as they are."""

import dataclasses
from typing import Any

import numpy as np
from tensorboard.compat.proto import types_pb2

from scoped_summary import names
from scoped_summary.events.protos import Summary, SummaryMetadata, TensorProto
from scoped_summary.kinds import tensor_protos
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.kinds.tensor_protos import DTYPES
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, is_real, to_array


@dataclasses.dataclass(frozen=True)
class TensorKind(Kind):
    """An array of numbers, bools or strings.

    Attributes:
        foreign_metadata: A serialized `SummaryMetadata`, in hex, for somebody else's dashboard.
    """

    name = "tensor"
    plugin = "tensors"

    foreign_metadata: str = ""

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        tensor = to_proto(inputs["value"], subject.label)
        foreign = SummaryMetadata.FromString(bytes.fromhex(self.foreign_metadata))
        metadata = foreign if self.foreign_metadata else self.metadata()
        return [Summary.Value(metadata=metadata, tensor=tensor)]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[Array]:
        return [tensor_protos.to_array(value.tensor)]


class PluginKind(Kind):
    """A kind that is stored as a tensor for one dashboard. It can be read as that tensor too."""

    @classmethod
    def decode(cls, value: Summary.Value) -> list[Any]:
        return TensorKind.decode(value)

    @classmethod
    def check(cls, value: Summary.Value) -> None:
        TensorKind.check(value)
        cls.decode(value)


def to_proto(value: Any, label: str) -> TensorProto:
    """Returns the proto for an array of numbers, bools or strings."""
    array = _to_array(value, label)
    # NumPy alone has no bfloat16 or float8.
    if array.dtype.isbuiltin == 2 and is_real(array.dtype):
        arguments.check_size(4 * array.size, label)
        array = array.astype(np.float32)
    tensor = TensorProto(tensor_shape={"dim": [{"size": size} for size in array.shape]})
    arguments.check_size(array.nbytes, label)
    if array.dtype.name in DTYPES:
        tensor.dtype = DTYPES[array.dtype.name]
        tensor.tensor_content = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    elif array.dtype.kind in "OSU" and all(isinstance(item, str | bytes) for item in array.flat):
        arguments.check_size(sum(map(len, array.flat)), label)
        items = [
            names.utf8(item, label) if isinstance(item, str) else bytes(item) for item in array.flat
        ]
        arguments.check_size(sum(map(len, items)), label)  # A character may take four bytes.
        tensor.dtype = types_pb2.DT_STRING
        tensor.string_val.extend(items)
    else:
        raise TypeError(
            f"{label} must hold numbers, bools or strings, but got {type(value).__name__} "
            f"of dtype {array.dtype}."
        )
    return tensor


def _to_array(value: Any, label: str) -> Array:
    array = to_array(value, label)
    # NumPy's own string types drop trailing NULs, and turn numbers among strings into text.
    if array.dtype.kind in "SU" and isinstance(value, str | bytes | list | tuple):
        return np.array(value, dtype=object)
    return array
