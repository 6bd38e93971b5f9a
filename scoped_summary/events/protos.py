"""The messages that event files hold, and which kind of data each value is.

These are TensorBoard's classes, which load without TensorFlow. TensorFlow's own have the
same bytes but cannot be mixed with them.
"""

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import (
    DATA_CLASS_BLOB_SEQUENCE,
    DATA_CLASS_SCALAR,
    DATA_CLASS_TENSOR,
    DATA_CLASS_UNKNOWN,
    HistogramProto,
    Summary,
    SummaryMetadata,
)
from tensorboard.compat.proto.tensor_pb2 import TensorProto

__all__ = [
    "HPARAMS_TAG",
    "DecodeError",
    "Event",
    "HistogramProto",
    "SessionLog",
    "Summary",
    "SummaryMetadata",
    "TensorProto",
    "kind_of",
    "metadata_for",
]

HPARAMS_TAG = "_hparams_/session_start_info"

_PLUGINS = {
    "scalar": ("scalars", DATA_CLASS_SCALAR),
    "histogram": ("histograms", DATA_CLASS_TENSOR),
    "image": ("images", DATA_CLASS_BLOB_SEQUENCE),
    "audio": ("audio", DATA_CLASS_BLOB_SEQUENCE),
    "text": ("text", DATA_CLASS_TENSOR),
    "tensor": ("tensors", DATA_CLASS_TENSOR),
    # These hold no tensor. The Python loader supplies one only if it picks the class itself.
    "hparams": ("hparams", DATA_CLASS_UNKNOWN),
}
_KIND_OF_PLUGIN = {plugin: kind for kind, (plugin, _) in _PLUGINS.items()}
_KIND_OF_FIELD = {
    "simple_value": "scalar",
    "histo": "histogram",
    "image": "image",
    "audio": "audio",
}


def metadata_for(kind: str, content: bytes = b"") -> SummaryMetadata:
    """Returns the metadata that both of TensorBoard's loaders need for a kind."""
    plugin, data_class = _PLUGINS[kind]
    return SummaryMetadata(
        plugin_data={"plugin_name": plugin, "content": content}, data_class=data_class
    )


def kind_of(value: Summary.Value, earlier: str | None = None) -> str:
    """Tells a value's kind, in TensorFlow 1's encodings or TensorFlow 2's.

    Args:
        value: One value of a summary.
        earlier: The kind of the tag's earlier values. Writers may leave the metadata off all
            but the first.
    """
    if kind := _KIND_OF_FIELD.get(value.WhichOneof("value")):
        return kind
    if plugin := value.metadata.plugin_data.plugin_name:
        return _KIND_OF_PLUGIN.get(plugin, "tensor")
    return earlier or "tensor"
