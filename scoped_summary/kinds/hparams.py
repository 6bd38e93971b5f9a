"""Hyperparameters, as one record in the run's own folder.

`Run.hparams` writes no experiment record. That would fix the dashboard's columns for the whole
logdir, and hide the keys that only some runs have.
"""

import argparse
import contextlib
import dataclasses
import enum
import inspect
import json
import math
import numbers
import os
import re
import sys
import time
import types
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tensorboard.compat.proto import summary_pb2
from tensorboard.plugins.hparams import api_pb2
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from scoped_summary import names
from scoped_summary.events.protos import Summary
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_array
from scoped_summary.values.nesting import MAX_DEPTH, check_depth

HParams = dict[str, bool | int | float | str]

HPARAMS_TAG = "_hparams_/session_start_info"
# The dashboard has no null, so writers log this text for `None`.
NULL = "None"
_TABLE_TAG = "hyperparameters/text_summary"
MODEL_CONFIG_TAG = "model_config/text_summary"
TEXT_TAGS = ("args/text_summary", _TABLE_TAG, MODEL_CONFIG_TAG)

_COLUMN_TYPES = {bool: api_pb2.DATA_TYPE_BOOL, str: api_pb2.DATA_TYPE_STRING}
_MAX_EXACT_INT = 2**53
_MAX_LENGTH = 10_000_000


class HParamsKind(Kind):
    """A run's hyperparameters, stored as the HParams plugin's `session_start_info`."""

    name = "hparams"
    plugin = "hparams"
    # It holds no tensor. The Python loader supplies one only if it picks the class itself.
    data_class = summary_pb2.DATA_CLASS_UNKNOWN

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        """See `Kind.encode`. The value is the result of `from_mapping`."""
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
        stored_values = data.session_start_info.hparams
        for name in sorted(map(sys.intern, stored_values)):  # Every run has the same keys.
            stored = stored_values[name]
            field = stored.WhichOneof("kind")
            item = getattr(stored, field) if field and field != "null_value" else None
            item = whole_as_int(item) if isinstance(item, float) else item
            hparams[name] = item if isinstance(item, bool | int | float | str) else str(item)
        return [hparams]


def experiment(
    sets: Sequence[HParams],
    metrics: Iterable[tuple[str, str]],
    domains: Mapping[str, Any] | None = None,
) -> Summary.Value:
    """Returns the record that fixes the dashboard's columns for a whole logdir.

    Args:
        sets: All the logdir's hyperparameters.
        metrics: The split, or `""`, and the tag of each scalar to list.
        domains: The possible values of some hyperparameters.
    """
    infos = [{"name": {"group": split, "tag": tag}} for split, tag in metrics]
    record = api_pb2.Experiment(metric_infos=infos)
    values: dict[str, list[Any]] = {}
    for own in sets:
        for name, value in own.items():
            values.setdefault(name, []).append(value)
    for name, seen in values.items():
        kinds = {_COLUMN_TYPES.get(type(value), api_pb2.DATA_TYPE_FLOAT64) for value in seen}
        kind = kinds.pop() if len(kinds) == 1 else api_pb2.DATA_TYPE_STRING
        column = record.hparam_infos.add(name=name, type=kind)
        if domains and name in domains:
            column.domain_discrete.extend(domains[name])
    content = HParamsPluginData(experiment=record).SerializeToString()
    return Summary.Value(tag="_hparams_/experiment", metadata=HParamsKind.metadata(content))


def metrics_in(value: Summary.Value) -> list[str]:
    """Returns the tags that a record of the dashboard's columns names as metrics."""
    data = HParamsPluginData.FromString(value.metadata.plugin_data.content)
    return [metric.name.tag for metric in data.experiment.metric_infos]


def whole_as_int(number: float) -> int | float:
    """Returns a whole number as an `int`, if a float holds it exactly."""
    return int(number) if abs(number) <= _MAX_EXACT_INT and number == int(number) else number


def from_text(tag: str, text: str) -> HParams:
    """Parses settings that transformers or CleanRL logged as text. Other text gives none."""
    with contextlib.suppress(RecursionError, TypeError, ValueError):
        if tag == MODEL_CONFIG_TAG:
            return from_mapping({"model_config": json.loads(text)})
        if tag != _TABLE_TAG:
            return from_mapping(json.loads(text))
        heading, _, *rows = text.splitlines()
        if heading.replace(" ", "") == "|param|value|":
            cells = (row.strip().removeprefix("|").removesuffix("|").partition("|") for row in rows)
            return from_mapping({key.strip(): _literal(value.strip()) for key, _, value in cells})
    return {}


def _literal(text: str) -> Any:
    with contextlib.suppress(RecursionError, ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    return text


def from_mapping(mapping: Any, *, is_lenient: bool = False) -> HParams:
    """Flattens nested mappings into the three types that the dashboard has.

    Args:
        mapping: What `Run.hparams` takes.
        is_lenient: Whether any key or value is taken as text, for a caller that cannot fix them.
    """
    check_depth(mapping, "The mapping for hparams")
    leaves = arguments.flatten(_as_mappings(mapping, is_lenient), "hparams")
    pairs = arguments.unique(list(leaves), "hparams")
    hparams = {name: _simplify(name, value) for name, value in pairs.items()}
    length = sum(len(name) + len(str(value)) for name, value in hparams.items())
    if length > _MAX_LENGTH:
        raise ValueError(
            f"The hparams take {length:,} characters, and may take at most {_MAX_LENGTH:,}. "
            "Log the long ones as text."
        )
    return hparams


def _as_mappings(value: Any, is_lenient: bool, depth: int = 0) -> Any:
    """Turns dataclasses and namespaces into mappings, at every level."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, argparse.Namespace | types.SimpleNamespace):
        value = vars(value)
    if not isinstance(value, Mapping):
        return _text(value) if is_lenient and type(value) is object else value
    if depth > MAX_DEPTH:
        raise ValueError(
            f"The hparams hold themselves, or are nested over {MAX_DEPTH} deep. Flatten them."
        )
    return {
        _text(key) if is_lenient and not isinstance(key, str) else key: (
            _as_mappings(item, is_lenient, depth + 1)
        )
        for key, item in value.items()
    }


def _simplify(name: str, value: Any) -> bool | int | float | str:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, set | frozenset):  # Their order differs between processes.
        return _text(f"{{{', '.join(sorted(map(repr, value)))}}}")
    if isinstance(value, type) or inspect.isroutine(value):
        return str(value.__name__)
    if value is None or isinstance(value, list | tuple):
        return _text(value)
    is_array = hasattr(value, "dtype") and not isinstance(value, str)
    item = to_array(value, f"hparam {name!r}").tolist() if is_array else value
    if isinstance(item, bool | str):
        return item
    # The dashboard's numbers are JSON's: finite doubles.
    if isinstance(item, int):
        return item if abs(item) <= _MAX_EXACT_INT else str(item)
    if isinstance(item, numbers.Real):
        return float(item) if math.isfinite(item) else str(item)
    if type(value) is object:
        raise TypeError(f"hparam {name!r} is a bare object(), which tells nothing. Pass a name.")
    return _text(item)


def _text(value: object) -> str:
    """Returns `str(value)` without memory addresses, which would differ between equal runs."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
