"""Makes one value of what several replicas, or several batches, collected."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from scoped_summary.events.protos import TensorProto
from scoped_summary.kinds import scalar, tensor_protos
from scoped_summary.kinds.kind import Inputs
from scoped_summary.scopes.nest import PACKED, RECORDED, Combined, Field, Header, Parcel
from scoped_summary.values.arrays import Array, to_array, to_real_array


def combine_inputs(parcel: Parcel) -> Inputs | None:
    """Returns the inputs of a kind other than scalar, unless no replica recorded any."""
    (field,) = parcel.header.fields
    recorded = [
        {role: value for role, value in inputs.items() if role != RECORDED}
        for inputs in parcel.replicas
        if to_array(inputs.get(RECORDED, True), field.label).any()
    ]
    for inputs in recorded:
        if PACKED in inputs:
            proto = TensorProto.FromString(to_array(inputs.pop(PACKED), field.label).tobytes())
            inputs["value"] = tensor_protos.to_array(proto)
    return field.kind.combine(recorded, field.label) if recorded else None


def combine_scalars(parcel: Parcel, steps: tuple[int, ...] = ()) -> tuple[Array, Array | None]:
    """Returns a stack's values and their weights, or `None` if each has a weight of one.

    Args:
        parcel: The stack.
        steps: The length of the axis of steps that its inputs start with, if they do.
    """
    fields, replicas = parcel.header.fields, parcel.replicas
    if len(replicas) == 1 and len(replicas[0]) == 1:
        return to_real_array(replicas[0]["value"], fields[0].label).reshape(
            *steps, len(fields)
        ), None

    def rows(role: str) -> Array:
        # What was gathered from several workers has a row for each replica already.
        arrays = (to_real_array(replica[role], fields[0].label) for replica in replicas)
        joined = np.concatenate([array.reshape(*steps, -1, len(fields)) for array in arrays], -2)
        return np.moveaxis(joined.astype(float), -2, 0)

    values = rows("value")
    weights = rows("weight") if "weight" in replicas[0] else np.ones_like(values)
    if RECORDED in replicas[0]:
        weights = np.where(rows(RECORDED), weights, 0)
    for place in np.argwhere(~(np.isfinite(weights) & (weights >= 0))):
        raise ValueError(
            f"weight of {fields[place[-1]].label} must be a finite number, zero or more, "
            f"but got {weights[tuple(place)]}."
        )
    if len(values) == 1:
        return values[0], weights[0]
    reduce = np.array([vars(field.kind)["reduce"] for field in fields])
    return scalar.reduce_rows(values, weights, reduce), weights.sum(axis=0)


def plain_scalars(parcel: Parcel) -> list[float] | None:
    """Returns a stack's numbers, if they need no converting, combining or weighing."""
    (header, replicas), value = parcel, parcel.replicas[0].get("value")
    if type(value) is not np.ndarray or len(replicas) > 1 or value.dtype.kind != "f":
        return None
    is_plain = header.shapes == (("value", value.shape),) and header.is_stack
    return value.ravel().tolist() if is_plain else None


def is_recorded(parcel: Parcel) -> bool:
    """Tells whether any replica recorded a value, so that there is something to write."""
    role = "weight" if parcel.header.is_stack else RECORDED
    return any(to_array(inputs.get(role, True), role).any() for inputs in parcel.replicas)


def recorded_steps(parcel: Parcel, count: int) -> list[int]:
    """Returns which items of a parcel's axis of steps any replica recorded."""
    if not count or RECORDED not in parcel.replicas[0]:
        return list(range(count))
    flags = [np.reshape(inputs[RECORDED], (count, -1)) for inputs in parcel.replicas]
    found: list[int] = np.flatnonzero(np.hstack(flags).any(axis=1)).tolist()
    return found


def scalars_by_folder(parcel: Parcel) -> Iterator[tuple[Sequence[Field], list[float]]]:
    """Yields each run's scalars that were given weight, with their values."""
    values, weights = combine_scalars(parcel)
    numbers = values.tolist()
    for fields, place in parcel.header.by_folder:
        if weights is None or weights[place].all():
            yield fields, numbers[place]
        elif kept := np.flatnonzero(weights[place]).tolist():
            yield [fields[index] for index in kept], values[place][kept].tolist()


class Totals:
    """Gathers the batches of an evaluation, or of a stretch of training, into one point.

    Scalars are combined by their `reduce` and `weight`.

    Args:
        keeps_first: Whether the other kinds give their first value, or their last.
    """

    def __init__(self, *, keeps_first: bool = False) -> None:
        self._keeps_first = keeps_first
        self._scalars: dict[tuple[str, str], tuple[Field, float, float]] = {}
        self._others: dict[tuple[str, str, str], Parcel] = {}

    def add(self, parcels: Iterable[Parcel]) -> bool:
        """Adds one batch. Returns true if no later batch could change the result."""
        is_complete = self._keeps_first
        for parcel in parcels:
            if parcel.header.is_stack:
                self._add_scalars(parcel)
                is_complete = False
            elif (inputs := combine_inputs(parcel)) is None:
                is_complete = False
            else:
                (field,) = parcel.header.fields
                key = field.folder, field.kind.name, field.tag
                if not (self._keeps_first and key in self._others):
                    self._others[key] = Parcel(Header((field,)), [inputs])
        return is_complete

    def result(self) -> Combined:
        """Returns the point, for `Writer.write`."""
        if not self._scalars:
            return Combined(self._others.values())
        fields = tuple(field for field, _, _ in self._scalars.values())
        values = [
            total if _is_sum(field) else total / weight
            for field, total, weight in self._scalars.values()
        ]
        return Combined([Parcel(Header(fields), [{"value": values}]), *self._others.values()])

    def _add_scalars(self, parcel: Parcel) -> None:
        values, weights = combine_scalars(parcel)
        given = [1.0] * len(values) if weights is None else weights.tolist()
        for field, value, weight in zip(parcel.header.fields, values.tolist(), given, strict=True):
            if weight and vars(field.kind)["reduce"] == "last":
                self._scalars[field.folder, field.tag] = field, value, 1.0
            elif weight:
                _, total, before = self._scalars.get((field.folder, field.tag), (field, 0.0, 0.0))
                total += value if _is_sum(field) else value * weight
                self._scalars[field.folder, field.tag] = field, total, before + weight


def _is_sum(field: Field) -> bool:
    return bool(vars(field.kind)["reduce"] == "sum")
