"""`compare`: which candidate won, if that can be said."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from scoped_summary.analysis import cautions, deciding, grouping, statistics
from scoped_summary.analysis.deciding import Point
from scoped_summary.analysis.grouping import Group
from scoped_summary.analysis.question import Question, some
from scoped_summary.analysis.statistics import Sample
from scoped_summary.analysis.verdict import Candidate, Verdict
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader import Curve
from scoped_summary.reader.logs import Logs
from scoped_summary.values.arrays import Array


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
    points = deciding.points_of(curves, question, limit)
    if not points:
        longest = max(int(each.steps[-1]) for each in curves.values())
        raise ValueError(
            f"No run has {question.tag!r} up to step {limit:,} and reached that. The longest ends "
            f"at {longest:,}. Pass {question.option('at', 'common')}, or another step."
        )
    shown = deciding.shown_at(logs, points, question)
    ranked = _ranked(_within(groups, points), points, question)
    paired = _paired([group for group, _ in ranked], points, question) if question.paired else None
    candidates = _candidates(ranked, paired, points, shown, question)
    notes = [
        *_about_lengths(curves, groups, candidates, question, common),
        *deciding.about_points(curves, points, shown, question, limit),
        *cautions.about_missing(logs, found, question),
        *cautions.about_runs(logs, curves, question),
        *notes,
        *cautions.about_repeats(candidates, paired, question),
    ]
    unfinished = cautions.unfinished(curves)
    return Verdict(
        question.tag, question.confidence, candidates, notes, unfinished, question.show_split
    )


def _within(groups: list[Group], points: dict[str, Point]) -> list[Group]:
    kept = (g._replace(runs={run: r for run, r in g.runs.items() if run in points}) for g in groups)
    return [each for each in kept if each.runs]


def _ranked(
    groups: list[Group], points: dict[str, Point], question: Question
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
    points: dict[str, Point],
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


def _paired(groups: list[Group], points: dict[str, Point], question: Question) -> Array:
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
    if question.at is not None or not (short := deciding.falling_short(curves, None)):
        return
    points = deciding.points_of(curves, question, common)
    leader = _ranked(_within(groups, points), points, question)[0][0].name
    is_other = leader != candidates[0].name and not deciding.falling_short(curves, common)
    change = f" At step {common:,}, {leader!r} leads instead." if is_other else ""
    longest = max(int(each.steps[-1]) for each in curves.values())
    yield (
        f"Runs differ in length: {some(short)} end(s) before step {longest:,}, the first at "
        f"{common:,}.{change} Pass {question.option('at', 'common')} for equal budgets."
    )
