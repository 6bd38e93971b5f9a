"""`ArraySummary`: declares what to record, in JAX, PyTorch or NumPy code.

* A declared value is a copy that stays on its device. Declaring never waits for that device.
* It holds one entry for each tag in each open trace, until a `collect` in that trace takes it.
* There is no lock. Conditions and name scopes belong to each thread, but the entries are shared, so
  give each thread that collects an object of its own.
"""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from scoped_summary import names
from scoped_summary.kinds import tensor
from scoped_summary.kinds.histogram import HistogramKind
from scoped_summary.kinds.kind import Inputs, Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.kinds.text import TextKind
from scoped_summary.scopes import conditions, nest
from scoped_summary.scopes.base import BaseSummary
from scoped_summary.scopes.nest import PACKED, RECORDED, Field, Header, Nest, Shape
from scoped_summary.scopes.tags import Request, ScopeTags
from scoped_summary.values import arguments, binning, frameworks
from scoped_summary.values.arrays import to_real_array

# A loop declares the same summaries at every step, so their keys are kept.
_REMEMBERED = 4096


_Arrays = dict[str, Any]


class _Entry(NamedTuple):
    """One tag in one trace.

    Attributes:
        field: Its tag and options.
        versions: Its arrays. A repeat under a condition that is not known yet adds a version, if
            its shapes or dtypes differ. At most one is then recorded.
        trace: Where it was declared.
        is_passed_over: Whether an `only` has left it out.
    """

    field: Field
    versions: list[_Arrays]
    trace: Any
    is_passed_over: bool = False


class ArraySummary(BaseSummary[None]):
    """`ScopedSummary` for any framework's arrays, tracers included. It imports no framework.

    It follows the eager rules: a repeated name replaces the earlier value, and `collect` empties
    it. A value is copied on its device as it is declared, and nothing waits for that device
    before `Writer.write`. A histogram is binned there too. The object can be a static argument
    of `jax.jit`.

    Args:
        scope: The candidate's name. `/` nests folders.
        skip_summary: Whether to record nothing.
        namespace: A folder to put the scope in.

    Examples:
        >>> summary = ss.ArraySummary("dnn")
        >>> with summary.name_scope("hidden"):
        ...     summary.scalar("norm", np.float32(2))
        >>> with ss.Writer("runs") as writer:
        ...     writer.write(summary.collect(), step=1)
        >>> ss.read("runs").tags("dnn")
        {'hidden/norm': 'scalar'}
    """

    def name_scope(self, name: str) -> AbstractContextManager[None]:
        """Returns a context that puts a name before tags. It nests, and belongs to this thread.

        Args:
            name: What goes before the tags, with a slash.
        """
        return self._name_scopes.entered(names.sanitize(name))

    def record_if(self, condition: Any) -> AbstractContextManager[None]:
        """See `ScopedSummary.record_if`. A traced condition may differ by member and by step.

        Args:
            condition: A bool, an array that holds one, or a function that returns either.
        """
        return self._conditions.entered(condition if callable(condition) else _checked(condition))

    def collect(self, only: names.Globs = None) -> dict[str, Any]:
        """Returns the declared values as a dict of arrays for `Writer.write`, and clears them.

        Return it from whatever is traced or mapped. What was declared before a trace began waits
        for a `collect` outside it.

        Args:
            only: A glob over tags, or several.

        Raises:
            ValueError: If a value was left behind in a trace that has ended.
        """
        return {} if self.skip_summary else self._pack(only, forget=True)

    def _start_empty(self) -> None:
        self._conditions = conditions.Conditions()
        self._name_scopes = conditions.Conditions()
        self._tags = ScopeTags(self._folder, numbers_repeats=False)
        # Each tag may have a value in each open trace.
        self._entries: dict[tuple[str, str], list[_Entry]] = {}
        self._is_wanted: Callable[[], bool] | None = None

    def _declare(
        self, kind: Kind, name: str, inputs: Inputs, family: str | None, description: str | None
    ) -> None:
        if self.skip_summary or (self._is_wanted and not self._is_wanted()):
            return
        label = f"{kind.name} {name!r:.200}"
        kind = self._checked(kind, label, family, description)
        recorded, traces = self._holds(), [*frameworks.open_traces(), None]
        is_traced = traces[0] is not None
        arrays = {} if recorded is False else _to_arrays(kind, inputs, label, is_traced, recorded)
        scope = "/".join(self._name_scopes.current()) if self._name_scopes.is_used else ""
        field = self._tags.assign(Request(kind, name, family, scope, description))
        if recorded is False:
            return
        earlier = self._entries.get((kind.name, field.tag), ())
        versions = [arrays]
        if recorded is not True:
            arrays[RECORDED] = frameworks.snapshot(recorded)
            for entry in earlier:
                if entry.trace == traces[0]:
                    versions = _replace_where_recorded(kind, entry.versions, arrays)
        outer = [entry for entry in earlier if entry.trace in traces[1:]]
        self._entries[kind.name, field.tag] = [*outer, _Entry(field, versions, traces[0])]

    def _holds(self) -> Any:
        unknown = []
        for condition in self._conditions.current():
            condition = _checked(condition()) if callable(condition) else condition
            if frameworks.owner(condition):
                unknown.append(condition)
            elif not condition:
                return False
        return functools.reduce(operator.and_, unknown) if unknown else True

    def _pack(self, only: names.Globs, *, forget: bool) -> Nest:
        patterns, traces = names.glob_list(only), [*frameworks.open_traces(), None]
        chosen, lost = {}, []
        for key, entries in list(self._entries.items()):
            entry = entries[-1]  # The others are from further out.
            is_out_of_scope = any(
                frameworks.is_out_of_scope(a)
                for version in entry.versions
                for a in version.values()
            )
            if is_out_of_scope or entry.trace not in traces:
                is_missed = entry.field.is_selected(patterns) and not entry.is_passed_over
                lost += [entry.field.tag] if is_missed else []
                entries.pop()
            if not (entries and entries[-1].trace == traces[0]):
                continue
            if entry.field.is_selected(patterns):
                chosen[key] = entries
            elif forget:  # Losing what was left out on purpose is no error.
                entries[-1] = entries[-1]._replace(is_passed_over=True)
        if lost:
            self._forget_empty()
            raise ValueError(
                f"{', '.join(map(repr, lost))} was declared in a jit, vmap, scan, cond or grad "
                "that has ended, so its value is gone. Call collect() inside that function and "
                "return the result: from a loss, with has_aux=True."
            )
        packed: Nest = {}
        for entries in chosen.values():
            field, versions, *_ = entries.pop() if forget else entries[-1]
            for number, arrays in enumerate(versions):
                shapes = tuple(zip(arrays, map(frameworks.shape_of, arrays.values()), strict=True))
                packed.update(zip(_keys(field, shapes, number), arrays.values(), strict=True))
        self._forget_empty()
        return frameworks.returnable(packed, traces[0])

    def _forget_empty(self) -> None:
        for key in [key for key, entries in self._entries.items() if not entries]:
            del self._entries[key]

    @contextlib.contextmanager
    def _listening(self, rename_scopes: Any, is_wanted: Callable[[], bool]) -> Iterator[None]:
        self._is_wanted = is_wanted
        try:
            yield
        finally:
            self._is_wanted = None

    def _drain(self) -> list[Nest]:
        return []  # Unlike a ScopedSummary, it keeps nothing but what `collect` returns.


@functools.lru_cache(_REMEMBERED)
def _keys(field: Field, shapes: tuple[tuple[str, Shape], ...], version: int) -> list[str]:
    # A key ends in JSON, so spaces set a version apart and leave its meaning alone.
    return [key + " " * version for key in nest.pack(Header((field,), shapes=shapes), dict(shapes))]


def _checked(condition: Any) -> Any:
    is_array = hasattr(condition, "dtype") and "bool" in str(condition.dtype)
    if not (isinstance(condition, bool) or (is_array and _size(condition) == 1)):
        raise conditions.refusal(condition)
    return condition


def _replace_where_recorded(kind: Kind, versions: list[_Arrays], new: _Arrays) -> list[_Arrays]:
    """Merges a repeated name into its earlier versions, replacing them where it is recorded."""

    def form(arrays: _Arrays) -> list[Any]:
        return [
            (role, frameworks.shape_of(array), type(kind) is ScalarKind or str(array.dtype))
            for role, array in arrays.items()
            if role != RECORDED
        ]

    condition, kept = new[RECORDED], []
    for old in versions:
        was_recorded = old.get(RECORDED, condition | ~condition)
        if form(old) == form(new):
            new = {
                role: frameworks.where(condition, new[role], old[role]) for role, *_ in form(old)
            }
            new[RECORDED] = was_recorded | condition
        else:
            kept.append({**old, RECORDED: was_recorded & ~condition})
    return [*kept, new]


def _to_arrays(kind: Kind, inputs: Inputs, label: str, is_traced: bool, recorded: Any) -> _Arrays:
    arrays = {}
    for role, given in inputs.items():
        described = label if role == "value" else f"{role} of {label}"
        array = frameworks.as_array(given, described)
        is_numpy = not frameworks.owner(array)
        # No transform can return strings, and JAX would cut 64 bits to 32. All can return bytes.
        is_wide = is_numpy and is_traced and array.dtype.itemsize > 4
        is_text = is_numpy and array.dtype.kind in "OSU"
        if (type(kind) is TextKind and is_text) or (
            type(kind) is tensor.TensorKind
            and (is_text or is_wide or (is_numpy and array.dtype.kind == "V"))
        ):
            packed = tensor.to_proto(given, described).SerializeToString()
            arrays[PACKED] = np.frombuffer(packed, np.uint8).copy()
            continue
        if type(kind) is TextKind and "string" not in str(array.dtype):
            raise TypeError(f"{label} must be strings, but got dtype {array.dtype}.")
        if is_numpy and type(kind) is not tensor.TensorKind:
            array = to_real_array(given, described)
            if is_wide and array.dtype.kind in "iu" and (array.astype(np.int32) != array).any():
                array = array.astype(float)
            if role == "weight":
                arguments.to_weight(array, described)
        if type(kind) is ScalarKind and _size(array) != 1:
            raise ValueError(
                f"{described} has shape {tuple(array.shape)}, but must be one number. Reduce it, "
                "or declare a histogram."
            )
        if isinstance(kind, HistogramKind) and not is_numpy and _is_worth_binning(array, kind):
            return binning.count(array, kind.bins, recorded)._asdict()
        is_batch = role == "value" and kind.batch_ranks and len(array.shape) in kind.batch_ranks
        arrays[role] = frameworks.snapshot(
            frameworks.first_items(array, kind.limit) if is_batch else array
        )
    return arrays


def _is_worth_binning(array: Any, kind: HistogramKind) -> bool:
    """Tells whether an array is real, and large enough that its counts are smaller than it."""
    shape = frameworks.shape_of(array)
    is_large = shape is None or None in shape or _size(array) > 2 * kind.bins
    return is_large and binning.can_count(array)


def _size(array: Any) -> int:
    shape = frameworks.shape_of(array)
    return math.prod(1 if size is None else size for size in shape) if shape else 1


# Without this mark, AutoGraph rewrites all that they call, slowly and not always rightly.
for _method in (ArraySummary._declare, ArraySummary._pack):
    vars(_method)["autograph_info__"] = None
