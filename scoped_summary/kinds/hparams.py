"""Hyperparameters, as one record in the run's own folder.

No experiment record is written. It would fix the dashboard's columns for the whole logdir,
and hide the keys that only some runs have.
"""

import enum
import math
import numbers
import os
import time
from typing import Any

from tensorboard.compat.proto import summary_pb2
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from scoped_summary import names
from scoped_summary.events.protos import Summary
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_array

HParams = dict[str, bool | int | float | str]

HPARAMS_TAG = "_hparams_/session_start_info"

_MAX_EXACT_INT = 2**53


class HParamsKind(Kind):
    """The value that starts a session in the HParams dashboard."""

    name = "hparams"
    plugin = "hparams"
    # It holds no tensor. The Python loader supplies one only if it picks the class itself.
    data_class = summary_pb2.DATA_CLASS_UNKNOWN

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        """Takes what `from_mapping` returned."""
        data = HParamsPluginData(session_start_info={"start_time_secs": time.time()})
        for name, value in inputs["value"].items():
            names.utf8(f"{name}={value}", f"hparam {name!r}")
            stored = data.session_start_info.hparams[name]
            if isinstance(value, bool):
                stored.bool_value = value
            elif isinstance(value, str):
                stored.string_value = value
            else:
                stored.number_value = value
        return [Summary.Value(tag=HPARAMS_TAG, metadata=self.metadata(data.SerializeToString()))]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[HParams]:
        """See `Kind.decode`. Whole numbers are `int`."""
        data = HParamsPluginData.FromString(value.metadata.plugin_data.content)
        hparams: HParams = {}
        for name, stored in sorted(data.session_start_info.hparams.items()):
            field = stored.WhichOneof("kind")
            item = getattr(stored, field) if field and field != "null_value" else None
            if isinstance(item, float) and item.is_integer() and abs(item) <= _MAX_EXACT_INT:
                item = int(item)
            hparams[name] = item if isinstance(item, bool | int | float | str) else str(item)
        return [hparams]


def from_mapping(mapping: Any) -> HParams:
    """Flattens nested mappings into the three types that the dashboard has."""
    pairs = arguments.unique(list(arguments.flatten(mapping, "hparams")), "hparams")
    return {name: _simplify(name, value) for name, value in pairs.items()}


def _simplify(name: str, value: Any) -> bool | int | float | str:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if value is None or isinstance(value, list | tuple):
        return str(value)
    item = value if isinstance(value, str) else to_array(value, f"hparam {name!r}").tolist()
    if isinstance(item, bool | str):
        return item
    # The dashboard's numbers are JSON's: finite doubles.
    if isinstance(item, int):
        return item if abs(item) <= _MAX_EXACT_INT else str(item)
    if isinstance(item, numbers.Real):
        return float(item) if math.isfinite(item) else str(item)
    if isinstance(item, list):
        return str(item)
    raise TypeError(
        f"hparam {name!r} must be a number, bool, string, list or None, but got "
        f"{type(value).__name__}. Pass str() of it."
    )
