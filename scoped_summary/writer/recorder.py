"""The one path from a value to a run's queue, for `Run` and `Writer.write` alike.

Any thread may log, with no lock. A tag is claimed by one atomic `setdefault`, and each call adds
whole events to the queue. It holds the run's tags, its queue, and caches of encoded tags.
"""

import enum
import functools
import os
import sys
import time
from collections.abc import Sequence

from scoped_summary import errors
from scoped_summary.events import bulk, wire
from scoped_summary.events.protos import Event, Summary
from scoped_summary.kinds import kind_of, scalar
from scoped_summary.kinds.hparams import HParams, HParamsKind
from scoped_summary.kinds.kind import Inputs, Place, Subject
from scoped_summary.kinds.status import StatusKind
from scoped_summary.scopes.nest import Field
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array
from scoped_summary.writer.echo import echo
from scoped_summary.writer.event_queue import EventQueue
from scoped_summary.writer.tag_table import TagTable

_STACKS_REMEMBERED = 4


class State(enum.Enum):
    """Whether a run takes logging. `writer/registry.py` describes each."""

    OPEN = enum.auto()
    IDLE = enum.auto()
    CLOSED = enum.auto()


def status_after_error() -> str:
    """Returns the status of a run that an exception has ended. Optuna prunes by raising one."""
    return "pruned" if type(sys.exc_info()[1]).__name__ == "TrialPruned" else "failed"


class Recorder:
    """Encodes, tags and queues what is logged to one folder. Any thread may call it.

    A `wall_time` is in seconds since the epoch. Without one, it is now.

    Attributes:
        folder: The run's folder, relative to the logdir.
        queue: Its unwritten events.
        tags: Its tags.
        splits: The sub-folders that were split from it.
        known_scalars: The encoded start of each scalar name that needs no more checks.
        state: Only the `Registry` changes it.
        echoes: Whether scalars are repeated through absl logging.
        trainer_pid: The process in which a trainer has begun, until a status is logged.
    """

    __slots__ = (
        *("__weakref__", "_described", "_hparams", "_notified", "_stacks"),
        *("echoes", "folder", "known_scalars", "queue", "splits", "state", "tags", "trainer_pid"),
    )

    def __init__(self, folder: str, queue: EventQueue, tags: TagTable, *, echoes: bool) -> None:
        self.folder = folder
        self.queue = queue
        self.tags = tags
        self.splits: dict[str, None] = {}
        self.known_scalars: dict[str, bytes] = {}
        self.state = State.IDLE
        self.echoes = echoes
        self.trainer_pid: int | None = None
        self._described: set[str] = set()
        self._notified: set[tuple[str, str]] = set()
        self._stacks: dict[int, tuple[Sequence[Field], list[str], list[bytes]]] = {}
        self._hparams: HParams | None = None

    def leave(self, state: State) -> None:
        """Stops being open. Whatever is logged later is a new start, with hparams of its own."""
        self.state, self._hparams = state, None
        self.known_scalars.clear()  # Without these, every call checks the state.

    def log(
        self, field: Field, inputs: Inputs, step: int, label: str, wall_time: float | None = None
    ) -> None:
        """Logs one summary of any kind."""
        inputs = field.kind.prepared(inputs, subject := self.subject(label))
        values = field.kind.encode(inputs, subject)
        if field.kind.has_own_tags:
            when = time.time() if wall_time is None else wall_time
            self.log_event(Event(wall_time=when, step=step, summary={"value": values}))
            return
        field.kind.put_tags(values, tag := self.tags.claim(field))
        stored = kind_of(values[0]) if values else field.kind.stored_as()
        self.tags.fix_kind([value.tag for value in values], stored)
        field.kind.save_files(inputs, self.place(tag, step))
        for value in values:
            if field.description:
                if not value.HasField("metadata"):
                    value.metadata.CopyFrom(stored.metadata())
                value.metadata.summary_description = field.description
            self._put(step, Summary(value=[value]).SerializeToString(), wall_time)

    def log_scalars(
        self,
        fields: Sequence[Field],
        numbers: Sequence[float],
        step: int,
        wall_time: float | None = None,
    ) -> list[str]:
        """Like `log` for many scalars in one event, all or none. Returns their tags."""
        if not fields:
            return []
        tags, prefixes = self._settle_scalars(fields)
        if wall_time is None:
            self.queue.put_scalars(step, scalar.pack(prefixes, numbers))
        else:
            self._put(step, scalar.pack(prefixes, numbers), wall_time)
        if self.echoes:
            echo(self.folder, step, tags, numbers)
        return tags

    def log_rows(self, fields: Sequence[Field], numbers: Array, steps: Array) -> None:
        """Like `log_scalars` for each of many steps. `numbers` is shaped (steps, fields)."""
        singly = len(steps) if self.echoes else min(1, len(steps))  # The first has descriptions.
        for index in range(singly):
            tags = self.log_scalars(fields, numbers[index].tolist(), int(steps[index]))
        if singly < len(steps):
            prefixes = list(map(scalar.prefix, tags))
            for framed in bulk.frame_rows(time.time(), steps[singly:], prefixes, numbers[singly:]):
                self.queue.put_records(framed)

    def check_scalar(self, field: Field) -> str:
        """Returns a scalar's tag, or raises if that is of another kind."""
        self.tags.fix_kind([tag := self.tags.claim(field)], scalar.ScalarKind)
        return tag

    def remember_scalars(self, names: Sequence[str], tags: Sequence[str]) -> None:
        """Lets later calls with these names go straight to the queue."""
        if not self.echoes:
            self.known_scalars.update(zip(names, map(scalar.prefix, tags), strict=True))
            if self.state is not State.OPEN:  # Another thread closed the run meanwhile.
                self.known_scalars.clear()

    def log_event(self, event: Event) -> None:
        """Logs an event that was built elsewhere, keeping its tags."""
        for value in event.summary.value:
            arguments.check_size(value.ByteSize(), f"summary {value.tag!r}")
            kind = kind_of(value, self.tags.kind_of(value.tag))
            self.tags.fix_kind([value.tag or value.node_name], kind)
        self.queue.put(event.SerializeToString())
        if self.echoes:
            scalars = [value for value in event.summary.value if value.HasField("simple_value")]
            if scalars:
                tags, numbers = [v.tag for v in scalars], [v.simple_value for v in scalars]
                echo(self.folder, event.step, tags, numbers)

    def log_hparams(self, hparams: HParams) -> None:
        """Logs the run's hyperparameters, of which TensorBoard reads only the first set."""
        if self._hparams is None:
            values = HParamsKind().encode({"value": hparams}, self.subject("hparams"))
            self._put(0, Summary(value=values).SerializeToString(), None)
            self._hparams = hparams
        elif hparams != self._hparams:
            raise ValueError(
                f"Run {self.folder or '.'!r} has the hparams {self._hparams}, and TensorBoard "
                f"would ignore {hparams}. Pass them all in one call."
            )

    def add_hparams(self, more: HParams) -> bool:
        """Logs hyperparameters with any earlier ones. Tells whether that makes a second set."""
        before = self._hparams
        if (merged := (before or {}) | more) == (before or {}):
            return False
        self._hparams = None
        self.log_hparams(merged)
        return before is not None

    def log_status(self, status: str) -> None:
        """Logs how the run ended."""
        values = StatusKind().encode({"value": status}, self.subject("status"))
        self.trainer_pid = None
        self.log_event(Event(wall_time=time.time(), summary={"value": values}))

    def log_failure_if_training(self) -> None:
        """Logs a status for a trainer that never reported its end."""
        if self.trainer_pid and self.trainer_pid == os.getpid():
            self.log_status(status_after_error())

    def subject(self, label: str) -> Subject:
        """Returns the subject for a summary, which warns of each thing once."""
        return Subject(label, functools.partial(self._notify_once, label))

    def place(self, tag: str, step: int) -> Place:
        """Returns the place for a summary."""
        return Place(self.queue.appender.storage, self.folder, tag, step)

    def _settle_scalars(self, fields: Sequence[Field]) -> tuple[list[str], list[bytes]]:
        """Returns tags and encoded starts. A collected stack is the same tuple at every step."""
        if known := self._stacks.get(id(fields)):
            return known[1:]
        tags = list(map(self.tags.claim, fields))
        self.tags.fix_kind(tags, scalar.ScalarKind)
        if isinstance(fields, tuple) and len(fields) > 1:
            if len(self._stacks) >= _STACKS_REMEMBERED:
                self._stacks.clear()
            self._stacks[id(fields)] = fields, tags, list(map(scalar.prefix, tags))
        return tags, list(map(scalar.prefix, tags, map(self._first_description, tags, fields)))

    def _put(self, step: int, summary: bytes, wall_time: float | None) -> None:
        self.queue.put(wire.event(time.time() if wall_time is None else wall_time, step, summary))

    def _notify_once(self, label: str, message: str) -> None:
        if (label, message) not in self._notified:
            self._notified.add((label, message))
            errors.warn(f"{label} in run {self.folder or '.'!r} {message}.")

    def _first_description(self, tag: str, field: Field) -> str | None:
        if not field.description or tag in self._described:
            return None
        self._described.add(tag)
        return field.description
