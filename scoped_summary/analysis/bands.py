"""`bands`: each candidate's mean curve, with its interval."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np

from scoped_summary import errors
from scoped_summary.analysis import answering, checks, studies
from scoped_summary.analysis.advice import bad_argument, in_python
from scoped_summary.analysis.deciding import rule
from scoped_summary.analysis.requests import given_arguments, tells_given
from scoped_summary.analysis.studies import Study
from scoped_summary.analysis.study.curves import in_order
from scoped_summary.analysis.study.table import fold_count, full_name
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs
from scoped_summary.values.arrays import Array

BandKind = Literal["interval", "std", "sem", "range"]
BAND_KINDS = get_args(BandKind)

_MOST_STEPS = 10_000


@dataclasses.dataclass(frozen=True, eq=False)
class Band:
    """A candidate's runs as one curve. Each attribute is a vector with an item for each step.

    Attributes:
        steps: The union of the runs' steps, or of their places on the study's axis. Beyond 10,000
            it is thinned, but for each run's ends. If each run has one point, the last of those.
        mean: The mean of the runs that span the step, which are interpolated onto it. It is not
            finite where one of them is not.
        low: The lower end of the band, which by default is Student's t interval of that mean.
            Except for a range, it is NaN where there is one run.
        high: Its upper end.
        count: How many runs span the step.
    """

    steps: Array
    mean: Array
    low: Array
    high: Array
    count: Array


@tells_given
def bands(
    logs: Study | Logs | Logdir,
    tag: str | None = None,
    *,
    split: str | None = None,
    over: str | Sequence[str] | Literal[False] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    confidence: float = 0.95,
    band: BandKind = "interval",
) -> dict[str, Band]:
    """Returns each candidate's mean curve and band, by name, or with `across` by "task/name".

    Args:
        logs: A `Study`, what `read` returned, or a logdir.
        tag: The scalar. By default, the saved study's.
        split: As for `compare`.
        over: As for `compare`.
        ignore: As for `compare`.
        where: As for `compare`.
        confidence: That of the intervals.
        band: The mean's `"interval"`, the mean ± one `"std"` or one `"sem"`, or the runs'
            `"range"`.
    """
    given = given_arguments()
    if band not in BAND_KINDS:
        raise bad_argument("band", f"must be 'interval', 'std', 'sem' or 'range', but got {band!r}")
    opened, request = studies.open_request(logs, given)
    table, level = answering.table_for(opened, request), request.question().confidence
    for caution in checks.check_curves(table):
        errors.warn(caution.worded(in_python))
    return {
        full_name(runs): band_of(
            [(run.curve.positions, run.curve.values) for run in runs],
            level,
            band,
            folds=fold_count(runs),
        )
        for runs in table.groups
    }


def band_of(
    curves: Sequence[tuple[Array, Array]],
    confidence: float,
    kind: BandKind = "interval",
    most_steps: int | None = _MOST_STEPS,
    folds: int = 0,
) -> Band:
    """Returns the mean curve and band of several runs, each given as x and y values."""
    curves = [in_order(*curve) for curve in curves]
    if all(len(own) == 1 for own, _ in curves):  # Final scores, each at its run's own last step.
        last = max(own for own, _ in curves)
        curves = [(last, values) for _, values in curves]
    first = curves[0][0]
    is_aligned = all(np.array_equal(own, first) for own, _ in curves)
    steps = first if is_aligned else np.unique(np.concatenate([own for own, _ in curves]))
    if most_steps and len(steps) > most_steps and len(curves) > 1:
        thinned = steps[np.linspace(0, len(steps) - 1, most_steps).astype(int)]
        steps = np.unique(np.concatenate([thinned, *(own[[0, -1]] for own, _ in curves)]))
    # Welford's sums take memory for one run, however many there are.
    count, (mean, squares) = np.zeros(len(steps), int), np.zeros((2, len(steps)))
    least, greatest = np.full(len(steps), np.inf), np.full(len(steps), -np.inf)
    with np.errstate(all="ignore"):
        for own, values in curves:
            span = slice(steps.searchsorted(own[0]), steps.searchsorted(own[-1], "right"))
            found = (
                values
                if is_aligned and len(own) == len(steps)
                else np.interp(steps[span] - own[0], own - own[0], values)
            )
            count[span] += 1
            change = found - mean[span]
            mean[span] += change / count[span]
            squares[span] += change * (found - mean[span])
            if kind == "range":
                least[span] = np.minimum(least[span], found)
                greatest[span] = np.maximum(greatest[span], found)
        if kind == "range":
            return Band(steps, mean, least, greatest, count)
        widths = np.sqrt(squares / (count - 1))
        if kind == "sem":
            widths = widths * rule.fold_inflation(count, folds) / np.sqrt(count)
        elif kind == "interval":
            widths = rule.half_widths(widths * rule.fold_inflation(count, folds), count, confidence)
        return Band(steps, mean, mean - widths, mean + widths, count)
