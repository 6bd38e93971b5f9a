"""Passes summaries out of branches, loops and inner functions, to the `collect` around them.

As a block ends, each summary that it did not collect updates an accumulator of the block around
it, where it becomes a summary like any other. A block that collects its own pays nothing.

A function's trace is reused by later callers, so it gets its accumulators anew at each call.

A relay holds the blocks that it watches, weakly, and the accumulators of a Keras callback. It adds
to a block's entries under the `Declarations`' lock. docs/architecture.md has a picture.
"""

import copy
import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import tensorflow as tf

from scoped_summary import names
from scoped_summary.graph import internals, tracing
from scoped_summary.graph.control_flow import accumulators, v1_flow
from scoped_summary.graph.control_flow.accumulators import Accumulator, Specs, Update
from scoped_summary.graph.declaring import blocks
from scoped_summary.graph.declaring.blocks import EAGER, Block, Role
from scoped_summary.graph.declaring.conditions import GraphConditions
from scoped_summary.graph.declaring.declarations import CANNOT_LEAVE_V1_FLOW, Declarations, Gathered
from scoped_summary.graph.declaring.regions import Entry, Origin
from scoped_summary.graph.tracing import Replica
from scoped_summary.scopes import disabling
from scoped_summary.scopes.nest import RECORDED

_OUTERMOST = (
    "what a tf.function declares cannot be fetched from outside it. Have it return collect()"
)
_DETACHED = (
    "a dataset's functions run at their own pace, so their values belong to no step. Return the "
    "value with the element, and declare it outside"
)
_XLA = (
    "XLA cannot carry strings or changing shapes out of a branch, a loop or a function. Give it "
    "a fixed shape, or declare it outside the compiled code"
)
_EXPORTED = (
    "a SavedModel cannot carry it out of an inner function, or of a branch or loop under XLA. "
    "Return the value, and declare it outside"
)
_UNSUPPORTED = "this TensorFlow cannot pass it on. Return the value, and declare it outside"
_ARMS_DIFFER = "its dtype, or under XLA its shape, differs between the arms. Give each its own name"


class Relay:
    """Passes one `ScopedSummary`'s summaries from inner blocks to outer ones.

    Args:
        declarations: Its summaries.
        conditions: Its conditions.
        capturing: Gives the relay of the object that is capturing, if one is.

    Attributes:
        listener: If set, the outermost functions pass their summaries on too, for `drain`, at
            each call that this wants.
    """

    def __init__(
        self,
        declarations: Declarations,
        conditions: GraphConditions,
        capturing: Callable[[], "Relay | None"],
    ) -> None:
        self.listener: Callable[[], bool] | None = None
        self._conditions = conditions
        self._capturing = capturing
        self._declarations = declarations
        self._watched: weakref.WeakSet[Block] = weakref.WeakSet()
        self._for_listener: dict[Hashable, tuple[Replica | None, Entry]] = {}

    def add(
        self, block: Block, graph: tf.Graph | None, replica: Replica | None, entry: Entry
    ) -> None:
        """Records a summary, and arranges to pass it outward when its block ends."""
        self._declarations.add(block, replica, entry)
        if block.role is Role.V1_FLOW:
            self._leave_v1_flow(block, graph, replica, entry)
        if block is EAGER or block in self._watched:
            return
        self._watched.add(block)
        if block.role is Role.GRAPH_BRANCH:
            internals.at_end_of_trace(graph, functools.partial(self._end_graph_branch, block))
        elif block.role is Role.BRANCH:
            internals.at_end_of_trace(graph, functools.partial(self._end_branch, block))
        elif block.role is Role.FUNCTION and block.parent:
            internals.at_end_of_trace(graph, functools.partial(self._end_function, block))

    def is_muted(self) -> bool:
        """Tells whether a Keras callback is attached, and wants no declarations just now."""
        return self.listener is not None and not self.listener()

    def drain(self) -> Gathered:
        """Returns what the outermost functions have passed on since the last call."""
        found: Gathered = []
        for replica, entry in list(self._for_listener.values()):
            taken = copy.copy(entry)
            taken.drain()
            found.append((replica, [taken]))
        return found

    def _end_branch(self, block: Block) -> None:
        outer = tf.compat.v1.get_default_graph().outer_graph
        if internals.is_exporting() and internals.is_traced_for_xla():
            _obstruct(self._unsettled(block), _EXPORTED)
        elif _needs_caller(block) and not internals.can_take_from_caller(outer):
            _obstruct(self._unsettled(block), _UNSUPPORTED)
        else:
            self._pass_outward(block, outer, construct=outer.get_name_scope())

    def _end_graph_branch(self, block: Block) -> None:
        graph = tf.compat.v1.get_default_graph()
        construct, get_outer = graph.outer_graph.get_name_scope(), weakref.ref(graph.outer_graph)
        done, arrivals = self._pass_outward(block, graph, construct)
        graph.control_outputs.extend(getattr(update, "op", update) for update in done)
        for arrival in arrivals:
            # The op of the whole branch or loop does not exist yet. It will be named as its scope.
            arrival.waits_for.append(lambda: internals.op_named(get_outer(), construct))

    def _leave_v1_flow(
        self, block: Block, graph: tf.Graph, replica: Replica | None, entry: Entry
    ) -> None:
        """Passes a summary straight to the graph, since nothing tells when such a block ends."""
        if not v1_flow.can_leave(graph):
            entry.obstacle = CANNOT_LEAVE_V1_FLOW
            return
        if not (update := _update_for(entry)):
            return
        *inner, outermost = v1_flow.contexts_around(graph)
        stand_in = entry
        for context, outer in zip(inner, block.ancestors(), strict=False):
            # The blocks between only give out tags, so that repeats are numbered as elsewhere.
            arrivals = self._declarations.region(outer, replica).arrivals
            key = _key_in_v1_flow(context, stand_in, arrivals)
            if key not in arrivals:
                arrivals[key] = self._declarations.new_entry(outer, replica, entry.origin)
            stand_in = arrivals[key]
        *_, top = block.ancestors()
        key = _key_in_v1_flow(outermost, stand_in, self._declarations.region(top, replica).arrivals)
        arrival = self._arrival(top, graph, replica, key, entry.origin, update.specs)
        if arrival.accumulator and not arrival.obstacle:
            apply = functools.partial(update.apply, arrival.accumulator.handles)
            arrival.waits_for.append(tracing.hold(v1_flow.with_token(graph, apply)))
            arrival.sources.append(entry)

    def _pass_outward(
        self, block: Block, graph: tf.Graph, construct: Hashable
    ) -> tuple[list[tf.Operation], list[Entry]]:
        """Moves a block's summaries outward. Returns the update ops and the outer entries."""
        assert block.parent
        done, arrivals = [], []
        for replica, entry in self._unsettled(block):
            with tracing.device_of(replica):
                if update := _update_for(entry):
                    key = construct, entry.field.kind, entry.field.spelling
                    arrival = self._arrival(
                        block.parent, graph, replica, key, entry.origin, update.specs
                    )
                    if arrival.accumulator and not arrival.obstacle:
                        done += update.apply(arrival.accumulator.handles)
                        arrivals.append(arrival)
        return done, arrivals

    def _end_function(self, block: Block) -> None:
        graph = tf.compat.v1.get_default_graph()
        entries = self._unsettled(block)
        assert block.parent
        # An outermost function must need nothing from its caller, or it could not be exported.
        is_inner = block.parent is EAGER and (
            self.listener or self._capturing() is self or internals.is_called_by_layer()
        )
        if internals.runs_detached(graph):
            _obstruct(entries, _DETACHED)
        elif internals.is_exporting():
            _obstruct(entries, _EXPORTED)
        elif (is_inner or block.parent.is_in_function) and not internals.can_take_from_caller(
            graph
        ):
            _obstruct(entries, _UNSUPPORTED)
        elif is_inner or block.parent.is_in_function:
            for replica, entry in entries:
                with tracing.device_of(replica):
                    if update := _update_for(entry, self._conditions.of_caller(graph)):
                        update.apply(self._handles_from_caller(graph, replica, entry, update.specs))
        elif entries:
            _obstruct(entries, _OUTERMOST)
            self._declarations.note_traced_alone(graph, [entry for _, entry in entries])

    def _handles_from_caller(
        self, graph: tf.Graph, replica: Replica | None, entry: Entry, specs: Specs
    ) -> dict[str, tf.Tensor]:
        note = entry.as_note(_OUTERMOST)
        # XLA runs a whole function on one device, even if that holds several replicas.
        home = None if internals.is_traced_for_xla() else replica
        scratch = {role: accumulators.scratch_provider(spec, graph) for role, spec in specs.items()}

        def provide(role: str) -> tf.Tensor:
            relay = self._capturing() if note.origin.is_captured else self
            with tracing.device_of(tracing.current_replica() or home):
                accumulator = relay and relay._accumulator_for_call(replica, note, specs)
                return accumulator.handles[role] if accumulator else scratch[role]()

        return {
            role: accumulators.variable_from_caller(graph, functools.partial(provide, role), spec)
            for role, spec in specs.items()
        }

    def _accumulator_for_call(
        self, replica: Replica | None, entry: Entry, specs: Specs
    ) -> Accumulator | None:
        block = blocks.current_block()
        if internals.is_extra_pass() or (block is EAGER and self.is_muted()):
            return None
        if disabling.is_disabled(tracing.in_replica):
            return None
        if block.is_in_function:
            return self._accumulator_in_caller(block, replica, entry, specs)
        if block is EAGER and self.listener:
            return self._accumulator_to_drain(replica, entry, specs)
        if block is EAGER and self._capturing() is self:
            return self._accumulator_in_caller(block, replica, entry, specs)
        self._declarations.note_within(block, entry)
        return None

    def _accumulator_in_caller(
        self, block: Block, replica: Replica | None, entry: Entry, specs: Specs
    ) -> Accumulator | None:
        origin = copy.copy(entry.origin)
        if not origin.is_anchored:  # A function has a name scope of its own. Eagerly it has not.
            outer, origin.is_anchored = self._declarations.visible_scope()
            scope = "/".join(filter(None, (outer, origin.request.name_scope)))
            origin.request = origin.request._replace(name_scope=scope)
        key = origin.line, origin.request.name_scope, entry.field
        replica = tracing.current_replica() or replica
        arrival = self._arrival(block, tracing.current_graph(), replica, key, origin, specs)
        return None if arrival.obstacle else arrival.accumulator

    def _accumulator_to_drain(
        self, replica: Replica | None, entry: Entry, specs: Specs
    ) -> Accumulator | None:
        key = replica and replica.local_index, entry.field, *specs.items()
        # Traces for other shapes have other accumulators. The one that was used last goes last.
        _, waiting = self._for_listener.pop(key, (None, None))
        if waiting is None:
            waiting = Entry(entry.field, entry.origin)
            waiting.accumulator = Accumulator(None, specs)
        self._for_listener[key] = replica, waiting
        return waiting.accumulator

    def _arrival(
        self,
        block: Block,
        graph: tf.Graph,
        replica: Replica | None,
        key: Hashable,
        origin: Origin,
        specs: Specs,
    ) -> Entry:
        """Returns the outer entry that receives an inner summary. A branch's arms share one."""
        with self._declarations.lock:
            arrivals = self._declarations.region(block, replica).arrivals
            entry = arrivals.get(key)
            if entry and entry.accumulator:
                if not entry.accumulator.admit(specs, is_compiled=internals.is_traced_for_xla()):
                    entry.obstacle = _ARMS_DIFFER
                    self._declarations.note_within(block, entry)
                return entry
            entry = arrivals[key] = self._declarations.new_entry(block, replica, copy.copy(origin))
            entry.accumulator = Accumulator(graph, specs)
            self.add(block, graph, replica, entry)
            return entry

    def _unsettled(self, block: Block) -> list[tuple[Replica | None, Entry]]:
        return [
            (region.replica, entry)
            for region in self._declarations.regions(block)
            for entry in region.entries.values()
            if not (entry.is_settled or entry.obstacle)
        ]


def _key_in_v1_flow(context: Any, entry: Entry, arrivals: dict[Hashable, Entry]) -> Hashable:
    """Returns what a summary shares with its counterpart in the other arm."""
    construct, field = v1_flow.scope_of(context), entry.field
    key = construct, field.kind, field.spelling
    is_second_arm = context.IsCondContext() and not context.branch
    if is_second_arm and key not in arrivals:
        # Here TensorFlow numbers the name scopes that the first arm has used.
        scope = entry.origin.request.name_scope
        plain = (
            construct,
            field.kind,
            field.spelling.replace(scope, names.without_counters(scope), 1),
        )
        if plain in arrivals and len(arrivals[plain].sources) < 2:
            return plain
    return key


def _needs_caller(block: Block) -> bool:
    """Tells whether a branch's accumulators must come from the caller of its function."""
    functions = [outer for outer in block.ancestors() if outer.role is Role.FUNCTION]
    return len(functions) > 1 or internals.is_traced_for_xla()


def _obstruct(entries: list[tuple[Replica | None, Entry]], obstacle: str) -> None:
    for _, entry in entries:
        entry.obstacle = obstacle


def _update_for(entry: Entry, condition: tf.Tensor | None = None) -> Update | None:
    """Returns the update that passes a summary outward, or records why XLA cannot."""
    entry.drain()
    tensors = entry.tensors
    if condition is not None:
        tensors[RECORDED] = tf.logical_and(condition, tensors.get(RECORDED, True))
    update = Update.of(entry.field.kind, tensors)
    if internals.is_traced_for_xla() and not accumulators.xla_can_carry(update.specs):
        entry.obstacle = _XLA
        return None
    entry.is_settled = True
    return update
