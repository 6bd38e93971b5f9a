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

_TYPES = {bool: api_pb2.DATA_TYPE_BOOL, str: api_pb2.DATA_TYPE_STRING}


def records(
    given: Any, metrics: Iterable[str], domains: Mapping[str, Any], subject: Subject
) -> list[Summary.Value]:
    """Returns the dashboard's columns, the session's start with its hparams, and its end."""
    flat = hparams.from_mapping({k: _unwrapped(v) for k, v in given.items() if v is not None})
    experiment = api_pb2.Experiment(metric_infos=[{"name": {"tag": tag}} for tag in metrics])
    for name, value in flat.items():
        column = experiment.hparam_infos.add(
            name=name, type=_TYPES.get(type(value), api_pb2.DATA_TYPE_FLOAT64)
        )
        if name in domains:
            column.domain_discrete.extend(domains[name])
    return [
        _record("_hparams_/experiment", experiment=experiment),
        *HParamsKind().encode({"value": flat}, subject),
        _record(STATUS_TAG, session_end_info={"status": api_pb2.STATUS_SUCCESS}),
    ]


def _unwrapped(value: Any) -> Any:
    return value.item() if getattr(value, "shape", None) == (1,) else value


def _record(tag: str, **content: Any) -> Summary.Value:
    metadata = HParamsKind.metadata(HParamsPluginData(**content).SerializeToString())
    return Summary.Value(tag=tag, metadata=metadata)
