"""Checks of the point at which each run is compared, and of what is shown beside it."""

import collections
import dataclasses
from collections.abc import Iterator

import numpy as np

from scoped_summary.analysis import smoothing
from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.checks.answers import IF_MEANT, leave_out, movement, on_task
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.deciding import judging, scoring
from scoped_summary.analysis.deciding.scoring import Scores
from scoped_summary.analysis.labels import position, quoted, some
from scoped_summary.analysis.requests import EPOCH_TAG
from scoped_summary.analysis.study.curves import end_together
from scoped_summary.analysis.study.table import Run, RunTable, names_of
from scoped_summary.analysis.verdict import Verdict, verdict_of

# Only the best few can lead at another budget in a way that matters.
_CONTENDERS = 5
# A run that is so much shorter than the longest was aborted, and sets no budget.
_STUB_SHARE = 0.05
_STALE_SHARE = 0.1
_WIDEST_WINDOW = 20
_NOTHING_SHOWN = {"show": (), "show_split": None}


def unequal_lengths(comparison: Comparison) -> Iterator[Caution]:
    """Asks again at the step where the shortest of the best runs ends."""
    question, table = comparison.question, comparison.table
    if question.at is not None or question.reach is not None:
        return
    for scores, verdict in comparison.by_task():
        runs = _contending_runs(table, verdict)
        if len(verdict.candidates) < 2 or not runs:
            continue
        if end_together([run.curve for run in runs]) or _have_equal_epochs(runs):
            continue
        budget, longest = min(run.curve.end for run in runs), max(run.curve.end for run in runs)
        other = _verdict_at(comparison, scores, budget)
        if not (moved := other and movement(verdict, other)):
            continue
        # Under early stopping, lengths differ on purpose, and a clearer lead changes no choice.
        keeps_leader = other and other.candidates[0].name == verdict.candidates[0].name
        if question.by == "best" and keeps_leader and not verdict.winner:
            continue
        cause = (
            f"Runs differ in length, and at {position(budget, table.layout.axis)}, where the "
            f"shortest of the best ends, {moved}."
        )
        is_common = budget == min(run.curve.end for run in scores.runs)
        remedies = []
        if 2 * budget >= longest and (is_common or scores.task is None):
            remedies.append(Remedy({"at": "common" if is_common else budget}, "to compare there"))
        yield Caution("lengths", on_task(scores.task, cause), names_of(runs), remedies)


def short_of_budget(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs that have no point between `since` and `at`."""
    short = [
        (run, s.limit) for s in comparison.scores for run in s.runs if run.name not in s.points
    ]
    if short:
        runs = [run for run, _ in short]
        span = scoring.span_text(comparison.question.since, short[0][1], comparison.layout.axis)
        cause = f"Left out {some(names_of(runs))}, whose points do not cover the budget {span}."
        remedies = leave_out(comparison.table, runs, IF_MEANT)
        if ahead := [name for each in comparison.by_task() for name in _ended_ahead(*each)]:
            cause += f" But {some(ahead)} ended ahead of all the others."
            remedies.insert(0, Remedy({"at": "common"}, "to compare where all have points"))
        yield Caution("budget", cause, names_of(runs), remedies, withholds=bool(ahead))


def noisy_ends(comparison: Comparison) -> Iterator[Caution]:
    """Asks again with the mean of the last points, if single points are very noisy."""
    question = comparison.question
    if question.by != "last" or question.window > 1 or question.reach is not None:
        return
    best = [candidate.name for candidate in comparison.verdict.candidates[:_CONTENDERS]]
    runs = tuple(run for run in comparison.table.runs if run.candidate in best)
    curves = [run.curve.values for run in runs]
    if not (comparison.table.has_repeats and smoothing.usual_weight(curves)):
        return
    window = min(_WIDEST_WINDOW, int(np.median(list(map(len, curves)))) // 10)
    among_best = dataclasses.replace(
        comparison, table=dataclasses.replace(comparison.table, runs=runs)
    )
    other = among_best.again({"window": max(window, 2), "baseline": None, **_NOTHING_SHOWN})
    if other is None:
        return
    if any(c.name == best[0] and not c.could_be_best for c in other.verdict.candidates):
        cause = (
            f"The curves are noisy. By the mean of the last {other.question.window} points, "
            f"{quoted(other.verdict.short_name(best[0]))} would be ruled out."
        )
        yield Caution("noisy", cause, (), [Remedy({"window": other.question.window}, "")])


def stale_points(comparison: Comparison) -> Iterator[Caution]:
    """Asks again where every run has a point, if one that logs seldom has none near `at`."""
    question = comparison.question
    if question.at is None or question.by == "mean" or question.reach is not None:
        return
    for scores, verdict in comparison.by_task():
        ends = {
            r.name: r.curve.up_to(scores.limit).end for r in scores.runs if r.name in scores.points
        }
        earliest, latest = min(ends.values()), max(ends.values())
        stale = [run for run, end in ends.items() if latest - end > _STALE_SHARE * abs(latest)]
        other = _verdict_at(comparison, scores, earliest) if stale else None
        if moved := other and movement(verdict, other):
            where = position(earliest, comparison.layout.axis)
            cause = (
                f"{some(stale)} logged nothing between {where} and the budget. At that point, "
                f"{moved}."
            )
            remedies = [Remedy({"at": earliest}, "to compare there")] if scores.task is None else []
            yield Caution("stale", on_task(scores.task, cause), stale, remedies)


def short_windows(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs that have fewer points than the window."""
    question = comparison.question
    if question.window == 1:
        return
    counts = {
        run.name: len(run.curve.up_to(scores.limit).since(question.since))
        for scores in comparison.scores
        for run in scores.runs
        if run.name in scores.points
    }
    if few := [run for run, count in counts.items() if count < question.window]:
        cause = f"There are fewer than {question.window:,} points in {some(few)}."
        remedy = Remedy({"window": min(counts.values())}, "to fit every run")
        yield Caution("few points", cause, few, [remedy])


def unreached(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs that never got to the value of `reach`."""
    points = {run: point for scores in comparison.scores for run, point in scores.points.items()}
    if runs := [run for run, point in points.items() if not point.has_reached]:
        budget = position(points[runs[0]].value, comparison.layout.axis)
        cause = (
            f"{some(runs)} never reached {comparison.question.reach:g}. Such a run counts as "
            f"reaching it at the end ({budget}), which flatters it."
        )
        yield Caution("not reached", cause, runs)


def shown_values(comparison: Comparison) -> Iterator[Caution]:
    """Looks for shown tags that a run lacks, or logged only beyond the budget."""
    for tag in comparison.question.show:
        if runs := [
            run for scores in comparison.scores for run in scores.shown_lacking.get(tag, ())
        ]:
            yield Caution("not shown", f"There is no {tag!r} to show for {some(runs)}.", runs)
        runs = [run for scores in comparison.scores for run in scores.shown_later.get(tag, ())]
        if runs and comparison.question.at is not None:
            cause = (
                f"The {tag!r} that is shown for {some(runs)} was logged only after the deciding "
                "step, so it is from a larger budget."
            )
            yield Caution("shown later", cause, runs)


def _ended_ahead(scores: Scores, verdict: Verdict) -> list[str]:
    """Returns the repeated candidates that stopped before the budget, with the best values."""
    scored, lasts = {entrant.name for entrant in scores.entrants}, collections.defaultdict(list)
    for run in scores.runs:
        is_early = scores.limit is not None and run.curve.end < scores.limit
        if is_early and run.candidate not in scored and run.status in (None, "done"):
            lasts[run.candidate].append(run.curve.values.item(-1))
    sign, best = 1 if verdict.is_lower_better else -1, verdict.candidates[0].mean
    return [
        name for name, own in lasts.items() if len(own) > 1 and sign * (np.mean(own) - best) < 0
    ]


def _contending_runs(table: RunTable, verdict: Verdict) -> list[Run]:
    runs = [table.by_name[run] for each in verdict.candidates[:_CONTENDERS] for run in each.runs]
    longest = max(run.curve.end for run in runs)
    return [
        run
        for run in runs
        if run.status not in ("pruned", "failed")
        and len(run.curve) > 1
        and run.curve.end > _STUB_SHARE * longest
        and np.isfinite(run.curve.values[-1])
    ]


def _have_equal_epochs(runs: list[Run]) -> bool:
    """Tells whether runs differ in their steps only because their batches differ in size."""
    epochs = [run.fetch(EPOCH_TAG) or run.fetch(EPOCH_TAG, ".") for run in runs]
    return all(epochs) and len({curve.values[-1] for curve in epochs if curve}) == 1


def _verdict_at(comparison: Comparison, scores: Scores, budget: float) -> Verdict | None:
    """Returns one task's verdict at another budget, among the candidates that last so long."""
    question = comparison.question
    if question.since is not None and budget < question.since:
        return None
    question = question.changed({"at": budget, **_NOTHING_SHOWN})
    entrants = scoring.score_task(comparison.table, scores.task, question).entrants
    return verdict_of(judging.judge(entrants, question)) if len(entrants) > 1 else None
