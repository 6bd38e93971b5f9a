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
    """Yields warnings about candidates with too few runs, and about outlying runs."""
    question, layout = results.question, results.selection.layout
    everyone = [candidate for task in results.tasks for candidate in task.candidates]
    single = [candidate for candidate in everyone if len(candidate.runs) == 1]
    # With tasks, a template may be there only to find those.
    expects_repeats = layout.over or len(single) < len(everyone) or not layout.across
    if single and layout.joins_runs and expects_repeats:
        cause = f"There is a single run of {_named(single)}, which no test can rule out."
        yield Caution("single", cause, _runs(single))
    few = [candidate for candidate in everyone if len(candidate.runs) < _LEAST_FOR_IQM]
    if question.statistic == "iqm" and few:
        cause = (
            f"There are under {_LEAST_FOR_IQM} runs of {_named(few)}, so an interquartile mean "
            "drops none of them, or half."
        )
        remedy = Remedy({"statistic": "mean"}, "", "Add repeats, or pass")
        yield Caution("few for iqm", cause, _runs(few), [remedy])
    wild = {
        run: v for task in results.tasks for run, v in judging.wild_runs(task.candidates).items()
    }
    if question.statistic == "mean" and wild:
        cause = (
            f"{some(wild)} {'is' if len(wild) == 1 else 'are'} far from the other repeats, which "
            f"can sway the mean. {'It' if len(wild) == 1 else 'The first'} has the value "
            f"{number(next(iter(wild.values())))}."
        )
        remedy = Remedy({"statistic": "iqm"}, "to drop each candidate's best and worst quarter")
        yield Caution("wild", cause, list(wild), [] if few or question.paired else [remedy])


def about_sameness(task: TaskResult, results: Results) -> Iterator[Caution]:
    """Yields a caution if a task's runs show no noise for the test to see."""
    question, leader = results.question, task.candidates[0]
    constant = [candidate for candidate in task.candidates if candidate.std == 0]
    if question.reach is not None:  # Those that never got there have their own caution.
        constant = [c for c in constant if task.points[c.runs[0]].has_reached]
    if _is_at_ceiling(task, results):
        at_top = [candidate for candidate in constant if candidate.mean == leader.mean]
        cause = (
            f"All runs of {_named(at_top)} get to {number(leader.mean)}, which no run passes. That "
            f"looks like a {'floor' if question.sign > 0 else 'ceiling'}, so the values say little."
        )
        window = {"window": 1} if question.window > 1 else {}
        remedies = [Remedy({"by": "mean", **window}, "to compare their whole curves")]
        if question.by == "last" and len(results.tasks) == 1 and question.ideal in (None, "auto"):
            remedies.append(Remedy({"reach": leader.mean}, "to compare how soon they got there"))
        yield Caution("ceiling", cause, _runs(at_top), remedies)
    elif constant:
        cause = f"All runs of {_named(constant)} give the same value, so the test sees no noise."
        check = " Check that the seed is really used." if question.reach is None else ""
        yield Caution("constant", cause + check, _runs(constant))
    elif question.paired and (even := _led_evenly(task)):
        cause = (
            f"{quoted(leader.name)} leads {some(even)} by the same amount in every pair, so the "
            "test sees no noise there."
        )
        remedy = Remedy({"paired": False}, "", "Add repeats, or pass")
        yield Caution("even pairs", cause, leader.runs, [remedy])


def _is_at_ceiling(task: TaskResult, results: Results) -> bool:
    """Tells whether the leader's different curves all end at one value that no run exceeds."""
    question, leader = results.question, task.candidates[0]
    if leader.std != 0 or question.by not in ("last", "best") or question.reach is not None:
        return False
    leads = (question.sign * (leader.mean - task.curves[run].values) for run in task.points)
    curves = {task.curves[run].values.tobytes() for run in leader.runs}
    return len(curves) > 1 and not any((lead > 0).any() for lead in leads)


def _led_evenly(task: TaskResult) -> list[str]:
    by_repeat = {e.name: dict(zip(e.repeats, e.values, strict=True)) for e in task.entrants}
    first, found = by_repeat[task.candidates[0].name], []
    for rival in task.candidates[1:] if len(first) > 1 else ():
        gaps = {value - first[repeat] for repeat, value in by_repeat[rival.name].items()}
        if math.isfinite(rival.mean) and len(gaps) == 1 and gaps != {0}:
            found.append(rival.name)
    return found


def about_all_tasks(results: Results) -> Iterator[Caution]:
    """Yields the cautions about the verdict over all tasks."""
    combined, selection, baseline = results.combined, results.selection, results.question.baseline
    if combined is None:
        return
    tasks = results.outcome.tasks
    if baseline and (lacking := [task for task in tasks if not basis_of(tasks[task]).baseline]):
        yield Caution("no baseline", f"There is no run of {quoted(baseline)} on {some(lacking)}.")
    if len(combined.entrants) < 2:
        return
    if incomplete := dict.fromkeys(combined.incomplete):
        runs = [run for group in selection.groups if group.name in incomplete for run in group.runs]
        cause = f"Over all tasks, {some(incomplete)} cannot be ranked, for lack of some task."
        yield Caution("incomplete", cause, runs)
    if combined.surplus:
        cause = (
            f"Over all tasks, {some(combined.surplus)} cannot count, since a candidate can use "
            "only as many repeats as it has on every task."
        )
        members = [selection.members[run] for run in combined.surplus]
        remedies = leave_out(selection, members, "Add repeats, or pass")
        yield Caution("surplus", cause, combined.surplus, remedies)
    yield from _about_scales(results)


def _about_scales(results: Results) -> Iterator[Caution]:
    basis, top = basis_of(results.outcome), [c.name for c in results.outcome.candidates[:2]]
    tasks = {
        task.task or "": [entrant for entrant in task.entrants if entrant.name in top]
        for task in results.tasks
        if task.outcome
    }
    given = {task: ends for task, ends in basis.scales.items() if task not in basis.default_scales}
    unpaired = dataclasses.replace(results.question, paired=False)
    alone = judging.rank(overall.combine(tasks, given).entrants, unpaired)
    if alone.entrants[0].name != top[0] and alone.samples.means[0] < alone.samples.means[1]:
        cause = (
            f"{quoted(top[1])} would lead {quoted(top[0])} if the tasks were scaled by their runs "
            "alone, so other candidates' runs decide the order."
        )
        remedy = Remedy({"scales": ...}, "with a low and a high value for each task")
        yield Caution("scales", cause, (), [remedy])


def _named(candidates: list[Candidate]) -> str:
    return some(dict.fromkeys(candidate.name for candidate in candidates))


def _runs(candidates: list[Candidate]) -> list[str]:
    return [run for candidate in candidates for run in candidate.runs]
