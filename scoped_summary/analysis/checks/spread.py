"""Checks of the candidates' values: too few, too alike, wild, or hard to put on one scale."""

import dataclasses
import math
from collections.abc import Iterator

from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.checks.answers import leave_out, movement, on_task
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.deciding import judging, overall
from scoped_summary.analysis.deciding.outcome import Candidate
from scoped_summary.analysis.labels import number, quoted, some
from scoped_summary.analysis.verdict import Verdict, verdict_of

_LEAST_FOR_IQM = 5


def few_for_trimming(comparison: Comparison) -> Iterator[Caution]:
    """Looks for candidates that have too few runs for an interquartile mean."""
    if comparison.question.statistic == "iqm" and (few := _too_few_to_trim(comparison)):
        cause = (
            f"There are under {_LEAST_FOR_IQM} runs of {_named(few, comparison)}, so an "
            "interquartile mean drops none of them, or half."
        )
        remedy = Remedy({"statistic": "mean"}, "", "Add repeats, or pass")
        yield Caution("few for iqm", cause, _runs(few), [remedy])


def wild_runs(comparison: Comparison) -> Iterator[Caution]:
    """Asks again without each run that is far from its candidate's other runs."""
    question, wild = comparison.question, dict[str, float]()
    if question.statistic == "iqm":
        return
    for scores, verdict in comparison.by_task():
        outliers = judging.wild_runs(verdict.candidates)
        if not outliers:
            continue
        entrants = [entrant.without(outliers) for entrant in scores.entrants]
        tamer = judging.judge(entrants, dataclasses.replace(question, paired=False))
        if movement(verdict, verdict_of(tamer)):
            wild |= outliers
    if wild:
        is_one = len(wild) == 1
        cause = (
            f"{some(wild)} {'is' if is_one else 'are'} far from the other repeats, which sways the "
            f"answer. {'It' if is_one else 'The first'} has the value "
            f"{number(next(iter(wild.values())))}."
        )
        remedy = Remedy({"statistic": "iqm"}, "to drop each candidate's best and worst quarter")
        can_trim = not (question.paired or _too_few_to_trim(comparison))
        yield Caution("wild", cause, list(wild), [remedy] if can_trim else [])


def no_noise(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs that all give one value, so that the test sees no noise."""
    question = comparison.question
    for scores, verdict in comparison.by_task():
        leader = verdict.candidates[0]
        # Those that never got to `reach` have their own caution.
        constant = [
            c for c in verdict.candidates if c.std == 0 and scores.points[c.runs[0]].has_reached
        ]
        if verdict.past_ceiling:
            continue
        if constant := [c for c in constant if c.could_be_best or verdict.lacks_spread]:
            cause = (
                f"All runs of {_named(constant, comparison)} give the same value, so the test sees "
                "no noise."
            )
            hint = " Check that the seed is really used." if question.reach is None else ""
            yield Caution("constant", on_task(scores.task, cause + hint), _runs(constant))
        elif question.paired and verdict.lacks_spread and verdict.winner:
            cause = (
                f"{quoted(verdict.short_name(leader.name))} leads a rival by the same amount in "
                "every pair, so the test sees no noise there."
            )
            remedy = Remedy({"paired": False}, "", "Add repeats, or pass")
            yield Caution("even pairs", on_task(scores.task, cause), leader.runs, [remedy])


def incomplete_tasks(comparison: Comparison) -> Iterator[Caution]:
    """Looks for candidates and repeats that the verdict over all tasks has to leave out."""
    verdict, table, baseline = comparison.verdict, comparison.table, comparison.question.baseline
    if baseline and (lacking := [task for task, own in verdict.tasks.items() if not own.baseline]):
        yield Caution("no baseline", f"There is no run of {quoted(baseline)} on {some(lacking)}.")
    if not (verdict.tasks and verdict.candidates):
        return
    ranked = {candidate.name for candidate in verdict.candidates}
    used = {run for candidate in verdict.candidates for run in candidate.runs}
    scored = [
        run for scores in comparison.scores for run in scores.runs if run.name in scores.points
    ]
    if runs := [run for run in scored if run.candidate not in ranked]:
        short = dict.fromkeys(verdict.short_name(run.candidate) for run in runs)
        cause = f"Over all tasks, {some(short)} cannot be ranked, for lack of some task."
        yield Caution("incomplete", cause, [run.name for run in runs])
    if surplus := [run for run in scored if run.candidate in ranked and run.name not in used]:
        names = [run.name for run in surplus]
        cause = (
            f"Over all tasks, {some(names)} cannot count, since a candidate can use only as many "
            "repeats as it has on every task."
        )
        yield Caution("surplus", cause, names, leave_out(table, surplus, "Add repeats, or pass"))


def fragile_scales(comparison: Comparison) -> Iterator[Caution]:
    """Asks again with only the top two candidates' runs to set each task's scale."""
    verdict = comparison.verdict
    if not (verdict.tasks and verdict.candidates):
        return
    top = [candidate.name for candidate in verdict.candidates[:2]]
    tasks = {
        scores.task or "": [entrant for entrant in scores.entrants if entrant.name in top]
        for scores, _ in comparison.by_task()
    }
    given = {
        task: ends for task, ends in verdict.scales.items() if task not in verdict.default_scales
    }
    first, second = judging.rank(overall.combine(tasks, given).entrants, comparison.question)
    if first.name != top[0] and first.mean != second.mean and math.isfinite(second.mean):
        names = [quoted(verdict.short_name(name)) for name in top]
        cause = (
            f"{names[1]} would lead {names[0]} if the tasks were scaled by their runs alone, so "
            "other candidates' runs decide the order."
        )
        yield Caution(
            "scales",
            cause,
            (),
            [Remedy({"scales": ...}, "with a low and a high value for each task")],
        )


def _too_few_to_trim(comparison: Comparison) -> list[Candidate]:
    verdicts: list[Verdict] = [verdict for _, verdict in comparison.by_task()]
    return [c for verdict in verdicts for c in verdict.candidates if len(c.runs) < _LEAST_FOR_IQM]


def _named(candidates: list[Candidate], comparison: Comparison) -> str:
    return some(dict.fromkeys(comparison.verdict.short_name(c.name) for c in candidates))


def _runs(candidates: list[Candidate]) -> list[str]:
    return [run for candidate in candidates for run in candidate.runs]
