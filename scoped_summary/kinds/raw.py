"""Summaries that other code has serialized, as for `tf.summary.experimental.write_raw_pb`."""

from scoped_summary.events.protos import Summary
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.kinds.tensor import TensorKind
from scoped_summary.values import messages


class RawKind(Kind):
    """The bytes of a `Summary`, or an array of them. Each value keeps its own tag and kind."""

    name = "raw"
    has_own_tags = True

    @classmethod
    def stored_as(cls) -> type[Kind]:
        return TensorKind

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        return list(messages.parse(Summary, inputs["value"], subject.label).value)
