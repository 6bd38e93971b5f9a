"""Answers a question on each task of a study, and then over all of them."""

import dataclasses
import math
from typing import Any, NamedTuple

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import judging, overall, values
from scoped_summary.analysis.deciding.judging import Entrant
from scoped_summary.analysis.deciding.outcome import Candidate, Outcome, basis_of
from scoped_summary.analysis.deciding.values import Point
from scoped_summary.analysis.study import fields, grouping
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.grouping import Group
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.errors import NotFoundError


@dataclasses.dataclass
class TaskResult:
    """The results for one task, or for the whole study if it has no tasks.

    Attributes:
        task: Its name.
        groups: Its candidates.
        curves: Their runs' curves.
        limit: The position that `at` stands for here.
        points: The deciding point of each run that has one.
        entrants: The candidates that have such runs.
        shown_later: For each shown tag, the runs that logged it only after their deciding step.
        shown_lacking: For each shown tag, the runs that never logged it.
        outcome: What came of it, unless no run has a deciding point.
    """

    task: str | None
    groups: list[Group]
    curves: dict[str, RunCurve]
    limit: float | None
    points: dict[str, Point]
    entrants: list[Entrant] = dataclasses.field(default_factory=list)
    shown_later: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    shown_lacking: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    outcome: Outcome | None = None

    @property
    def candidates(self) -> list[Candidate]:
        """The task's candidates, or none if no run could be compared."""
        return self.outcome.candidates if self.outcome else []


class Results(NamedTuple):
    """The results for each task and over all tasks. `combined` is `None` without tasks."""

    selection: Selection
    question: Question
    tasks: list[TaskResult]
    combined: overall.Combined | None
    outcome: Outcome


def decide(selection: Selection, question: Question) -> Results:
    """Returns the answer to a question that has a `mode`, without its cautions."""
    splits = {tag: _split_to_show(selection, tag, question) for tag in question.show}
    across = selection.layout.across
    # The margin is on the scale of all tasks together, and means nothing on one.
    asked = dataclasses.replace(question, margin=0) if across else question
    tasks = [_decide_task(selection, task, asked, splits) for task in selection.tasks]
    outcomes = {result.task: result.outcome for result in tasks if result.outcome}
    if not outcomes:
        raise _explain_no_points(selection, question)
    known = list({entrant.name: None for result in tasks for entrant in result.entrants})
    if question.baseline is not None and not any(
        judging.is_named(n, question.baseline) for n in known
    ):
        raise UsageError(
            f"There is no candidate {question.baseline!r} to be the baseline. The candidates are "
            f"{labels.some(known, 12)}."
        )
    if not across:
        return Results(selection, question, tasks, None, outcomes[None])
    given = {}
    if scales := selection.layout.scales:
        everyone = (*selection.members.values(), *selection.roster.trials())
        given = overall.given_scales(scales, list({m.task: None for m in everyone if m.task}))
    combined = overall.combine({r.task or "": r.entrants for r in tasks if r.outcome}, given)
    by_task = {task or "": outcome for task, outcome in outcomes.items()}
    outcome = _over_all_tasks(combined, by_task, question)
    basis = dataclasses.replace(
        basis_of(outcome),
        measure="scaled mean",
        across=across,
        scales=combined.scales,
        default_scales=[task for task in combined.scales if task not in given],
    )
    outcome = dataclasses.replace(outcome, tasks=by_task, _basis=basis)
    if all(basis_of(own).unreached is not None for own in by_task.values()):
        outcome = _left_open(outcome, {}, unreached=question.reach)
    elif outcome.candidates and question.baseline is not None and not basis.baseline:
        absent = next(name for name in known if judging.is_named(name, question.baseline))
        more = {absent: len(outcome.candidates[0].values)}
        outcome = _left_open(outcome, more, absent_baseline=absent)
    return Results(selection, question, tasks, combined, outcome)


def entrants_of(groups: list[Group], points: dict[str, Point]) -> list[Entrant]:
    """Returns the candidates that have runs with a deciding point."""
    entrants = []
    for group in groups:
        if members := [member for member in group.members if member.run.name in points]:
            runs = [member.run.name for member in members]
            entrants.append(
                Entrant(
                    name=group.name,
                    runs=runs,
                    values=[points[run].value for run in runs],
                    steps=[points[run].step for run in runs],
                    repeats=[member.repeat for member in members],
                    hparams=grouping.shared([member.run.hparams for member in members]),
                    shown_values={},
                )
            )
    return entrants


def measure_of(question: Question, selection: Selection) -> str:
    """Returns what the runs' values are, as a heading."""
    axis = selection.layout.axis
    if question.reach is not None:
        return f"{'seconds' if axis == 'time' else axis or 'steps'} to {question.reach:g}"
    return f"mean {selection.title}" if question.by == "mean" else selection.title


def _left_open(outcome: Outcome, more: dict[str, int], **why: Any) -> Outcome:
    """Marks an outcome as unsettled, because it does not answer the question asked."""
    basis = dataclasses.replace(basis_of(outcome), **why)
    return dataclasses.replace(outcome, regret=math.nan, is_settled=False, more=more, _basis=basis)


def _decide_task(
    selection: Selection, task: str | None, question: Question, splits: dict[str, str | None]
) -> TaskResult:
    groups = selection.tasks[task]
    curves = selection.curves_of(groups)
    limit = values.limit_of(curves, question)
    result = TaskResult(task, groups, curves, limit, values.points_of(curves, question, limit))
    result.entrants = entrants_of(groups, result.points)
    if not result.entrants:
        return result
    for tag, split in splits.items():
        _add_shown(result, selection, tag, split)
    if question.paired:
        _check_pairs(result, selection)
    outcome = judging.judge(result.entrants, question, is_grouped=selection.layout.is_grouped)
    basis = dataclasses.replace(
        basis_of(outcome),
        measure=measure_of(question, selection),
        limit=limit,
        shown_later=list(result.shown_later),
    )
    result.outcome = dataclasses.replace(outcome, _basis=basis)
    if question.reach is not None and not any(p.has_reached for p in result.points.values()):
        result.outcome = _left_open(result.outcome, {}, unreached=question.reach)
    return result


def _split_to_show(selection: Selection, tag: str, question: Question) -> str | None:
    """Returns where a shown tag is. By default: the deciding folder, or else the run's own."""
    for split in (None, ".") if question.show_split is None else (question.show_split,):
        if any(selection.fetch(member, tag, split) for member in selection.members.values()):
            return split
    split = question.split if question.show_split is None else question.show_split
    if split == "." or any(
        selection.tree.find(f, tag) for f in selection.tree.owners(split).values()
    ):
        raise NotFoundError(f"The compared runs have no {tag!r} to show. Choose another split.")
    raise selection.tree.explain_missing(tag, split)


def _add_shown(result: TaskResult, selection: Selection, tag: str, split: str | None) -> None:
    for entrant in result.entrants:
        entrant.shown_values[tag] = []
        for run, step in zip(entrant.runs, entrant.steps, strict=True):
            curve = selection.fetch(selection.members[run], tag, split)
            value, is_later = values.shown_at(curve, step)
            entrant.shown_values[tag].append(value)
            if curve is None or is_later:
                (result.shown_later if is_later else result.shown_lacking).setdefault(
                    tag, []
                ).append(run)


def _check_pairs(result: TaskResult, selection: Selection) -> None:
    repeats = {repeat: None for entrant in result.entrants for repeat in entrant.repeats}
    for entrant in result.entrants:
        if len(own := set(entrant.repeats)) < len(repeats):
            lacking = [", ".join(map(fields.as_text, r)) for r in repeats if r not in own]
            raise UsageError(
                f"Pairing needs the same {' and '.join(selection.layout.over)} in every candidate, "
                f"but {labels.quoted(entrant.name)} lacks {labels.some(lacking)}.",
                Remedy({"paired": ...}, "", lead="Run those, or drop"),
            )


def _over_all_tasks(
    combined: overall.Combined, tasks: dict[str, Outcome], question: Question
) -> Outcome:
    if len(combined.entrants) > 1:
        return judging.judge(combined.entrants, dataclasses.replace(question, ideal=None))
    more: dict[str, int] = {}
    for outcome in tasks.values():
        more |= {name: max(count, more.get(name, 0)) for name, count in outcome.more.items()}
    is_settled = all(outcome.is_settled for outcome in tasks.values())
    return Outcome(question.tag, question.confidence, [], [], [], is_settled=is_settled, more=more)


def _explain_no_points(selection: Selection, question: Question) -> UsageError:
    curves = selection.curves
    span = span_text(question.since, values.limit_of(curves, question), selection.layout.axis)
    longest, earliest = max(c.end for c in curves.values()), min(c.start for c in curves.values())
    return UsageError(
        f"No run has {question.tag!r} {span}, and lasts that long. The longest ends at "
        f"{longest:,}, and the earliest starts at {earliest:,}.",
        Remedy({"at" if question.since is None else "since": ...}, "with a value between those"),
    )


def span_text(since: float | None, limit: float | None, axis: str | None) -> str:
    """Formats the range that is compared, such as "from step 5 up to step 90"."""
    ends = (("from", since), ("up to", limit))
    return " ".join(f"{word} {labels.position(end, axis)}" for word, end in ends if end is not None)
