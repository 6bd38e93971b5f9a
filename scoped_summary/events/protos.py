"""The messages that event files hold.

These are TensorBoard's classes, which load without TensorFlow. TensorFlow's own have the
same bytes but cannot be mixed with them.
"""

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary, SummaryMetadata
from tensorboard.compat.proto.tensor_pb2 import TensorProto

__all__ = [
    "DecodeError",
    "Event",
    "HistogramProto",
    "SessionLog",
    "Summary",
    "SummaryMetadata",
    "TensorProto",
]
