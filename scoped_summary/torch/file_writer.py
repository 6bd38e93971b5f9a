"""`FileWriter`: logs to a run under the tags that it is given, exactly."""

import time
from collections.abc import Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.events.logdir import open_storage
from scoped_summary.events.protos import Event, Summary
from scoped_summary.kinds import kind_of, scalar
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments, messages
from scoped_summary.writer.filewriter import to_step
from scoped_summary.writer.recorder import State
from scoped_summary.writer.registry import Registry, Settings
from scoped_summary.writer.run import Run, recorder_of, run_in

_LEAST_FLUSH_SECS = 0.01


def open_run(folder: Any, flush_secs: float, filename_suffix: str) -> Run:
    """Returns the run for a folder, with a writer of its own that sanitizes nothing."""
    storage = open_storage(folder)
    storage.prepare()
    flush_secs = max(_LEAST_FLUSH_SECS, min(flush_secs, storage.flush_secs))
    suffix = filename_suffix and f"+{filename_suffix}"
    return run_in(
        Registry(Settings(storage.locate(""), False, flush_secs, False, False, suffix)), ""
    )


class FileWriter:
    """What PyTorch's `SummaryWriter` has as `file_writer`. Logging reopens a closed run.

    Attributes:
        run: Where it logs.
        known_scalars: The encoded start of each scalar tag that needs no more checks.
        put_scalars: Queues such a start, with its number, at a step.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.known_scalars: dict[str, bytes] = {}
        self.put_scalars = recorder_of(run).queue.put_scalars

    def __getstate__(self) -> dict[str, Run]:
        return {"_run": self.run}  # Users' checkpoints hold this key.

    def __setstate__(self, state: dict[str, Run]) -> None:
        FileWriter.__init__(self, state["_run"])

    @property
    def is_closed(self) -> bool:
        """Whether nothing was logged since `close`."""
        return recorder_of(self.run).state is State.CLOSED

    def get_logdir(self) -> str:
        """Returns the run's folder."""
        return self.run.get_logdir()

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
        self.run.reopen()
        self.run.add_event(stamped)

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
        self.run.flush()

    def close(self) -> None:
        """See `Run.close`."""
        self.known_scalars.clear()  # So that the next call reopens the run.
        self.run.close()

    def reopen(self) -> None:
        """See `Run.reopen`."""
        self.run.reopen()

    def subject(self, what: str, tag: str) -> Subject:
        """Validates a tag, and returns the `Subject` that names it in errors and warnings."""
        names.check_name(tag, "tag")
        names.utf8(tag, "tag")
        return recorder_of(self.run).subject(f"{what} {tag!r}")

    def add_encoded(self, kind: Kind, tag: str, inputs: Inputs, step: Any, walltime: Any) -> str:
        """Encodes and logs a value under exactly this tag, and returns the tag that was used."""
        subject, step = self.subject(kind.name, tag), to_step(step)
        if self.run.skip:
            return tag
        inputs = kind.prepared(inputs, subject)
        (value,) = kind.checked(subject.label).encode(inputs, subject)
        value.tag = tag
        self._keep_kinds_apart(value)
        kind.save_files(inputs, recorder_of(self.run).place(value.tag, step))
        self.add_values([value], step, walltime)
        return str(value.tag)

    def add_number(self, tag: str, number: Any, step: Any, walltime: Any) -> None:
        """Logs a scalar, and remembers its tag."""
        tag_used = self.add_encoded(scalar.ScalarKind(), tag, {"value": number}, step, walltime)
        if not (self.run.skip or recorder_of(self.run).echoes):
            self.known_scalars[tag] = scalar.prefix(tag_used)

    def add_values(self, values: Sequence[Summary.Value], step: Any, walltime: Any) -> None:
        """Logs values that have their tags."""
        event = Event(summary={"value": values})
        for value in event.summary.value:
            self._keep_kinds_apart(value)
        self.add_event(event, step, walltime)

    def _keep_kinds_apart(self, value: Summary.Value) -> None:
        """Renames a value whose tag has another kind already, which PyTorch's writer allows."""
        recorder = recorder_of(self.run)
        held = recorder.tags.kind_of(value.tag)
        if held and held is not (kind := kind_of(value, held)):
            wanted, value.tag = value.tag, f"{value.tag}/{kind.name}"
            recorder.subject(f"{kind.name} {wanted!r}").notify(
                f"is logged as {value.tag!r}, since TensorBoard cannot mix it with that tag's "
                f"{held.name}"
            )
