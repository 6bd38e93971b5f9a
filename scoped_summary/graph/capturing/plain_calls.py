"""Turns a call of one of TensorFlow's summary functions into a declaration."""

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from scoped_summary import errors
from scoped_summary.events.protos import SummaryMetadata
from scoped_summary.graph.declaring import conversions
from scoped_summary.kinds.raw import RawKind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.kinds.tensor import TensorKind
from scoped_summary.kinds.text import TextKind

_Arguments = dict[str, Any]

_OPTIONS = ("max_outputs", "family", "description", "buckets", "encoding")
_KINDS_OF_OPS = {"ScalarSummary": "scalar", "HistogramSummary": "histogram"}
_ALL_OUTPUTS = 2**31 - 1


def is_served(target: Any, function: str) -> bool:
    """Tells whether a target can take a function's calls. Others' classes have a few kinds."""
    return bool(getattr(target, function, None) or hasattr(target, "_declare"))


def declare(target: Any, function: str, given: _Arguments, condition: Callable[[], Any]) -> Any:
    """Declares on `target` what a function was given, and returns what the target does."""
    if hasattr(target, "record_if"):
        with target.record_if(condition):
            return DECLARERS[function](target, function, given)
    holds = conversions.to_condition([condition()])
    if not isinstance(holds, bool):
        errors.warn(f"{target!r} has no record_if method, so it records {function} at every step.")
    return tf.constant("") if holds is False else DECLARERS[function](target, function, given)


def adopt(target: Any, op: tf.Tensor) -> None:
    """Declares a summary op that was built some other way, unless the target built it."""
    if target._has_op(op):
        return
    kind = _KINDS_OF_OPS.get(op.op.type)
    tag = tf.get_static_value(op.op.inputs[0]) if kind else None
    if kind is None or tag is None or op.op.inputs[0].shape.rank:
        _raw(target, "", {"name": op.op.name.rpartition("/")[2], "tensor": op})
        return
    with _scope_within(np.asarray(tag, object).item().decode()) as name:
        getattr(target, kind)(name, op.op.inputs[1])


def _by_method(target: Any, kind: str, given: _Arguments) -> Any:
    name, value = given["name"], _value(given)
    method = getattr(target, kind)
    accepted = inspect.signature(method).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    options = {
        option: given[option]
        for option in _OPTIONS
        if given.get(option) is not None and (takes_all or option in accepted)
    }
    rate = [given["sample_rate"]] if "sample_rate" in given else []
    return method(name, value, *rate, **options)


def _batch(target: Any, kind: str, given: _Arguments) -> Any:
    value, limit = _value(given), given.get("max_outputs", given.get("max_images"))
    if kind == "image" and "data" in given:
        value = _as_tf2_shows(value)
    if tf.is_tensor(limit) and (known := tf.get_static_value(limit)) is not None:
        limit = int(known)
    if tf.is_tensor(limit):
        value, limit = value[:limit], _ALL_OUTPUTS
    elif limit == 0:
        return tf.constant("")
    return _by_method(target, kind, {**given, "data": value, "max_outputs": limit})


def _text(target: Any, kind: str, given: _Arguments) -> Any:
    if getattr(target, "text", None):
        return _by_method(target, kind, given)
    inputs = {"value": _value(given)}
    return target._declare(TextKind(like_v1=True), given["name"], inputs, None, None)


def _tensor(target: Any, _: str, given: _Arguments) -> Any:
    value, metadata = _value(given), given.get("metadata", given.get("summary_metadata"))
    if callable(value):
        value = value()
    if tf.is_tensor(metadata):
        metadata = tf.get_static_value(metadata)
    if metadata is not None and not isinstance(metadata, bytes):
        metadata = metadata.SerializeToString()
    parsed = SummaryMetadata.FromString(metadata or b"")
    parsed.display_name = given.get("display_name") or parsed.display_name
    description = given.get("summary_description") or parsed.summary_description or None
    is_scalar = parsed.plugin_data.plugin_name == ScalarKind.plugin
    kind = ScalarKind() if is_scalar else TensorKind(parsed.SerializeToString().hex())
    return target._declare(kind, given["name"], {"value": value}, given.get("family"), description)


def _write(target: Any, function: str, given: _Arguments) -> Any:
    """Redirects `tf.summary.write`, whose tag already includes the name scope."""
    tag = tf.get_static_value(given["tag"]) if tf.is_tensor(given["tag"]) else given["tag"]
    if tag is None:
        raise TypeError(
            "Under capture(), tf.summary.write got a symbolic tag. Pass a Python string."
        )
    with _scope_within(tf.compat.as_text(tag)) as name:
        return _tensor(target, function, {**given, "name": name})


@contextlib.contextmanager
def _scope_within(tag: str) -> Iterator[str]:
    """Enters the part of the current name scope that a tag starts with, and gives the rest."""
    *outer, last = tag.split("/")
    pairs = zip(outer, tf.get_current_name_scope().split("/"), strict=False)
    shared = [part for part, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    with tf.name_scope("".join(f"{part}/" for part in shared)):
        yield "/".join((*outer[len(shared) :], last))


def _raw(target: Any, _: str, given: _Arguments) -> Any:
    name = given.get("name") or "write_raw_pb"
    return target._declare(RawKind(), name, {"value": given["tensor"]}, None, None)


def _value(given: _Arguments) -> Any:
    return next(given[key] for key in ("data", "tensor", "values") if key in given)


def _as_tf2_shows(given: Any) -> tf.Tensor:
    """Converts float pixels as TensorFlow 2 does, from [0, 1], so that v1 cannot stretch them."""
    images = tf.image.convert_image_dtype(tf.convert_to_tensor(given), tf.uint8, saturate=True)
    if images.shape.rank not in (4, None) or images.shape[-1] not in (2, None):
        return images
    # The v1 op has no grey with alpha.
    channels = tf.shape(images)[-1]
    order = tf.cond(
        tf.equal(channels, 2), lambda: tf.constant([0, 0, 0, 1]), lambda: tf.range(channels)
    )
    return tf.gather(images, [0, 0, 0, 1] if images.shape[-1] == 2 else order, axis=-1)


DECLARERS: dict[str, Callable[[Any, str, _Arguments], Any]] = {
    "scalar": _by_method,
    "histogram": _by_method,
    "image": _batch,
    "audio": _batch,
    "text": _text,
    "tensor_summary": _tensor,
    "generic": _tensor,
    "write": _write,
    "write_raw_pb": _raw,
}
