"""The methods of `tf.compat.v1.summary.FileWriter`, which `Run` inherits."""

import time
from typing import Any

from scoped_summary import errors
from scoped_summary.encoding import arguments
from scoped_summary.encoding.arrays import to_array
from scoped_summary.events.protos import DecodeError, Event, SessionLog, Summary
from scoped_summary.writer.channel import Channel
from scoped_summary.writer.hub import Hub


class FileWriterMethods:
    """Lets a run stand in for a `FileWriter`. Tags that arrive this way stay as they are."""

    def __init__(self, hub: Hub, channel: Channel) -> None:
        self._hub = hub
        self._channel = channel

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Logs a summary that was built elsewhere.

        Args:
            summary: A `Summary` from TensorFlow or TensorBoard, its bytes, an eager tensor
                of its bytes, or a list of these.
            global_step: Anything that `int()` takes. Without it, the step is 0.
        """
        if self._is_active():
            parsed = parse_message(Summary, summary, "add_summary")
            if parsed.value:
                self._add(global_step, summary=parsed)

    def add_event(self, event: Any) -> None:
        """Logs an `Event`, or its bytes, with its own step and wall time."""
        if self._is_active():
            parsed = parse_message(Event, event, "add_event")
            # At such a time, TensorBoard's Rust loader abandons the file.
            if not abs(parsed.wall_time) < float("inf"):
                raise ValueError(f"add_event got wall_time {parsed.wall_time}. Use time.time().")
            self._channel.put_foreign_event(parsed)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Logs a `tf.Graph` or a `GraphDef`, given as `graph` or as `graph_def`."""
        if not self._is_active():
            return
        if graph is not None and graph_def is not None:
            raise ValueError("add_graph got both graph and graph_def. Pass one of them.")
        graph = graph_def if graph is None else graph
        if hasattr(graph, "as_graph_def"):
            graph = graph.as_graph_def(add_shapes=True)
        self._add(global_step, graph_def=_serialize(graph, "GraphDef", "add_graph"))

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        """Logs a `MetaGraphDef`."""
        if self._is_active():
            data = _serialize(meta_graph_def, "MetaGraphDef", "add_meta_graph")
            self._add(global_step, meta_graph_def=data)

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Logs the `RunMetadata` of one `Session.run`, under a tag of its own."""
        if self._is_active():
            data = _serialize(run_metadata, "RunMetadata", "add_run_metadata")
            self._channel.claim_run_metadata(tag)
            self._add(global_step, tagged_run_metadata={"tag": tag, "run_metadata": data})

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        """Logs a `SessionLog`. `START` with a step means the same as `Run.resume`."""
        if not self._is_active():
            return
        parsed = parse_message(SessionLog, session_log, "add_session_log")
        if parsed.status != SessionLog.START:
            self._add(global_step, session_log=parsed)
        elif global_step is not None:
            self._channel.resume(_to_step(global_step))
        else:
            errors.warn(
                "add_session_log left out a START that has no step, because it would hide the "
                "whole run. Pass the first step that will be logged again."
            )

    def get_logdir(self) -> str:
        """Returns the run's own folder, as an absolute path or a URL."""
        return self._hub.spool.storage.locate(self._channel.folder)

    def flush(self) -> None:
        """Like `Writer.flush`, for this run and its splits."""
        self._hub.flush(self._channel)

    def close(self) -> None:
        """Like `Writer.close`, for this run. Its splits are written and synced, and stay open."""
        self._channel.close()
        self._hub.flush(self._channel, sync=True)

    def reopen(self) -> None:
        """Allows logging again after `close`."""
        self._channel.is_closed = False

    def _is_active(self) -> bool:
        """Tells whether to log, and raises if the run is closed."""
        if self._channel.is_closed:
            raise ValueError(
                f"The run in {self.get_logdir()} is closed. Log before close(), or call reopen()."
            )
        return not self._hub.settings.skip

    def _add(self, global_step: Any, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=_to_step(global_step), **content)
        self._channel.put_foreign_event(event)


def _to_step(global_step: Any) -> int:
    if global_step is None:
        return 0
    try:
        step = int(global_step)
    except (TypeError, ValueError, OverflowError):
        step = global_step  # to_step has the better message.
    return arguments.to_step(step, "the summary")


def _serialize(message: Any, type_name: str, method: str) -> bytes:
    """Returns the bytes of a message, whichever library's class it is of."""
    if isinstance(message, bytes | bytearray):
        return bytes(message)
    if getattr(getattr(message, "DESCRIPTOR", None), "name", None) == type_name:
        return bytes(message.SerializeToString())
    if type_name == "Summary":
        if hasattr(message, "dtype"):
            message = to_array(message, f"The argument of {method}").tolist()
        if isinstance(message, bytes):
            return message
        if isinstance(message, list | tuple):  # Joining summaries' bytes merges them.
            return b"".join(_serialize(item, type_name, method) for item in message)
    raise TypeError(f"{method} takes a {type_name} or its bytes, but got {type(message).__name__}.")


def parse_message(message_class: Any, message: Any, method: str) -> Any:
    """Returns our copy of a message that came as bytes or as any library's proto."""
    type_name = message_class.DESCRIPTOR.name
    try:
        return message_class.FromString(_serialize(message, type_name, method))
    except DecodeError as error:
        raise ValueError(f"{method} got bytes that are not a serialized {type_name}.") from error
