"""The one value that each run brings to a comparison."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scoped_summary.analysis.question import Question, some
from scoped_summary.reader import Curve, ranking
from scoped_summary.reader.logs import Logs
from scoped_summary.values.arrays import Array

# Runs that end with an episode never have quite the same length.
_NEGLIGIBLE_SHORTFALL = 0.02


class Point(NamedTuple):
    """The value that decides a run's place, and its step."""

    value: float
    step: int


def points_of(curves: dict[str, Curve], question: Question, limit: int | None) -> dict[str, Point]:
    """Returns the deciding point of each run that has one."""
    points = {}
    for run, curve in curves.items():
        steps, values = curve.steps, curve.values
        if limit is not None:
            is_within = steps <= limit
            if steps[-1] < limit or not is_within.any():
                continue
            steps, values = steps[is_within], values[is_within]
        if (width := min(question.window, len(values))) > 1:
            start = 0 if question.by == "best" else len(values) - width
            steps, values = steps[start + width - 1 :], _moving_means(values[start:], width)
        points[run] = Point(*ranking.deciding_point(steps, values, question.sign, question.by))
    return points


def _moving_means(values: Array, width: int) -> Array:
    """Takes linear time. A running sum would too, but one huge value would spoil all after it."""
    blocks = np.append(values, np.zeros(width - len(values) % width)).reshape(-1, width) / width
    with np.errstate(invalid="ignore"):
        to_end = blocks[:, ::-1].cumsum(axis=1)[:, ::-1].ravel()
        before = np.hstack([np.zeros((len(blocks), 1)), blocks[:, :-1].cumsum(axis=1)]).ravel()
        count = len(values) - width + 1
        means: Array = to_end[:count] + before[width : width + count]
    return means


def shown_at(
    logs: Logs, points: dict[str, Point], question: Question
) -> dict[str, dict[str, float]]:
    """Returns each shown tag's value in the runs that have one for their deciding step."""
    split = question.split if question.show_split is None else question.show_split
    shown: dict[str, dict[str, float]] = {}
    for tag in question.show:
        curves, shown[tag] = logs.curves(tag, split=split), {}
        for run, point in points.items():
            if curve := curves.get(run):
                earlier = (
                    curve.values[curve.steps <= point.step] if len(curve) > 1 else curve.values
                )
                shown[tag] |= {run: float(earlier[-1])} if len(earlier) else {}
    return shown


def falling_short(curves: dict[str, Curve], limit: int | None) -> dict[str, int]:
    """Returns the runs whose last step up to a limit is well before another's, earliest first."""
    within = {
        run: each.steps if limit is None else each.steps[each.steps <= limit]
        for run, each in curves.items()
    }
    ends = sorted((int(steps[-1]), run) for run, steps in within.items() if len(steps))
    span = ends[-1][0] - min(int(each.steps[0]) for each in curves.values())
    return {run: end for end, run in ends if ends[-1][0] - end > _NEGLIGIBLE_SHORTFALL * span}


def about_points(
    curves: dict[str, Curve],
    points: dict[str, Point],
    shown: dict[str, dict[str, float]],
    question: Question,
    limit: int | None,
) -> Iterator[str]:
    """Yields the cautions about the deciding points, and what is shown beside them."""
    option = question.option
    if left_out := [run for run in curves if run not in points]:
        yield (
            f"Left out {some(left_out)}, which did not reach step {limit:,} or began after it. "
            f"Choose another step for {option('at')}."
        )
    if limit is not None and (stale := falling_short({r: curves[r] for r in points}, limit)):
        yield (
            f"Up to step {limit:,}, {some(stale)} logged less lately than others, the first at "
            f"{min(stale.values()):,}. Pass {option('at')} a step that all logged."
        )
    if gaps := [
        run
        for run, point in points.items()
        if not math.isfinite(point.value) and math.isfinite(curves[run].values[-1])
    ]:
        yield (
            f"The deciding value of {some(gaps)} is not finite, though later ones are. Change "
            f"{option('at')} or {option('window')}."
        )
    if question.window > 1:
        ends = {
            run: len(curves[run]) if limit is None else (curves[run].steps <= limit).sum()
            for run in points
        }
        if few := [run for run, count in ends.items() if count < question.window]:
            yield (
                f"There are fewer than {question.window:,} points in {some(few)}. Lower "
                f"{option('window')}."
            )
    for tag, values in shown.items():
        if lacking := [run for run in points if run not in values]:
            yield (
                f"There is no {tag!r} to show for {some(lacking)} by the deciding step. Check "
                f"{option('show')} and {option('show_split')}."
            )
