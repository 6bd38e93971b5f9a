"""The `tf.compat.v1.summary` ops, given a finished tag.

The v1 functions derive the tag from the op's name, which TensorFlow renumbers and restricts
to ASCII. Their raw ops take any tag. All are stateless, so those left unused are pruned.
"""

import functools
import re
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from scoped_summary.events.protos import Summary, SummaryMetadata
from scoped_summary.graph.declaring import conversions
from scoped_summary.graph.tracing import current_graph, is_compiling
from scoped_summary.kinds.audio import AudioKind
from scoped_summary.kinds.histogram import HistogramKind
from scoped_summary.kinds.image import ImageKind
from scoped_summary.kinds.kind import Inputs, Kind
from scoped_summary.kinds.pr_curve import PrCurveKind
from scoped_summary.kinds.raw import RawKind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.kinds.tensor import TensorKind
from scoped_summary.kinds.text import TextKind
from scoped_summary.kinds.video import VideoKind
from scoped_summary.scopes.nest import RECORDED, Field

Tensors = dict[str, tf.Tensor]

_OP_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_./-]*(?<!/)")
_NOT_IN_OP_NAMES = re.compile(r"[^A-Za-z0-9_]+")
# The histogram op writes past its last bucket when given the greatest float64.
_GREATEST_BINNABLE = float(np.nextafter(np.finfo(np.float64).max, 0))

_tag_constants: weakref.WeakKeyDictionary[tf.Graph, weakref.WeakValueDictionary[str, tf.Tensor]]
_tag_constants = weakref.WeakKeyDictionary()


def to_tensors(kind: Kind, inputs: Inputs, label: str) -> Tensors:
    """Returns what model code passed as the tensors that the kind's op takes."""
    converters = _ROWS[type(kind)].converters
    return {
        role: converters[role](given, label if role == "value" else f"{role} of {label}")
        for role, given in inputs.items()
    }


def summary_op(field: Field, tensors: Tensors, name: str | None = None) -> tf.Tensor:
    """Returns a scalar string tensor that holds the serialized `Summary`, from an op so named."""
    if tf.executing_eagerly() and RECORDED not in tensors:
        return _ROWS[type(field.kind)].build(field, tensors, "summary")
    if is_compiling():  # XLA has no strings. Older releases refuse a summary op even if unused.
        return tf.constant("")
    if not (name and _OP_NAME.fullmatch(name)):
        name = f"{field.kind.name}_summary_{_NOT_IN_OP_NAMES.sub('_', field.tag[-60:])}"
    inputs = {role: tensor for role, tensor in tensors.items() if role != RECORDED}
    build = functools.partial(_ROWS[type(field.kind)].build, field, inputs, name)
    if RECORDED in tensors:
        return tf.cond(tensors[RECORDED], lambda: build(), lambda: tf.constant(""))
    return build()


def kept_part(kind: Kind, tensors: Tensors) -> Tensors:
    """Cuts a batch to the items that will be written, so that the rest can stay on the device."""
    value = tensors["value"]
    is_batch = value.shape.rank in kind.batch_ranks
    return {**tensors, "value": value[: kind.limit] if is_batch else value}


def weight_of(tensors: Tensors) -> tf.Tensor | float:
    """Returns a scalar's weight, which is zero where it is not recorded."""
    weight = tensors.get("weight", 1.0)
    return tf.where(tensors[RECORDED], weight, 0.0) if RECORDED in tensors else weight


def finite_values(tensor: tf.Tensor) -> tf.Tensor:
    """Drops NaN and infinities, on which the histogram op would fail the whole step."""
    if not tensor.dtype.is_floating:
        return tensor
    flat = tf.reshape(tensor, [-1])
    finite = tf.gather_nd(flat, tf.where(tf.math.is_finite(flat)))
    return tf.minimum(finite, _GREATEST_BINNABLE) if tensor.dtype == tf.float64 else finite


def _tag_constant(tag: str) -> tf.Tensor:
    """Returns a constant that all scopes in a graph share, which saves half of the ops."""
    graph = current_graph()
    if graph is None:
        return _eager_constant(tag)
    shared = _tag_constants.setdefault(graph, weakref.WeakValueDictionary())
    constant = shared.get(tag)
    if constant is None:
        with graph.device(None):  # Its users may be on other devices than the first.
            constant = tf.constant(tag, name="tag")
        # One that waits for other ops, or lies in v1 control flow, would drag its users along.
        if not constant.op.control_inputs and graph.is_fetchable(constant.op):
            shared[tag] = constant
    return constant


@functools.lru_cache(4096)
def _eager_constant(tag: str) -> tf.Tensor:
    with tf.device("CPU:0"):
        return tf.constant(tag)


def _scalar_op(field: Field, tensors: Tensors, name: str) -> tf.Tensor:
    tag = _tag_constant(field.tag)
    return tf.raw_ops.ScalarSummary(tags=tag, values=tensors["value"], name=name)


def _histogram_op(field: Field, tensors: Tensors, name: str) -> tf.Tensor:
    tag = _tag_constant(field.tag)
    return tf.raw_ops.HistogramSummary(tag=tag, values=finite_values(tensors["value"]), name=name)


def _image_op(field: Field, tensors: Tensors, name: str) -> tf.Tensor:
    tag, images, limit = _tag_constant(field.tag), tensors["value"], field.kind.limit
    if tf.executing_eagerly():
        return _traced_image_op(images.dtype, limit)(tag, images)
    return tf.raw_ops.ImageSummary(tag=tag, tensor=images, max_images=limit, name=name)


@functools.lru_cache(maxsize=64)
def _traced_image_op(dtype: tf.DType, limit: int | None) -> Any:
    """Wraps the op in a function: eager execution cannot pass its `bad_color` attribute."""
    return tf.function(
        lambda tag, images: tf.raw_ops.ImageSummary(tag=tag, tensor=images, max_images=limit),
        input_signature=[tf.TensorSpec([], tf.string), tf.TensorSpec(None, dtype)],
        autograph=False,
    )


def _audio_op(field: Field, tensors: Tensors, name: str) -> tf.Tensor:
    return tf.raw_ops.AudioSummaryV2(
        tag=_tag_constant(field.tag),
        tensor=tensors["value"],
        sample_rate=tensors["sample_rate"],
        max_outputs=field.kind.limit,
        name=name,
    )


def _tensor_op(field: Field, tensors: Tensors, name: str, plugin: str = "") -> tf.Tensor:
    foreign = bytes.fromhex(vars(field.kind).get("foreign_metadata", ""))
    metadata = SummaryMetadata.FromString(foreign)
    metadata.summary_description = field.description or metadata.summary_description
    if plugin:
        metadata.plugin_data.plugin_name = plugin
    return tf.raw_ops.TensorSummaryV2(
        tag=_tag_constant(field.tag),
        tensor=tensors["value"],
        serialized_summary_metadata=metadata.SerializeToString(),
        name=name,
    )


def _raw_op(field: Field, tensors: Tensors, name: str) -> tf.Tensor:
    return tf.strings.reduce_join(tensors["value"], name=name)  # Joining their bytes merges them.


def _python_op(field: Field, tensors: Tensors, name: str) -> tf.Tensor:
    """Calls the kind's own encoder, where TensorFlow has no op."""
    roles = list(tensors)

    def serialize(*arrays: Any) -> Any:
        values = field.encode(dict(zip(roles, arrays, strict=True)))
        return np.array(Summary(value=values).SerializeToString(), dtype=object)

    if tf.executing_eagerly():
        return tf.constant(serialize(*tensors.values()))
    summary = tf.numpy_function(
        serialize, [*tensors.values()], tf.string, stateful=False, name=name
    )
    summary.set_shape([])
    return summary


class _Row(NamedTuple):
    build: Callable[[Field, Tensors, str], tf.Tensor]
    converters: dict[str, Callable[[Any, str], tf.Tensor]]


_ROWS: dict[type[Kind], _Row] = {
    ScalarKind: _Row(_scalar_op, {"value": conversions.to_scalar, "weight": conversions.to_weight}),
    HistogramKind: _Row(_histogram_op, {"value": conversions.to_values}),
    ImageKind: _Row(_image_op, {"value": conversions.to_images}),
    AudioKind: _Row(
        _audio_op, {"value": conversions.to_samples, "sample_rate": conversions.to_rate}
    ),
    VideoKind: _Row(_python_op, {"value": conversions.to_real_as_given}),
    PrCurveKind: _Row(
        _python_op, dict.fromkeys(("value", "labels", "weights"), conversions.to_real_as_given)
    ),
    TextKind: _Row(functools.partial(_tensor_op, plugin="text"), {"value": conversions.to_text}),
    TensorKind: _Row(_tensor_op, {"value": conversions.to_tensor}),
    RawKind: _Row(_raw_op, {"value": conversions.to_text}),
}
