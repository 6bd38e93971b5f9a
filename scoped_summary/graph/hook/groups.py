"""Divides a hook's summaries by what a session run must give them."""

import collections
import dataclasses
from typing import Any, NamedTuple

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
        data_for_metrics: If they are read after the run, the tensors that they need from the run.
            Within a run, a metric's value could be read before its update.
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
    data_for_metrics: list[tf.Tensor] | None
    last_point: Mark | None = None
    follows_step: bool = False
    lacking: Ops = frozenset()

    @property
    def fetches_in_run(self) -> object:
        """What to add to the user's run."""
        return self.fetches if self.data_for_metrics is None else self.data_for_metrics


def read_metrics(session: Any, results: dict[Group, Any]) -> dict[Group, nest.Nest]:
    """Evaluates the groups that are read after a run, given that run's `fetches_in_run`."""
    fetches: dict[Group, nest.Nest] = {}
    feed: dict[tf.Tensor, Any] = {}
    for group, result in results.items():
        if group.data_for_metrics is not None:
            fetches[group] = group.fetches
            feed.update(zip(group.data_for_metrics, result, strict=True))
    if not fetches:
        return {}
    return dict(zip(fetches, session.run(list(fetches.values()), feed), strict=True))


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
        metrics = frozenset(needed & effects.metrics)
        updates_metrics = not needed.isdisjoint(effects.metric_updates)
        data_for_metrics = None
        if metrics and not updates_metrics:
            tensors = [
                each for _, (entry,) in entries_by_replica for each in entry.tensors.values()
            ]
            data_for_metrics = _data_beside(metrics, tensors, upstream)
        groups.append(
            Group(
                fetches,
                feeds.graph_elements(tf.compat.v1.get_default_graph(), fetches),
                curves=[
                    (entry.field.folder, entry.field.tag) for _, (entry,) in entries_by_replica
                ],
                inputs=frozenset(filter(feeds.is_input, needed)),
                metrics=metrics,
                updates_metrics=updates_metrics,
                data_for_metrics=data_for_metrics,
            )
        )
    return groups


def _data_beside(
    metrics: Ops, tensors: list[tf.Tensor], upstream: dict[tf.Operation, set[tf.Operation]]
) -> list[tf.Tensor] | None:
    """Returns what some tensors need from a run's inputs, or `None` if that cannot be fed again."""

    def is_data(op: tf.Operation) -> bool:
        return bool(upstream[op]) and upstream[op].isdisjoint(metrics)

    needed = feeds.ancestors(tensor.op for tensor in tensors)
    reading = [op for op in needed if not upstream[op].isdisjoint(metrics)]
    if any(is_data(awaited) for op in reading for awaited in op.control_inputs):
        return None
    used = {*tensors, *(tensor for op in reading for tensor in op.inputs)}
    data = [tensor for tensor in used if is_data(tensor.op)]
    return data if all(map(feeds.can_feed_back, data)) else None
