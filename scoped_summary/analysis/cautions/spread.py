"""Cautions about the candidates' values: too few, too alike, wild, or hard to put on one scale."""

import dataclasses
import math
from collections.abc import Iterator

from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.cautions.remedies import leave_out
from scoped_summary.analysis.deciding import judging, overall
from scoped_summary.analysis.deciding.outcome import Candidate, basis_of
from scoped_summary.analysis.deciding.results import Results, TaskResult
from scoped_summary.analysis.labels import number, quoted, some

_LEAST_FOR_IQM = 5


def about_repeats(results: Results) -> Iterator[Caution]:
    """Yields the cautions about each candidate's own runs."""
    question = results.question
    tasks = [(task, task.outcome.candidates) for task in results.tasks if task.outcome]
    everyone = [candidate for _, candidates in tasks for candidate in candidates]
    single = [candidate for candidate in everyone if len(candidate.runs) == 1]
    if (
        single
        and results.selection.layout.joins_runs
        and (len(single) < len(everyone) or not results.selection.layout.across)
    ):
        cause = f"There is a single run of {_named(single)}, which can neither rule out nor be ruled out."
        yield Caution("single", cause, _runs(single))
    yield from {
        c.kind: c for task, own in tasks[::-1] for c in _about_sameness(results, task, own)
    }.values()
    if question.statistic == "iqm":
        if few := [candidate for candidate in everyone if len(candidate.runs) < _LEAST_FOR_IQM]:
            cause = f"With under {_LEAST_FOR_IQM} runs of {_named(few)}, an interquartile mean drops none, or half."
            yield Caution(
                "few for iqm",
                cause,
                _runs(few),
                [Remedy({"statistic": "mean"}, "", "Add repeats, or pass")],
            )
    elif wild := {run: c for _, own in tasks for run, c in judging.wild_runs(own).items()}:
        run, candidate = next(iter(wild.items()))
        value = candidate.values[candidate.runs.index(run)]
        cause = (
            f"{some(wild)} {'is' if len(wild) == 1 else 'are'} far from the same candidate's other "
            f"runs, and so can sway its mean. {'It' if len(wild) == 1 else 'The first'} has {number(value)}."
        )
        can_trim = not question.paired and all(len(c.runs) >= _LEAST_FOR_IQM for c in everyone)
        remedy = Remedy({"statistic": "iqm"}, "to drop each candidate's best and worst quarter")
        yield Caution("wild", cause, list(wild), [remedy] * can_trim)
    lacking = [
        task.task for task, _ in tasks if task.outcome and not basis_of(task.outcome).baseline
    ]
    if question.baseline is not None and lacking:
        yield Caution(
            "no baseline",
            f"The baseline {quoted(question.baseline)} has no runs on {some(lacking)}.",
        )


def _about_sameness(
    results: Results, task: TaskResult, candidates: list[Candidate]
) -> Iterator[Caution]:
    question, leader = results.question, candidates[0]
    if constant := [candidate for candidate in candidates if candidate.std == 0]:
        curves = [task.curves[run] for run in task.points]
        is_ceiling = (
            question.by in ("last", "best")
            and question.reach is None
            and leader.std == 0
            and len({task.curves[run].values.tobytes() for run in leader.runs}) > 1
            and not any(
                (question.sign * (curve.values - leader.mean) < 0).any() for curve in curves
            )
        )
        if is_ceiling:
            at_top = [candidate for candidate in constant if candidate.mean == leader.mean]
            cause = (
                f"All runs of {_named(at_top)} end at {number(leader.mean)}, which no run passes. "
                f"That looks like a {'floor' if question.sign > 0 else 'ceiling'}, so final values say little."
            )
            window = {"window": 1} if question.window > 1 else {}
            remedies = [Remedy({"by": "mean", **window}, "to compare their whole curves")]
            if (
                question.by == "last"
                and len(results.tasks) == 1
                and question.ideal in (None, "auto")
            ):
                remedies.append(
                    Remedy({"reach": leader.mean}, "to compare how soon they got there")
                )
            yield Caution("ceiling", cause, _runs(at_top), remedies)
        elif question.reach is None or any(task.points[run].has_reached for run in _runs(constant)):
            cause = f"All runs of {_named(constant)} give the same value, so the test sees no noise there."
            check = " Check that the seed is really used." * (question.reach is None)
            yield Caution("constant", cause + check, _runs(constant))
    elif question.paired and len(leader.runs) > 1:
        by_repeat = {e.name: dict(zip(e.repeats, e.values, strict=True)) for e in task.entrants}
        gaps = {
            c.name: {
                by_repeat[c.name][repeat] - value
                for repeat, value in by_repeat[leader.name].items()
            }
            for c in candidates
            if math.isfinite(c.mean)
        }
        if even := [name for name, own in gaps.items() if len(own) == 1 and own != {0}]:
            cause = f"{quoted(leader.name)} leads {some(even)} by the same amount in every pair, so the test sees no noise there."
            yield Caution(
                "even pairs",
                cause,
                leader.runs,
                [Remedy({"paired": False}, "", "Add repeats, or pass")],
            )


def about_all_tasks(results: Results) -> Iterator[Caution]:
    """Yields the cautions about the verdict over all tasks."""
    combined, selection = results.combined, results.selection
    if combined is None or len(combined.entrants) < 2:
        return
    if combined.incomplete:
        runs = [
            run
            for group in selection.groups
            if group.name in combined.incomplete
            for run in group.runs
        ]
        cause = f"The verdict over all tasks leaves out {some(combined.incomplete)}, for lack of runs on some task."
        yield Caution("incomplete", cause, runs)
    if combined.surplus:
        cause = (
            f"The verdict over all tasks leaves out {some(combined.surplus)}, since a candidate "
            "can use only as many repeats as it has on every task."
        )
        members = [selection.members[run] for run in combined.surplus]
        yield Caution(
            "surplus",
            cause,
            combined.surplus,
            leave_out(selection, members, "Add repeats, or pass"),
        )
    basis, top = basis_of(results.outcome), [c.name for c in results.outcome.candidates[:2]]
    tasks = {
        t.task or "": [e for e in t.entrants if e.name in top] for t in results.tasks if t.outcome
    }
    given = {
        task: scale for task, scale in basis.scales.items() if task not in basis.default_scales
    }
    unpaired = dataclasses.replace(results.question, paired=False)
    rescaled = judging.rank(overall.combine(tasks, given).entrants, unpaired)
    if (
        rescaled.entrants[0].name != top[0]
        and rescaled.samples.means[0] < rescaled.samples.means[1]
    ):
        cause = (
            f"{quoted(top[1])} would lead {quoted(top[0])} if the tasks were scaled by their runs "
            "alone, so other candidates' runs decide the order."
        )
        yield Caution(
            "scales",
            cause,
            (),
            [Remedy({"scales": ...}, "with a low and a high value for each task")],
        )


def _named(candidates: list[Candidate]) -> str:
    return some(dict.fromkeys(candidate.name for candidate in candidates))


def _runs(candidates: list[Candidate]) -> list[str]:
    return [run for candidate in candidates for run in candidate.runs]
