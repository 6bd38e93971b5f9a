"""The three records that PyTorch's `add_hparams` leaves for the HParams dashboard."""

from collections.abc import Iterable, Mapping
from typing import Any

from tensorboard.plugins.hparams import api_pb2
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import hparams
from scoped_summary.kinds.hparams import HParamsKind
from scoped_summary.kinds.kind import Subject
from scoped_summary.kinds.status import STATUS_TAG


def records(
    given: Any, metrics: Iterable[str], domains: Mapping[str, Any], subject: Subject
) -> list[Summary.Value]:
    """Returns the dashboard's columns, the session's start with its hparams, and its end."""
    flat = hparams.from_mapping({k: _unwrapped(v) for k, v in given.items() if v is not None})
    end = HParamsPluginData(session_end_info={"status": api_pb2.STATUS_SUCCESS})
    return [
        hparams.experiment([flat], [("", tag) for tag in metrics], domains),
        *HParamsKind().encode({"value": flat}, subject),
        Summary.Value(tag=STATUS_TAG, metadata=HParamsKind.metadata(end.SerializeToString())),
    ]


def _unwrapped(value: Any) -> Any:
    return value.item() if getattr(value, "shape", None) == (1,) else value
