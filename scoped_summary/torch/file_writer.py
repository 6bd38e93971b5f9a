"""`FileWriter`: logs to a run under the tags that it is given, exactly."""

import time
from collections.abc import Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.events.protos import Event, Summary
from scoped_summary.kinds import kind_of
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments, messages
from scoped_summary.writer.filewriter import to_step
from scoped_summary.writer.run import Run, recorder_of


class FileWriter:
    """What PyTorch's `SummaryWriter` has as `file_writer`. Logging reopens a closed run."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def get_logdir(self) -> str:
        """Returns the run's folder."""
        return self._run.get_logdir()

    def add_summary(self, summary: Any, global_step: Any = None, walltime: Any = None) -> None:
        """Logs a `Summary` proto."""
        self.add_values(
            messages.parse(Summary, summary, "add_summary").value, global_step, walltime
        )

    def add_event(self, event: Any, step: Any = None, walltime: Any = None) -> None:
        """Logs an `Event` proto, at the time and step given."""
        stamped = Event()
        stamped.CopyFrom(messages.parse(Event, event, "add_event"))
        stamped.wall_time = (
            time.time() if walltime is None else arguments.to_float(walltime, "walltime")
        )
        if step is not None:
            stamped.step = to_step(step)
        self._run.reopen()
        self._run.add_event(stamped)

    def add_graph(self, graph_profile: Any, walltime: Any = None) -> None:
        """Logs a `GraphDef` and its `RunMetadata`."""
        graph, profile = graph_profile
        self.add_onnx_graph(graph, walltime)
        tagged = {"tag": "step1", "run_metadata": profile.SerializeToString()}
        self.add_event(Event(tagged_run_metadata=tagged), None, walltime)

    def add_onnx_graph(self, graph: Any, walltime: Any = None) -> None:
        """Logs a `GraphDef`."""
        self.add_event(Event(graph_def=graph.SerializeToString()), None, walltime)

    def flush(self) -> None:
        """See `Run.flush`."""
        self._run.flush()

    def close(self) -> None:
        """See `Run.close`."""
        self._run.close()

    def reopen(self) -> None:
        """See `Run.reopen`."""
        self._run.reopen()

    def subject(self, what: str, tag: str) -> Subject:
        """Checks a tag, and returns how errors and warnings name it."""
        names.check_name(tag, "tag")
        names.utf8(tag, "tag")
        return recorder_of(self._run).subject(f"{what} {tag!r}")

    def add_encoded(self, kind: Kind, tag: str, inputs: Inputs, step: Any, walltime: Any) -> str:
        """Logs inputs of a kind, under a tag with none of that kind's suffixes. Returns the tag."""
        subject, step = self.subject(kind.name, tag), to_step(step)
        if self._run.skip:
            return tag
        (value,) = kind.checked(subject.label).encode(inputs, subject)
        value.tag = tag
        self._keep_kinds_apart(value)
        kind.save_files(inputs, subject, recorder_of(self._run).place(value.tag, step))
        self.add_values([value], step, walltime)
        return str(value.tag)

    def add_values(self, values: Sequence[Summary.Value], step: Any, walltime: Any) -> None:
        """Logs values that have their tags."""
        event = Event(summary={"value": values})
        for value in event.summary.value:
            self._keep_kinds_apart(value)
        self.add_event(event, step, walltime)

    def _keep_kinds_apart(self, value: Summary.Value) -> None:
        """Renames where a `Run` would refuse, since PyTorch's writer lets this pass."""
        recorder = recorder_of(self._run)
        held = recorder.tags.kind_of(value.tag)
        if held and held is not (kind := kind_of(value, held)):
            wanted, value.tag = value.tag, f"{value.tag}/{kind.name}"
            recorder.subject(f"{kind.name} {wanted!r}").notify(
                f"is logged as {value.tag!r}, since TensorBoard cannot mix it with that tag's "
                f"{held.name}"
            )
