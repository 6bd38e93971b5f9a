"""What one `ScopedSummary` has declared, in each graph and replica."""

import threading
import weakref
from collections.abc import Callable

import tensorflow as tf

from scoped_summary import errors
from scoped_summary.graph import tracing
from scoped_summary.graph.ops import Tensors
from scoped_summary.graph.tracing import Replica
from scoped_summary.kinds.kind import Kind
from scoped_summary.scopes.nest import Field
from scoped_summary.scopes.tags import ScopeTags


class Entry:
    """One declared summary.

    A graph owns its tensors and each refers back to it, so they are held weakly here.

    Attributes:
        field: Its tag and options.
        is_gathered: Whether it was taken in the graph and replica that declared it.
    """

    def __init__(self, field: Field, op: tf.Tensor, tensors: Tensors) -> None:
        self.field = field
        self.is_gathered = False
        self._op = _hold(op)
        self._tensors = {role: _hold(tensor) for role, tensor in tensors.items()}

    @property
    def op(self) -> tf.Tensor:
        """The serialized summary."""
        return self._op()

    @property
    def tensors(self) -> Tensors:
        """What the op was built from."""
        return {role: get() for role, get in self._tensors.items()}


class Region:
    """The summaries of one graph and replica, in call order.

    Attributes:
        replica: The replica that declared them, if any.
        tags: The tags given out.
        entries: The summaries, by kind and tag.
        in_inner_graphs: Those of the functions, branches and loops inside this graph.
    """

    def __init__(self, replica: Replica | None, *, is_eager: bool) -> None:
        self.replica = replica
        self.tags = ScopeTags(numbers_repeats=not is_eager)
        self.entries: dict[tuple[str, str], Entry] = {}
        self.in_inner_graphs: dict[tuple[str, str], Entry] = {}

    def visible_to(self, asker: Replica | None, patterns: list[str] | None) -> list[Entry]:
        """Returns the summaries that a replica, or code outside the replicas, may gather.

        A replica sees its own and those declared outside the replicas. From outside, all are
        seen but those that their replica has gathered.
        """
        if asker and self.replica and asker.local_index != self.replica.local_index:
            return []
        entries = [entry for entry in self.entries.values() if entry.field.is_selected(patterns)]
        if self.replica and not asker:
            return [entry for entry in entries if not entry.is_gathered]
        return entries

    def mark_gathered(self, asker: Replica | None, entries: list[Entry]) -> None:
        """Notes what was taken where it was declared. The replicas' may be taken again outside."""
        if asker or not self.replica:
            for entry in entries:
                entry.is_gathered = True

    def forget(self, asker: Replica | None, entries: list[Entry]) -> None:
        """Drops gathered summaries, unless a later replica has yet to see them."""
        if self.replica or not asker or asker.local_index == asker.local_count - 1:
            for entry in entries:
                del self.entries[entry.field.kind.name, entry.field.tag]

    def left_in_inner_graphs(self, patterns: list[str] | None, *, forget: bool) -> list[Entry]:
        """Returns the summaries that inner graphs declared and did not gather."""
        chosen = {
            key: e for key, e in self.in_inner_graphs.items() if e.field.is_selected(patterns)
        }
        if forget:
            for key in chosen:
                del self.in_inner_graphs[key]
        return [entry for entry in chosen.values() if not entry.is_gathered]


class Declarations:
    """The regions of one `ScopedSummary`. It keeps no graph alive."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._eager: dict[int | None, Region] = {}
        self._graphs: weakref.WeakKeyDictionary[tf.Graph, dict[int | None, Region]]
        self._graphs = weakref.WeakKeyDictionary()

    def assign_tag(
        self, replica: Replica | None, kind: Kind, name: str, family: str | None, name_scope: str
    ) -> tuple[str, str]:
        """Returns the tag and the spelling of a summary that is about to be added."""
        graph = tracing.current_graph()
        with self._lock:
            tags = self._region(graph, replica).tags
            if replica and graph is not None and (first := self._regions(graph).get(0)):
                name_scope = tags.align(first.tags, kind, name, family, name_scope)
            return tags.assign(kind, name, family, name_scope)

    def add(self, replica: Replica | None, entry: Entry) -> None:
        """Records a summary, and leaves word of it in the graphs around this one."""
        graph, key = tracing.current_graph(), (entry.field.kind.name, entry.field.tag)
        with self._lock:
            self._region(graph, replica).entries[key] = entry
            for outer in tracing.outer_graphs(graph):
                self._region(outer, None).in_inner_graphs[key] = entry

    def gather(
        self, replica: Replica | None, patterns: list[str] | None, *, empty: bool = False
    ) -> list[tuple[Replica | None, list[Entry]]]:
        """Returns the summaries that can be fetched from here, by replica, and warns of the rest.

        Args:
            replica: The replica that asks, if any.
            patterns: Globs over tags, or `None` for all.
            empty: Whether eager summaries are to be forgotten once returned.
        """
        graph = tracing.current_graph()
        found, unreachable = [], []
        with self._lock:
            for region in self._regions(graph).values():
                entries = region.visible_to(replica, patterns)
                region.mark_gathered(replica, entries)
                if graph is not None:  # v1 control flow stays in the graph, out of reach.
                    unreachable += [e for e in entries if not graph.is_fetchable(e.op.op)]
                    entries = [e for e in entries if graph.is_fetchable(e.op.op)]
                elif empty:
                    region.forget(replica, entries)
                found.append((region.replica, entries))
                unreachable += region.left_in_inner_graphs(patterns, forget=graph is None)
        if unreachable:
            errors.warn(_unreachable_message(unreachable))
        return found

    def warn_if_outside_graph(self) -> None:
        """Tells an eager caller who can only have meant a graph that it has left."""
        if not tf.executing_eagerly():
            return
        with self._lock:
            if self._eager:
                return
            waiting = [
                entry.field.tag
                for graph, regions in list(self._graphs.items())
                if not graph.building_function
                for region in regions.values()
                for entry in region.entries.values()
                if not entry.is_gathered
            ]
        if waiting:
            errors.warn(
                f"Left out {waiting[0]!r} and all else that was declared in a tf.Graph, because "
                "collect() was called outside it. Call it within graph.as_default()."
            )

    def replicas(self) -> list[Replica]:
        """Returns the replicas that have summaries waiting in the current graph."""
        with self._lock:
            return [
                region.replica
                for region in self._regions(tracing.current_graph()).values()
                if region.replica
                and not all(entry.is_gathered for entry in region.entries.values())
            ]

    def _regions(self, graph: tf.Graph | None) -> dict[int | None, Region]:
        return self._eager if graph is None else self._graphs.setdefault(graph, {})

    def _region(self, graph: tf.Graph | None, replica: Replica | None) -> Region:
        regions, index = self._regions(graph), replica.local_index if replica else None
        if index not in regions:
            regions[index] = Region(replica, is_eager=graph is None)
        regions[index].replica = replica
        return regions[index]


def _hold(tensor: tf.Tensor) -> Callable[[], tf.Tensor]:
    return weakref.ref(tensor) if tf.is_symbolic_tensor(tensor) else lambda: tensor


def _unreachable_message(entries: list[Entry]) -> str:
    tags = ", ".join(map(repr, dict.fromkeys(entry.field.tag for entry in entries)))
    return (
        f"Left out {tags}: what is declared inside tf.cond, tf.while_loop or a tf.function cannot "
        "be fetched from outside. Return the value and declare it outside, or return collect() "
        "from the function."
    )
