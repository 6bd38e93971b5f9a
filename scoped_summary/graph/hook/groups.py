"""Divides a hook's summaries by what a session run must give them."""

import collections
import dataclasses
from typing import NamedTuple

import tensorflow as tf

from scoped_summary.graph.declaring import packing
from scoped_summary.graph.declaring.declarations import Gathered
from scoped_summary.graph.hook import feeds
from scoped_summary.graph.hook.effects import GraphEffects
from scoped_summary.graph.hook.feeds import Ops
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.scopes import nest


class Mark(NamedTuple):
    """The step and the time of a point."""

    step: int
    time: float


@dataclasses.dataclass(eq=False)
class Group:
    """Summaries that need the same inputs, so that a run has all of them or none.

    Attributes:
        fetches: Their nest.
        ops: The ops behind it.
        curves: The folder and tag of each.
        inputs: The placeholders and pipelines that they depend on.
        metrics: The variables of the streaming metrics that they read.
        updates_metrics: Whether fetching them updates those.
        last_point: When training last gave them a point.
        follows_step: Whether the last run that advanced the global step had their inputs.
        lacking: The inputs that the last run without them lacked.
    """

    fetches: nest.Nest
    ops: Ops
    curves: list[tuple[str, str]]
    inputs: Ops
    metrics: Ops
    updates_metrics: bool
    last_point: Mark | None = None
    follows_step: bool = False
    lacking: Ops = frozenset()

    @property
    def only_reads_metrics(self) -> bool:
        """Whether they are metrics' values. Within a run, those could be read before the update."""
        return bool(self.metrics) and not (self.updates_metrics or self.inputs)


def grouped(gathered: Gathered, effects: GraphEffects) -> list[Group]:
    """Packs the summaries as `collect` does, with one dict for each set of required inputs."""

    def matters(op: tf.Operation) -> bool:
        return feeds.is_input(op) or op in effects.metrics or op in effects.metric_updates

    everything = [entry for _, entries in gathered for entry in entries]
    ops = (tensor.op for entry in everything for tensor in entry.tensors.values())
    upstream = feeds.upstream(ops, matters)
    needs: dict[nest.Field, set[tf.Operation]] = collections.defaultdict(set)
    for entry in everything:  # A summary's replicas have to stay together.
        for tensor in entry.tensors.values():
            needs[entry.field] |= upstream[tensor.op]

    members: dict[tuple[Ops, bool, object], Gathered] = collections.defaultdict(list)
    for replica, entries in gathered:
        for entry in entries:
            # An evaluation needs its scalars from every batch, and the other kinds only once.
            is_scalar = isinstance(entry.field.kind, ScalarKind)
            alone = entry.field if nest.RECORDED in entry.tensors else None
            members[frozenset(needs[entry.field]), is_scalar, alone].append((replica, [entry]))

    groups = []
    for (needed, _, _), entries_by_replica in members.items():
        fetches = packing.pack(entries_by_replica)
        groups.append(
            Group(
                fetches,
                feeds.graph_elements(tf.compat.v1.get_default_graph(), fetches),
                curves=[
                    (entry.field.folder, entry.field.tag) for _, (entry,) in entries_by_replica
                ],
                inputs=frozenset(filter(feeds.is_input, needed)),
                metrics=frozenset(needed & effects.metrics),
                updates_metrics=not needed.isdisjoint(effects.metric_updates),
            )
        )
    return groups
