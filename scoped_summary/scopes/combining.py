"""Makes one value of what several replicas collected."""

from collections.abc import Sequence

import numpy as np

from scoped_summary.kinds import scalar
from scoped_summary.scopes.nest import Field, Parcel
from scoped_summary.values.arrays import to_array


def combine_scalars(parcel: Parcel) -> tuple[Sequence[Field], list[float]]:
    """Returns the scalars of a stack that any replica gave weight to, and their values."""
    fields, replicas = parcel.header.fields, parcel.replicas
    label, is_weighted = fields[0].label, "weight" in replicas[0]
    if len(replicas) == 1 and not is_weighted:
        return fields, to_array(replicas[0]["value"], label).tolist()

    # What was gathered from several workers has a row for each replica already.
    values = np.vstack([to_array(each["value"], label) for each in replicas], dtype=float)
    weights = np.ones_like(values)
    if is_weighted:
        weights = np.vstack([to_array(each["weight"], label) for each in replicas], dtype=float)
    for replica, index in np.argwhere(~(np.isfinite(weights) & (weights >= 0))):
        raise ValueError(
            f"weight of {fields[index].label} must be a finite number, zero or more, "
            f"but got {weights[replica, index]}."
        )
    reduce = np.array([vars(field.kind)["reduce"] for field in fields])
    numbers = scalar.reduce_rows(values, weights, reduce)
    kept = np.flatnonzero(weights.any(axis=0))
    return [fields[index] for index in kept], numbers[kept].tolist()
