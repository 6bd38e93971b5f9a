"""`test`: the third stage of a comparison, from values to an outcome on each task and over all."""

import dataclasses
import math
from typing import Any

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import effects, judging, overall
from scoped_summary.analysis.deciding.outcome import Outcome
from scoped_summary.analysis.deciding.scoring import Scores
from scoped_summary.analysis.study import fields, listing, placing
from scoped_summary.analysis.study.table import RunTable


def test(table: RunTable, question: Question, scored: list[Scores]) -> Outcome:
    """Returns the answer to a question that has a `mode`, without its cautions.

    Raises:
        ValueError: If the baseline is unknown, or runs cannot be paired.
    """
    scored = [scores for scores in scored if scores.entrants]
    known = list({entrant.name: None for scores in scored for entrant in scores.entrants})
    baseline = next((name for name in known if judging.is_named(name, question.baseline)), None)
    if question.baseline is not None and baseline is None:
        by_short_name = {short: name for name, short in labels.short_names(known).items()}
        if baseline := by_short_name.get(question.baseline):
            return test(table, dataclasses.replace(question, baseline=baseline), scored)
        raise UsageError(
            f"There is no candidate {question.baseline!r} to be the baseline. The candidates are "
            f"{labels.some(known, 12)}."
        )
    if not table.layout.across:
        return _on_task(table, question, scored[0])

    # The margin is on the scale of all tasks together, and means nothing on one.
    on_each = dataclasses.replace(question, margin=0)
    tasks = {scores.task or "": _on_task(table, on_each, scores) for scores in scored}
    given = given_scales(table)
    combined = overall.combine({scores.task or "": scores.entrants for scores in scored}, given)
    outcome = dataclasses.replace(
        _over_all_tasks(combined, tasks, question),
        tasks=tasks,
        effects=effects.effects([_scaled_trials(each, combined, question) for each in scored]),
        measure="scaled mean",
        repeat_word=_repeat_word(table),
        across=table.layout.across,
        scales=combined.scales,
        default_scales=[task for task in combined.scales if task not in given],
    )
    if all(each.unreached is not None for each in tasks.values()):
        return _left_open(outcome, {}, unreached=question.reach)
    if outcome.candidates and baseline and not outcome.baseline:
        more = {baseline: len(outcome.candidates[0].values)}
        return _left_open(outcome, more, absent_baseline=baseline)
    return outcome


def given_scales(table: RunTable) -> dict[str, overall.Scale]:
    """Returns the user's scales by their tasks' names, which some run must have."""
    layout = table.layout
    if not layout.scales:
        return {}
    everyone = (*table.runs, *placing.place(listing.whole_runs(table.tree, layout), layout))
    return overall.given_scales(
        layout.scales, list({run.task: None for run in everyone if run.task})
    )


def _on_task(table: RunTable, question: Question, scores: Scores) -> Outcome:
    if question.paired:
        _check_pairs(scores, table)
    stored = {source.tag for run in scores.runs for source in run.curve.sources}
    title = stored.pop() if "{" in question.tag and len(stored) == 1 else question.tag
    axis, unit = table.layout.axis, None
    measure = f"mean {title}" if question.by == "mean" else title
    if question.reach is not None:
        unit = "seconds" if axis == "time" else axis or "steps"
        measure = f"{unit} to {question.reach:g}"
    outcome = dataclasses.replace(
        judging.judge(scores.entrants, question),
        measure=measure,
        unit=unit,
        split=question.split,
        repeat_word=_repeat_word(table),
        limit=scores.limit,
        sparsest=scores.sparsest,
        shown_later=list(scores.shown_later),
    )
    if _is_at_ceiling(scores, outcome, question):
        window = {"window": 1} if question.window > 1 else {}
        outcome = dataclasses.replace(outcome, past_ceiling={"by": "mean", **window})
    if not any(point.has_reached for point in scores.points.values()):
        return _left_open(outcome, {}, unreached=question.reach)
    return outcome


def _is_at_ceiling(scores: Scores, outcome: Outcome, question: Question) -> bool:
    """Tells whether the leader's different curves all end at one value that no run exceeds."""
    leader = outcome.candidates[0]
    if leader.std != 0 or question.by not in ("last", "best") or question.reach is not None:
        return False
    curves = {run.curve.values.tobytes() for run in scores.runs if run.name in leader.runs}
    within_budget = (run.curve.up_to(scores.limit).values for run in scores.runs)
    leads = (question.sign * (leader.mean - values) for values in within_budget)
    return len(curves) > 1 and not any((lead > 0).any() for lead in leads)


def _repeat_word(table: RunTable) -> str:
    """Returns what to call one more run of a candidate."""
    over = table.layout.over
    return "seed" if len(over) == 1 and "seed" in over[0].lower() else "repeat"


def _left_open(outcome: Outcome, more: dict[str, int], **why: Any) -> Outcome:
    """Marks an outcome as unsettled, because it does not answer the question asked."""
    return dataclasses.replace(
        outcome, is_settled=False, more=more, regret=math.nan, regret_after=math.nan, **why
    )


def _check_pairs(scores: Scores, table: RunTable) -> None:
    is_confirming = any(entrant.is_confirmed for entrant in scores.entrants)
    paired = {
        entrant.name: [repeat for repeat, _ in entrant.tested()]
        for entrant in scores.entrants
        if len(entrant.runs) > 1 or not is_confirming
    }
    every_repeat = {repeat: None for repeats in paired.values() for repeat in repeats}
    for name, repeats in paired.items():
        if missing := every_repeat.keys() - set(repeats):
            lacking = [
                ", ".join(map(fields.as_text, each)) for each in every_repeat if each in missing
            ]
            raise UsageError(
                f"Pairing needs the same {' and '.join(table.layout.over)} in every candidate, "
                f"but {labels.quoted(name)} lacks {labels.some(lacking)}.",
                Remedy({"paired": ...}, "", lead="Run those, or drop"),
            )


def _scaled_trials(
    scores: Scores, combined: overall.Combined, question: Question
) -> list[effects.Trial]:
    scale = combined.scales[scores.task or ""]
    return [
        (sample.entrant.settings, question.sign * overall.scaled(sample.mean, scale))
        for sample in judging.rank(scores.entrants, question)
    ]


def _over_all_tasks(
    combined: overall.Combined, tasks: dict[str, Outcome], question: Question
) -> Outcome:
    if len(combined.entrants) > 1:
        return judging.judge(combined.entrants, dataclasses.replace(question, ideal=None))
    more: dict[str, int] = {}
    for outcome in tasks.values():
        more |= {name: max(count, more.get(name, 0)) for name, count in outcome.more.items()}
    is_settled = all(outcome.is_settled for outcome in tasks.values())
    return Outcome(
        question.tag,
        question.confidence,
        [],
        [],
        [],
        is_settled=is_settled,
        more=more,
        looks=question.looks,
    )
