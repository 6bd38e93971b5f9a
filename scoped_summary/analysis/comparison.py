"""`compare`: which candidate won, if that can be said."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoped_summary.analysis import cautions, grouping, statistics
from scoped_summary.analysis.grouping import Group
from scoped_summary.analysis.question import Question, some
from scoped_summary.analysis.statistics import Sample
from scoped_summary.analysis.verdict import Candidate, Verdict
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader import Curve, ranking
from scoped_summary.reader.logs import Logs
from scoped_summary.values.arrays import Array

# Runs that end with an episode never have quite the same length.
_NEGLIGIBLE_SHORTFALL = 0.02


class _Point(NamedTuple):
    value: float
    step: int


def compare(
    logs: Logs | Logdir,
    tag: str,
    *,
    mode: str,
    split: str | None = None,
    by: str = "last",
    at: int | str | None = None,
    window: int = 1,
    over: str | Sequence[str] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    show: str | Sequence[str] | None = None,
    show_split: str | None = None,
    paired: bool = False,
    confidence: float = 0.95,
) -> Verdict:
    """Compares candidates by a scalar, over their repeats.

    A candidate is ruled out only if another beats it in a one-sided Welch test, at
    `(1 - confidence) / (k - 1)` for k candidates.

    Args:
        logs: What `read` returned, or a logdir.
        tag: The scalar.
        mode: `"min"` if lower is better, or `"max"`.
        split: A sub-folder such as `"valid"`, as for `Logs.leaderboard`.
        by: `"last"` for each run's last value, or `"best"` for its best finite one.
        at: A step to look no further than, which leaves out the runs that did not reach it, or
            `"common"` for the greatest that all reached.
        window: How many points to take the mean of, ending at the one that decides.
        over: What a candidate's runs differ in, such as `"seed"`, in their folders' names or as a
            hyperparameter. Without it or `ignore`, each run is a candidate.
        ignore: A regular expression for the parts of names that tell nothing, such as a time.
        where: The hyperparameters that a run must have.
        show: Tags to report beside the deciding one, at each run's deciding step.
        show_split: Where to take those from, such as `"test"`. By default, the same folder.
        paired: Whether to use the paired t test, over equal seeds or folds.
        confidence: That of the intervals, and the chance that a true best is not ruled out.

    Raises:
        KeyError: If no run has a tag or split.
        ValueError: If the runs cannot be grouped or paired as asked.
    """
    question = Question(
        tag,
        mode=mode,
        split=split,
        by=by,
        at=at,
        window=window,
        over=over or (),
        ignore=ignore,
        where=where,
        show=show or (),
        show_split=show_split,
        paired=paired,
        confidence=confidence,
    )
    return answer(question.logs_from(logs), question)


def answer(logs: Logs, question: Question) -> Verdict:
    """Does the work of `compare`."""
    found = logs.curves(question.tag, split=question.split)
    curves = grouping.chosen(found, question)
    groups, notes = grouping.group(curves, question)
    common = min(int(each.steps[-1]) for each in curves.values())
    limit = common if isinstance(question.at, str) else question.at
    points = _points(curves, question, limit)
    if not points:
        longest = max(int(each.steps[-1]) for each in curves.values())
        raise ValueError(
            f"No run has {question.tag!r} up to step {limit:,} and reached that. The longest ends "
            f"at {longest:,}. Pass {question.option('at', 'common')}, or another step."
        )
    shown = _shown(logs, points, question)
    ranked = _ranked(_within(groups, points), points, question)
    paired = _paired([group for group, _ in ranked], points, question) if question.paired else None
    candidates = _candidates(ranked, paired, points, shown, question)
    notes = [
        *_about_lengths(curves, groups, candidates, question, common),
        *_about_points(curves, points, shown, question, limit),
        *cautions.about_missing(logs, found, question),
        *cautions.about_runs(logs, curves, question),
        *notes,
        *cautions.about_repeats(candidates, paired, question),
    ]
    unfinished = cautions.unfinished(curves)
    return Verdict(
        question.tag, question.confidence, candidates, notes, unfinished, question.show_split
    )


def _points(curves: dict[str, Curve], question: Question, limit: int | None) -> dict[str, _Point]:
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
        points[run] = _Point(*ranking.deciding_point(steps, values, question.sign, question.by))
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


def _within(groups: list[Group], points: dict[str, _Point]) -> list[Group]:
    kept = (g._replace(runs={run: r for run, r in g.runs.items() if run in points}) for g in groups)
    return [each for each in kept if each.runs]


def _shown(
    logs: Logs, points: dict[str, _Point], question: Question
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


def _ranked(
    groups: list[Group], points: dict[str, _Point], question: Question
) -> list[tuple[Group, Sample]]:
    def order(pair: tuple[Group, Sample]) -> tuple[bool, float, str]:
        mean = pair[1].mean
        # Single runs keep the order of `leaderboard`, where infinity is a number.
        is_last = not math.isfinite(mean) if question.is_grouped else math.isnan(mean)
        return is_last, 0 if is_last else question.sign * mean, pair[0].name

    return sorted(
        ((g, Sample.of([points[run].value for run in g.runs])) for g in groups), key=order
    )


def _candidates(
    ranked: list[tuple[Group, Sample]],
    paired: Array | None,
    points: dict[str, _Point],
    shown: dict[str, dict[str, float]],
    question: Question,
) -> list[Candidate]:
    samples = [sample for _, sample in ranked]
    is_out = statistics.ruled_out(samples, question.sign, question.confidence, paired)
    stds, sizes = (
        np.array([each.std for each in samples]),
        np.array([each.size for each in samples]),
    )
    margins = statistics.margins(stds, sizes, question.confidence).tolist()
    return [
        Candidate(
            name=group.name,
            runs=list(group.runs),
            values=[points[run].value for run in group.runs],
            steps=[points[run].step for run in group.runs],
            mean=sample.mean,
            std=sample.std,
            low=sample.mean - margin,
            high=sample.mean + margin,
            hparams=group.hparams,
            could_be_best=not out,
            shown={
                tag: Sample.of([values.get(run, math.nan) for run in group.runs]).mean
                for tag, values in shown.items()
            },
        )
        for (group, sample), margin, out in zip(ranked, margins, is_out, strict=True)
    ]


def _paired(groups: list[Group], points: dict[str, _Point], question: Question) -> Array:
    """Returns a row for each candidate, with the repeats in one order."""
    repeats = list(dict.fromkeys(repeat for group in groups for repeat in group.runs.values()))
    rows = []
    for group in groups:
        values = {repeat: points[run].value for run, repeat in group.runs.items()}
        if lacking := [", ".join(map(str, each)) for each in repeats if each not in values]:
            raise ValueError(
                f"Pairing needs the same {' and '.join(question.over)} in every candidate, but "
                f"{group.name!r} lacks {some(lacking)}. Run those, or drop "
                f"{question.option('paired')}."
            )
        rows.append([values[each] for each in repeats])
    return np.array(rows)


def _about_lengths(
    curves: dict[str, Curve],
    groups: list[Group],
    candidates: list[Candidate],
    question: Question,
    common: int,
) -> Iterator[str]:
    if question.at is not None or not (short := _falling_short(curves, None)):
        return
    points = _points(curves, question, common)
    leader = _ranked(_within(groups, points), points, question)[0][0].name
    is_other = leader != candidates[0].name and not _falling_short(curves, common)
    change = f" At step {common:,}, {leader!r} leads instead." if is_other else ""
    longest = max(int(each.steps[-1]) for each in curves.values())
    yield (
        f"Runs differ in length: {some(short)} end(s) before step {longest:,}, the first at "
        f"{common:,}.{change} Pass {question.option('at', 'common')} for equal budgets."
    )


def _falling_short(curves: dict[str, Curve], limit: int | None) -> dict[str, int]:
    """Returns the runs whose last step up to a limit is well before another's, earliest first."""
    within = {
        run: each.steps if limit is None else each.steps[each.steps <= limit]
        for run, each in curves.items()
    }
    ends = sorted((int(steps[-1]), run) for run, steps in within.items() if len(steps))
    span = ends[-1][0] - min(int(each.steps[0]) for each in curves.values())
    return {run: end for end, run in ends if ends[-1][0] - end > _NEGLIGIBLE_SHORTFALL * span}


def _about_points(
    curves: dict[str, Curve],
    points: dict[str, _Point],
    shown: dict[str, dict[str, float]],
    question: Question,
    limit: int | None,
) -> Iterator[str]:
    option = question.option
    if left_out := [run for run in curves if run not in points]:
        yield (
            f"Left out {some(left_out)}, which did not reach step {limit:,} or began after it. "
            f"Choose another step for {option('at')}."
        )
    if limit is not None and (stale := _falling_short({r: curves[r] for r in points}, limit)):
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
