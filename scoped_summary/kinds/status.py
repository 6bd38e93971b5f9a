"""How a run ended, as the value that ends a session in the HParams dashboard."""

import time

from tensorboard.plugins.hparams import api_pb2
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from scoped_summary.events.protos import Summary
from scoped_summary.kinds.hparams import HParamsKind
from scoped_summary.kinds.kind import Inputs, Kind, Subject

STATUS_TAG = "_hparams_/session_end_info"

# The dashboard has nothing for a pruned run, so our own word goes into the display name.
_CODES = {
    "done": api_pb2.STATUS_SUCCESS,
    "pruned": api_pb2.STATUS_UNKNOWN,
    "failed": api_pb2.STATUS_FAILURE,
}


class StatusKind(Kind):
    """A run's final status: `"done"`, `"pruned"` or `"failed"`."""

    name = "status"
    has_own_tags = True

    @classmethod
    def stored_as(cls) -> type[Kind]:
        return HParamsKind

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        status = inputs["value"]
        if not isinstance(status, str) or status not in _CODES:
            raise ValueError(
                f"status must be 'done', 'pruned' or 'failed', but got {status!r:.60}."
            )
        end = {"status": _CODES[status], "end_time_secs": time.time()}
        metadata = HParamsKind.metadata(HParamsPluginData(session_end_info=end).SerializeToString())
        metadata.display_name = status
        return [Summary.Value(tag=STATUS_TAG, metadata=metadata)]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[str | None]:
        if cls.is_ours(value):
            return [value.metadata.display_name]
        data = HParamsPluginData.FromString(value.metadata.plugin_data.content)
        known = {_CODES[status]: status for status in ("done", "failed")}
        return [known.get(data.session_end_info.status)]

    @staticmethod
    def is_ours(value: Summary.Value) -> bool:
        """Tells whether `Run.finish` wrote a value."""
        return value.metadata.display_name in _CODES
