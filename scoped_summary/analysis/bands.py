"""`bands`: each candidate's mean curve, with its interval."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scoped_summary import errors
from scoped_summary.analysis import cautions, grouping, statistics
from scoped_summary.analysis.question import Question
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs
from scoped_summary.values.arrays import Array

_MOST_STEPS = 10_000


@dataclasses.dataclass(frozen=True, eq=False)
class Band:
    """A candidate's runs as one curve. Each attribute is a vector with an item for each step.

    Attributes:
        steps: The union of the runs' steps. Beyond 10,000 it is thinned, but for each run's ends.
        mean: The mean of the runs that span the step, which are interpolated onto it. It is not
            finite where one of them is not.
        low: The lower end of Student's t interval of that mean, or NaN where there is one run.
        high: Its upper end.
        count: How many runs span the step.
    """

    steps: Array
    mean: Array
    low: Array
    high: Array
    count: Array


def bands(
    logs: Logs | Logdir,
    tag: str,
    *,
    split: str | None = None,
    over: str | Sequence[str] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    confidence: float = 0.95,
) -> dict[str, Band]:
    """Returns each candidate's `Band` of a scalar. The arguments are those of `compare`."""
    question = Question(
        tag, split=split, over=over or (), ignore=ignore, where=where, confidence=confidence
    )
    curves = grouping.chosen(question.logs_from(logs).curves(tag, split=split), question)
    groups, notes = grouping.group(curves, question)
    for note in (*notes, *cautions.about_hidden(curves, question)):
        errors.warn(note)
    return {
        each.name: band_of(
            [(curves[run].steps, curves[run].values) for run in each.runs], confidence
        )
        for each in groups
    }


def band_of(curves: Sequence[tuple[Array, Array]], confidence: float) -> Band:
    """Sums up some runs, each given as its steps, or times, and its values."""
    curves = [_in_order(*each) for each in curves]
    steps = np.unique(np.concatenate([own for own, _ in curves]))
    if len(steps) > _MOST_STEPS and len(curves) > 1:
        thinned = steps[np.linspace(0, len(steps) - 1, _MOST_STEPS).astype(int)]
        steps = np.unique(np.concatenate([thinned, *(own[[0, -1]] for own, _ in curves)]))
    # Welford's sums take memory for one run, however many there are.
    count, (mean, squares) = np.zeros(len(steps), int), np.zeros((2, len(steps)))
    with np.errstate(all="ignore"):
        for own, values in curves:
            span = slice(steps.searchsorted(own[0]), steps.searchsorted(own[-1], "right"))
            found = np.interp(steps[span] - own[0], own - own[0], values)
            count[span] += 1
            change = found - mean[span]
            mean[span] += change / count[span]
            squares[span] += change * (found - mean[span])
        margins = statistics.margins(np.sqrt(squares / (count - 1)), count, confidence)
        return Band(steps, mean, mean - margins, mean + margins, count)


def _in_order(steps: Array, values: Array) -> tuple[Array, Array]:
    """Returns a run with its last value for each step, which raw logs and times need."""
    if (steps[1:] > steps[:-1]).all():
        return steps, values
    distinct, lasts = np.unique(steps[::-1], return_index=True)
    return distinct, values[::-1][lasts]
