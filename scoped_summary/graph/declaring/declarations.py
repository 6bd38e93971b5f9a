"""What one `ScopedSummary` has declared, in each block and replica.

* Each summary is returned by a `collect` in its own block, or passed to an outer one, or warned of.
* It holds a `Region` for each block and replica. Blocks, graphs and symbolic tensors are held
  weakly, so a graph that the user drops is freed.
* `lock` guards the regions, because a strategy's replicas declare from several threads.
"""

import threading
import uuid
import weakref
from collections.abc import Callable

import tensorflow as tf

from scoped_summary import errors
from scoped_summary.graph import tracing
from scoped_summary.graph.declaring import blocks
from scoped_summary.graph.declaring.blocks import EAGER, Block, Role
from scoped_summary.graph.declaring.name_scopes import NameScopes
from scoped_summary.graph.declaring.regions import Entry, Origin, Region
from scoped_summary.graph.tracing import Replica
from scoped_summary.scopes.tags import ScopeTags

Gathered = list[tuple[Replica | None, list[Entry]]]

_IN_A_SEALED_BLOCK = (
    "what is declared inside tf.vectorized_map cannot be fetched from outside. Return collect(), "
    "or return the value and declare it outside"
)
CANNOT_LEAVE_V1_FLOW = (
    "this part of a v1 graph's tf.cond or tf.while_loop, such as a loop's condition, cannot be "
    "fetched from outside. Declare it in the loop's body, or outside the loop"
)
_TRACED_ALONE = (
    "its tf.function was first called outside any other, and that trace passes nothing on. "
    "Have it return collect(), or make its first call inside the function that collects"
)


class Declarations:
    """The regions of one `ScopedSummary`. It keeps no graph alive.

    Attributes:
        name_scopes: What `current_scope` hides.
        rename_scopes: Replaces the parts of a name scope that would differ between equal models.
        last_in_graph: The last tag that was declared other than eagerly.
        lock: Guards the regions.
    """

    def __init__(self, folder: str) -> None:
        self.name_scopes = NameScopes()
        self.rename_scopes: Callable[[list[str]], list[str]] = list
        self.last_in_graph: str | None = None
        self.lock = threading.RLock()
        self._folder = folder
        self._regions: weakref.WeakKeyDictionary[Block, dict[int | None, Region]]
        self._regions = weakref.WeakKeyDictionary()
        self._traced_alone: weakref.WeakKeyDictionary[tf.Graph, tuple[str, list[Entry]]]
        self._traced_alone = weakref.WeakKeyDictionary()

    def visible_scope(self) -> tuple[str, bool]:
        """Returns the name scope for a tag, and whether `current_scope` hid any of it."""
        parts, is_anchored = self.name_scopes.visible()
        return "/".join(self.rename_scopes(parts)), is_anchored

    def regions(self, block: Block) -> list[Region]:
        """Returns the regions that a block has so far."""
        with self.lock:
            return list(self._regions.get(block, {}).values())

    def region(self, block: Block, replica: Replica | None) -> Region:
        """Returns the region for a block and replica, making it if need be."""
        with self.lock:
            regions = self._regions.get(block) or self._regions.setdefault(block, {})
            index = replica and replica.local_index
            if index not in regions:
                tags = ScopeTags(self._folder, numbers_repeats=block is not EAGER)
                regions[index] = Region(replica, tags)
            regions[index].replica = replica
            return regions[index]

    def new_entry(self, block: Block, replica: Replica | None, origin: Origin) -> Entry:
        """Returns a new entry with its tag assigned. Pass it to `add` to record it."""
        with self.lock:
            tags, request = self.region(block, replica).tags, origin.request
            if replica and block is not EAGER and (first := self._regions[block].get(0)):
                request = request._replace(name_scope=tags.align(first.tags, request))
            return Entry(tags.assign(request), origin)

    def add(self, block: Block, replica: Replica | None, entry: Entry) -> None:
        """Records a summary in its block, and registers it with the enclosing ones."""
        with self.lock:
            self.region(block, replica).entries[entry.field.kind.name, entry.field.tag] = entry
            if block is not EAGER:
                self.last_in_graph = entry.field.tag
            if block.parent:
                self.note_within(block.parent, entry)

    def note_within(self, block: Block, entry: Entry) -> None:
        """Registers a summary with the enclosing blocks, so that `collect` warns if it is lost."""
        for outer in (block, *block.ancestors()):
            self.region(outer, None).within[entry.origin.line, entry.field.tag] = entry

    def note_traced_alone(self, graph: tf.Graph, entries: list[Entry]) -> None:
        """Marks a trace whose summaries are lost, so that a function that calls it can warn."""
        mark = tf.no_op(name=f"loses_summaries_{uuid.uuid4().hex}").name
        self._traced_alone[graph] = mark, [entry.as_note(_TRACED_ALONE) for entry in entries]

    def gather(self, patterns: list[str] | None, *, empty: bool = False) -> Gathered:
        """Returns the summaries that can be fetched from here, by replica, and warns of the rest.

        Args:
            patterns: Globs over tags, or `None` for all.
            empty: Whether eager summaries are to be forgotten once returned.
        """
        block, asker = blocks.current_block(), tracing.current_replica()
        found: Gathered = []
        lost: list[Entry] = []
        with self.lock:
            if block.is_in_function and self._traced_alone:
                self._note_reused_traces(block)
            for region in self.regions(block):
                chosen = self._take(block, region, asker, patterns)
                for entry in chosen if empty and block is EAGER else ():
                    region.forget(asker, entry)
                found.append((region.replica, chosen))
                lost += region.lost(patterns)
                if block is EAGER:  # Eager execution never ends, so warn of each only once.
                    region.within = {k: e for k, e in region.within.items() if e not in lost}
        _warn_of(lost)
        return found

    def warn_if_outside_graph(self) -> None:
        """Warns if `collect` is called eagerly, though all that was declared is in a graph."""
        if blocks.current_block() is not EAGER or self.regions(EAGER):
            return
        with self.lock:
            waiting = [
                entry.field.tag
                for block, regions in list(self._regions.items())
                if block.role is Role.TOP
                for region in regions.values()
                for entry in region.entries.values()
                if not entry.is_gathered
            ]
        if waiting:
            errors.warn(
                f"Left out {waiting[0]!r} and all else that was declared in a tf.Graph, because "
                "collect() was called outside it. Call it within graph.as_default()."
            )

    def _note_reused_traces(self, block: Block) -> None:
        called = tf.compat.v1.get_default_graph().as_graph_def().library.function
        op_names = {node.name for function in called for node in function.node_def}
        for mark, notes in list(self._traced_alone.values()):
            for note in notes if mark in op_names else ():
                self.region(block, None).within[note.origin.line, note.field.tag] = note

    def _take(
        self, block: Block, region: Region, asker: Replica | None, patterns: list[str] | None
    ) -> list[Entry]:
        chosen = []
        for entry in region.visible_to(asker):
            if not entry.field.is_selected(patterns):
                entry.origin.is_quiet = True
            elif entry.sources and all(source.is_gathered for source in entry.sources):
                continue  # Its own block has collected it.
            elif not entry.obstacle:
                entry.drain()
                region.mark_gathered(asker, entry)
                if block.role is not Role.TOP:  # As eagerly, a later repeat replaces it.
                    region.tags.release(entry.field)
                chosen.append(entry)
        return chosen


def _warn_of(lost: list[Entry]) -> None:
    by_reason: dict[str, dict[str, errors.Line]] = {}
    for entry in lost:
        # Captured code may be a library's, which the user cannot edit.
        if entry.obstacle == CANNOT_LEAVE_V1_FLOW and not entry.origin.is_captured:
            raise ValueError(
                f"Cannot collect {entry.field.tag!r} (from {entry.origin.line}): {entry.obstacle}."
            )
        reason = entry.obstacle or _IN_A_SEALED_BLOCK
        by_reason.setdefault(reason, {})[entry.field.tag] = entry.origin.line
    for reason, lines in by_reason.items():
        (_, first), *others = lines.items()
        places = "".join(f" {tag!r} is declared at {line}." for tag, line in others[:3])
        tags = ", ".join(map(repr, lines))
        errors.warn(f"Left out {tags} (from {first}): {reason}.{places}", first)
