"""The `tf.compat.v1.summary` ops, given a finished tag.

The v1 functions derive the tag from the op's name, which TensorFlow renumbers and restricts
to ASCII. Their raw ops take any tag. All are stateless, so those left unused are pruned.
"""

import functools
import re
import weakref
from typing import Any

import numpy as np
import tensorflow as tf

from scoped_summary import errors, names
from scoped_summary.encoding import video
from scoped_summary.encoding.collected import Field
from scoped_summary.events.protos import Summary, SummaryMetadata
from scoped_summary.graph.tracing import current_graph

Tensors = dict[str, tf.Tensor]

_NOT_IN_OP_NAMES = re.compile(r"[^A-Za-z0-9_]+")
# The histogram op writes past its last bucket when given the greatest float64.
_GREATEST_BINNABLE = float(np.nextafter(np.finfo(np.float64).max, 0))

_tag_constants: weakref.WeakKeyDictionary[tf.Graph, weakref.WeakValueDictionary[str, tf.Tensor]]
_tag_constants = weakref.WeakKeyDictionary()


def summary_op(kind: str, field: Field, tensors: Tensors) -> tf.Tensor:
    """Returns a scalar string tensor that holds the serialized `Summary`."""
    name = f"{kind}_summary_{_NOT_IN_OP_NAMES.sub('_', field.tag[-60:])}"
    tag, value = _tag_constant(field.tag), tensors["value"]
    if kind == "scalar":
        return tf.raw_ops.ScalarSummary(tags=tag, values=value, name=name)
    if kind == "histogram":
        return tf.raw_ops.HistogramSummary(tag=tag, values=finite_values(value), name=name)
    if kind == "image" and tf.executing_eagerly():
        return _traced_image_op(value.dtype, field.max_outputs)(tag, value)
    if kind == "image":
        return _image_op(tag, value, field.max_outputs, name)
    if kind == "audio":
        return tf.raw_ops.AudioSummaryV2(
            tag=tag,
            tensor=value,
            sample_rate=tensors["sample_rate"],
            max_outputs=field.max_outputs,
            name=name,
        )
    if kind == "video":
        return _video_op(field, value, name)
    metadata = SummaryMetadata(summary_description=field.description)
    if kind == "text":
        metadata.plugin_data.plugin_name = "text"
    return tf.raw_ops.TensorSummaryV2(
        tag=tag, tensor=value, serialized_summary_metadata=metadata.SerializeToString(), name=name
    )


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
        return tf.constant(tag)
    shared = _tag_constants.setdefault(graph, weakref.WeakValueDictionary())
    constant = shared.get(tag)
    if constant is None:
        with graph.device(None):  # Its users may be on other devices than the first.
            constant = tf.constant(tag, name="tag")
        # One that waits for other ops, or lies in v1 control flow, would drag its users along.
        if not constant.op.control_inputs and graph.is_fetchable(constant.op):
            shared[tag] = constant
    return constant


def _image_op(
    tag: Any, images: tf.Tensor, max_outputs: int | None, name: str = "image"
) -> tf.Tensor:
    return tf.raw_ops.ImageSummary(tag=tag, tensor=images, max_images=max_outputs, name=name)


@functools.lru_cache(maxsize=64)
def _traced_image_op(dtype: tf.DType, max_outputs: int | None) -> Any:
    """Wraps the op in a function: eager execution cannot pass its `bad_color` attribute."""
    return tf.function(
        lambda tag, images: _image_op(tag, images, max_outputs),
        input_signature=[tf.TensorSpec([], tf.string), tf.TensorSpec(None, dtype)],
        autograph=False,
    )


def _video_op(field: Field, frames: tf.Tensor, name: str) -> tf.Tensor:
    label = f"video {field.tag!r}"

    def serialize(array: Any) -> Any:
        value = video.encode(
            array,
            label,
            lambda message: errors.warn(f"{label} {message}."),
            fps=field.fps,
            max_outputs=field.max_outputs,
        )
        value.tag = field.tag + names.SUFFIXES["video"]
        return np.array(Summary(value=[value]).SerializeToString(), dtype=object)

    if tf.executing_eagerly():
        return tf.constant(serialize(frames))
    summary = tf.numpy_function(serialize, [frames], tf.string, stateful=False, name=name)
    summary.set_shape([])
    return summary
