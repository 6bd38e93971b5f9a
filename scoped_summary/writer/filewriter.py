"""The `add_` methods of `tf.compat.v1.summary.FileWriter`, which `Run` inherits."""

import abc
import time
from typing import Any

from scoped_summary import errors
from scoped_summary.events.protos import Event, SessionLog, Summary
from scoped_summary.values import arguments, messages
from scoped_summary.writer.recorder import Recorder


class FileWriterMethods(abc.ABC):
    """Lets a run stand in for a `FileWriter`. Tags that arrive this way stay as they are."""

    _recorder: Recorder

    @abc.abstractmethod
    def resume(self, step: Any) -> None:
        """See `Run.resume`."""

    @abc.abstractmethod
    def _is_active(self) -> bool:
        """Tells whether to log, and raises if the run is closed."""

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Logs a summary that was built elsewhere.

        Args:
            summary: A `Summary` from TensorFlow or TensorBoard, its bytes, an eager tensor
                of its bytes, or a list of these.
            global_step: Anything that `int()` takes. Without it, the step is 0.
        """
        if self._is_active():
            parsed = messages.parse(Summary, summary, "add_summary")
            if parsed.value:
                self._add(global_step, summary=parsed)

    def add_event(self, event: Any) -> None:
        """Logs an `Event`, or its bytes, with its own step and wall time.

        Args:
            event: The `Event` proto.
        """
        if self._is_active():
            parsed = messages.parse(Event, event, "add_event")
            # At such a time, TensorBoard's Rust loader abandons the file.
            if not abs(parsed.wall_time) < float("inf"):
                raise ValueError(f"add_event got wall_time {parsed.wall_time}. Use time.time().")
            self._recorder.log_event(parsed)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Logs a `tf.Graph` or a `GraphDef`, given as `graph` or as `graph_def`.

        Args:
            graph: A `tf.Graph` or a `GraphDef`.
            global_step: The step.
            graph_def: A `GraphDef`, in place of `graph`.
        """
        if not self._is_active():
            return
        if graph is not None and graph_def is not None:
            raise ValueError("add_graph got both graph and graph_def. Pass one of them.")
        graph = graph_def if graph is None else graph
        if hasattr(graph, "as_graph_def"):
            graph = graph.as_graph_def(add_shapes=True)
        self._add(global_step, graph_def=messages.serialize(graph, "GraphDef", "add_graph"))

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        """Logs a `MetaGraphDef`.

        Args:
            meta_graph_def: The `MetaGraphDef` proto.
            global_step: The step.
        """
        if self._is_active():
            data = messages.serialize(meta_graph_def, "MetaGraphDef", "add_meta_graph")
            self._add(global_step, meta_graph_def=data)

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Logs the `RunMetadata` of one `Session.run`, under a tag of its own.

        Args:
            run_metadata: The `RunMetadata` proto of one `session.run`.
            tag: What TensorBoard lists it as.
            global_step: The step.
        """
        if self._is_active():
            data = messages.serialize(run_metadata, "RunMetadata", "add_run_metadata")
            self._recorder.tags.claim_run_metadata(tag)
            self._add(global_step, tagged_run_metadata={"tag": tag, "run_metadata": data})

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        """Logs a `SessionLog`. `START` with a step means the same as `Run.resume`.

        Args:
            session_log: The `SessionLog` proto.
            global_step: The step.
        """
        if not self._is_active():
            return
        parsed = messages.parse(SessionLog, session_log, "add_session_log")
        if parsed.status != SessionLog.START:
            self._add(global_step, session_log=parsed)
        elif global_step is not None:
            self.resume(to_step(global_step))
        else:
            errors.warn(
                "add_session_log left out a START that has no step, because it would hide the "
                "whole run. Pass the first step that will be logged again."
            )

    def _add(self, global_step: Any, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=to_step(global_step), **content)
        self._recorder.log_event(event)


def to_step(global_step: Any) -> int:
    """Returns whatever `int()` takes as a step, and 0 for `None`."""
    if global_step is None:
        return 0
    try:
        step = int(global_step)
    except (TypeError, ValueError, OverflowError):
        step = global_step  # to_step has the better message.
    return arguments.to_step(step, "the summary")
