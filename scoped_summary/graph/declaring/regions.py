"""The summaries of one block and replica."""

import dataclasses
from collections.abc import Callable, Hashable

import tensorflow as tf

from scoped_summary.errors import Line
from scoped_summary.graph import tracing
from scoped_summary.graph.control_flow.accumulators import Accumulator
from scoped_summary.graph.declaring import ops
from scoped_summary.graph.declaring.ops import Tensors
from scoped_summary.graph.tracing import Replica
from scoped_summary.scopes.nest import Field
from scoped_summary.scopes.tags import Request, ScopeTags


@dataclasses.dataclass
class Origin:
    """Where a summary was declared. It stays the same on its way out through the blocks.

    Attributes:
        request: What the call asked for.
        line: The user's line.
        is_anchored: Whether `current_scope` hid the scopes around it, a caller's included.
        is_captured: Whether it was a plain call, which belongs to whoever is capturing.
        step: The step that a plain call gave, if that was known as a number.
        is_quiet: Whether an `only` has passed over it, so that losing it is no surprise.
    """

    request: Request
    line: Line
    is_anchored: bool
    is_captured: bool
    step: int | None = None
    is_quiet: bool = False


class Entry:
    """One summary in one block. It keeps no graph alive.

    Attributes:
        field: Its tag and options.
        origin: Where it was declared.
        accumulator: Where its value is still being gathered, if it comes from an inner block.
        waits_for: Each gives an op that must run before a v1 graph reads the accumulator.
        sources: The summaries in v1 control flow that update the accumulator.
        obstacle: Why it cannot leave its block, if that is known.
        is_gathered: Whether it was taken in the block and replica that hold it.
        is_settled: Whether it was taken at all, or passed on to the block around.
    """

    def __init__(self, field: Field, origin: Origin) -> None:
        self.field = field
        self.origin = origin
        self.accumulator: Accumulator | None = None
        self.waits_for: list[Callable[[], tf.Operation | tf.Tensor]] = []
        self.sources: list[Entry] = []
        self.obstacle: str | None = None
        self.is_gathered = self.is_settled = False
        self._op: Callable[[], tf.Tensor] | None = None
        self._tensors: dict[str, Callable[[], tf.Tensor]] = {}

    @property
    def tensors(self) -> Tensors:
        """The summary's input tensors, by role."""
        return {role: get() for role, get in self._tensors.items()}

    def fill(self, tensors: Tensors) -> None:
        """Stores the summary's input tensors."""
        self._tensors = {role: tracing.hold(tensor) for role, tensor in tensors.items()}

    def as_note(self, obstacle: str) -> "Entry":
        """Returns a copy without a value, for the warning if a caller loses this summary."""
        note = Entry(self.field, self.origin)
        note.obstacle = obstacle
        return note

    def drain(self) -> None:
        """Reads and empties any accumulator, and stores its result as the inputs."""
        if accumulator := self.accumulator:
            self.accumulator = None
            with tf.control_dependencies([get() for get in self.waits_for]):
                self.fill(accumulator.take(self.field.kind))

    def has_op(self, op: tf.Tensor) -> bool:
        """Tells whether a tensor is the one that `op` returned."""
        return self._op is not None and self._op() is op

    def op(self, name: str | None = None) -> tf.Tensor:
        """Returns the serialized summary, whose op is built and named at the first call."""
        if self._op is None:
            self._op = tracing.hold(ops.summary_op(self.field, self.tensors, name))
        return self._op()


class Region:
    """The summaries of one block and replica, in call order.

    Attributes:
        replica: The replica that declared them, if any.
        tags: The tags given out.
        entries: The summaries, by kind and tag.
        arrivals: Those that come from inner blocks, by what identifies their line.
        within: The summaries of the blocks inside this one, until they are settled.
    """

    def __init__(self, replica: Replica | None, tags: ScopeTags) -> None:
        self.replica = replica
        self.tags = tags
        self.entries: dict[tuple[str, str], Entry] = {}
        self.arrivals: dict[Hashable, Entry] = {}
        self.within: dict[Hashable, Entry] = {}

    def visible_to(self, asker: Replica | None) -> list[Entry]:
        """Returns the summaries that a replica, or code outside the replicas, may gather.

        A replica sees its own and those declared outside the replicas. From outside, all are
        seen but those that their replica has gathered.
        """
        if asker and self.replica and asker.local_index != self.replica.local_index:
            return []
        if self.replica and not asker:
            return [entry for entry in self.entries.values() if not entry.is_gathered]
        return list(self.entries.values())

    def mark_gathered(self, asker: Replica | None, entry: Entry) -> None:
        """Marks a summary as collected. A replica's may still be collected outside the replicas."""
        entry.is_settled = True
        entry.is_gathered |= bool(asker or not self.replica)

    def forget(self, asker: Replica | None, entry: Entry) -> None:
        """Drops a gathered summary, unless a later replica has yet to see it."""
        if self.replica or not asker or asker.local_index == asker.local_count - 1:
            del self.entries[entry.field.kind.name, entry.field.tag]

    def lost(self, patterns: list[str] | None) -> list[Entry]:
        """Returns the chosen summaries that inner blocks neither gathered nor passed on."""
        return [
            entry
            for entry in self.within.values()
            if entry.field.is_selected(patterns) and not (entry.is_settled or entry.origin.is_quiet)
        ]
