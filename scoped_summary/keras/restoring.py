"""Finds the step that a model had reached in a run, when it comes from saved weights.

Its optimizer cannot tell: `load_weights` may leave it at 0, and compiling again restarts it.
"""

import math
import zlib
from typing import Any

import numpy as np

from scoped_summary import training
from scoped_summary.values.arrays import to_array
from scoped_summary.writer.run import Run

_CHECKSUMS = 8


def checksums(model: Any) -> dict[str, int]:
    """Returns the checksums of a model's smallest trainable weights, by their places in it."""
    if not model.built:
        return {}
    weights, trainable = model.weights, set(map(id, model.trainable_weights))
    places = [place for place, weight in enumerate(weights) if id(weight) in trainable]
    places.sort(key=lambda place: math.prod(weights[place].shape))
    return {str(place): _checksum(weights[place]) for place in places[:_CHECKSUMS]}


def restored_step(
    model: Any, run: Run, iterations: int, epoch: int | None, steps_per_epoch: int | None
) -> int | None:
    """Returns the run's step for a model that is new to this process, if the run can tell.

    Args:
        model: The model.
        run: Where it logs.
        iterations: Its optimizer's count.
        epoch: The epoch that a `fit` starts at, or `None` for an evaluation.
        steps_per_epoch: How many batches an epoch has, if that is known.
    """
    logs = training.history(run, ".")
    notes = [note for note in training.notes(logs) if "iterations" in note.facts]
    # Early stopping puts an earlier epoch's weights back, so `initial_epoch` knows better.
    late_enough = (note for note in notes if note.facts["epochs"] >= (epoch or 0))
    by_weights = [note for note in late_enough if _has_weights(model, note.facts["weights"])]
    by_epoch = [note for note in notes if epoch and note.facts["epochs"] == epoch]
    for note in (*by_weights, *by_epoch):
        if iterations in (0, note.facts["iterations"]):
            return note.step
    if by_epoch and iterations < by_epoch[0].facts["iterations"]:
        return by_epoch[0].step
    if iterations:  # It was saved within an epoch.
        earlier = (note for note in notes if 0 < note.facts["iterations"] <= iterations)
        return next((note.step + iterations - note.facts["iterations"] for note in earlier), None)
    last = training.last_step(logs)
    if epoch is None:
        return last
    if epoch and steps_per_epoch and not notes:
        return epoch * steps_per_epoch
    return last if epoch else None


def _has_weights(model: Any, noted: dict[str, int]) -> bool:
    weights = model.weights if model.built else []
    return bool(noted) and all(
        int(place) < len(weights) and _checksum(weights[int(place)]) == checksum
        for place, checksum in noted.items()
    )


def _checksum(weight: Any) -> int:
    return zlib.crc32(np.ascontiguousarray(to_array(weight, "A weight")).tobytes())
