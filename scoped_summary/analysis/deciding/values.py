"""The one value that each run brings to a comparison."""

import math
import statistics
from typing import NamedTuple

import numpy as np

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import bad_argument
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.study.curves import RunCurve, as_stored, in_order
from scoped_summary.analysis.study.table import Candidates
from scoped_summary.reader import ranking
from scoped_summary.values.arguments import to_float
from scoped_summary.values.arrays import Array


class Point(NamedTuple):
    """The value that decides a run's place, and its step.

    Attributes:
        value: The value.
        step: The step that it is from, or the last that was used for it.
        has_reached: Under `reach`, whether the run got there.
    """

    value: float
    step: int
    has_reached: bool = True


def limit_of(curves: dict[str, RunCurve], question: Question) -> float | None:
    """Returns the x value that `at` stands for, resolving `"common"`."""
    if not isinstance(question.at, str):
        return question.at
    if question.reach is None:
        return min(curve.end for curve in curves.values())
    # A run may stop once it is good enough, so only the others limit the budget.
    unreached = (
        curve.end
        for run, curve in curves.items()
        if not _point(run, _windowed(curve, question), question, curve.end).has_reached
    )
    return min(unreached, default=max(curve.end for curve in curves.values()))


def points_of(
    curves: dict[str, RunCurve], question: Question, limit: float | None
) -> dict[str, Point]:
    """Returns the deciding point of each run that has one between `since` and a limit."""
    points = {}
    longest = max(curve.end for curve in curves.values())
    for run, whole in curves.items():
        # A run may stop once it is good enough, so under `reach` it need not last to the limit.
        if limit is not None and not whole.reaches(limit) and question.reach is None:
            continue
        curve = whole.up_to(limit)
        if question.by == "mean":
            if len(curve) and (question.since is None or whole.reaches(question.since)):
                points[run] = Point(_mean(whole, question.since, limit), curve.steps.item(-1))
            continue
        curve = _windowed(curve.since(question.since), question)
        if len(curve):
            points[run] = _point(run, curve, question, longest if limit is None else limit)
    return points


def at_one_rate(
    candidates: Candidates, question: Question, limit: float | None
) -> tuple[str | None, dict[str, RunCurve]]:
    """Evens out how often candidates logged, where that would decide a best value or a window.

    Returns:
        The candidate that logged least often, if another logged over twice as often and twice as
        many points; and then the others' curves, at the points nearest to its steps.
    """
    if len(candidates) < 2 or not (question.by == "best" or question.window > 1):
        return None, {}
    curves = {
        name: [curve for run in runs if (curve := run.curve.up_to(limit))]
        for name, runs in candidates.items()
    }
    curves = {name: own for name, own in curves.items() if own}
    origin = min((curve.start for own in curves.values() for curve in own), default=0)
    intervals = {
        name: statistics.median(_interval(c, origin) for c in own) for name, own in curves.items()
    }
    counts = {name: statistics.median(map(len, own)) for name, own in curves.items()}
    sparsest = max(intervals, key=intervals.__getitem__, default=None)
    if sparsest is None or not any(
        2 * intervals[name] < intervals[sparsest] and counts[name] >= 2 * counts[sparsest]
        for name in curves
    ):
        return None, {}
    grid = np.unique(max(curves[sparsest], key=len).positions)
    return sparsest, {
        run.name: _nearest(run.curve, grid, intervals[sparsest])
        for name in curves.keys() - {sparsest}
        for run in candidates[name]
    }


def _interval(curve: RunCurve, origin: float) -> float:
    if len(curve) == 1:
        return curve.start - origin
    return (curve.end - curve.start) / (len(curve) - 1)


def _nearest(curve: RunCurve, grid: Array, interval: float) -> RunCurve:
    """Returns a curve's points nearest to some positions, which go on evenly to its end."""
    beyond = min(math.ceil((curve.end - grid[-1]) / interval), len(curve))
    wanted = np.concatenate([grid, grid[-1] + interval * np.arange(1, beyond + 1)])
    order = np.argsort(curve.positions, kind="stable")
    positions = curve.positions[order]
    middles = positions[:-1] / 2 + positions[1:] / 2
    return curve[np.unique(order[middles.searchsorted(wanted, "right")])]


def _point(run: str, curve: RunCurve, question: Question, budget: float) -> Point:
    if question.reach is not None:
        sign = 1 if question.mode == "min" else -1
        threshold = as_stored(sign * float(question.reach))[1]
        if (reached := np.flatnonzero(sign * curve.values <= threshold)).size:
            return Point(float(curve.positions[reached[0]]), curve.steps.item(reached[0]))
        return Point(float(budget), curve.steps.item(-1), has_reached=False)
    if isinstance(question.by, str):
        return Point(*ranking.deciding_point(curve.steps, curve.values, question.sign, question.by))
    returned = question.by(curve.series())
    try:
        return Point(to_float(returned, "The result"), curve.steps.item(-1))
    except (TypeError, ValueError):
        problem = f"must return one number, but gave {returned!r:.60} for {labels.quoted(run)}"
        raise bad_argument("by", problem) from None


def _mean(curve: RunCurve, since: float | None, limit: float | None) -> float:
    """Returns the area under a curve, by trapezoids, divided by its span."""
    positions, values = in_order(curve.positions, curve.values)
    origin = positions.item(0)  # Counting from here keeps huge steps exact.
    offsets = (positions - origin).astype(float)
    end = offsets[-1] if limit is None else min(limit - origin, offsets[-1])
    start = min(0 if since is None else max(since - origin, 0), end)
    knots = np.concatenate([[start], offsets[(offsets > start) & (offsets < end)], [end]])
    with np.errstate(all="ignore"):
        heights: Array = np.interp(knots, offsets, values)
        if start == end or (heights == heights[0]).all():
            return float(heights[0])
        area = np.sum((heights[1:] / 2 + heights[:-1] / 2) * np.diff(knots))
        return float(area / (end - start))


def _windowed(curve: RunCurve, question: Question) -> RunCurve:
    """Replaces each point by the mean of the window that ends at it."""
    if (width := min(question.window, len(curve))) <= 1:
        return curve
    if question.by == "last" and question.reach is None:
        curve = curve[-width:]
    windowed = curve[width - 1 :]
    windowed.values = _moving_means(curve.values, width)
    return windowed


def _moving_means(values: Array, width: int) -> Array:
    """Returns moving means in linear time, without a running sum that one spike would spoil."""
    # Dividing first would round, so that a window of equal values could miss `reach`.
    scale = 2.0 ** math.ceil(math.log2(width))
    blocks = np.append(values, np.zeros(width - len(values) % width)).reshape(-1, width) / scale
    with np.errstate(invalid="ignore"):
        to_end = blocks[:, ::-1].cumsum(axis=1)[:, ::-1].ravel()
        before = np.hstack([np.zeros((len(blocks), 1)), blocks[:, :-1].cumsum(axis=1)]).ravel()
        count = len(values) - width + 1
        means: Array = (to_end[:count] + before[width : width + count]) / width * scale
    return means


def shown_at(curve: RunCurve | None, step: int) -> tuple[float, bool]:
    """Returns a tag's value at a deciding step, and whether it was logged only after that."""
    if curve is None:
        return math.nan, False
    earlier = curve.values[curve.steps <= step]
    return (earlier.item(-1), False) if len(earlier) else (curve.values.item(0), True)
